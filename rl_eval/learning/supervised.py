"""AlphaZero's network, fitted to the oracle's labels of the positions in its own games."""

from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.tempered import Tempered
from c4oracle.rl_eval.core.probabilities import normalised
from c4oracle.rl_eval.learning.neural import PolicyValueLearner
from c4oracle.rl_eval.learning.self_play import Exploring, Lineup
from c4oracle.rl_eval.learning.steps import Steps
from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.rl_eval.suites.suite import packaged_states
from c4oracle.solver import Truth

EPSILON = 0.03
"""The chance of a random move."""
TEMPERATURE = 0.4
"""At which any other move is drawn from its policy."""


class Supervised(PolicyValueLearner):
    """Plays itself only to find positions. It is the one learner that asks the oracle."""

    games_per_round = 256
    """In a full round."""
    replay_capacity = 1_000_000
    """In moves."""
    uses_per_move = 6
    """How many times a stored move is trained on, on average."""
    learning_rate = 4e-3
    """In the first round."""
    halving_rounds = 10
    """Until the learning rate is half its first."""

    def __init__(self, truth: Truth, seed: int) -> None:
        super().__init__(truth, seed)
        self.truth = truth
        self.graded_on = np.union1d(packaged_states(self.game), load_suite("quick", truth).games.canonical)

    def lineup(self, count: int) -> Lineup:
        player = Exploring(Tempered(self.agent(), TEMPERATURE), EPSILON)
        return Lineup.against_itself(player, count)

    def targets(self, steps: Steps) -> Steps:
        """The true value, and an even share for each perfect move. Positions that it is graded on are left out.

        Perfect moves teach more than good ones: in a lost position every move is good, but only a block is perfect.
        """
        is_graded_on = np.isin(self.game.canonical(steps.state), self.graded_on)
        steps = steps[~is_graded_on]
        labels = self.truth.label_states(steps.state)
        perfect_policy = normalised(labels.best).astype(np.float32)
        return replace(steps.with_values(labels.values), policy=perfect_policy)
