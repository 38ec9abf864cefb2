"""How well one wiring of an agent fits the truth, position by position."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.outputs import OutputReader, is_policy
from c4oracle.rl_eval.agents.settings import HEADS, IGNORED, SIDES, Wiring
from c4oracle.rl_eval.agents.wiring.probes import Probes
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.solver.common.arrays import Array, Floats

# What an agent's outputs may mean: which is which, and the side and range of its value.

_SLACK = 1e-3
_MOST_OVERSHOOT = 2.0
_SHARE_IN_RANGE = 0.9
_ROUND_NUMBERS = (1, 2, 5, 10)
_MOST_OUTPUTS = 6


def meanings(wiring: Wiring, names: tuple[str, ...] | None, arrays: list[Array], games: Games) -> Iterator[Wiring]:
    """The wiring with each reading of these outputs, the plainest first. `names` are given if they are known."""
    numbering = wiring.numbering(games.board)
    arrays = [numbering.to_game(array) if array.shape == games.legal.shape else array for array in arrays]
    namings = [names] if names else _namings(arrays, games)
    for naming in namings:
        named = wiring if names else replace(wiring, output=naming)
        outputs = dict(zip(naming, arrays, strict=True))
        ranged = _with_range(named, outputs, games)
        has_a_value = bool(set(naming) & {"value", "q", *HEADS})
        if not has_a_value or "value_side" in wiring.given:
            yield ranged
        else:
            yield from (replace(ranged, value_side=side) for side in SIDES)


def _namings(arrays: list[Array], games: Games) -> list[tuple[str, ...]]:
    """Of those that use each name once, the ones that ignore the fewest outputs."""
    choices = [[*_names_for(array, games), IGNORED] for array in arrays[:_MOST_OUTPUTS]]
    choices += [[IGNORED]] * len(arrays[_MOST_OUTPUTS:])
    namings = [naming for naming in itertools.product(*choices) if _is_possible(naming)]
    fewest = min((naming.count(IGNORED) for naming in namings), default=0)
    return [naming for naming in namings if naming.count(IGNORED) == fewest]


def _is_possible(naming: tuple[str, ...]) -> bool:
    roles = [{"policy": "logits"}.get(name, "wdl" if name in HEADS else name) for name in naming if name != IGNORED]
    return bool(roles) and len(set(roles)) == len(roles)


def _names_for(array: Array, games: Games) -> list[str]:
    count = len(games)
    if array.size == count:
        return ["value" if array.dtype.kind == "f" else "action"]
    heads = list(HEADS) if array.size == 3 * count else []
    if array.size != games.legal.size:
        return heads
    rows = array.reshape(games.legal.shape).astype(np.float64)
    if is_policy(rows):
        return ["policy", *heads]
    return ["logits", "q", *heads] if _may_be_q(np.where(games.legal, rows, -np.inf)) else ["logits", *heads]


def _may_be_q(rows: Array) -> bool:
    """Q-values are about as large as a result, and are not the logarithms of a policy."""
    best = rows.max(axis=1)
    return bool(best.max() > 0) and _is_about_a_result(best)


def _is_about_a_result(values: Array) -> bool:
    """A head with no bound overshoots now and then."""
    return bool((np.abs(values) <= _MOST_OVERSHOOT).mean() >= _SHARE_IN_RANGE)


def _with_range(wiring: Wiring, outputs: dict[str, Array], games: Games) -> Wiring:
    """The usual range that holds its values."""
    if "value" in outputs:
        values = outputs["value"]
    elif "q" in outputs and outputs["q"].size == games.legal.size:
        values = legal_first(outputs["q"].reshape(games.legal.shape), games.legal).max(axis=1)
    else:
        return wiring
    values = values[np.isfinite(values)]
    if "value_range" in wiring.given or not len(values):
        return wiring
    largest = float(np.abs(values).max())
    top = 1.0 if _is_about_a_result(values) else _round_up(largest)
    is_never_negative = values.min() >= -_SLACK and ("value" in outputs or outputs["q"].min() >= -_SLACK)
    overshoots = "value" in outputs and largest > 1 + _SLACK
    return replace(wiring, value_range=(0.0 if is_never_negative else -top, top), clip=wiring.clip or overshoots)


def _round_up(size: float) -> float:
    """
    >>> _round_up(97.3), _round_up(100.0), _round_up(34.0)
    (100.0, 100.0, 50.0)
    """
    unit = 10.0 ** math.floor(math.log10(size))
    return next(unit * multiple for multiple in _ROUND_NUMBERS if unit * multiple * (1 + _SLACK) >= size)


# The trials.

CORRELATION_WORTH = 0.5
"""In merit, where a move that keeps the result is worth 1."""
SURE_OF_SKILL = 4.5
"""In standard errors. It is high since the best of some hundreds of wirings is tested."""
_UNUSUAL_SIDE_COST = {"mover": 0.0, "first": 0.01, "opponent": 0.02, "second": 0.03}
"""Enough to settle a near tie."""
_LEAST_Q_CORRELATION = 0.2
_LEAST_ERROR = 0.005
"""So that a steady but tiny gain is no lead."""


@dataclass(frozen=True)
class Trial:
    wiring: Wiring
    reply: Reply
    probes: Probes

    @cached_property
    def played(self) -> Floats | None:
        return self.reply.action_probabilities(self.probes.games.legal)

    @cached_property
    def merits(self) -> Floats:
        """Their mean is the merit of its moves, plus a share of its value's correlation with the truth."""
        merits = np.zeros(len(self.probes))
        if self.played is not None:
            move_merits = self.probes.move_merits
            merits += (self.played * move_merits).sum(axis=1)
            merits += (1 - self.played.sum(axis=1)) * move_merits.min(axis=1)
        if self.reply.value is not None:
            merits += CORRELATION_WORTH * _standardised(self.reply.value) * _standardised(self.probes.values)
        return merits

    @cached_property
    def merit(self) -> float:
        return float(self.merits.mean()) - _UNUSUAL_SIDE_COST[self.wiring.value_side]

    @property
    def good_move_rate(self) -> float | None:
        """Where the move matters."""
        if self.played is None or not self.probes.is_decisive.any():
            return None
        return float((self.played * self.probes.good_moves).sum(axis=1)[self.probes.is_decisive].mean())

    @property
    def correlation(self) -> float | None:
        return None if self.reply.value is None else correlation_of(self.reply.value, self.probes.values)

    def lead_over(self, other: "Trial") -> float:
        """Its gain in merit on the same positions, in standard errors."""
        gain = Statistic.mean(self.merits - other.merits)
        return round(gain.value, 9) / max(gain.margin(1, self.probes.game_numbers), _LEAST_ERROR)

    @cached_property
    def has_skill(self) -> bool:
        return self._skill() >= SURE_OF_SKILL

    def skill_in_seat(self, seat: int) -> float:
        rows = self.probes.games.seats == seat
        return Trial(self.wiring, self.reply[rows], self.probes[rows])._skill() if rows.any() else 0.0

    @property
    def value_has_skill(self) -> bool:
        return self.reply.value is not None and replace(self, reply=Reply(value=self.reply.value)).has_skill

    def _skill(self) -> float:
        """How much better its answers suit their own positions than others, in standard errors.

        A taste for the centre is no skill.
        """
        reply = self.reply
        if reply.action is not None:  # it may be illegal elsewhere
            is_chosen = np.arange(self.probes.games.game.num_actions) == reply.action[:, None]
            reply = Reply(value=reply.value, logits=is_chosen.astype(np.float64))
        elsewhere = np.random.default_rng(0).permutation(len(self.probes))
        return self.lead_over(replace(self, reply=reply[elsewhere]))


