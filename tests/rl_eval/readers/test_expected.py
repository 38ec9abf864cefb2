"""Files in the forms that people keep. `expected.json`, beside them, has each one's command and meaning."""

import json
import re
import shlex

import pytest

from c4oracle.rl_eval import load_suite
from c4oracle.solver import Position
from tests.support import BAD_INPUT, FIXTURES

FOLDER = FIXTURES / "files"
CASES = json.loads((FOLDER / "expected.json").read_text())
REFUSALS = {
    "cells_56_wider_board.csv": "56 cell columns, 1-56, are not a 7x6 board",
    "uci.libsvm": "LIBSVM",
    "pred_empty_cell.csv": "line 2.*value.*empty|line 2.*empty.*value",
}
MORE_OPTIONS = {"uci_numeric_x_is_2.tsv": ["--symbols", "0,2,1"]}


def cases_of(command):
    return [name for name, case in CASES.items() if f" {command} " in case.get("command", "") and name not in REFUSALS]


def arguments_of(name):
    return [*shlex.split(CASES[name]["command"])[1:], *MORE_OPTIONS.get(name, [])]


def scores_in(result):
    return [json.loads(line)["score"] for line in result.stdout.splitlines()]


def options_said(result):
    return shlex.split(re.search(r"^Reading \S+ as [a-z ]+:?(.*)", result.stderr, re.MULTILINE)[1])


@pytest.fixture(autouse=True)
def _in_the_folder(monkeypatch):
    monkeypatch.chdir(FOLDER)


@pytest.mark.parametrize("name", cases_of("label"))
def test_label_gives_the_scores_and_says_how_in_options_that_give_them_again(run, name):
    result = run(*arguments_of(name))
    assert scores_in(result) == CASES[name]["scores"]
    again = run("label", name, "-o", "-", "--score-only", *options_said(result))
    assert again.stdout == result.stdout


@pytest.mark.parametrize("name", cases_of("label"))
def test_solve_reads_the_very_positions(run, name):
    printed = run("solve", "--file", name, *options_said(run(*arguments_of(name)))).stdout
    positions = [Position.from_moves(line.split()[0]) for line in printed.splitlines()]
    assert positions == [Position.from_moves(moves) for moves in CASES[name]["means"]]


@pytest.mark.parametrize("name", cases_of("review"))
def test_review_finds_one_game(run, name):
    games = json.loads(run(*arguments_of(name), "--json", "-").stdout)["games"]
    assert [game["moves"] for game in games] == CASES[name]["means"]


@pytest.mark.parametrize("name", cases_of("review"))
def test_label_ends_on_that_games_last_position(run, name):
    rows = run("label", *arguments_of(name)[1:], "-o", "-", "--score-only", "--weak").stdout.splitlines()
    assert json.loads(rows[-1])["value"] == -1
    assert len(rows) == (7 if name == "one_move_per_row.csv" else 1)


def test_a_logs_positions_are_one_game_to_a_grade():
    suite = load_suite("one_move_per_row.csv")
    assert suite.games.moves() == ["4", "44", "445", "4455", "44556", "445566"]
    assert len(set(suite.game_numbers)) == 1


def test_grade_says_how_in_its_own_options(run):
    result = run("grade", "centre", "--suite", "xob_row_major.csv")
    assert "--suite-encoding" in options_said(result)
    assert run("grade", "centre", "--suite", "xob_row_major.csv", *options_said(result)).stdout == result.stdout


def test_predictions_with_moves_as_floats_are_graded(run):
    assert "value_mse" in run(*arguments_of("pred_float_moves.csv")).stdout


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_names_the_cause(run, name):
    message = run(*arguments_of(name), status=BAD_INPUT).stderr
    assert re.search(REFUSALS[name], message)
    assert "--zero-based" not in message
