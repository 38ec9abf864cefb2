"""What an agent's outputs may mean: which is which, and the side and range of its value."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.outputs import is_policy
from c4oracle.rl_eval.agents.wiring import HEADS, IGNORED, SIDES, Wiring
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.solver.common.arrays import Array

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
