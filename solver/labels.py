"""The true scores of a batch of positions."""

from dataclasses import dataclass

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.errors import InputError
from c4oracle.solver.keys import KeyArray, Mask, ScoreArray
from c4oracle.solver.scores import plies_to_end


@dataclass(frozen=True, eq=False)
class Labels:
    """Arrays with a row for each position, in input order. Everything is for the player to move."""

    board: Board
    plies: KeyArray
    """(N,) stones on the board."""
    scores: ScoreArray
    """(N,) exact scores; only their signs if `weak`."""
    legal: Mask
    """(N, width): which actions are legal. None is in a finished game."""
    weak: bool
    _move_scores: ScoreArray | None

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def values(self) -> ScoreArray:
        """(N,): +1 for a win, 0 for a draw, -1 for a loss."""
        return np.sign(self.scores)

    @property
    def move_scores(self) -> ScoreArray:
        """(N, width): the score after each action, and -128, below every score, where it is illegal."""
        if self._move_scores is None:
            raise InputError("these labels were made with moves=False, so they have no move scores")
        return self._move_scores

    @property
    def best(self) -> Mask:
        """(N, width): the actions with the highest move score."""
        best: Mask = self.legal & (self.move_scores == self.scores[:, None])
        return best

    @property
    def plies_to_end(self) -> KeyArray:
        """(N,) moves by both sides until the game ends under perfect play."""
        if self.weak:
            raise InputError("weak labels do not say how long a game lasts; label with weak=False")
        return plies_to_end(self.board, self.plies, self.scores)
