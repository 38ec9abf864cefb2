"""Trying each remedy on an agent's own replies, and keeping those that help beyond chance."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.opponents import scores_in_sight
from c4oracle.rl_eval.agents.settings import Adjustments
from c4oracle.rl_eval.agents.wrappers import adjust, recalibrated
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.grading.diagnoses import ABOUT_VALUES_ONLY
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES, Evidence
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS, Measures, cases_of, measure_values
from c4oracle.rl_eval.grading.report import Diagnosis, Remedy
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Floats

GUARD_DEPTHS = (2, 4)
MIRROR = "mirror=true"
_FOLDS = 5


class Unadjusted(NamedTuple):
    """An agent's replies before any adjustments, and the adjustments that it already has."""

    reply: Reply
    images: Mapping[Symmetry, Reply]
    adjustments: Adjustments

    def reply_with(self, suite: Suite, more: Adjustments) -> Reply:
        """What the agent would reply with further adjustments."""
        return adjust(
            self.adjustments.updated(more),
            suite.games,
            self.reply,
            self.images,
            lambda depth: scores_in_sight(suite.games, suite.labels.move_scores, depth),
        )


def find_remedies(
    evidence: Evidence, unadjusted: Unadjusted, diagnoses: list[Diagnosis], searches: Mapping[str, Reply]
) -> list[Remedy]:
    """The remedy that removes the largest share of its metric's error comes first.

    `searches` holds the agent's replies with a search on top, by the option that gives it.
    An agent with broken moves is offered only what cures them.
    """
    faults = {diagnosis.code for diagnosis in diagnoses} - set(ABOUT_VALUES_ONLY)
    if faults - {"asymmetric", "illegal_moves"}:
        return []
    remedies: list[Remedy] = []
    if "asymmetric" in faults or not faults:
        remedies += _mirror_averaging(evidence, unadjusted)
    if "illegal_moves" in faults or not faults:
        remedies += _guards(evidence, unadjusted)
    if not faults:
        remedies += _recalibration(evidence, unadjusted)
        for option, reply in searches.items():
            remedies += _if_it_helps(option, HEADLINE, _measures_of(evidence, reply), evidence)
    return sorted(remedies, key=lambda remedy: _share_of_error_removed(remedy, evidence), reverse=True)


def _measures_of(evidence: Evidence, reply: Reply) -> Measures:
    """The headline and the metrics of values, by which remedies are judged."""
    measures = measure_values(evidence.suite, Reply(value=reply.value), evidence.discount)
    if reply.action_probabilities(evidence.suite.labels.legal) is not None:
        measures.add({HEADLINE: cases_of(HEADLINE, evidence.suite, reply)})
    return measures


def _is_better(metric: str, measures: Measures, than: Measures) -> bool:
    gain = measures.difference(metric, than)
    return gain is not None and gain.sign == METRICS[metric].better


def _if_it_helps(option: str, metric: str, measures: Measures, evidence: Evidence) -> list[Remedy]:
    gain = measures.difference(metric, evidence.measures)
    return [Remedy(option, metric, gain)] if gain and gain.sign == METRICS[metric].better else []


def _share_of_error_removed(remedy: Remedy, evidence: Evidence) -> float:
    before = float(np.nanmean(evidence.measures.cases[remedy.metric]))
    error = 1 - before if remedy.metric == HEADLINE else before
    return abs(remedy.gain.estimate) / error


def _guards(evidence: Evidence, unadjusted: Unadjusted) -> Iterator[Remedy]:
    """A deeper guard is listed only if it also beats the last one listed."""
    to_beat = evidence.measures
    for depth in GUARD_DEPTHS:
        if depth > unadjusted.adjustments.guard:
            measures = _measures_of(evidence, unadjusted.reply_with(evidence.suite, Adjustments(guard=depth)))
            if _is_better(HEADLINE, measures, to_beat):
                yield from _if_it_helps(f"guard={depth}", HEADLINE, measures, evidence)
                to_beat = measures


def _mirror_averaging(evidence: Evidence, unadjusted: Unadjusted) -> Iterator[Remedy]:
    if unadjusted.images and not unadjusted.adjustments.mirror:
        measures = _measures_of(evidence, unadjusted.reply_with(evidence.suite, Adjustments(mirror=True)))
        for metric in (HEADLINE, "value_mse"):
            yield from _if_it_helps(MIRROR, metric, measures, evidence)


def _recalibration(evidence: Evidence, unadjusted: Unadjusted) -> list[Remedy]:
    """Each fifth of the games is scored with a line fitted to the other four. The option has the line through all."""
    suite = evidence.suite
    plain = replace(unadjusted.adjustments, calibrate=None, guard=0)
    reply = unadjusted._replace(adjustments=plain).reply_with(suite, Adjustments())
    value = reply.value
    if value is None or not suite.can_calibrate or not evidence.value_follows_the_truth(0):
        return []
    games = suite.games.canonical if suite.game_numbers is None else suite.game_numbers
    _, game_of_row = np.unique(games, return_inverse=True)
    if game_of_row.max() < FEWEST_CASES:
        return []
    folds = np.random.default_rng(0).permutation(game_of_row.max() + 1)[game_of_row] % _FOLDS
    held_out = np.empty_like(value)
    for fold in range(_FOLDS):
        line = _fitted_line(value[folds != fold], evidence.true_values[folds != fold])
        held_out[folds == fold] = recalibrated(value[folds == fold], *line)

    guard_alone = Adjustments(guard=unadjusted.adjustments.guard)
    calibrated = Unadjusted(replace(reply, value=held_out), {}, guard_alone).reply_with(suite, Adjustments())
    scale, offset = _fitted_line(value, evidence.true_values)
    option = f"calibrate={scale:.3g},{round(offset, 3) + 0.0:g}"
    return _if_it_helps(option, "value_mse", _measures_of(evidence, calibrated), evidence)


def _fitted_line(value: Floats, truth: Floats) -> tuple[float, float]:
    """The scale and offset with the least squared error."""
    (scale, offset), *_ = np.linalg.lstsq(np.column_stack([value, np.ones_like(value)]), truth)
    return float(scale), float(offset)
