"""A table of state values as an agent: what the `tabular` learner trains."""

import numpy as np

from c4oracle.rl_eval.agents.checkpoints import Arrays
from c4oracle.rl_eval.core.agent import BoardAgent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, States

MAX_POSITIONS = 10_000_000


def _sortable(states: States) -> Array:
    """A record as its bytes, which NumPy compares many times faster than it does fields."""
    return states.view(f"S{states.itemsize}") if states.dtype.names else states


class ValueTable(BoardAgent):
    """The mean return of each position seen, for its mover; 0 for any other. Symmetric twins are one entry.

    The states are in `_sortable` order. The first is all zeros, which is no position, so the table is never empty.
    """

    def __init__(self, game: Game, arrays: Arrays | None = None) -> None:
        self.name = "tabular"
        self.board = game.board
        self.game = game
        state_type = game.start(0).dtype
        arrays = arrays or {"keys": np.zeros(1, state_type), "visits": np.zeros(1), "values": np.zeros(1)}
        self.states = arrays["keys"].astype(state_type)
        self.visits = arrays["visits"].astype(np.int64)
        self.values = arrays["values"].astype(np.float32)
        shapes = {column.shape for column in (self.states, self.visits, self.values)}
        if shapes != {(len(self.states),)} or not len(self.states):
            raise ValueError("the table's columns differ in length")

    def __len__(self) -> int:
        return len(self.states) - 1

    def arrays(self) -> Arrays:
        """What a checkpoint stores of it."""
        return {"keys": self.states, "visits": self.visits, "values": self.values}

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        q = np.full(games.legal.shape, -np.inf)
        q[games.legal] = -self.lookup(games.children())
        return Reply(value=self.lookup(games), q=q)

    def lookup(self, games: Games) -> Floats:
        """Each game's value for its mover."""
        places, is_known = self._find(games.canonical)
        learned = np.where(is_known, self.values[places], 0.0)
        return np.where(games.winners > 0, -1.0, learned)

    def average_in(self, states: States, returns: Floats) -> None:
        """Count one more return for each state. A full table takes no new state."""
        keys, origins, counts = np.unique(
            _sortable(self.game.canonical(states)), return_inverse=True, return_counts=True
        )
        states = keys.view(states.dtype)
        totals = np.bincount(origins, returns)
        self._insert(states[~self._find(states)[1]][: MAX_POSITIONS - len(self.states)])
        places, is_known = self._find(states)
        places = places[is_known]
        self.visits[places] += counts[is_known]
        surprises = totals[is_known] - counts[is_known] * self.values[places]
        self.values[places] += surprises / self.visits[places]

    def _find(self, canonical: States) -> tuple[Integers, Mask]:
        places = _sortable(self.states)[:-1].searchsorted(_sortable(canonical))
        return places, self.states[places] == canonical

    def _insert(self, new_states: States) -> None:
        places = _sortable(self.states).searchsorted(_sortable(new_states))
        self.states = np.insert(self.states, places, new_states)
        self.visits = np.insert(self.visits, places, 0)
        self.values = np.insert(self.values, places, 0)
