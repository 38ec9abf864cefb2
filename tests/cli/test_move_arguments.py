"""Moves as people type or paste them, in every command that takes some."""

import json

import pytest

from c4oracle.cli import reading_options
from c4oracle.rl_eval.readers import options
from tests.support import BAD_INPUT

SPELLINGS = ["4,4,5,3", "4 4 5 3", "[4, 4, 5, 3]", "ddec", "D, D, E, C", "https://solver.example/en/?pos=4453&x=1#top"]
BOARD_OF_DIGITS = "0" * 31 + "2000002110" + "0"


@pytest.mark.parametrize("moves", SPELLINGS)
def test_solve_prints_what_it_reads_back(run, moves):
    output = run("solve", moves).stdout
    assert output == "4453 -2\n"
    assert run("solve", "--file", "-", input=output).stdout == output


def test_an_empty_list_is_not_read_back_as_its_score(run):
    assert run("solve", "[]").stdout == '"" 1\n'


def test_zero_based_moves_stay_so_and_letters_join_them(run):
    assert run("solve", "--zero-based", "3,3,4,2", "ddec").stdout == "3342 -2\n" * 2


@pytest.mark.parametrize("moves", SPELLINGS)
def test_analyze_review_and_play(run, moves):
    assert json.loads(run("analyze", moves, "--json").stdout)["moves"] == "4453"
    assert json.loads(run("review", moves, "--json", "-").stdout)["games"][0]["moves"] == "4453"
    assert "Moves: 4453" in run("play", "--moves", moves, input="q\n").stdout


def test_play_takes_the_option_that_it_advises(run):
    assert "--zero-based" in run("play", "--moves", "3304", status=BAD_INPUT).stderr
    assert "Moves: 4415" in run("play", "--moves", "3304", "--zero-based", input="q\n").stdout


@pytest.mark.slow
@pytest.mark.parametrize("root", [["[1, 2, 3]"], ["abc"], ["?pos=123"], ["0,1,2", "--zero-based"]])
def test_a_root_is_stored_in_digits(run, tmp_path, root):
    run("db", "build", tmp_path / "db", "--board", "4x4", "--depth", 3, "--threads", 1, "--root", *root)
    assert json.loads(run("db", "info", tmp_path / "db", "--json").stdout)["root"] == "123"


@pytest.mark.parametrize("command", ["solve", "analyze", "review"])
@pytest.mark.parametrize(
    ("moves", "message"),
    [
        (BOARD_OF_DIGITS, "cells of a board"),
        (",".join(BOARD_OF_DIGITS), "cells of a board"),
        ("0000000", "move 1 is '0'"),
        ("407", "move 2 is '0'"),
        ("4453 2", "all together, or all apart"),
        ("4,10", "move 2 is '10'"),
    ],
)
def test_zero_based_is_not_advised_for_what_is_no_such_game(run, command, moves, message):
    error = run(command, moves, status=BAD_INPUT).stderr
    assert message in error
    assert "zero" not in error


@pytest.mark.parametrize(("moves", "message"), [("d4", "columns are a-g"), ("4d", "columns are 1-7"), ("4 -1", "'-1'")])
def test_mixed_moves_are_refused(run, moves, message):
    assert message in run("solve", moves, status=BAD_INPUT).stderr


def test_the_commands_offer_every_layout():
    assert reading_options.LAYOUTS == options.LAYOUTS
