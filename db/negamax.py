"""One step of negamax over stored scores. The builder fills plies with it, and `verify` checks them."""

import numpy as np

from c4oracle.db.format.table import Table
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE, immediate_scores

_UNKNOWN_MOVE = np.iinfo(np.int8).max  # above every score, so that it wins the maximum


def has_next_ply(table: Table, ply: int) -> bool:
    """Whether negamax can give any score at this ply: the next is stored, or fills the board."""
    return ply + 1 in table.manifest.layers or ply + 1 >= table.board.cells


def negamax(table: Table, keys: Keys) -> Scores:
    """The scores that follow from the children's, and NO_SCORE where a child has none."""
    game = table.game
    children, legal = game.children(keys)
    children = game.canonical(children[legal])
    child_scores = table.lookup(children)
    is_over = game.finished(children)
    child_scores[is_over] = immediate_scores(game, children[is_over])

    move_scores = np.full(legal.shape, NO_SCORE, np.int8)
    move_scores[legal] = np.where(child_scores == NO_SCORE, _UNKNOWN_MOVE, -child_scores)
    best = move_scores.max(axis=1, initial=NO_SCORE)
    return table.clamped(np.where(best == _UNKNOWN_MOVE, np.int8(NO_SCORE), best))
