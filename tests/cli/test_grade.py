"""`grade`."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support import BAD_INPUT, COMMAND, INTERRUPTED, WON_IN_17, posix_only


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


def test_the_limit_and_the_mirror_pass(grade):
    report = json.loads(grade("--limit", 1, "--no-mirror-pass", "--json", "-").stdout)
    assert report["suite"]["positions"] == 1
    assert "mirror pass was left out" in report["notes"][-1]


@pytest.mark.parametrize("command", ["grade", "match"])
def test_one_name_for_two_agents_is_refused(run, command):
    assert "+name=" in run(command, "random", "centre", "--name", "mine", status=BAD_INPUT).stderr


def run_without_a_reader(*arguments, closed, cwd):
    """The exit status of the command, when the streams in `closed` are a pipe that nobody reads."""
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        return subprocess.run([*COMMAND, *arguments], cwd=cwd, **dict.fromkeys(closed, pipe)).returncode


@pytest.mark.slow
@pytest.mark.parametrize("closed", [["stdout"], ["stdout", "stderr"]])
def test_a_closed_stdout_loses_neither_the_status_nor_the_file(tmp_path, closed):
    options = ["--suite", "quick", "--limit", "20", "--require", "score_regret<0", "--json", "r.json"]
    assert run_without_a_reader("grade", "centre", *options, closed=closed, cwd=tmp_path) == 1
    assert (tmp_path / "r.json").exists()


@pytest.mark.slow
def test_a_match_saves_its_games_though_its_json_has_no_reader(tmp_path):
    options = ["--games", "2", "--no-analyse", "--json", "-", "--save", "games.csv"]
    assert run_without_a_reader("match", "centre", "centre", *options, closed=["stdout"], cwd=tmp_path) == 0
    assert (tmp_path / "games.csv").exists()


@pytest.mark.slow
def test_solve_is_quiet_without_a_reader(tmp_path, capfd):
    assert run_without_a_reader("solve", "44", closed=["stdout"], cwd=tmp_path) == 0
    assert not capfd.readouterr().err


INTERRUPTING_ENGINE = """
import os, signal, sys
for count, line in enumerate(sys.stdin):
    if count == 40:
        os.kill(os.getppid(), signal.SIGINT)
        break
    print(line.split()[4][0], flush=True)
sys.stdin.read()
"""


@pytest.mark.slow
@posix_only
def test_ctrl_c_prints_and_saves_the_report_so_far(tmp_path):
    engine = "exec:" + shlex.join([sys.executable, "-c", INTERRUPTING_ENGINE])
    options = ["--name", "engine", "--require", "score_regret>=0", "--json", "r.json", "--html", "r.html"]
    done = subprocess.run([*COMMAND, "grade", engine, *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == INTERRUPTED
    assert "PARTIAL" in done.stdout
    assert "PARTIAL" in (tmp_path / "r.html").read_text()
    assert json.loads((tmp_path / "r.json").read_text())["partial"]
