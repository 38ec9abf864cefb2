"""What passes between c4oracle and the worker process that runs a user's code."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.agent import Training
from c4oracle.solver import Board

Arguments: TypeAlias = tuple[Any, ...]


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
