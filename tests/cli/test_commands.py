import json
import signal
import subprocess
import tomllib

import pytest

from c4oracle.cli.main import cli
from c4oracle.solver import Position
from tests.support import COMMAND, ROOT

A = "226744515337"


def test_solve(run, tmp_path):
    assert run("solve", "", A, "1212121").stdout == f" 1\n{A} 7\n1212121 -18\n"
    assert run("solve", "--weak", "--no-db", A).stdout == f"{A} 1\n"
    assert run("solve", "--zero-based", "115633404226").stdout == "115633404226 7\n"
    assert run("solve", "--file", "-", input=f'{A} 99 ignored\n\n4 1\n""\n').stdout == f"{A} 7\n4 -1\n 1\n"
    assert run("solve", "--file", "-", input="4 1\n1 2\n").stdout == "4 -1\n1 2\n"
    assert run("solve", "--file", "-", input="44 3,5\n445 best game, so far\n").stdout == "44 1\n445 2\n"
    assert run("solve", "--board", "6x4", "").stdout == " -1\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "12121213"], "move 8 follows the end of the game"),
        (["solve", "1111111"], "move 7: column 1 is full"),
        (["solve", "3304"], "--zero-based"),
        (["solve"], "give move strings"),
        (["solve", "--file", "absent"], "cannot read absent"),
        (["solve", "--board", "9x9", ""], "no 9x9 board"),
        (["analyze", "--db", "absent", "4"], "no database at"),
        (["grade", "nobody"], "no agent 'nobody'"),
        (["grade", "random", "--suite", "absent"], "no suite or file"),
        (["grade", "random", "--json", "absent/x.json"], "no folder"),
        (["grade", "random", "--require", "best"], "not a requirement"),
        (["db", "build", "x", "--depth", "40"], "cannot fit"),
        (["db", "build", "x", "--depth", "1", "--time-limit", "soon"], "not a time"),
    ],
)
def test_bad_input_exits_with_2(run, arguments, message):
    result = run(*arguments, status=2)
    assert message in result.stderr and not result.stdout


def test_analyze(run):
    found = json.loads(run("analyze", A, "--json").stdout)
    assert found | {"line": ""} == {
        **{"moves": A, "score": 7, "value": 1, "plies_to_end": 17},
        **{"move_scores": [-1, 0, -1, 7, 6, -2, 0], "best_columns": [4], "line": "", "line_complete": True},
    }
    assert Position.from_moves(A + found["line"]).winner == 1
    text = run("analyze", A).stdout
    assert "win in 17" in text and "draw" in text and "loss in 28" in text and "\x1b" not in text
    assert "first player (X) has won" in run("analyze", "1212121").stdout
    assert json.loads(run("analyze", "1212121", "--json").stdout)["move_scores"] == [None] * 7


def test_play(run):
    text = run("play", "--moves", A, input="u\n9\nh\n1\nu\nq\n").stdout
    assert "nothing to undo" in text and "'9' is not a column" in text and "win in 17" in text
    assert "perfect plays" in text and text.endswith(f"Moves: {A}\n")
    assert "You lose. Moves: 1212121" in run("play", "--second", "--moves", "121212", input="").stdout
    assert "You win." in run("play", "--moves", "121212", input="1\n").stdout


def test_grade(run, tmp_path):
    (tmp_path / "suite.txt").write_text(f"{A}\n121212\n")
    arguments = ["grade", "lookahead:3", "--suite", tmp_path / "suite.txt"]
    assert "value_mse" in run(*arguments).stdout
    metric = json.loads(run(*arguments, "--json", "-").stdout)["metrics"]["value_mse"]
    assert (metric["estimate"], metric["n"]) == (0.5, 2) and metric["low"] < 0.5 < metric["high"]
    run(*arguments, "--require", "value_mse<=0.5")
    assert "fails value_mse<0.5" in run(*arguments, "--require", "value_mse<0.5", status=1).stderr


def test_db(run, tmp_path):
    path = tmp_path / "db"
    assert "complete" in run("db", "build", path, "--depth", 6, "--board", "4x4", "--time-limit", "5m").stdout
    found = json.loads(run("db", "info", path, "--json").stdout)
    assert (found["board"], found["depth"], found["complete"], found["format"]) == ("4x4", 6, True, 1)
    assert (found["path"], found["bytes"]) == (str(path), path.stat().st_size)
    assert len(run("db", "export", path).stdout.splitlines()) == found["positions"] + 1
    assert "drawn" in run("db", "info", path).stdout and "digest" in run("db", "verify", path).stdout
    assert run("solve", "--db", path, "").stdout == " 0\n"
    path.write_bytes(path.read_bytes()[:-100])
    assert "damaged" in run("db", "verify", path, status=1).stderr


def test_ctrl_c_exits_with_130():
    command = [*COMMAND, "solve", "--board", "8x6", "--threads", "1", *["44553"] * 8, ""]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130


def test_every_command_has_help(run):
    for name in cli.list_commands(None):
        assert "Usage:" in run(name, "--help").stdout


def test_the_package_list_matches_the_tree():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent for top in ("solver", "db", "rl_eval", "cli") for path in (ROOT / top).rglob("*.py")}
    assert sorted(listed) == sorted(".".join(("c4oracle", *folder.relative_to(ROOT).parts)) for folder in folders)
