"""What a score means. Scores are for the player to move; see docs/concepts.md."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver import keys as rules
from c4oracle.solver.board import Board
from c4oracle.solver.keys import KeyArray, ScoreArray

MAX_SCORE = 32
"""Above every score on every board."""
NO_SCORE = -128
"""In an int8 array of scores: an illegal move, or a score that is not known."""


def immediate_scores(board: Board, keys: KeyArray) -> ScoreArray:
    """Scores of finished games and of wins in one; NO_SCORE for every other position."""
    empty = board.cells - rules.plies(board, keys)
    scores = np.where(rules.can_win(board, keys), (empty + 1) // 2, np.where(empty == 0, 0, NO_SCORE))
    return np.where(rules.lost(board, keys), -(empty // 2 + 1), scores).astype(np.int8)


def plies_to_end(board: Board, ply: ArrayLike, score: ArrayLike) -> KeyArray:
    """Moves by both sides until the game ends under perfect play."""
    empty, score = board.cells - np.asarray(ply, np.int64), np.asarray(score, np.int64)
    to_win, to_loss = 2 * ((empty + 1) // 2 - score) + 1, 2 * (empty // 2 + score) + 2
    return np.where(score > 0, to_win, np.where(score < 0, to_loss, empty))


def describe(board: Board, ply: int, score: Any) -> str:
    """A score or move score in words: "win in 7", "draw" or "loss in 4", counted in plies."""
    return "draw" if score == 0 else f"{'win' if score > 0 else 'loss'} in {plies_to_end(board, ply, score)}"
