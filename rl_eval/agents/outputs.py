"""From whatever an agent returns to a Reply, or to a message with the position and the fix."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.settings import HEADS, IGNORED, OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first, softmax
from c4oracle.rl_eval.core.tensors import CONVERSION_ERRORS, as_array
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask
from c4oracle.solver.common.text import quoted

# What a function returned, taken apart: its separate outputs, their keys, and its placeholders.

PER_ACTION = ("q", "logits", "policy")
EITHER_POLICY_KEYS = ("pi", "p", "prior", "priors")
"""Some people keep probabilities under these keys, and others logits."""
OTHER_KEYS = {
    "value": ("v", "values", "vf", "state_value", "state_values", "value_pred", "vf_preds"),
    "q": ("q_values", "q_value", "qvalues", "q_vals", "qs", "Q", "action_values"),
    "logits": ("policy_logits", "pi_logits", "action_logits", "prior_logits", "logit", "log_policy", "log_pi"),
    "policy": ("probs", "probabilities", "action_probs", "policy_probs", "policies"),
    "action": ("actions", "move", "column", "cell"),
}
"""The keys that stand for an output, besides its own name."""
_KNOWN_KEYS = {*OUTPUTS, *EITHER_POLICY_KEYS}.union(*OTHER_KEYS.values())
_PLAIN_TYPES = (type(None), bool, int, float, str)


@dataclass(frozen=True)
class Unreadable:
    """Stands for an output that is not numbers, and prints as it did. The reader reports it, unless it is ignored."""

    text: str

    def __repr__(self) -> str:
        return self.text


def plain(returned: Any) -> Any:
    """A copy of `returned` as arrays, lists, tuples and dicts, so that reading it needs none of the user's code.

    >>> plain({"value": range(2), "extra": Ellipsis})
    {'value': array([0, 1]), 'extra': Ellipsis}
    """
    if type(returned) in _PLAIN_TYPES:
        return returned
    if has_known_fields(returned):
        returned = returned._asdict()
    if isinstance(returned, Mapping):
        return {str(key): plain(part) for key, part in returned.items()}
    if isinstance(returned, tuple):
        return tuple(plain(part) for part in returned)
    if isinstance(returned, list):
        return [plain(part) for part in returned]
    with contextlib.suppress(*CONVERSION_ERRORS):
        array = as_array(returned)
        if array.dtype.kind in "biuf":
            return array
    return Unreadable(repr(returned))


def has_known_fields(returned: Any) -> bool:
    """Whether `returned` is a named tuple that reads like a dict. Only their name tells Q-values from logits."""
    fields = set(getattr(returned, "_fields", ()))
    return bool(fields) and (fields <= _KNOWN_KEYS or not fields.isdisjoint(("q", *OTHER_KEYS["q"])))


def _shape(part: Any) -> tuple[int, ...] | None:
    """None if it is not an array."""
    try:
        return None if part is None else as_array(part).shape
    except CONVERSION_ERRORS:
        return None


def is_zero(part: Any) -> bool:
    """Whether `part` is a lone 0, with no batch axis."""
    return _shape(part) == () and as_array(part).item() == 0


def lists_outputs(items: Sequence[Any], count: int, single: bool) -> bool:
    """Whether the `items` of a list are separate outputs, rather than the numbers or rows of one.

    `count` is the number of positions, and `single` says that the outputs need no batch axis.
    """
    if not 1 < len(items) <= len(OUTPUTS):
        return False
    shapes_differ = len({_shape(item) for item in items}) > 1
    if single:
        return shapes_differ
    shapes = [_shape(item) for item in items if item is not None and not is_zero(item)]
    each_is_a_batch = bool(shapes) and all(shape and shape[0] == count for shape in shapes)
    may_be_rows = len(items) == count and not shapes_differ
    return each_is_a_batch and not may_be_rows


def key_of(name: str, returned: Mapping[Any, Any]) -> str | None:
    """The key under which the dict `returned` holds the output `name`, if it does."""
    keys = (name, *OTHER_KEYS.get(name, ()), *(EITHER_POLICY_KEYS if name in ("logits", "policy") else ()))
    return next((key for key in keys if returned.get(key) is not None), None)


def keys_by_output(returned: Mapping[Any, Any]) -> dict[str, str]:
    """The key of each output in the dict `returned`. Outputs under their own names come before other keys."""
    own_names = {name for name in OUTPUTS if returned.get(name) is not None}
    settled: set[str] = set()
    if own_names & {"value", *HEADS}:
        settled.add("value")
    if own_names & {"action", *PER_ACTION}:
        settled.update(("action", *PER_ACTION))
    keys = {name: key_of(name, returned) for name in OUTPUTS if name in own_names or name not in settled}
    return {name: key for name, key in keys.items() if key is not None}


# Reading those parts.

MOST_CLIPPED = 0.25
"""The share of values that --clip may change, for what is left to be still the agent's own."""
_RANGE_SLACK = 1e-3  # float32 and float16 round a little past the ends of a range
_SUM_SLACK = 1e-2
_MOST_OF_IT = 0.9  # of the probability, which a typical row keeps after masking
_POSITIONS_TO_TELL_A_CONSTANT = 32


