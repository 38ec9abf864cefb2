"""AlphaZero's network, fitted to the oracle's labels of the positions in its own games."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.tempered import Tempered
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.probabilities import normalised
from c4oracle.rl_eval.learning.base import alone
from c4oracle.rl_eval.learning.neural import PolicyValueLearner
from c4oracle.rl_eval.learning.replay import Exploring, Steps
from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.rl_eval.suites.suite import packaged_keys
from c4oracle.solver import Solver
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.games import bitboards

EPSILON, TEMPERATURE = 0.03, 0.4


class Supervised(PolicyValueLearner):
    games_per_round, replay_capacity, uses = 256, 1_000_000, 6
    learning_rate, halving_rounds = 4e-3, 10

    def __init__(self, oracle: Solver, seed: int) -> None:
        super().__init__(oracle, seed)
        self.oracle = oracle
        self.graded_on = np.union1d(packaged_keys(self.board), load_suite("quick", oracle).games.canonical)

    def players(self, count: int) -> tuple[Sequence[Agent], Integers]:
        return alone(Exploring(Tempered(self.agent(), TEMPERATURE), EPSILON), count)

    def targets(self, steps: Steps) -> Steps:
        """The true value, and an even share for each perfect move. Positions that it is graded on are left out.

        Perfect moves teach more than good ones: in a lost position every move is good, but only a block is perfect.
        """
        steps = steps[~np.isin(bitboards.folded(self.board, steps.key), self.graded_on)]
        labels = self.oracle.label_states(steps.key)
        return replace(steps, value=labels.values.astype(np.float32), policy=normalised(labels.best).astype(np.float32))
