"""Does the agent's value follow the truth, but on the wrong scale?"""

import numpy as np

from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES, Evidence, value_is_beyond_luck
from c4oracle.rl_eval.grading.metrics import finite_q, value_targets
from c4oracle.rl_eval.grading.wording import share

LEAST_CORRELATION = 0.3
MOST_SLOPE = 1.6
"""Of the truth against the value. A calibrated value has 1."""
LEAST_SATURATED_SLOPE = 0.85
MOST_SATURATED = 0.5
"""The share of values at the very ends of the range."""
MOST_OFFSET = 0.35
FAR_OUT_OF_RANGE = 2.0
MOST_FAR_OUT = 0.1
"""The share of positions in which the best Q-value is that far from 0."""
_USUAL_DISCOUNTS = (0.99, 0.98, 0.97, 0.95, 0.9, 0.85, 0.8, 0.7, 0.5)
_NEAREST_RESULTS = 0.99


def value_scale(evidence: Evidence) -> str | None:
    if not evidence.has_own_values:
        return None
    return _q_out_of_range(evidence) or _value_off_scale(evidence)


def fitting_discount(evidence: Evidence) -> float | None:
    """For a value that is too small: the discount that it fits, if one does.

    A discount shrinks only distant results, so the value must be large where a win is at hand.
    """
    value = evidence.reply.value
    if value is None or not evidence.suite.can_calibrate or not evidence.value_follows_the_truth(LEAST_CORRELATION):
        return None
    if not evidence.is_surely_above(Statistic.slope(value, evidence.true_values), MOST_SLOPE):
        return None
    if np.quantile(np.abs(value), _NEAREST_RESULTS) * MOST_SLOPE < 1:
        return None
    targets = {discount: value_targets(evidence.suite, discount) for discount in _USUAL_DISCOUNTS}
    discount = min(targets, key=lambda each: float(((value - targets[each]) ** 2).mean()))
    return None if evidence.is_surely_above(Statistic.slope(value, targets[discount]), MOST_SLOPE) else discount


def _q_out_of_range(evidence: Evidence) -> str | None:
    """A value that is out of range is refused, but Q-values may overshoot. The best is clipped to be the value."""
    if evidence.reply.q is None or len(evidence.suite) < FEWEST_CASES:
        return None
    best = finite_q(legal_first(evidence.reply.q, evidence.suite.labels.legal).max(axis=1))
    far_out = Statistic.mean(np.asarray(np.abs(best) > FAR_OUT_OF_RANGE, np.float64))
    if not evidence.is_surely_above(far_out, MOST_FAR_OUT):
        return None
    return (
        f"Its Q-values are on too large a scale: where a loss is -1 and a win 1, the best of them runs from"
        f" {best.min():.3g} to {best.max():.3g}, and is beyond {FAR_OUT_OF_RANGE:g} either way in"
        f" {share(far_out.value)} of positions. It is clipped for the value metrics; --value-range gives another range."
    )


def _value_off_scale(evidence: Evidence) -> str | None:
    """A suite that is chosen for its difficulty or its results would put any value off scale, so it is not used."""
    if not evidence.suite.can_calibrate:
        return None
    value = evidence.reply.value
    if value is None or not evidence.value_follows_the_truth(LEAST_CORRELATION):
        return None
    if not value_is_beyond_luck(evidence.suite, value):
        return None
    slope = Statistic.slope(value, evidence.true_values)
    if evidence.is_surely_above(slope, MOST_SLOPE) and not fitting_discount(evidence):
        return (
            f"Its value is on too small a scale: it follows the truth, but runs only from {value.min():.2f} to"
            f" {value.max():.2f}, and the truth moves {slope.value:.1f} times as far as it does."
        )
    saturated = Statistic.mean(np.asarray(np.abs(value) >= 0.99, np.float64))
    if evidence.is_surely_above(saturated, MOST_SATURATED) and evidence.is_surely_below(slope, LEAST_SATURATED_SLOPE):
        return (
            f"Its value is on too large a scale: it is at an end of its range in {share(saturated.value)} of positions,"
            f" and the truth moves only {slope.value:.2f} times as far as it does."
        )
    offset = Statistic.mean(value - evidence.true_values)
    if evidence.is_surely_above(offset, MOST_OFFSET) or evidence.is_surely_below(offset, -MOST_OFFSET):
        side = "above" if offset.value > 0 else "below"
        return f"Its value is off centre: it follows the truth, but is {abs(offset.value):.2f} {side} it on average."
    return None
