"""What a function returned, taken apart: its separate outputs, their keys, and its placeholders."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.wiring import HEADS, OUTPUTS
from c4oracle.solver.common.arrays import Array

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
CONVERSION_ERRORS = (ValueError, TypeError, RuntimeError)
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
    """Whether `returned` is a named tuple that reads like a dict."""
    return hasattr(returned, "_fields") and set(returned._fields) <= _KNOWN_KEYS


def as_array(output: Any) -> Array:
    """A copy of `output`, since an agent may write its next reply into the same memory."""
    is_tensor = hasattr(output, "detach")
    if is_tensor:
        tensor = output.detach().cpu()
        output = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    array = np.asarray(output)
    is_jax_float = array.dtype.kind == "V" and array.dtype.name == "bfloat16"
    return array.astype(np.float64) if is_jax_float else array.copy()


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
