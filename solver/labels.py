"""The true scores of a batch of positions."""

from dataclasses import dataclass

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Integers, Mask, Scores
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.display import fragment
from c4oracle.solver.games import game_for
from c4oracle.solver.scores import plies_to_end


@dataclass(frozen=True, eq=False, repr=False)
class Labels:
    """Arrays with a row for each position, in input order. Everything is for the player to move.

    `Solver.label` makes them.

    >>> from c4oracle.db import Oracle
    >>> labels = Oracle().label(["", "4"])
    >>> labels
    <Labels of 2 positions on 7x6: 1 won, 0 drawn, 1 lost>
    >>> labels.move_scores[0].tolist()
    [-2, -1, 0, 1, 0, -1, -2]
    """

    board: Board
    plies: Integers
    """(N,): the stones on the board."""
    scores: Scores
    """(N,): exact scores; only their signs if `weak`."""
    legal: Mask
    """(N, actions): which actions are legal. None is in a finished game."""
    weak: bool
    """Whether they say only who wins, and not how soon."""
    _move_scores: Scores | None

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | Array) -> "Labels":
        rows = rows if isinstance(rows, slice) else np.atleast_1d(np.arange(len(self))[rows])
        move_scores = None if self._move_scores is None else self._move_scores[rows]
        return Labels(self.board, self.plies[rows], self.scores[rows], self.legal[rows], self.weak, move_scores)

    def __repr__(self) -> str:
        return f"<Labels of {len(self):,} positions on {self.board}: {self._totals}>"

    def _repr_html_(self) -> str:
        game = game_for(self.board)
        actions = [] if self._move_scores is None else list(game.action_names)
        return fragment(self, totals=self._totals, actions=actions, move_noun=game.move_noun)

    @property
    def _totals(self) -> str:
        lost, drawn, won = np.bincount(self.values + 1, minlength=3)
        return f"{won:,} won, {drawn:,} drawn, {lost:,} lost"

    @property
    def values(self) -> Scores:
        """(N,): +1 for a win, 0 for a draw, -1 for a loss."""
        return np.sign(self.scores)

    @property
    def move_scores(self) -> Scores:
        """(N, actions): the score after each action, and -128, below every score, where it is illegal.

        Raises InputError if the labels were made with `moves=False`.
        """
        if self._move_scores is None:
            raise InputError("these labels were made with moves=False, so they have no move scores")
        return self._move_scores

    @property
    def best(self) -> Mask:
        """(N, actions): the actions with the highest move score. Raises InputError as `move_scores` does."""
        return np.asarray(self.legal & (self.move_scores == self.scores[:, None]))

    @property
    def good(self) -> Mask:
        """(N, actions): the actions that keep the value. Raises InputError as `move_scores` does."""
        return np.asarray(self.legal & (np.sign(self.move_scores) == self.values[:, None]))

    @property
    def plies_to_end(self) -> Integers:
        """(N,): moves by both sides until the game ends under perfect play. Raises InputError if `weak`."""
        if self.weak:
            raise InputError("weak labels do not say how long a game lasts; label with weak=False")
        return plies_to_end(self.board, self.plies, self.scores)
