"""`grade`."""

import json

import pytest

from tests.support import WON_IN_17


@pytest.fixture
def grade(run, tmp_path):
    """Grades an agent that sees the win in one of two won positions."""
    suite = tmp_path / "suite.txt"
    suite.write_text(f"{WON_IN_17}\n121212\n")

    def invoke(*options, status=0):
        return run("grade", "lookahead:3", "--suite", suite, *options, status=status)

    return invoke


def test_the_text_names_the_metrics(grade):
    assert "value_mse" in grade().stdout


def test_the_json_can_go_to_stdout(grade):
    metric = json.loads(grade("--json", "-").stdout)["metrics"]["value_mse"]
    assert metric["estimate"] == 0.5
    assert metric["n"] == 2
    assert metric["low"] < 0.5 < metric["high"]


def test_a_requirement_that_holds_exits_with_0(grade):
    grade("--require", "value_mse<=0.5", status=0)


def test_a_requirement_that_fails_exits_with_1(grade):
    assert "fails value_mse<0.5" in grade("--require", "value_mse<0.5", status=1).stderr
