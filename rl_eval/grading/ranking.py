"""Which of several agents is the strongest, and where a run got worse.

They are ranked by score regret, which predicts results in play better than the good-move rate does:
it weighs a slip by how soon it loses. `benchmarks/strength.py` measures that.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.grading.metrics import HEADLINE, Measures
from c4oracle.rl_eval.grading.report import Report
from c4oracle.rl_eval.grading.runs.grouping import Runs
from c4oracle.rl_eval.grading.wording import share, short_names

STRENGTH = "score_regret"
_PAIRS_CHECKED_AMONG = 16


class Graded(NamedTuple):
    """A report, and the numbers behind it, which a comparison pairs."""

    report: Report
    measures: Measures

    def figure(self, metric: str) -> float:
        """Infinite if it has none, which ranks it last."""
        estimate = self.report.metrics.get(metric)
        return estimate.estimate if estimate else math.inf


def ranking(graded: Sequence[Graded]) -> list[int]:
    """The strongest first. Those that make no moves come last, by their values."""
    return sorted(
        range(len(graded)), key=lambda index: (graded[index].figure(STRENGTH), graded[index].figure("value_mse"))
    )


def comparison_findings(graded: Sequence[Graded]) -> list[str]:
    names = short_names([each.report.agent for each in graded])
    graded = [Graded(replace(each.report, agent=name), each.measures) for each, name in zip(graded, names, strict=True)]
    movers = [graded[index] for index in ranking(graded) if STRENGTH in graded[index].report.metrics]
    valuers = [each for each in graded if "value_mse" in each.report.metrics]
    valuers.sort(key=lambda each: each.figure("value_mse"))
    return [
        *_leader(movers, STRENGTH, "ranks first, with the least regret"),
        *_disagreement(movers),
        *_leader(valuers, "value_mse", "has the least value error"),
    ]


def _leader(ranked: list[Graded], metric: str, claim: str) -> Iterator[str]:
    """A two-sided test of the best against the runner-up is valid however many agents they were picked from."""
    if len(ranked) < 2:
        return
    best, second = ranked[:2]
    gap = best.measures.difference(metric, second.measures)
    assert gap is not None
    figures = f"{best.figure(metric):.3f} against {second.figure(metric):.3f}"
    if gap.sign:
        yield f"{best.report.agent} {claim}: {figures} for {second.report.agent}, a gap beyond chance."
    elif gap.estimate:
        yield f"{best.report.agent} {claim}, but is within chance of {second.report.agent}: {figures}."
    else:
        yield f"{best.report.agent} and {second.report.agent} tie on {metric}, at {best.figure(metric):.3f}."


def _disagreement(ranked: list[Graded]) -> Iterator[str]:
    """The highest pair that the good-move rate puts the other way round, beyond chance."""
    for higher, lower in itertools.combinations(ranked[:_PAIRS_CHECKED_AMONG], 2):
        gap = higher.measures.difference(HEADLINE, lower.measures)
        if gap and gap.sign < 0:
            yield (
                f"The measures disagree: {higher.report.agent} has less regret than {lower.report.agent}, but keeps"
                f" the result less often ({share(higher.figure(HEADLINE), 1)} against"
                f" {share(lower.figure(HEADLINE), 1)}). To settle it, play them with `c4oracle match --openings 4`."
            )
            return


# Where a training run got worse. A checkpoint is paired only with the one before it in its own run.

_MOST_NAMED = 3


def setback_findings(graded: Sequence[Graded], runs: Runs) -> list[str]:
    """The largest rises in regret that are beyond chance, allowing for how many pairs were tested."""
    pairs = runs.successive_pairs()
    setbacks = [
        (later, earlier)
        for later, earlier in pairs
        if _chance_of_rise(graded[later], graded[earlier]) * len(pairs) <= stats.SIGNIFICANCE
    ]
    setbacks.sort(key=lambda pair: graded[pair[1]].figure(STRENGTH) - graded[pair[0]].figure(STRENGTH))
    findings = []
    for later, earlier in setbacks[:_MOST_NAMED]:
        place = runs.places[later]
        findings.append(
            f"{place.run} got worse from {place.unit} {runs.places[earlier].step:,} to {place.step:,}: its regret rose"
            f" from {graded[earlier].figure(STRENGTH):.3f} to {graded[later].figure(STRENGTH):.3f}, beyond chance."
        )
    if len(setbacks) > _MOST_NAMED:
        findings.append(f"In all, {len(setbacks):,} of {len(pairs):,} checkpoints are worse than the one before.")
    return findings


def _chance_of_rise(later: Graded, earlier: Graded) -> float:
    """A two-sided p-value. It is 1 unless the paired interval shows a rise."""
    gap = later.measures.difference(STRENGTH, earlier.measures)
    if gap is None or gap.sign <= 0:
        return 1.0
    gaps = np.nan_to_num(later.measures.cases[STRENGTH] - earlier.measures.cases[STRENGTH])
    return stats.chance_of(gaps, later.measures.game_numbers)
