"""What a score means. Scores are for the player to move; see docs/solving.md."""

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Scores, States
from c4oracle.solver.game import Game, Outcome

MAX_SCORE = 32
"""Above every score on every board."""
NO_SCORE = -128
"""In an array of scores: an illegal move, or a score that is not known."""


def immediate_scores(game: Game, states: States) -> Scores:
    """The scores of finished games and of wins in one; NO_SCORE for every other position."""
    empty = game.max_plies - game.plies(states)
    outcome = game.outcome(states)
    scores = np.where(game.can_win(states), (empty + 1) // 2, NO_SCORE)
    scores = np.where(outcome == Outcome.DRAW, 0, scores)
    scores = np.where(outcome > Outcome.DRAW, -(empty // 2 + 1), scores)
    return scores.astype(np.int8)


def plies_to_end(board: Board, ply: ArrayLike, score: ArrayLike) -> Integers:
    """Moves by both sides until the game ends under perfect play."""
    empty = board.cells - np.asarray(ply, np.int16)
    score = np.asarray(score, np.int16)
    to_win = 2 * ((empty + 1) // 2 - score) + 1
    to_loss = 2 * (empty // 2 + score) + 2
    return np.asarray((score > 0) * to_win + (score < 0) * to_loss + (score == 0) * empty, np.int64)


def describe(board: Board, ply: int, score: int) -> str:
    """A score or move score in words, counted in plies.

    >>> describe(Board(7, 6), ply=6, score=15)
    'win in 7'
    """
    if score == 0:
        return "draw"
    result = "win" if score > 0 else "loss"
    return f"{result} in {plies_to_end(board, ply, score)}"
