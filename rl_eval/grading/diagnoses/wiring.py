"""The wiring check: would another reading of the agent's inputs or value fit the truth far better?

It runs the search of `--encoding auto`, among inputs of the shape that the agent was given. It asks for a
large gain that is also beyond chance, and for the other reading to show real skill, so an agent that is
merely weak, and fits no reading, is left alone. It never changes a grade.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.outputs import side_signs
from c4oracle.rl_eval.agents.settings import SIDES, Wiring
from c4oracle.rl_eval.agents.wiring.auto import figures_of, options_of
from c4oracle.rl_eval.agents.wiring.probes import POSITIONS, Probes, packaged_probes
from c4oracle.rl_eval.agents.wiring.search import Search
from c4oracle.rl_eval.agents.wiring.trials import Trial, correlation_of
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES, Evidence, moves_are_beyond_luck, value_is_beyond_luck
from c4oracle.rl_eval.grading.metrics import HEADLINE, cases_of
from c4oracle.rl_eval.grading.report import WiringWarning
from c4oracle.rl_eval.grading.wording import share
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Floats

SURENESS = 3.5
"""A gain must be this many standard errors."""
MERIT_GAIN = 0.05
MSE_GAIN = 0.1
LARGE_MSE_GAIN = 0.4
SKILL_CORRELATION = 0.25
FAINT_CORRELATION = 0.15
STRONG_CORRELATION = 0.45
"""A value that has learned little, such as to count stones, can reach 0.35 on the best of many wrong inputs."""
_OR_A_BUG = (
    " Unless you meant that side, its targets are from the wrong one, and the option would only hide the bug;"
    " `c4oracle audit` tells from its replay buffer."
)


def wiring_suite(graded: Suite) -> Suite:
    """The positions to check on. Off 7x6 they are the suite's own, so that nothing need be searched."""
    if graded.games.board != STANDARD:
        return graded[np.random.default_rng(0).permutation(len(graded))[:POSITIONS]]
    probes = packaged_probes().part(0, POSITIONS)
    return Suite.of("the wiring check", probes.games, probes.move_scores)


def wiring_warnings(agent: CallableAgent, suite: Suite) -> list[WiringWarning]:
    """The other encoding that fits best, if it fits far better; or else another reading of its value."""
    is_the_packaged_check = suite.games.board == STANDARD and len(suite) == POSITIONS
    own_probes = Probes(suite.games, suite.labels.move_scores, suite.game_numbers)
    probes = packaged_probes() if is_the_packaged_check else own_probes
    output = agent.reader.names if agent.reader.inferred else agent.wiring.output
    wiring = replace(agent.wiring, encoding=agent.encoding, output=output, given=frozenset())
    search = Search(agent, wiring, probes)
    try:
        as_given = search.candidate(agent.encoding).as_wired(len(suite))
    except AgentError:  # it may know only the positions that it is graded on
        return []
    own_best = search.candidate(agent.encoding).best(len(suite)) or as_given
    other = search.best_shaped_like([agent.encoding], to_beat=agent.encoding)
    about_values = _balanced_value_warnings(suite, as_given.reply.value, agent.wiring)
    if (
        other is None
        or not (_shows_real_skill(other) and _is_beyond_luck(other, suite))
        or _is_no_gain(other, as_given)
    ):
        return about_values
    # Swapped planes turn a value's sign, as the other side's value does. Then the better fit of the two is named.
    explains_the_side = bool(about_values) and own_best.wiring.value_side != wiring.value_side
    is_plainer = explains_the_side and other.wiring.value_side == wiring.value_side
    if is_plainer or _is_far_better(other, own_best) or _is_better_on_all(search, other, own_best, len(probes)):
        return [_about_encoding(other, as_given)]
    return about_values


def _shows_real_skill(trial: Trial) -> bool:
    """The right input would help a policy too. So where the moves show no skill, the value must show much."""
    if trial.played is None or (trial.correlation or 0) >= STRONG_CORRELATION:
        return trial.has_skill
    return replace(trial, reply=replace(trial.reply, value=None)).has_skill


def _is_no_gain(trial: Trial, than: Trial) -> bool:
    """Whether it plays worse, and its value follows the truth hardly better."""
    if trial.good_move_rate is None or than.good_move_rate is None or trial.good_move_rate >= than.good_move_rate:
        return False
    return (trial.correlation or 0) - (than.correlation or 0) < FAINT_CORRELATION


def _is_beyond_luck(trial: Trial, suite: Suite) -> bool:
    value = trial.reply.value
    if value is not None and value_is_beyond_luck(suite[: len(value)], value):
        return True
    return moves_are_beyond_luck(suite[: len(trial.probes)], trial.good_move_rate or 0.0)


def _balanced_value_warnings(suite: Suite, value: Floats | None, wiring: Wiring) -> list[WiringWarning]:
    """With more wins than losses, a value from 0 to 1 would seem to fit. So the extra wins count for nothing."""
    if value is None:
        return []
    is_won = suite.labels.values > 0
    losses = int(np.count_nonzero(suite.labels.values < 0))
    rows = np.flatnonzero(~is_won | (np.cumsum(is_won) <= max(losses, 1)))
    return value_warnings(suite[rows], value[rows], wiring)


def _is_far_better(trial: Trial, than: Trial) -> bool:
    return trial.merit - than.merit >= MERIT_GAIN and trial.lead_over(than) >= SURENESS


