"""AlphaZero's network, fitted to the oracle's labels of the positions in its own games."""

from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.wrappers import Tempered
from c4oracle.rl_eval.core.probabilities import best_legal, normalised
from c4oracle.rl_eval.learning.neural import PolicyValueLearner
from c4oracle.rl_eval.learning.self_play import Exploring, Lineup, Steps
from c4oracle.rl_eval.learning.settings import ImitationSettings
from c4oracle.rl_eval.learning.teacher import Teacher
from c4oracle.solver import Truth


class Imitation(PolicyValueLearner):
    """Plays itself only to find positions. All its targets are the oracle's."""

    settings: ImitationSettings

    def __init__(self, truth: Truth, seed: int, settings: ImitationSettings) -> None:
        super().__init__(truth, seed, settings)
        self.teacher = Teacher(truth)

    def lineup(self, count: int) -> Lineup:
        player = Exploring(Tempered(self.agent(), self.settings.temperature), self.settings.epsilon)
        return Lineup.against_itself(player, count)

    def targets(self, steps: Steps) -> Steps:
        """The true value, and an even share for each perfect move. Positions that are not taught are left out.

        Perfect moves teach more than good ones: in a lost position every move is good, but only a block is perfect.
        """
        is_taught, move_scores = self.teacher.move_scores(steps.state)
        steps = steps[is_taught]
        is_perfect = best_legal(move_scores, self.game.legal(steps.state))
        values = np.sign(move_scores.max(axis=1))
        return replace(steps.with_values(values), policy=normalised(is_perfect).astype(np.float32))
