"""How an agent's replies change under each symmetry, in a game that has more than the mirror."""

from collections.abc import Iterator

from c4oracle.rl_eval.core.influence import Statistic
from c4oracle.rl_eval.grading.evidence import Evidence
from c4oracle.rl_eval.grading.metrics import Measures, as_played, has_no_symmetry, reply_gaps
from c4oracle.rl_eval.grading.report import Report, SymmetryGrade
from c4oracle.rl_eval.grading.wording import share
from c4oracle.solver.common.text import joined

_LEAST_GAP = 0.02
"""Beyond the gap between two askings."""


def symmetry_grades(evidence: Evidence) -> list[SymmetryGrade]:
    """Empty if there is only the mirror, or no position to tell by."""
    if len(evidence.images) < 2:
        return []
    games = evidence.suite.games
    is_counted = has_no_symmetry(games)
    grades = []
    for symmetry, image in evidence.images.items():
        gaps = reply_gaps(games, evidence.reply, as_played(games, symmetry, image), is_counted)
        measures = Measures(evidence.suite.game_numbers, gaps)
        if metrics := measures.estimates():
            is_broken = evidence.has_enough(is_counted) and any(
                _is_beyond_chance(evidence, measures, name) for name in gaps
            )
            grades.append(SymmetryGrade(symmetry.name, metrics, is_broken))
    return grades


def _is_beyond_chance(evidence: Evidence, measures: Measures, name: str) -> bool:
    gaps = measures.cases[name]
    if not evidence.is_surely_above(Statistic.mean(gaps), _LEAST_GAP) or evidence.second_reply is None:
        return False
    by_chance = reply_gaps(evidence.suite.games, evidence.reply, evidence.second_reply, True)[name]
    return evidence.is_surely_above(Statistic.mean(gaps - by_chance), _LEAST_GAP)


def symmetry_findings(report: Report) -> Iterator[str]:
    grades = report.by_symmetry or []
    broken = [grade.symmetry for grade in grades if grade.is_broken]
    if not broken:
        return
    which = f"all {len(grades)} symmetries" if len(broken) == len(grades) else f"the {joined(broken)}"
    changes = []
    if moves := report.metrics.get("symmetry_move_gap"):
        changes.append(f"its move changes {share(moves.estimate)} of the time")
    if value := report.metrics.get("symmetry_value_gap"):
        changes.append(f"its value changes by {value.estimate:.2f}")
    yield (
        f"Its replies differ under {which}, more than when it is asked twice. On average over all the ways to turn"
        f" or flip the board, {joined(changes)}."
    )
