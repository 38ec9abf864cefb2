"""What the learners share: rounds of playing, storing and learning."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from c4oracle.rl_eval.agents.checkpoints import Arrays, under_prefix, with_prefix
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.learning.replay import Steps, self_play
from c4oracle.solver import Solver
from c4oracle.solver.common.arrays import Integers

_FIRST_ROUND = 16  # games; rounds double from here, so that a short run has several


class Learner(ABC):
    """Everything follows from the seed and the rounds done, never from the clock."""

    model: ClassVar[str]
    """What a checkpoint's weights belong to: "table", or a name in `networks.NETWORKS`."""
    encoding: str | None = None
    games_per_round: ClassVar[int]
    replay_capacity: ClassVar[int]
    """In moves."""
    opening_share: ClassVar[float] = 0.2
    """A game starts after random moves that fill up to this share of the board."""

    def __init__(self, oracle: Solver, seed: int) -> None:
        self.board, self.seed = oracle.board, seed
        self.rounds = self.games = 0
        self.status: dict[str, float] = {}
        """Figures to show, such as the loss. They are saved and restored too."""
        self.replay: Steps | None = None

    @abstractmethod
    def agent(self) -> Agent:
        """It as it is now, with no exploration."""

    @abstractmethod
    def players(self, count: int) -> tuple[Sequence[Agent], Integers]:
        """Who plays the next games, and their seats in each."""

    @abstractmethod
    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        """`replay` ends with the `fresh` moves."""

    @abstractmethod
    def weights(self) -> Arrays: ...

    def to_onnx(self) -> bytes | None:
        return None

    def targets(self, steps: Steps) -> Steps:
        """What to store of newly played games."""
        return steps

    def run_round(self) -> None:
        rng = np.random.default_rng([self.seed, self.rounds])
        count = min(_FIRST_ROUND << min(self.rounds, 20), self.games_per_round)
        openings = random_games(
            self.board, rng.integers(int(self.opening_share * self.board.cells) + 1, size=count), rng
        )
        fresh = self.targets(self_play(Games(self.board, openings.states), *self.players(count), rng, self.games))
        self.replay = Steps.join([fresh] if self.replay is None else [self.replay, fresh]).newest(self.replay_capacity)
        self.learn(fresh, self.replay, rng)
        self.rounds, self.games = self.rounds + 1, self.games + count

    def state(self) -> Arrays:
        """Every array that resuming needs."""
        return with_prefix("weights", self.weights()) | with_prefix("replay", vars(self.replay) if self.replay else {})

    def restore(self, facts: dict[str, Any], state: Arrays) -> None:
        self.rounds, self.games, self.status = int(facts["rounds"]), facts["games"], dict(facts["status"])
        if columns := under_prefix("replay", state):
            self.replay = Steps(*(columns[field.name] for field in fields(Steps)))


def alone(player: Agent, count: int) -> tuple[Sequence[Agent], Integers]:
    """One player in both seats."""
    return [player], np.zeros((count, 2), np.int64)
