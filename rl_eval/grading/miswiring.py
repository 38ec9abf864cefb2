"""The wiring check: would another reading of the agent's inputs or value fit the truth far better?

It asks for a large gain that is also beyond chance, and for the other reading to show real skill,
so an agent that is merely weak, and fits no reading, is left alone. It never changes a grade.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.outputs import side_signs
from c4oracle.rl_eval.agents.wiring import SIDES, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.grading.baselines import lookahead_on
from c4oracle.rl_eval.grading.metrics import HEADLINE, applicable, move_cases
from c4oracle.rl_eval.grading.report import WiringWarning
from c4oracle.rl_eval.suites.suite import Suite, packaged
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.scores import NO_SCORE

POSITIONS = 600
SURENESS = 3.5
"""A gain must be this many standard errors."""
RATE_GAIN = 0.08
MSE_GAIN = 0.1
LARGE_MSE_GAIN = 0.4
SKILL_RATE = 0.1
SKILL_CORRELATION = 0.25
FAINT_CORRELATION = 0.15
CORRELATION_GAIN = 0.05
"""How much better than any change of side another encoding's value must fit."""
TOLERATED_RATE_LOSS = 0.04
"""An encoding that helps the value may cost the moves this much."""
FAINT_RATE_GAIN = 0.02
"""Enough to tell swapped planes, which harm the moves, from the other side's value, which does not."""

_PLAYERS_SWAPPED = ["mover opponent", "first second", "signed signed-opponent", "signed-first signed-second"]
_TURNS_SWAPPED = ["first-to-move second-to-move"]
_SEAT_FOR_MOVER = [
    "mover first",
    "opponent second",
    "signed signed-first",
    "signed-opponent signed-second",
    "marks marks-mover",
]


class _Fit(NamedTuple):
    good: Floats | None
    """At each decisive position, the chance of a good move."""
    value: Floats | None

    @classmethod
    def of(cls, suite: Suite, reply: Reply) -> "_Fit":
        good = move_cases(suite, reply).get(HEADLINE)
        return cls(None if good is None else applicable(good), reply.value)


def wiring_suite(graded: Suite) -> Suite:
    """The positions to check on: tactical ones on 7x6, where even a weak agent shows its skill."""
    if graded.games.board != STANDARD:
        return graded[np.random.default_rng(0).permutation(len(graded))[:POSITIONS]]
    return _with_losses(packaged("tactics-v1")[:POSITIONS])


def _with_losses(tactics: Suite) -> Suite:
    """No tactical position is lost, and a value must be seen on both sides. So add what follows each winning move.

    Every move in an added position is given the position's score, which is right for its value alone.
    """
    won = tactics[(tactics.labels.scores > 0) & (tactics.labels.plies_to_end > 1)]
    lost = won.games.play(won.labels.move_scores.argmax(axis=1))
    move_scores = np.where(lost.legal, -won.labels.scores[:, None], np.int8(NO_SCORE))
    games = Games.join(lost.game, [tactics.games, lost])
    return Suite.of(tactics.name, games, np.concatenate([tactics.labels.move_scores, move_scores]))


def _with_swaps(encoding: Encoding, pairs: list[str]) -> Encoding:
    partners = {name: other for pair in pairs for name, other in itertools.permutations(pair.split())}
    planes = tuple(plane._replace(name=partners.get(plane.name, plane.name)) for plane in encoding.planes)
    return replace(encoding, planes=planes)


def alternatives(encoding: Encoding) -> dict[Encoding, str]:
    """The likely slips, each with its description. All keep the observation's shape."""
    slips = [
        (replace(encoding, layout=encoding.layout ^ {"bottom"}), "its rows upside down"),
        (_with_swaps(encoding, _PLAYERS_SWAPPED), "the two players' planes swapped"),
        (_with_swaps(encoding, _TURNS_SWAPPED), "the other player's turn marked"),
        (_with_swaps(encoding, _SEAT_FOR_MOVER), "planes by seat and by mover mixed up"),
    ]
    if len(encoding.planes) == 3:
        for planes in itertools.permutations(encoding.planes):
            slips.append((replace(encoding, planes=planes), "its planes in the wrong order"))
    described: dict[Encoding, str] = {}
    for other, description in slips:
        if other != encoding:
            described.setdefault(other, description)
    return described


def _surely_above(gains: Floats, least: float) -> bool:
    return len(gains) > 30 and gains.mean() >= max(least, SURENESS * gains.std() / np.sqrt(len(gains)))


def _correlation(value: Floats, truth: Floats) -> float:
    return float(np.corrcoef(value, truth)[0, 1]) if np.ptp(value) > 1e-9 and np.ptp(truth) else 0.0


def _is_better_value(other: Floats, given: Floats, truth: Floats) -> bool:
    gains = (given - truth) ** 2 - (other - truth) ** 2
    return _correlation(other, truth) >= SKILL_CORRELATION and _surely_above(gains, MSE_GAIN)


