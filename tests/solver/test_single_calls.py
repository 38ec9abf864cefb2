"""`score`, `value`, `move_scores`, `best_actions` and `line` give what a batch gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from c4oracle.db import Oracle
from c4oracle.solver import Board, PositionError, Solver
from c4oracle.solver.games import single
from c4oracle.solver.search.tuned import engine
from tests import naive
from tests.support import WON_IN_17, WON_IN_17_MOVE_SCORES


def children_of(positions):
    return [position.play(action) for position in positions for action in position.legal_actions()]


def games_of_all_lengths(board, plies):
    """With their children and some grandchildren, so that some are won or drawn."""
    rng = np.random.default_rng(0)
    positions = [naive.random_position(board, ply, rng) for ply in plies]
    children = children_of(positions)
    return [position.to_moves() for position in [*positions, *children, *children_of(children)[::3]]]


def check_against_a_batch(truth, games):
    labels = truth.label(games)
    assert [truth.score(moves) for moves in games] == labels.scores.tolist()
    assert [truth.value(moves) for moves in games] == labels.values.tolist()
    assert [truth.move_scores(moves) for moves in games] == np.where(labels.legal, labels.move_scores, None).tolist()
    assert [truth.best_actions(moves) for moves in games] == [np.flatnonzero(row).tolist() for row in labels.best]


def test_by_search():
    check_against_a_batch(Solver("4x4"), games_of_all_lengths(Board(4, 4), range(16)))


def test_from_a_database(db_4x4):
    check_against_a_batch(Oracle(db_4x4), games_of_all_lengths(Board(4, 4), range(16)))


def test_from_the_packaged_database_and_past_its_end(oracle):
    check_against_a_batch(oracle, [*games_of_all_lengths(Board(), [0, 5, 8, 22, 30]), "1212121"])


def test_a_search_that_proves_long_goes_on_as_a_batch(monkeypatch):
    monkeypatch.setattr(engine, "_NODES_FOR_ONE", 3)
    solver = Solver()
    assert solver.score(WON_IN_17) == 7
    assert solver.move_scores(WON_IN_17) == WON_IN_17_MOVE_SCORES


def test_a_short_call_makes_no_batch(monkeypatch):
    oracle = Oracle()
    monkeypatch.setattr(oracle, "score_states", lambda *_: pytest.fail("it made a batch"))
    monkeypatch.setattr(oracle, "states_of", lambda *_: pytest.fail("it made a batch"))
    assert oracle.best_actions("") == [3]
    assert oracle.move_scores("33241751114375575116554437734473") == [None, -5, None, None, None, -5, None]


@settings(max_examples=300)
@given(st.text("12345670 ", max_size=20) | st.text("1234", max_size=18))
def test_the_quick_reading_of_moves_takes_only_what_the_full_one_takes(moves):
    board = Board(4, 4)
    key = single.key_of_moves(board, moves)
    if key is not None:
        assert Solver(board).states_of([moves]).tolist() == [key]


@pytest.mark.parametrize(
    ("moves", "reason"),
    [("1111111", "column 1 is full"), ("12121212", "end of the game"), ("121212134", "end of the game"), ("8", "1-7")],
)
def test_illegal_moves_are_named(oracle, moves, reason):
    with pytest.raises(PositionError, match=reason):
        oracle.score(moves)
