"""What passes between c4oracle and the worker process that runs a user's code."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from c4oracle.rl_eval.agents.wiring import OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import Training
from c4oracle.solver import Board

Arguments: TypeAlias = tuple[Any, ...]
_PLAIN_TYPES = (type(None), bool, int, float, str)


@dataclass(frozen=True)
class Source:
    """What a worker is to load."""

    kind: Literal["object", "submission", "weights"]
    text: str
    """`FILE.py:NAME` or `MODULE:NAME` for an object, or else the path of a file."""
    name: str
    wiring: Wiring


@dataclass(frozen=True)
class Identity:
    """What an object that is an Agent already says of itself."""

    name: str
    board: Board
    training: Training | None
    wiring: Wiring | None
    """If the worker runs only its function: how that is called. None: the worker runs its `reply`."""
    sees_history: bool = True
    simulations: int = 0
    """Those of the search that it has on top."""


@dataclass(frozen=True)
class Loaded:
    """What a worker found."""

    is_kaggle: bool
    identity: Identity | None
    notes: tuple[str, ...]
    digests: tuple[str, ...]
    """Of the files that were named, to tell if a later worker has loaded others."""


@dataclass(frozen=True)
class Call:
    """One question for a worker. It has a seed, so it does not matter which worker takes it."""

    arguments: Arguments
    seed: int
    is_watched: bool
    """Whether to tell if it draws from a global random generator, which takes longer than a quick call."""


@dataclass(frozen=True)
class Outcome:
    """The end of loading, or of one call."""

    value: Any = None
    error: Exception | None = None
    """Always of one of c4oracle's own classes."""
    has_drawn: bool = False
    """Whether a watched call drew from a global random generator."""


@dataclass(frozen=True)
class Unreadable:
    """Stands for an output that is not numbers, and prints as it did."""

    text: str

    def __repr__(self) -> str:
        return self.text


def plain(output: Any) -> Any:
    """The same outputs as arrays, lists, tuples and dicts, so that reading them needs none of the user's code.

    >>> plain({"value": range(2), "extra": Ellipsis})
    {'value': array([0, 1]), 'extra': Ellipsis}
    """
    if type(output) in _PLAIN_TYPES:
        return output
    is_named_tuple = isinstance(output, tuple) and hasattr(output, "_fields")
    if is_named_tuple and set(output._fields) <= set(OUTPUTS):
        output = output._asdict()
    if isinstance(output, Mapping):
        return {str(key): plain(part) for key, part in output.items()}
    if isinstance(output, tuple):
        return tuple(plain(part) for part in output)
    if isinstance(output, list):
        return [plain(part) for part in output]
    return _numbers(output)


def _numbers(output: Any) -> Any:
    try:
        array = np.asarray(_off_device(output))
    except (ValueError, TypeError, RuntimeError):
        return Unreadable(repr(output))
    return array if array.dtype.kind in "biuf" else Unreadable(repr(output))


def _off_device(output: Any) -> Any:
    is_tensor = hasattr(output, "detach")
    if not is_tensor:
        return output
    tensor = output.detach().cpu()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