def _is_backwards(value: Floats, truth: Floats) -> bool:
    """A value with little skill still shows a wrong sign, if it is confident enough to lose much by it."""
    gains_by_turning = -4 * value * truth
    return _correlation(-value, truth) >= FAINT_CORRELATION and _surely_above(gains_by_turning, LARGE_MSE_GAIN)


def _value_readings(suite: Suite, value: Floats, wiring: Wiring) -> dict[str, Floats]:
    """The value as each choice of options would read it. No option is the reading as given."""
    as_returned = value * side_signs(suite.games, wiring.value_side)
    by_range = {"": as_returned}
    if as_returned.min() >= -1e-3:  # it never uses the lower half of its range
        low, high = wiring.value_range
        by_range[f"--value-range {(low + high) / 2:g},{high:g}"] = 2 * as_returned - 1
    readings = {}
    for range_option, scaled in by_range.items():
        for side in SIDES:
            side_option = "" if side == wiring.value_side else f"--value-side {side}"
            readings[f"{range_option} {side_option}".strip()] = scaled * side_signs(suite.games, side)
    return readings


def value_warnings(suite: Suite, value: Floats | None, wiring: Wiring) -> list[WiringWarning]:
    """Other sides and ranges are tried on the values already given, so this works for a predictions file too."""
    if value is None:
        return []
    truth = suite.labels.values.astype(np.float64)
    readings = _value_readings(suite, value, wiring)
    errors = {option: float(((reading - truth) ** 2).mean()) for option, reading in readings.items()}
    option = min(errors, key=errors.__getitem__)
    is_backwards = np.array_equal(readings[option], -value) and _is_backwards(value, truth)
    if not (is_backwards or _is_better_value(readings[option], value, truth)):
        return []
    faults = [text for word, text in (("range", "on another range"), ("side", "for the other side")) if word in option]
    effect = f"with {option} its value MSE falls from {errors['']:.2f} to {errors[option]:.2f}"
    return [WiringWarning(option, f"Its value may be {' and '.join(faults)}: {effect}.")]


def wiring_warnings(agent: CallableAgent, suite: Suite) -> list[WiringWarning]:
    """The one other encoding that fits best, if any fits far better; or else another reading of its value."""
    given = _try(agent, suite)
    if given is None:
        return []
    warnings = []
    best_gain = 0.0
    for encoding, slip in alternatives(agent.encoding).items():
        other = _try(agent.with_encoding(encoding), suite)
        if other is None:
            continue
        gain, evidence = _evidence_for(other, given, suite)
        if evidence and gain > best_gain:
            option = f"--encoding {encoding}"
            warnings = [WiringWarning(option, f"It may be getting {slip}: with {option} {' and '.join(evidence)}.")]
            best_gain = gain
    return warnings or value_warnings(suite, given.value, agent.wiring)


def _try(agent: CallableAgent, suite: Suite) -> _Fit | None:
    """An agent may know only the positions that it is graded on, or refuse boards that make no sense to it."""
    try:
        return _Fit.of(suite, agent.reply(suite.games, np.random.default_rng(0)))
    except AgentError:
        return None


def _evidence_for(other: _Fit, given: _Fit, suite: Suite) -> tuple[float, list[str]]:
    """How much better the other encoding fits, and each way in which that is beyond doubt."""
    evidence = []
    rate_gain = value_gain = 0.0
    if given.good is not None and other.good is not None:
        chance = applicable(move_cases(suite, lookahead_on(suite, 0))[HEADLINE])
        gains = other.good - given.good
        rate_gain = float(gains.mean())
        if _surely_above(gains, RATE_GAIN) and _surely_above(other.good - chance, SKILL_RATE):
            evidence.append(f"its good-move rate rises from {given.good.mean():.0%} to {other.good.mean():.0%}")
    if given.value is not None and other.value is not None:
        truth = suite.labels.values.astype(np.float64)
        before = _correlation(given.value, truth)
        after = _correlation(other.value, truth)
        by_side_alone = max(_correlation(given.value * side_signs(suite.games, side), truth) for side in SIDES)
        value_gain = after - by_side_alone
        keeps_its_moves = rate_gain > -TOLERATED_RATE_LOSS
        fits_better = _is_better_value(other.value, given.value, truth) and value_gain > CORRELATION_GAIN
        is_better = fits_better and keeps_its_moves
        # Swapped planes and the other side's value both turn the sign; only the first also harms the moves.
        is_righted = _is_backwards(given.value, truth) and after >= FAINT_CORRELATION and rate_gain > FAINT_RATE_GAIN
        if is_better or is_righted:
            evidence.append(f"its value's correlation with the truth rises from {before:.2f} to {after:.2f}")
    return rate_gain + max(value_gain, 0), evidence
