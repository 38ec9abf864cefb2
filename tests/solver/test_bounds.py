"""The follow-up bound on its own, against exact scores."""

import numpy as np
import pytest

from c4oracle.solver import Board
from c4oracle.solver.games import bitboards
from c4oracle.solver.search.kernel.bounds import NO_BOUND, follow_up_score
from c4oracle.solver.search.kernel.cache import kernel
from c4oracle.solver.search.kernel.lines import threats
from c4oracle.solver.search.kernel.vectors import popcount
from tests import naive


def bound_each(g, followers, filled, bounds):
    for row in range(len(bounds)):
        stones, occupied = g.actions & 0 | followers[row], g.actions & 0 | filled[row]
        made = threats(g, stones, occupied)
        bounds[row] = follow_up_score(g, stones, occupied, made, 1, g.cells - popcount(filled[row]))


def secured(board, keys):
    """What the player who has just moved secures."""
    filled, bounds = bitboards.filled(board, keys), np.empty(len(keys), np.int64)
    arguments = filled & ~keys, filled, bounds
    kernel(bound_each, board, "bound", *arguments)(*arguments)
    return bounds


def test_never_too_high_on_4x4():
    keys, move_scores = naive.whole_4x4()
    bounds = secured(Board(4, 4), keys)
    assert (bounds <= -move_scores.max(axis=1)).all()
    assert {NO_BOUND, 0, 1} <= set(bounds.tolist())


@pytest.mark.parametrize("board", [Board(6, 5), Board(7, 6), Board(4, 9)], ids=str)
def test_never_too_high_and_often_exact(board):
    rng = np.random.default_rng(5)
    trees = [naive.exhaustive(naive.random_position(board, board.cells - 15, rng)) for _ in range(25)]
    keys, scores = (np.concatenate(column) for column in zip(*trees, strict=True))
    bounds, odd = secured(board, keys), (board.cells - bitboards.plies(board, keys)) % 2 == 1
    assert (bounds <= -scores).all()
    for parity in (odd, ~odd):
        assert ((bounds == -scores) & (bounds >= 2) & parity).sum() > 20