def _is_better_on_all(search: Search, trial: Trial, than: Trial, positions: int) -> bool:
    """A small lead, such as that of a policy with the players the right way round, takes more positions to show."""
    if trial.lead_over(than) <= 0:
        return False
    assert trial.wiring.encoding is not None
    assert than.wiring.encoding is not None
    one = search.candidate(trial.wiring.encoding).best(positions)
    other = search.candidate(than.wiring.encoding).best(positions)
    return one is not None and other is not None and _is_far_better(one, other)


def _about_encoding(other: Trial, as_given: Trial) -> WiringWarning:
    given = as_given.wiring
    advised = replace(other.wiring, clip=given.clip)
    if advised.value_range[0] < 0:  # only a value that is never negative is evidence of another range
        advised = replace(advised, value_range=given.value_range)
    option = options_of(advised, unlike=given)
    assert advised.encoding is not None
    assert given.encoding is not None
    slip = _slip(given.encoding, advised.encoding)
    effect = f"with {option} it has {figures_of(other)}, against {figures_of(as_given)}"
    or_bug = _OR_A_BUG if "--value-side" in option else ""
    return WiringWarning(option, f"It may be getting {slip}: {effect}.{or_bug}")


def _slip(given: Encoding, better: Encoding) -> str:
    if replace(given, layout=given.layout ^ {"bottom"}) == better:
        return "its rows upside down"
    if replace(given, planes=better.planes) == better and sorted(given.planes) == sorted(better.planes):
        return "its planes in the wrong order"
    return "the wrong input"


def _is_a_sure_gain(suite: Suite, gains: Floats, least: float) -> bool:
    gain = Statistic.mean(gains)
    return len(gains) > FEWEST_CASES and gain.value >= least and gain.is_surely_above(0, SURENESS, suite.game_numbers)


def _is_better_value(suite: Suite, other: Floats, given: Floats, truth: Floats) -> bool:
    gains = (given - truth) ** 2 - (other - truth) ** 2
    return correlation_of(other, truth) >= SKILL_CORRELATION and _is_a_sure_gain(suite, gains, MSE_GAIN)


def _is_backwards(suite: Suite, value: Floats, truth: Floats) -> bool:
    """A value with little skill still shows a wrong sign, if it is confident enough to lose much by it."""
    gains_by_turning = -4 * value * truth
    return correlation_of(-value, truth) >= FAINT_CORRELATION and _is_a_sure_gain(
        suite, gains_by_turning, LARGE_MSE_GAIN
    )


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
    is_backwards = np.array_equal(readings[option], -value) and _is_backwards(suite, value, truth)
    if not (is_backwards or _is_better_value(suite, readings[option], value, truth)):
        return []
    if not value_is_beyond_luck(suite, readings[option]):
        return []
    faults = [text for word, text in (("range", "on another range"), ("side", "for the other side")) if word in option]
    effect = f"with {option} its value MSE falls from {errors['']:.2f} to {errors[option]:.2f}"
    or_bug = _OR_A_BUG if "side" in option else ""
    return [WiringWarning(option, f"Its value may be {' and '.join(faults)}: {effect}.{or_bug}")]


# Would another reading of the moves that an agent gave fit the truth far better? It needs no further replies.

LEAST_GAIN = 0.05
_HINTS = {"diagonal flip": ", with rows and columns swapped (add :transposed:fixed-actions to its encoding)"}


def move_warnings(evidence: Evidence) -> list[WiringWarning]:
    """The other reading must also beat `centre` and random play, or mere luck in its habits could pass."""
    if evidence.played is None or evidence.reply.ranking is not None:
        return []
    given = evidence.measures.cases[HEADLINE]
    warnings = {}
    for fault, reply in _other_readings(evidence):
        other = cases_of(HEADLINE, evidence.suite, reply)
        has_skill = evidence.surely_beats("centre", other) and evidence.surely_beats("random", other)
        has_skill = has_skill and moves_are_beyond_luck(evidence.suite, float(np.nanmean(other)))
        if has_skill and evidence.is_surely_above(Statistic.mean(other - given), LEAST_GAIN):
            rate = float(np.nanmean(other))
            effect = f"read that way, its good-move rate rises from {share(float(np.nanmean(given)))} to {share(rate)}"
            warnings[rate] = WiringWarning("", f"{fault}: {effect}.")
    return [warnings[max(warnings)]] if warnings else []


def _other_readings(evidence: Evidence) -> Iterator[tuple[str, Reply]]:
    reply = replace(evidence.reply, mixed_strategy=None)
    for symmetry in evidence.suite.games.game.symmetries:
        hint = _HINTS.get(symmetry.name, "")
        yield f"Its moves may be those of the {symmetry.name} image{hint}", reply.seen_through(symmetry)
    for shift in (1, -1):
        neighbours = replace(evidence.neighbours_reply(shift), mixed_strategy=None)
        yield "Its answers may be those for the neighbouring position in the batch", neighbours
        if reply.preference is not None:
            yield "Its preferences may be shifted by one move", Reply(logits=np.roll(reply.preference, shift, axis=1))
    if reply.action is not None:
        yield "Its actions may be numbered from 1, where they must be from 0", Reply(action=reply.action - 1)
    elif reply.preference is not None:
        reversed_order = np.where(np.isfinite(reply.preference), -reply.preference, -np.inf)
        yield "Its preferences may have the wrong sign, with the lowest best", Reply(logits=reversed_order)
