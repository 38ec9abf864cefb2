"""`solve` and `analyze`."""

import json

import pytest

from c4oracle.solver import Position
from tests.support import WON_IN_17, WON_IN_17_MOVE_SCORES, run_python

FINISHED = "1212121"


def test_solve_prints_a_line_for_each_position(run):
    assert run("solve", "", WON_IN_17, FINISHED).stdout == f" 1\n{WON_IN_17} 7\n{FINISHED} -18\n"


def test_a_weak_search_gives_only_the_sign(run):
    assert run("solve", "--weak", "--no-db", WON_IN_17).stdout == f"{WON_IN_17} 1\n"


def test_zero_based_moves_are_printed_as_they_were_given(run):
    moves = "115633404226"
    assert run("solve", "--zero-based", moves).stdout == f"{moves} 7\n"
    assert run("solve", "--zero-based", "--file", "-", input=moves).stdout == f"{moves} 7\n"


@pytest.mark.parametrize(
    ("lines", "output"),
    [
        (f'{WON_IN_17} 99 ignored\n\n4 1\n""\n', f"{WON_IN_17} 7\n4 -1\n 1\n"),
        ("4 1\n1 2\n", "4 -1\n1 2\n"),
        ("44 3,5\n445 best game, so far\n", "44 1\n445 2\n"),
    ],
)
def test_only_the_first_word_of_a_line_is_read(run, lines, output):
    assert run("solve", "--file", "-", input=lines).stdout == output


def test_the_order_holds_across_batches(run):
    arguments = ["4", "1", "44"] * 10
    lines = "445\n4\n" * 50
    output = run("solve", "--threads", 1, *arguments, "--file", "-", input=lines).stdout
    assert output == "4 -1\n1 2\n44 1\n" * 10 + "445 2\n4 -1\n" * 50


def test_another_board_is_solved(run):
    assert run("solve", "--board", "6x4", "").stdout == " -1\n"


def test_the_json_of_an_analysis(run):
    analysis = json.loads(run("analyze", WON_IN_17, "--json").stdout)
    line = analysis.pop("line")
    assert analysis == {
        "moves": WON_IN_17,
        "score": 7,
        "value": 1,
        "plies_to_end": 17,
        "move_scores": WON_IN_17_MOVE_SCORES,
        "best_columns": [4],
        "line_complete": True,
    }
    assert Position.from_moves(WON_IN_17 + line).winner == 1


def test_the_text_of_an_analysis_gives_each_result_without_colour(run):
    text = run("analyze", WON_IN_17).stdout
    assert "win in 17" in text
    assert "draw" in text
    assert "loss in 28" in text
    assert "\x1b" not in text


def test_a_finished_game_has_a_winner_and_no_move_scores(run):
    analysis = json.loads(run("analyze", FINISHED, "--json").stdout)
    assert analysis["move_scores"] == [None] * 7
    assert "first player (X) has won" in run("analyze", FINISHED).stdout


@pytest.mark.parametrize("command", ["solve", "analyze"])
def test_a_look_up_imports_no_slow_library(command):
    code = f"""
import sys
from c4oracle.cli.main import cli

cli([{command!r}, "4453"], standalone_mode=False)
print(*sys.modules, file=sys.stderr)
"""
    imported = set(run_python(code).stderr.split())
    assert imported & {"numba", "rich", "c4oracle.rl_eval"} == set()
