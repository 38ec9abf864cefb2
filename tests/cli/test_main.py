"""What holds for every command: help, exit statuses and packaging."""

import tomllib

import pytest

from c4oracle.cli.main import cli
from c4oracle.cli.options import Duration
from tests.support import BAD_INPUT, ROOT


@pytest.mark.parametrize("name", cli.list_commands(None))
def test_every_command_has_help(run, name):
    assert "Usage:" in run(name, "--help").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "12121213"], "move 8 follows the end of the game"),
        (["solve", "1111111"], "move 7: column 1 is full"),
        (["solve", "3304"], "--zero-based"),
        (["solve"], "give move strings"),
        (["solve", "--file", "absent"], "cannot read absent"),
        (["solve", "--board", "9x9", ""], "no 9x9 board"),
        (["solve", "--db", "absent", "--no-db", ""], "not both"),
        (["analyze", "--db", "absent", "4"], "no database at"),
        (["grade", "nobody"], "no agent 'nobody'"),
        (["grade", "random", "--suite", "absent"], "no suite or file"),
        (["grade", "random", "--json", "absent/x.json"], "no folder"),
        (["grade", "random", "--json", "x", "--html", "x"], "the same name"),
        (["grade", "random", "--require", "best"], "not a requirement"),
        (["db", "build", "x", "--depth", "40"], "cannot fit"),
        (["db", "build", "x", "--depth", "1", "--time-limit", "soon"], "not a time"),
        (["db", "build", "x", "--depth", "1", "--time-limit", "2w"], "not a time"),
    ],
)
def test_bad_input_exits_with_2_and_the_reason(run, arguments, message):
    result = run(*arguments, status=BAD_INPUT)
    assert message in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), (".5s", 0.5), ("45m", 2700), ("2 min", 120), ("2.5H", 9000), ("1d", 86400)]
)
def test_a_time_may_have_a_unit(text, seconds):
    assert Duration().convert(text, None, None) == seconds


def test_the_package_list_matches_the_tree():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    sources = [path for top in ("solver", "db", "rl_eval", "cli") for path in (ROOT / top).rglob("*.py")]
    folders = {path.parent.relative_to(ROOT) for path in sources}
    packages = [".".join(["c4oracle", *folder.parts]) for folder in folders]
    assert sorted(project["tool"]["setuptools"]["packages"]) == sorted(["c4oracle", *packages])