def side_signs(games: Games, side: str) -> Integers:
    """+1 where a value from this side is the mover's, and -1 where it is the opponent's."""
    ones = np.ones(len(games), np.int64)
    return {"mover": ones, "opponent": -ones, "first": games.sides, "second": -games.sides}[side]


def _is_distribution(array: Array) -> bool:
    """Rows of zeros are let through: a policy that masks itself may have nothing left."""
    sums = array.sum(axis=-1)
    rows_fit = (np.abs(sums - 1) < _SUM_SLACK) | (sums == 0)
    return bool((array >= 0).all() and sums.any() and rows_fit.all())


def is_policy(array: Array) -> bool:
    """Whether its rows are probabilities. Some may have been masked, and so sum to less than 1."""
    sums = array.sum(axis=-1)
    return bool((array >= 0).all() and abs(sums.max() - 1) < _SUM_SLACK and np.median(sums[sums > 0]) > _MOST_OF_IT)


def _without_unit_axes(shape: tuple[int, ...]) -> list[int]:
    return [size for size in shape if size != 1]


def _name_by_shape(array: Array, games: Games) -> str:
    count = len(games)
    if array.size == count:
        return "value" if array.dtype.kind == "f" else "action"
    if array.size == games.legal.size:
        array = array.reshape(games.legal.shape)
    elif array.size == 3 * count:
        return "wdl"
    return "policy" if array.ndim and is_policy(array) else "logits"


def _names_by_shape(arrays: list[Array], games: Games, single: bool) -> tuple[str, ...]:
    """From a function of one position, a placeholder looks like the first move, until many replies are seen."""
    names = [_name_by_shape(array, games) for array in arrays]
    has_preferences = "logits" in names or "policy" in names
    if single and has_preferences and "action" in names and len(games) >= _POSITIONS_TO_TELL_A_CONSTANT:
        index = names.index("action")
        if not arrays[index].any():
            names[index] = IGNORED
    return tuple(names)


