"""A program written against a release keeps working: every fact of its surface still holds."""

import pytest

from tests.release import surface
from tests.support import FIXTURES


def released(*kinds):
    lists = sorted(FIXTURES.glob("surface-*.txt"))
    facts = {line for path in lists for line in path.read_text().splitlines() if line.split()[0] in kinds}
    assert facts
    return facts


def test_python_names_and_arguments():
    assert released("name", "error", "argument") - set(surface.python_names()) == set()


def test_commands_and_flags():
    assert released("command", "flag") - set(surface.flags()) == set()


@pytest.mark.slow
def test_json_keys(tmp_path):
    facts = released("json")
    # JSON has one kind of number, so a key that held floats need not go on writing some of them as `0`.
    whole_floats = {fact.replace(" is float", " is int") for fact in facts if fact.endswith(" is float")}
    assert facts - whole_floats - set(surface.json_keys(tmp_path)) == set()


def test_file_columns(tmp_path):
    assert released("column") - set(surface.file_columns(tmp_path)) == set()
