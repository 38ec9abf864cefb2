"""Peng's Q(lambda) with a convolutional network, against ever deeper lookahead players.

A game is two episodes, one for each player, and both are learned from. In an episode, the next
state is the one at that player's next turn.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.opponents import Lookahead
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.learning.neural import QLearner
from c4oracle.rl_eval.learning.replay import Exploring, Steps
from c4oracle.solver import Solver
from c4oracle.solver.common.arrays import Floats, Integers, Mask
from c4oracle.solver.games import bitboards

DISCOUNT, LAMBDA, EPSILON = 0.97, 0.5, 0.05
PROMOTION, DEEPEST = 0.55, 8
"""The score over a round, exploration included, that earns the next opponent; and the last opponent's depth."""
HELD_OUT = 10


def lambda_returns(steps: Steps, best_q: Floats, discount: float, weight: float) -> Floats:
    """Each step's target, from whole games. `best_q` is the best legal Q-value in each step's position."""
    returns = steps.result.astype(np.float64)  # right as it is for each player's last move
    for left in range(2, int(steps.left.max()) + 1):
        rows = np.flatnonzero(steps.left == left)
        returns[rows] = discount * ((1 - weight) * best_q[rows + 2] + weight * returns[rows + 2])
    return returns


def held_out(steps: Steps) -> Mask:
    """Whole games, since the positions of one game are too alike to check on each other."""
    return steps.game // 2 % HELD_OUT == 0  # type: ignore[no-any-return]


class Td(QLearner):
    model, games_per_round, replay_capacity = "convolutional", 1024, 60_000
    learning_rate, halving_rounds = 1e-3, 50

    def __init__(self, oracle: Solver, seed: int) -> None:
        super().__init__(oracle, seed)
        self.searcher = Solver(self.board, threads=oracle.threads)  # for the opponents, which see only to their depth
        self.status["lookahead"] = 0

    def players(self, count: int) -> tuple[Sequence[Agent], Integers]:
        """It moves first in the even games."""
        opponent = Lookahead(self.searcher, int(self.status["lookahead"]))
        return [Exploring(self.agent(), EPSILON), opponent], np.add.outer(np.arange(count), np.arange(2)) % 2

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        last = fresh[fresh.left == 0]
        own = np.where(bitboards.plies(self.board, last.key) % 2 == last.game % 2, last.result, -last.result)
        self.status["score"] = float(own.mean() + 1) / 2
        if self.status["score"] >= PROMOTION and len(last) == self.games_per_round:
            self.status["lookahead"] = min(self.status["lookahead"] + 1, DEEPEST)

        best_q = legal_first(bitboards.legal(self.board, replay.key), self.q(replay.key)).max(axis=1)
        steps = replace(replay, value=lambda_returns(replay, best_q, DISCOUNT, LAMBDA).astype(np.float32))
        self.fit(steps[rng.permutation(np.flatnonzero(~held_out(steps)))], rng)
        unseen = steps[held_out(steps)]
        errors = self.q(unseen.key)[np.arange(len(unseen)), unseen.action] - unseen.value
        self.status["validation_loss"] = float(np.mean(errors**2))
