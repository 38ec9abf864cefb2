"""Skill that an untrained network cannot have by luck.

The diagnoses' own limits were set on 7x6. On other boards luck goes farther: a liking for one cell can make half
of the moves good, and the count of stones can tell who wins. So there a verdict that rests on skill asks for more.
"""

import numpy as np

from c4oracle.rl_eval.agents.auto.trials import correlation_of
from c4oracle.rl_eval.grading.baselines import lookahead_on
from c4oracle.rl_eval.grading.metrics import HEADLINE, cases_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Floats, Integers

LEAST_CORRELATION_WITHIN_PLIES = 0.5


def moves_are_beyond_luck(suite: Suite, good_move_rate: float) -> bool:
    """Whether this rate, where the move matters, is no less than that of taking wins and else moving at random."""
    if suite.games.board == STANDARD:
        return True
    cases = cases_of(HEADLINE, suite, lookahead_on(suite, 1))
    return not np.isnan(cases).all() and good_move_rate >= float(np.nanmean(cases))


def value_is_beyond_luck(suite: Suite, value: Floats) -> bool:
    """Whether it follows the truth well among positions with the same number of stones."""
    if suite.games.board == STANDARD:
        return True
    plies = suite.games.plies
    truth = suite.labels.values.astype(np.float64)
    return correlation_of(_within(plies, value), _within(plies, truth)) >= LEAST_CORRELATION_WITHIN_PLIES


def _within(plies: Integers, numbers: Floats) -> Floats:
    """Each number, less the mean at its ply."""
    means = np.bincount(plies, numbers) / np.maximum(np.bincount(plies), 1)
    return np.asarray(numbers - means[plies])
