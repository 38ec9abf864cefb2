"""The wiring check: would another reading of the agent's inputs or value fit the truth far better?

It asks for a large gain that is also beyond chance, and for the other reading to show real skill,
so an agent that is merely weak, and fits no reading, is left alone. It never changes a grade.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.outputs import side_signs
from c4oracle.rl_eval.agents.wiring import SIDES, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.grading.metrics import measure
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.scores import NO_SCORE

RATE_GAIN, MSE_GAIN, SURENESS = 0.08, 0.1, 3.5
SKILL_CORRELATION, SKILL_RATE = 0.25, 0.1
FAINT_CORRELATION, LARGE_MSE_GAIN = 0.15, 0.4
_SWAPS = ["mover opponent", "first second", "signed signed-opponent", "signed-first signed-second"]
_TURNS = ["first-to-move second-to-move"]
_SEATS = ["mover first", "opponent second", "signed signed-first", "signed-opponent signed-second", "marks marks-mover"]


class _Fit(NamedTuple):
    good: Floats | None
    """At each decisive position, the chance of a good move."""
    value: Floats | None


def with_losses(tactics: Suite) -> Suite:
    """No tactical position is lost, and a value must be seen on both sides. So add what follows each winning move.

    Every move in an added position is given the position's score, which is right for its value alone.
    """
    won = tactics[(tactics.labels.scores > 0) & (tactics.labels.plies_to_end > 1)]
    lost = won.games.play(won.labels.move_scores.argmax(axis=1))
    move_scores = np.where(lost.legal, -won.labels.scores[:, None], np.int8(NO_SCORE))
    games = Games.join(lost.board, [tactics.games, lost])
    return Suite.of(tactics.name, games, np.concatenate([tactics.labels.move_scores, move_scores]))


def _renamed(encoding: Encoding, pairs: list[str]) -> Encoding:
    names = {a: b for pair in pairs for a, b in itertools.permutations(pair.split())}
    return replace(encoding, planes=tuple((names.get(name, name), ago) for name, ago in encoding.planes))


def alternatives(encoding: Encoding) -> Iterator[tuple[str, Encoding]]:
    """The likely slips, each with its description. All keep the observation's shape."""
    found = [
        ("its rows upside down", replace(encoding, layout=encoding.layout ^ {"bottom"})),
        ("the two players' planes swapped", _renamed(encoding, _SWAPS)),
        ("the other player's turn marked", _renamed(encoding, _TURNS)),
        ("planes by seat and by mover mixed up", _renamed(encoding, _SEATS)),
    ]
    if len(encoding.planes) == 3:
        found += [
            ("its planes in the wrong order", replace(encoding, planes=p))
            for p in itertools.permutations(encoding.planes)
        ]
    seen = {encoding}
    for fault, other in found:
        if other not in seen:
            seen.add(other)
            yield fault, other


def _fit(suite: Suite, reply: Reply) -> _Fit:
    good = measure(suite, replace(reply, value=None, q=None, ranking=reply.preference)).cases.get(
        "decisive_good_move_rate"
    )
    return _Fit(None if good is None else good[~np.isnan(good)], reply.value)


def _surely_above(gains: Floats, least: float) -> bool:
    return len(gains) > 30 and gains.mean() >= max(least, SURENESS * gains.std() / np.sqrt(len(gains)))


def _correlation(value: Floats, truth: Floats) -> float:
    return float(np.corrcoef(value, truth)[0, 1]) if np.ptp(value) > 1e-9 and np.ptp(truth) else 0.0


def _better_value(given: Floats, other: Floats, truth: Floats) -> bool:
    gains = (given - truth) ** 2 - (other - truth) ** 2
    return _correlation(other, truth) >= SKILL_CORRELATION and _surely_above(gains, MSE_GAIN)


def _is_backwards(value: Floats, truth: Floats) -> bool:
    """A value with little skill still shows a wrong sign, if it is confident enough to lose much by it."""
    return _correlation(-value, truth) >= FAINT_CORRELATION and _surely_above(-4 * value * truth, LARGE_MSE_GAIN)


