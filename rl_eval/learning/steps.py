"""The moves of self-play, as the learners store them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.agents.checkpoints import Arrays
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, States

_STORED_AS = {
    "game_number": "game",
    "state": "key",
    "action": "action",
    "moves_left": "left",
    "result": "result",
    "value": "value",
    "policy": "policy",
    "good": "good",
}
"""Each field's name in a run's folder."""


@dataclass(frozen=True)
class Steps:
    """A row for each move, game after game and in the order played. Results and values are the mover's."""

    game_number: Integers
    """Counted over the whole run."""
    state: States
    """The position before the move."""
    action: Integers
    moves_left: Integers
    """How many moves followed this one."""
    result: NDArray[np.float32]
    """+1, 0 or -1: how the game ended."""
    value: NDArray[np.float32]
    """The player's own estimate, or NaN if it gave none, until a learner puts its target here."""
    policy: NDArray[np.float32]
    """The player's own policy, likewise."""
    good: Mask | None = None
    """The moves that the oracle allows, for a learner that asks it."""

    @classmethod
    def join(cls, parts: Sequence["Steps"]) -> "Steps":
        """One batch after another."""
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._columns()})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Steps":
        """The inverse of `arrays`."""
        return cls(**{name: arrays[stored] for name, stored in _STORED_AS.items() if stored in arrays})

    def arrays(self) -> Arrays:
        """What a run's folder stores of them."""
        return {_STORED_AS[name]: column for name, column in self._columns().items()}

    def _columns(self) -> Arrays:
        return {name: column for name, column in vars(self).items() if column is not None}

    def __len__(self) -> int:
        return len(self.state)

    def __getitem__(self, rows: slice | Array) -> "Steps":
        return Steps(**{name: column[rows] for name, column in self._columns().items()})

    def with_values(self, values: Array) -> "Steps":
        """With these targets in place of `value`."""
        return replace(self, value=values.astype(np.float32))

    def newest(self, capacity: int) -> "Steps":
        """The last whole games that fit in `capacity` moves."""
        if len(self) <= capacity:
            return self
        last_game_dropped = self.game_number[-capacity - 1]
        return self[self.game_number > last_game_dropped]

    def sample(self, count: int, rng: np.random.Generator) -> "Steps":
        """Rows drawn evenly, with replacement."""
        return self[rng.integers(len(self), size=count)]

    def augmented(self, game: Game, draws: Floats) -> "Steps":
        """Each step as one of its images or as itself, by its draw from 0 to 1.

        The symmetries take equal parts of that range in their order, and the identity takes the last.
        So in a game with only a mirror, a draw below a half mirrors the step.
        """
        choices = np.floor(draws * (len(game.symmetries) + 1))
        states = self.state.copy()
        actions = self.action.copy()
        sources = np.tile(np.arange(game.num_actions), (len(self), 1))  # the action that each is the image of
        for index, symmetry in enumerate(game.symmetries):
            rows = np.flatnonzero(choices == index)
            image_of = np.array(symmetry.actions)
            states[rows] = game.transform(self.state[rows], symmetry)
            actions[rows] = image_of[self.action[rows]]
            sources[rows] = np.argsort(image_of)
        policies = np.take_along_axis(self.policy, sources, axis=1)
        good = None if self.good is None else np.take_along_axis(self.good, sources, axis=1)
        return replace(self, state=states, action=actions, policy=policies, good=good)
