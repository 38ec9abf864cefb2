"""`solve`, `analyze`, `play` and the browser board on the games of the plain engine."""

import json
import re

import numpy as np
import pytest
from playwright.sync_api import expect

from c4oracle.rl_eval import AgentError, Estimate, grade, load_agent
from c4oracle.rl_eval.render.formatting import figure
from c4oracle.solver import Solver
from tests.chromium import PEOPLE, moves_of, paste

GOMOKU = ("--board", "8x8:5:free", "--max-nodes", 50_000)
FOUR_EACH = "a1a8b1b8c1c8d1d8"
"""The mover wins at e1, and loses by most other moves. What e8 leads to is out of reach."""


def test_solve_takes_cells_or_actions(run):
    assert run("solve", "", "B2, a2", "--board", "tictactoe").stdout == " 0\nb2a2 2\n"
    assert run("solve", "4,3", "--board", "tictactoe", "--zero-based").stdout == "b2a2 2\n"
    assert run("solve", "8,8", "--board", "9x5:2", "--zero-based", "--weak").stdout == "88 1\n"


def test_solve_prints_what_comes_before_a_position_that_is_out_of_reach(run):
    result = run("solve", FOUR_EACH, "d4", FOUR_EACH, *GOMOKU, status=1)
    assert result.stdout == f"{FOUR_EACH} 28\n"
    assert "no score for 'd4'" in result.stderr


def test_analyze_puts_each_result_in_its_cell(run):
    lines = run("analyze", "b2a2c3a1", "--board", "tictactoe").stdout.splitlines()
    assert re.split(r"  +", lines[0].strip()) == ["win in 3*", "loss in 2", "X", "3"]
    assert lines[-2] == "Best: a3"


def test_analyze_marks_what_it_could_not_prove(run):
    analysis = json.loads(run("analyze", FOUR_EACH, *GOMOKU, "--json").stdout)
    assert (analysis["plies_to_end"], analysis["line"]) == (1, "e1")
    assert analysis["unproved_columns"] == [5]
    assert analysis["move_scores"][4] is None
    opening = run("analyze", "d4", *GOMOKU, status=1)
    assert "? marks the 63 moves out of reach" in opening.stdout
    assert "to move" not in opening.stdout


def test_a_game_in_the_terminal(run):
    shown = run("play", "--board", "tictactoe", "--opponent", "centre", input="a1\nb2\nd4\nb1\nc1\n").stdout
    assert "Cell b2 is full" in shown
    assert "not a cell from a1 to c3" in shown
    assert "You win. Moves: a1b2b1b3c1" in shown


def test_where_perfect_play_is_out_of_reach_it_is_not_the_default_opponent(run):
    assert "against mcts" in run("play", *GOMOKU, input="q\n").stdout
    assert "Moves: d4" in run("play", *GOMOKU, "--opponent", "perfect", input="d4\n", status=1).stdout


@pytest.fixture(scope="module")
def url(browser, serve):
    return serve("--board", "8x7:5:free", "--max-nodes", "500000")


@pytest.mark.slow
def test_a_game_of_cells_on_the_page(visit):
    page = visit(f"{PEOPLE}&beliefs=centre", viewport={"width": 360, "height": 740})
    expect(page.locator("#truth")).to_have_text("Out of reach")
    paste(page, "a1 a7 b1 b7 c1 c7 d1")
    page.click("[data-move=d7]")
    expect(page.locator("[data-move=e1] .result.best")).to_have_text("win 1")
    page.focus("[data-move=e2]")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_have_text("Red wins")
    expect(page.locator(".winning")).to_have_count(5)
    assert moves_of(page) == "a1a7b1b7c1c7d1d7e1"
    expect(page.locator("#list button").first).to_have_accessible_name(re.compile("played a1. .*out of reach"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize("encoding", ["openspiel", "pettingzoo"])
def test_a_packages_observations_are_read_back(run, tmp_path, encoding):
    options = ("--board", "4x3:3:free", "--encoding", encoding)
    run("sample", "-n", 40, "-o", tmp_path / "set.npz", *options)
    with np.load(tmp_path / "set.npz") as saved:
        np.save(tmp_path / "boards.npy", saved["observations"])
        scores = saved["scores"].tolist()
    lines = run("solve", "--file", tmp_path / "boards.npy", *options).stdout.splitlines()
    assert [int(line.split()[-1]) for line in lines] == scores


def test_an_agent_that_returns_a_row_and_a_column_is_told_what_to_return():
    with pytest.raises(AgentError, match=r"row \* 4 \+ column"):
        load_agent(lambda board: (1, 1), Solver("4x3:3:free"), single=True, encoding="canonical").move("")


def test_the_advice_for_swapped_rows_and_columns_mends_the_agent():
    solver = Solver("tictactoe")

    def swapped(boards):
        best = solver.label(boards).best.argmax(axis=1)
        return {"action": 3 * (best % 3) + best // 3}

    assert ":transposed:fixed-actions" in grade(swapped, oracle=solver).diagnoses[0].text
    mended = grade(swapped, oracle=solver, encoding="canonical:transposed:fixed-actions")
    assert mended.metrics["perfect_move_rate"].estimate == 1


def test_a_rate_with_any_failure_is_not_shown_as_all():
    assert figure("good_move_rate", Estimate(0.9997, 0.99, 1.0, 3000)) == ">99.9%"
    assert figure("good_move_rate", Estimate(1.0, 0.99, 1.0, 3000)) == "100.0%"
