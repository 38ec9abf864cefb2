"""Where a training run got worse. A checkpoint is paired only with the one before it in its own run."""

from collections.abc import Sequence

import numpy as np

from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.grading.ranking import STRENGTH, Graded
from c4oracle.rl_eval.grading.runs import Runs

_MOST_NAMED = 3


def setback_findings(graded: Sequence[Graded], runs: Runs) -> list[str]:
    """The largest rises in regret that are beyond chance, allowing for how many pairs were tested."""
    pairs = runs.successive_pairs()
    setbacks = [
        (later, earlier)
        for later, earlier in pairs
        if _chance_of_rise(graded[later], graded[earlier]) * len(pairs) <= intervals.SIGNIFICANCE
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
    return intervals.chance_of(gaps, later.measures.game_numbers)
