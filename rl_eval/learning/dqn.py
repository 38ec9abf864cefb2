"""Q-learning in self-play, with one hidden layer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.learning.base import alone
from c4oracle.rl_eval.learning.neural import QLearner
from c4oracle.rl_eval.learning.replay import Exploring, Steps
from c4oracle.solver.common.arrays import Floats, Integers

DISCOUNT, USES = 0.98, 3


def q_targets(after: Games, next_q: Floats, discount: float) -> Floats:
    """1 for a win and 0 for a draw; otherwise minus the opponent's best legal Q-value, discounted."""
    return np.where(after.finished, after.winners > 0, -discount * legal_first(after.legal, next_q).max(axis=1))


class Dqn(QLearner):
    model, games_per_round, replay_capacity = "shallow", 1024, 500_000
    learning_rate, halving_rounds = 1e-3, 200

    def players(self, count: int) -> tuple[Sequence[Agent], Integers]:
        self.status["epsilon"] = max(1 - self.rounds / 30, 0.2)
        return alone(Exploring(self.agent(), self.status["epsilon"]), count)

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        """All of a round's targets come from the network as it was at the start: that is the target network."""
        steps = replay[rng.integers(len(replay), size=USES * len(fresh))]
        after = Games(self.board, steps.key).play(steps.action)
        self.fit(replace(steps, value=q_targets(after, self.q(after.states), DISCOUNT).astype(np.float32)), rng)
