"""The follow-up bound on its own, against exact scores."""

import numpy as np
import pytest

from c4oracle.solver import Board
from c4oracle.solver.games import bitboards
from c4oracle.solver.search.tuned.bounds import NO_BOUND, follow_up_score
from c4oracle.solver.search.tuned.cache import kernel
from c4oracle.solver.search.tuned.lines import threats
from c4oracle.solver.search.tuned.vectors import popcount
from tests import naive

pytestmark = pytest.mark.slow

FIRST_LANE = 0b1
ANY_GOAL = 0


def bound_each(board, followers, occupied, bounds):
    """A kernel that puts each position in every lane, and asks about the first."""
    zeros = board.actions & 0
    for row in range(len(bounds)):
        stones = zeros | followers[row]
        occupied_lanes = zeros | occupied[row]
        own_threats = threats(board, stones, occupied_lanes)
        empty = board.cells - popcount(occupied[row])
        bounds[row] = follow_up_score(board, stones, occupied_lanes, own_threats, FIRST_LANE, empty, ANY_GOAL)


def secured(board, keys):
    """What the player who has just moved secures."""
    occupied = bitboards.filled(board, keys)
    bounds = np.empty(len(keys), np.int64)
    arguments = (occupied & ~keys, occupied, bounds)
    kernel(bound_each, board, "bound", *arguments)(*arguments)
    return bounds


def test_never_too_high_on_4x4():
    keys, move_scores = naive.whole_4x4()
    followers_scores = -move_scores.max(axis=1)
    bounds = secured(Board(4, 4), keys)
    assert (bounds <= followers_scores).all()
    assert {NO_BOUND, 0, 1} <= set(bounds.tolist())


@pytest.mark.parametrize("board", [Board(6, 5), Board(7, 6), Board(4, 9)], ids=str)
def test_never_too_high_and_often_exact(board):
    rng = np.random.default_rng(5)
    trees = [naive.exhaustive(naive.random_position(board, board.cells - 15, rng)) for _ in range(25)]
    keys = np.concatenate([keys for keys, _ in trees])
    followers_scores = -np.concatenate([scores for _, scores in trees])
    bounds = secured(board, keys)
    assert (bounds <= followers_scores).all()

    is_exact_early_win = (bounds == followers_scores) & (bounds >= 2)
    empty = board.cells - bitboards.plies(board, keys)
    assert is_exact_early_win[empty % 2 == 1].sum() > 20
    assert is_exact_early_win[empty % 2 == 0].sum() > 20
