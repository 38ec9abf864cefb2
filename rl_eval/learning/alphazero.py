"""AlphaZero: the network guides a search, and learns what the search found."""

from collections.abc import Sequence
from dataclasses import replace

from c4oracle.rl_eval.agents.puct import Searching
from c4oracle.rl_eval.agents.tempered import Tempered
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.learning.base import alone
from c4oracle.rl_eval.learning.neural import PolicyValueLearner
from c4oracle.rl_eval.learning.replay import Steps
from c4oracle.solver.common.arrays import Integers

SIMULATIONS, ROOT_NOISE, TEMPERATURE = 32, 0.25, 0.4


class AlphaZero(PolicyValueLearner):
    games_per_round, replay_capacity, uses = 256, 80_000, 5
    learning_rate, halving_rounds = 3e-3, 30

    def players(self, count: int) -> tuple[Sequence[Agent], Integers]:
        return alone(Tempered(Searching(self.frozen_agent(), SIMULATIONS, ROOT_NOISE), TEMPERATURE), count)

    def targets(self, steps: Steps) -> Steps:
        """The value target is half the game's result and half the search's value, which is far less noisy."""
        return replace(steps, value=(steps.result + steps.value) / 2)
