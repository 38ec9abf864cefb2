"""The self-play loop, and the store of its moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.core.agent import Agent, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions, normalised
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.games import bitboards


@dataclass(frozen=True)
class Steps:
    """A row for each move, game after game and in the order played. Results and values are the mover's."""

    game: Integers
    key: Integers
    """The position before the move."""
    action: Integers
    left: Integers
    """The moves that followed this one."""
    result: NDArray[np.float32]
    value: NDArray[np.float32]
    """The player's own estimate."""
    policy: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, rows: Any) -> "Steps":
        return Steps(**{name: column[rows] for name, column in vars(self).items()})

    @classmethod
    def join(cls, parts: Sequence["Steps"]) -> "Steps":
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})

    def newest(self, capacity: int) -> "Steps":
        """The last whole games that fit."""
        return self if len(self) <= capacity else self[self.game > self.game[-capacity - 1]]

    def mirrored(self, board: Board, where: NDArray[np.bool_]) -> "Steps":
        return replace(
            self,
            key=np.where(where, bitboards.mirrored(board, self.key), self.key),
            action=np.where(where, board.width - 1 - self.action, self.action),
            policy=np.where(where[:, None], self.policy[:, ::-1], self.policy),
        )


class Exploring(Wrapper):
    """Another agent, which moves at random with chance `epsilon`."""

    def __init__(self, inner: Agent, epsilon: float) -> None:
        super().__init__(inner)
        self.epsilon = epsilon

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.inner.reply(games, rng)
        own = reply.action_probabilities(games.legal)
        assert own is not None
        return replace(reply, mixed_strategy=(1 - self.epsilon) * own + self.epsilon * normalised(games.legal))


def self_play(
    games: Games, players: Sequence[Agent], seats: Integers, rng: np.random.Generator, first_number: int = 0
) -> Steps:
    """Play unfinished games out together. `seats[game]` indexes its first and second player."""
    numbers, parts = np.arange(len(games)), []
    lengths, won = np.zeros((2, len(games)), np.int64)
    while len(games):
        movers, values = seats[numbers, games.plies % 2], np.zeros(len(games), np.float32)
        chances, policies = np.zeros(games.legal.shape), np.zeros(games.legal.shape, np.float32)
        for index in np.unique(movers).tolist():
            rows = movers == index
            reply, legal = players[index].reply(games[rows], rng), games.legal[rows]
            chances[rows], policy = reply.action_probabilities(legal), reply.policy(legal)
            values[rows], policies[rows] = reply.value, chances[rows] if policy is None else policy
        actions = draw_actions(chances, rng)
        parts.append(Steps(numbers, games.states, actions, games.plies, values, values, policies))
        games = games.play(actions)
        lengths[numbers], won[numbers] = games.plies, games.winners > 0
        games, numbers = games[~games.finished], numbers[~games.finished]
    steps = Steps.join(parts)  # so far, `left` holds the ply
    steps = steps[np.argsort(steps.game, kind="stable")]
    left = lengths[steps.game] - 1 - steps.left
    result = (won[steps.game] * (1 - 2 * (left % 2))).astype(np.float32)
    return replace(steps, game=steps.game + first_number, left=left, result=result)