def _standardised(numbers: Floats) -> Floats:
    spread = numbers.std()
    return (numbers - numbers.mean()) / spread if spread > 1e-9 else np.zeros_like(numbers)


def correlation_of(x: Floats, y: Floats) -> float:
    """Pearson's, or 0 if either is constant."""
    return float((_standardised(x) * _standardised(y)).mean())


class _Unblamed(CallableAgent):
    """Most wirings fail, and nobody is told in which position."""

    def _first_failure(self, games: Games) -> int:
        return 0


class Candidate:
    """One way to call an agent. It keeps the answers that it has had, as it is tried on more and more positions."""

    def __init__(self, agent: CallableAgent, wiring: Wiring, probes: Probes) -> None:
        self.wiring = wiring
        self._agent = _Unblamed(agent.function, agent.name, agent.board, wiring)
        self._probes = probes
        self._batches: list[list[Array]] = []
        self._answered = 0

    def trials(self, positions: int) -> list[Trial]:
        """Each meaning of its outputs, on the first positions. Empty if the agent fails, or none can be read."""
        probes = self._probes.part(0, positions)
        try:
            arrays = self._arrays(len(probes))
        except AgentError:
            return []
        names = self._agent.reader.names
        trials = []
        for wiring in meanings(self.wiring, names, arrays, probes.games):
            try:
                reply = OutputReader(self._agent.name, wiring, names).reply(probes.games, arrays)
            except AgentError:
                continue
            is_guess_of_q = names is None and reply.q is not None
            if not is_guess_of_q or _behaves_as_q(reply, probes):
                trials.append(Trial(wiring, reply, probes))
        return trials

    def as_wired(self, positions: int) -> Trial:
        """Its outputs read just as its wiring says. Raises AgentError if the agent fails."""
        probes = self._probes.part(0, positions)
        arrays = self._arrays(len(probes))
        reader = OutputReader(self._agent.name, self.wiring, self._agent.reader.names)
        return Trial(self.wiring, reader.reply(probes.games, arrays), probes)

    def best(self, positions: int) -> Trial | None:
        return max(self.trials(positions), key=lambda trial: trial.merit, default=None)

    def _arrays(self, positions: int) -> list[Array]:
        while self._answered < positions:
            stop = min(positions, self._answered + self.wiring.batch_size)
            games = self._probes.part(self._answered, stop).games
            arrays = self._agent.arrays(games)
            self._batches.append([_in_rows(array, len(games)) for array in arrays])
            self._answered = stop
        try:
            return [np.concatenate(parts)[:positions] for parts in zip(*self._batches, strict=True)]
        except ValueError:
            raise AgentError(f"{self._agent.name} gave outputs of changing shapes") from None


def _in_rows(array: Array, count: int) -> Array:
    """A row for each position. An output that has no such rows gets empty ones, which no meaning fits."""
    has_rows = array.shape[:1] == (count,) or array.size == count or count == 1
    return array.reshape(count, -1) if has_rows else np.zeros((count, 0))


def _behaves_as_q(reply: Reply, probes: Probes) -> bool:
    """Logits say only which move is better. Q-values rise together where the position is better."""
    assert reply.q is not None
    is_rated = probes.games.legal & np.isfinite(reply.q)
    mean = np.where(is_rated, reply.q, 0).sum(axis=1) / np.maximum(is_rated.sum(axis=1), 1)
    best = np.clip(legal_first(reply.q, is_rated).max(axis=1), -1, 1)
    return min(correlation_of(mean, probes.values), correlation_of(best, probes.values)) >= _LEAST_Q_CORRELATION
