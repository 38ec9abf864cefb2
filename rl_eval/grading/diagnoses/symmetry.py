"""Does the agent treat a position and its images far more unlike than trained networks do?

Every network differs a little on the two. The limits here are beyond those of the networks in docs/grading.md.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.probabilities import best_legal, normalised
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.evidence import Evidence, moves_are_beyond_luck, value_is_beyond_luck
from c4oracle.rl_eval.grading.metrics import HEADLINE, Measures, as_played, has_no_symmetry, reply_gaps
from c4oracle.rl_eval.grading.report import Report, SymmetryGrade
from c4oracle.rl_eval.grading.wording import share
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.common.text import joined

MOST_LEAN = 0.2
"""Between its good-move rates with the good moves on one side and on the other."""
MOST_DISCORD = 0.3
"""The share of decisive positions in which just one of the two images gets a good move, beyond its own chance."""
LEAST_VALUE_AGREEMENT = 0.55
"""The correlation of its values for the two images, as a share of that between two askings."""
LEAST_VALUE_SKILL = 0.25
LEAST_MOVE_SKILL = 0.08
"""Above random play. An untrained network can come near these by luck, and has no symmetry to lose."""
_SIDES = {"mirror": "on the left", "flip": "at the top"}
"""For the symmetries that swap two sides: where the lower actions are."""


def asymmetric(evidence: Evidence) -> str | None:
    """The figures are for the first symmetry that fails, and any others are named."""
    texts = {}
    for symmetry, image_reply in evidence.images.items():
        image = image_reply.seen_through(symmetry)
        faults = [_lopsided_moves(evidence, symmetry, image), _lopsided_values(evidence, symmetry, image)]
        if any(faults):
            texts[symmetry.name] = " ".join(filter(None, faults))
    if not texts:
        return None
    first, *others = texts
    return f"{texts[first]} It also fails a test under the {joined(others)}." if others else texts[first]


def _good_move_chances(evidence: Evidence, reply: Reply) -> Floats:
    """NaN where every move is good. Moves that it likes equally are shared, as a tie must be broken some way."""
    legal = evidence.suite.labels.legal
    if reply.action is None and reply.mixed_strategy is None and reply.preference is not None:
        reply = replace(reply, mixed_strategy=normalised(best_legal(reply.preference, legal)))
    played = reply.action_probabilities(legal)
    assert played is not None
    return np.where(evidence.is_decisive, (played * evidence.suite.labels.good).sum(axis=1), np.nan)


def _lopsided_moves(evidence: Evidence, symmetry: Symmetry, image: Reply) -> str | None:
    """The two images are equally hard, so the comparison is paired."""
    if evidence.played is None or not evidence.surely_beats("random", evidence.measures.cases[HEADLINE]):
        return None
    if not moves_are_beyond_luck(evidence.suite, float(np.nanmean(evidence.measures.cases[HEADLINE]))):
        return None
    as_given = _good_move_chances(evidence, evidence.reply)
    in_image = _good_move_chances(evidence, image)
    if _only_breaks_ties(evidence, as_given, in_image):
        return None

    # Above 0 where the good moves have lower numbers than their images: under a mirror, where they are on the left.
    shifts = evidence.suite.labels.good @ (np.array(symmetry.actions) - np.arange(len(symmetry.actions)))
    is_one_sided = evidence.is_decisive & (shifts != 0)
    if symmetry.name in _SIDES and evidence.has_enough(is_one_sided):
        on_left = Statistic.mean(np.where(is_one_sided, np.where(shifts > 0, as_given, in_image), np.nan))
        on_right = Statistic.mean(np.where(is_one_sided, np.where(shifts > 0, in_image, as_given), np.nan))
        lean = on_left - on_right
        if evidence.is_surely_above(lean, MOST_LEAN) or evidence.is_surely_below(lean, -MOST_LEAN):
            return (
                f"Its moves lean to one side: it finds a good move {share(on_left.value)} of the time when that is"
                f" {_SIDES[symmetry.name]}, and {share(on_right.value)} in the same positions' {symmetry.name} images."
            )

    if not evidence.surely_beats("random", evidence.measures.cases[HEADLINE], by=LEAST_MOVE_SKILL):
        return None
    discord = Statistic.mean(np.abs(as_given - in_image))
    if not evidence.is_surely_above(discord, MOST_DISCORD) or evidence.second_reply is None:
        return None
    by_chance = Statistic.mean(np.abs(as_given - _good_move_chances(evidence, evidence.second_reply)))
    if not evidence.is_surely_above(discord - by_chance, MOST_DISCORD):
        return None
    return (
        f"Its moves are not symmetric: of a position and its {symmetry.name} image, just one gets a good move"
        f" {share(discord.value)} of the time, against {share(by_chance.value)} for one position asked twice."
    )


def _only_breaks_ties(evidence: Evidence, as_given: Floats, in_image: Floats) -> bool:
    """A bot that takes every win, and plays the leftmost column when it sees nothing, is weak rather than broken.

    With no win to take there is no telling it from one that is blind on a side.
    """
    has_a_win = evidence.is_decisive & evidence.suite.games.threats().wins.any(axis=1)
    if not evidence.has_enough(has_a_win):
        return evidence.reply.preference is None
    return bool((as_given[has_a_win] == 1).all() and (in_image[has_a_win] == 1).all())


def _lopsided_values(evidence: Evidence, symmetry: Symmetry, image: Reply) -> str | None:
    value = evidence.reply.value
    if value is None or image.value is None or np.ptp(image.value) == 0:
        return None
    if not evidence.value_follows_the_truth(LEAST_VALUE_SKILL) or not value_is_beyond_luck(evidence.suite, value):
        return None
    agreement = Statistic.correlation(value, image.value)
    if not evidence.is_surely_below(agreement, LEAST_VALUE_AGREEMENT) or evidence.second_reply is None:
        return None
    second_value = evidence.second_reply.value
    assert second_value is not None
    agreement_with_itself = Statistic.correlation(value, second_value)
    if not evidence.is_surely_below(agreement - agreement_with_itself * LEAST_VALUE_AGREEMENT, 0):
        return None
    return (
        f"Its value is not symmetric: for a position and its {symmetry.name} image, it differs by"
        f" {np.abs(value - image.value).mean():.2f} on average, with a correlation of {agreement.value:.2f}."
    )


# How an agent's replies change under each symmetry, in a game that has more than the mirror.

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