def value_warnings(suite: Suite, value: Floats | None, wiring: Wiring) -> list[dict[str, Any]]:
    """Other sides and ranges are tried on the values already given, so this works for a predictions file too."""
    if value is None:
        return []
    truth, (low, high) = suite.labels.values.astype(np.float64), wiring.value_range
    raw = value * side_signs(suite.games, wiring.value_side)
    ranges = {"": raw}
    if raw.min() >= -1e-3:  # it never uses the lower half of its range
        ranges[f"--value-range {(low + high) / 2:g},{high:g}"] = 2 * raw - 1
    readings = {
        f"{span} {'' if side == wiring.value_side else f'--value-side {side}'}".strip(): scaled
        * side_signs(suite.games, side)
        for span, scaled in ranges.items()
        for side in SIDES
    }
    errors = {option: float(((other - truth) ** 2).mean()) for option, other in readings.items()}
    option = min(errors, key=lambda option: errors[option])
    backwards = np.array_equal(readings[option], -value) and _is_backwards(value, truth)
    if not (backwards or _better_value(value, readings[option], truth)):
        return []
    fault = " and ".join(
        text for key, text in (("range", "on another range"), ("side", "for the other side")) if key in option
    )
    message = (
        f"Its value may be {fault}: with {option} its value MSE falls from {errors['']:.2f} to {errors[option]:.2f}."
    )
    return [{"option": option, "message": message}]


def wiring_warnings(agent: CallableAgent, suite: Suite, chance: Floats) -> list[dict[str, Any]]:
    """`chance` is random play's chance of a good move at each of the suite's decisive positions."""
    rng, truth = np.random.default_rng(0), suite.labels.values.astype(np.float64)
    try:
        given = _fit(suite, agent.reply(suite.games, rng))
    except AgentError:  # an agent may know only the positions that it is graded on
        return []
    best: tuple[float, list[dict[str, Any]]] = (0.0, [])
    for fault, encoding in alternatives(agent.encoding):
        rewired = agent.rewired(
            encoding=encoding, output=agent.reader.names if agent.reader.inferred else agent.wiring.output
        )
        try:
            other = _fit(suite, rewired.reply(suite.games, rng))
        except AgentError:  # an agent may refuse boards that make no sense to it
            continue
        rate_gain = 0.0 if given.good is None or other.good is None else float((other.good - given.good).mean())
        evidence, value_gain = [], 0.0
        if given.good is not None and other.good is not None:
            gains = other.good - given.good
            if _surely_above(gains, RATE_GAIN) and _surely_above(other.good - chance, SKILL_RATE):
                evidence.append(f"its good-move rate rises from {given.good.mean():.0%} to {other.good.mean():.0%}")
        if given.value is not None and other.value is not None:
            before, after = (_correlation(fit, truth) for fit in (given.value, other.value))
            value_gain = after - max(abs(before), _best_correlation(suite, given.value))
            better = _better_value(given.value, other.value, truth) and value_gain > 0.05 and rate_gain > -RATE_GAIN / 2
            # Swapped planes and the other side's value both turn the sign; only the first also harms the moves.
            righted = _is_backwards(given.value, truth) and after >= FAINT_CORRELATION and rate_gain > RATE_GAIN / 4
            if better or righted:
                evidence.append(f"its value's correlation with the truth rises from {before:.2f} to {after:.2f}")
        if evidence and (gain := rate_gain + max(value_gain, 0)) > best[0]:
            option = f"--encoding {encoding}"
            message = f"It may be getting {fault}: with {option} {' and '.join(evidence)}."
            best = gain, [{"option": option, "message": message}]
    return best[1] or value_warnings(suite, given.value, agent.wiring)


def _best_correlation(suite: Suite, value: Floats) -> float:
    """What reading the value from another side would give without touching the inputs."""
    return max(
        _correlation(value * side_signs(suite.games, side), suite.labels.values.astype(np.float64)) for side in SIDES
    )
