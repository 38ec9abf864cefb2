"""How a network or a learner numbers the moves, where that is not how the game does."""

from typing import NamedTuple

import numpy as np

from c4oracle.solver.common.arrays import Array, Integers


class Numbering(NamedTuple):
    """The default is the game's own, where a move is a column."""

    actions: Integers | None = None
    """The game's action for each of its own. None if they are the same."""
    grid: tuple[int, ...] | None = None
    """Where a move is a cell: the shape of the array whose cells it counts."""

    def to_own(self, by_action: Array) -> Array:
        """An array whose last axis is the game's actions, with that axis in its own order."""
        return by_action if self.actions is None else by_action.take(self.actions, axis=-1)

    def to_game(self, by_own_action: Array) -> Array:
        """The inverse of `to_own`."""
        return by_own_action if self.actions is None else by_own_action.take(self.actions.argsort(), axis=-1)

    def game_actions(self, own_actions: Array) -> Array:
        """The game's number for each of these. A number that is no action stays as it is."""
        if self.actions is None:
            return own_actions
        is_a_move = np.isin(own_actions, self.actions)
        places = np.where(is_a_move, own_actions, 0).astype(np.int64)
        return np.where(is_a_move, self.actions[places], own_actions)