class OutputReader:
    """Reads one agent's outputs. What it infers from the first batch holds for all later ones."""

    def __init__(self, name: str, wiring: Wiring, names: tuple[str, ...] | None = None) -> None:
        self.agent_name = name
        self.wiring = wiring
        self.names = names or wiring.output
        """What each thing returned is, once that is known."""
        self.inferred = False
        """Whether `names` came from the shapes."""
        self.values_read = 0
        self.values_clipped = 0
        self._head_is_logits: bool | None = None

    def error(self, games: Games, row: int, fault: str) -> AgentError:
        """An error that names the agent and the position."""
        moves = games.moves_at(row)
        place = f"position {moves}" if moves else "the empty board"
        return AgentError(f"{self.agent_name}, at {place}: {fault}")

    def arrays(self, games: Games, returned: Any, single: bool) -> list[Array]:
        """The things returned, as arrays of numbers with a batch axis."""
        parts = self._parts(games, returned, single)
        if self.names is not None and len(parts) != len(self.names):
            raise self.error(games, 0, f"it returned {len(parts)} things, but --output names {len(self.names)}")
        arrays = []
        for index, part in enumerate(parts):
            is_ignored = self.names is not None and self.names[index] == IGNORED
            array = np.zeros(len(games)) if is_ignored else self._numbers(games, part)
            arrays.append(array.reshape(1, -1) if single else array)
        return arrays

    def _parts(self, games: Games, returned: Any, single: bool) -> list[Any]:
        if has_known_fields(returned):
            returned = returned._asdict()
        if isinstance(returned, Mapping):
            return self._parts_by_key(games, returned, single)
        expects_several = len(self.names or ()) > 1
        is_list_of_outputs = isinstance(returned, list) and (
            expects_several or lists_outputs(returned, len(games), single)
        )
        if isinstance(returned, tuple) or is_list_of_outputs:
            return self._without_placeholders(games, list(returned), single)
        return [returned]

    def _without_placeholders(self, games: Games, parts: list[Any], single: bool) -> list[Any]:
        if self.names is not None and len(parts) == len(self.names):
            return parts
        return [part for part in parts if not self._is_placeholder(games, part, single)] or parts

    def _is_placeholder(self, games: Games, part: Any, single: bool) -> bool:
        """None is one. So is a lone 0, where it cannot be the value or the move of a lone position."""
        if part is None:
            return True
        if not is_zero(part):
            return False
        if len(games) > 1 or self.names is not None:
            return True
        takes_batches = not single and self.wiring.batch_size > 1
        return takes_batches and isinstance(part, int | float)

    def _parts_by_key(self, games: Games, returned: Mapping[Any, Any], single: bool) -> list[Any]:
        if self.wiring.output is not None:
            named_keys = [name if name in returned else key_of(name, returned) for name in self.wiring.output]
            if None not in named_keys:
                return [returned[key] for key in named_keys]
            return self._without_placeholders(games, list(returned.values()), single)
        keys = self._keys(games, returned, single)
        names = tuple(keys)
        if not names:
            raise self.error(games, 0, f"its reply has the keys {quoted(list(returned))}; use {', '.join(OUTPUTS[:6])}")
        if self.names not in (None, names):
            raise self.error(games, 0, f"its reply has {', '.join(names)}, but an earlier one had other keys")
        self.names = names
        return [returned[key] for key in keys.values()]

    def _keys(self, games: Games, returned: Mapping[Any, Any], single: bool) -> dict[str, str]:
        """The key of each real output of a dict."""
        keys = keys_by_output(returned)
        if keys.get("logits") in EITHER_POLICY_KEYS and keys["logits"] == keys["policy"]:
            holds_probabilities = self._holds_probabilities(games, returned[keys["policy"]])
            del keys["logits" if holds_probabilities else "policy"]
        has_value_placeholder = (
            len(keys) > 1
            and "value" in keys
            and "value" not in (self.names or ())
            and self._is_placeholder(games, returned[keys["value"]], single)
        )
        if has_value_placeholder:
            del keys["value"]
        return keys

    def _holds_probabilities(self, games: Games, part: Any) -> bool:
        if self.names is not None:
            return "policy" in self.names
        numbers = np.atleast_1d(self._numbers(games, part))
        return _is_distribution(numbers.reshape(games.legal.shape) if numbers.size == games.legal.size else numbers)

    def _numbers(self, games: Games, part: Any) -> Array:
        try:
            array = as_array(part)
        except CONVERSION_ERRORS:
            array = None
        if array is None or array.dtype.kind not in "biuf":
            raise self.error(games, 0, f"it returned {quoted(repr(part))}, where an array of numbers was expected")
        return array

    def reply(self, games: Games, arrays: list[Array]) -> Reply:
        """What `arrays` gave, checked and put in c4oracle's convention."""
        if self.names is None:
            names = _names_by_shape(arrays, games, self.wiring.single)
            if games.game.num_actions == 3 and "value" not in names and {"logits", "policy"} & set(names):
                fault = "three numbers may be one for each move, or a win, a draw and a loss; say which with --output"
                raise self.error(games, 0, fault)
            self.names = names
            self.inferred = True
            if len(set(self.names)) < len(self.names):
                fault = "two of its outputs have one shape; name them in order with --output"
                if games.game.row_names:
                    fault += f". If they are a row and a column, return row * {games.board.width} + column instead"
                raise self.error(games, 0, fault)
        named = zip(self.names, arrays, strict=True)
        outputs = {name: self._checked(games, name, array) for name, array in named if name != IGNORED}
        value = self._value(games, outputs)
        q = self._q(games, outputs)
        if value is None and q is not None:
            value = np.clip(legal_first(q, games.legal).max(axis=1), -1, 1)
        return Reply(value=value, q=q, logits=self._logits(games, outputs), action=self._action(games, outputs))

    def _checked(self, games: Games, name: str, array: Array) -> Floats:
        numbering = self.wiring.numbering(games.board)
        expected: tuple[int, ...] = (len(games),)
        if name in HEADS:
            expected = (len(games), 3)
        elif name in PER_ACTION:
            expected = games.legal.shape
            if numbering.grid and _without_unit_axes(array.shape) == _without_unit_axes((len(games), *numbering.grid)):
                array = array.reshape(expected)
        if _without_unit_axes(array.shape) != _without_unit_axes(expected):
            fix = "name its outputs with --output, or use --single if it takes one position at a time"
            raise self.error(games, 0, f"its {name} has shape {array.shape}, not {expected}; {fix}")
        numbers = array.astype(np.float64).reshape(expected)
        is_bad = ~np.isfinite(numbers)
        if name in PER_ACTION:  # an illegal move may hold anything, and a legal one may be ruled out
            numbers = numbering.to_game(numbers)
            is_bad = numbering.to_game(is_bad)
            ruled_out = 0 if name == "policy" else -np.inf
            numbers[is_bad & ~games.legal] = ruled_out
            is_bad &= numbers != ruled_out
        self._refuse(games, is_bad, f"its {name} is NaN or infinite. Look for diverged weights or a division by zero")
        return numbers

    def _value(self, games: Games, outputs: dict[str, Floats]) -> Floats | None:
        head = next((head for head in HEADS if head in outputs), None)
        if "value" in outputs:
            value = self._rescaled(self._in_range(games, outputs["value"]))
        elif head is not None:
            value = self._value_of_head(head, outputs[head])
        else:
            return None
        return value * side_signs(games, self.wiring.value_side)

    def _value_of_head(self, head: str, numbers: Floats) -> Floats:
        if self._head_is_logits is None:
            self._head_is_logits = not _is_distribution(numbers)
        chances = softmax(numbers) if self._head_is_logits else numbers
        return np.asarray(np.clip(chances[:, head.index("w")] - chances[:, head.index("l")], -1, 1))

    def _q(self, games: Games, outputs: dict[str, Floats]) -> Floats | None:
        if "q" not in outputs:
            return None
        q = self._rescaled(outputs["q"])
        is_ruled_out = np.isinf(q)
        return np.where(is_ruled_out, q, q * side_signs(games, self.wiring.value_side)[:, None])

    def _logits(self, games: Games, outputs: dict[str, Floats]) -> Floats | None:
        if "logits" in outputs or "policy" not in outputs:
            return outputs.get("logits")
        self._refuse(games, outputs["policy"] < 0, "its policy is negative. If these are logits, use --output logits")
        with np.errstate(divide="ignore"):
            return np.log(outputs["policy"])

    def _action(self, games: Games, outputs: dict[str, Floats]) -> Integers | None:
        if "action" not in outputs:
            return None
        action = outputs["action"]
        self._refuse(games, action % 1 != 0, "its action is not a whole number. If it is a value, use --output value")
        own_actions = np.clip(action, -1, games.game.num_actions).astype(np.int64)
        return self.wiring.numbering(games.board).game_actions(own_actions)

    def _in_range(self, games: Games, value: Floats) -> Floats:
        low, high = self.wiring.value_range
        is_outside = np.abs(self._rescaled(value)) > 1 + _RANGE_SLACK
        if is_outside.any() and not self.wiring.clip:
            fault = f"its value is {value[is_outside][0]:.4g}, outside the range {low:g} to {high:g}"
            fix = (
                f"Give its range with --value-range LOSS,WIN; here it runs from {value.min():.4g} to {value.max():.4g}"
            )
            or_clip = ". Or use --clip" if is_outside.mean() <= MOST_CLIPPED else ""
            self._refuse(games, is_outside, f"{fault}. {fix}{or_clip}")
        self.values_read += len(value)
        self.values_clipped += int(is_outside.sum())
        return np.clip(value, low, high)

    def _rescaled(self, value: Floats) -> Floats:
        low, high = self.wiring.value_range
        middle = (low + high) / 2
        return (value - middle) / ((high - low) / 2)

    def _refuse(self, games: Games, is_bad: Mask, fault: str) -> None:
        if is_bad.any():
            raise self.error(games, int(np.argwhere(is_bad)[0, 0]), fault)
