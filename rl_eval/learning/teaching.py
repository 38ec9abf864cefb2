"""What a learner may ask the oracle."""

import numpy as np

from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.rl_eval.suites.suite import packaged_states
from c4oracle.solver import Truth
from c4oracle.solver.common.arrays import Mask, States


class Teacher:
    """The truth, kept from the positions that a run is graded on: the packaged suites' and the board's `quick`."""

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.graded_on = np.union1d(packaged_states(truth.game), load_suite("quick", truth).games.canonical)

    def may_label(self, states: States) -> Mask:
        """Where neither the state nor an image of it is graded on."""
        return ~np.isin(self.truth.game.canonical(states), self.graded_on)

    def good_moves(self, states: States) -> Mask:
        """(N, num_actions): the moves that keep the value. Where it may not say, every action counts as good."""
        good = np.ones((len(states), self.truth.game.num_actions), np.bool_)
        rows = self.may_label(states)
        good[rows] = self.truth.label_states(states[rows], weak=True).best
        return good
