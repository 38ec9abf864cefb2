"""The moves of self-play, as the learners store them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.agents.checkpoints import Arrays
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Array, Floats, Integers, States

_STORED_AS = {
    "game_number": "game",
    "state": "key",
    "action": "action",
    "moves_left": "left",
    "result": "result",
    "value": "value",
    "policy": "policy",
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

    @classmethod
    def join(cls, parts: Sequence["Steps"]) -> "Steps":
        """One batch after another."""
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in _STORED_AS})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Steps":
        """The inverse of `arrays`."""
        return cls(**{name: arrays[stored_name] for name, stored_name in _STORED_AS.items()})

    def arrays(self) -> Arrays:
        """What a run's folder stores of them."""
        return {stored_name: getattr(self, name) for name, stored_name in _STORED_AS.items()}

    def __len__(self) -> int:
        return len(self.state)

    def __getitem__(self, rows: slice | Array) -> "Steps":
        return Steps(**{name: column[rows] for name, column in vars(self).items()})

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
        policies = self.policy.copy()
        for index, symmetry in enumerate(game.symmetries):
            rows = np.flatnonzero(choices == index)
            image_of = np.array(symmetry.actions)
            states[rows] = game.transform(self.state[rows], symmetry)
            actions[rows] = image_of[self.action[rows]]
            policies[np.ix_(rows, image_of)] = self.policy[rows]
        return replace(self, state=states, action=actions, policy=policies)
