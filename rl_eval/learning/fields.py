"""Dataclasses of settings whose fields each carry a meaning and a range."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from c4oracle.solver import InputError
from c4oracle.solver.common.checks import UnknownKeywordError, number, whole_number
from c4oracle.solver.common.text import quoted

Value: TypeAlias = bool | int | float | str
Default = TypeVar("Default", bool, int, float, str)


class Allowed(Protocol):
    """The values that a setting may take. `str` describes them."""

    def read(self, what: str, given: Any) -> Value:
        """`given`, or the value that it spells. Raises InputError, naming `what`, if that is not allowed."""


class Between(NamedTuple):
    least: float
    most: float

    def __str__(self) -> str:
        return f"{self.least:,.10g} to {self.most:,.10g}"

    def read(self, what: str, given: Any) -> float:
        return number(what, given, self.least, self.most)


class Whole(Between):
    def read(self, what: str, given: Any) -> int:
        return whole_number(what, given, self.least, self.most)


class Choice:
    def __init__(self, *names: str) -> None:
        self.names = names

    def __str__(self) -> str:
        return " or ".join(self.names)

    def read(self, what: str, given: Any) -> str:
        name = str(given).strip().lower()
        if name not in self.names:
            raise InputError(f"the {what} must be {self}, not {quoted(given)}")
        return name


class Switch:
    def __str__(self) -> str:
        return "true or false"

    def read(self, what: str, given: Any) -> bool:
        return Choice("true", "false").read(what, given) == "true"


class Location:
    def __str__(self) -> str:
        return "a path"

    def read(self, what: str, given: Any) -> str:
        if not isinstance(given, str | os.PathLike):
            raise InputError(f"the {what} must be {self}, not {quoted(given)}")
        return os.fsdecode(given)


class Stages(NamedTuple):
    """A number that changes as a run goes on. It is kept as text, and may be given as a dict too."""

    games: Whole
    values: Between

    def __str__(self) -> str:
        return f"GAMES:VALUE,... with values of {self.values}"

    def read(self, what: str, given: Any) -> str:
        return ",".join(f"{games}:{value!r}" for games, value in self.parse(what, given).items())

    def parse(self, what: str, given: Any) -> dict[int, float]:
        """For each stage in order, the games at which it begins, and its value."""
        pairs = given.items() if isinstance(given, Mapping) else [part.split(":") for part in str(given).split(",")]
        if any(len(pair) != 2 for pair in pairs):
            raise InputError(f"the {what} must be written GAMES:VALUE,GAMES:VALUE, not {quoted(given)}")
        stages = {
            self.games.read(f"games in the {what}", games): self.values.read(f"values in the {what}", value)
            for games, value in pairs
        }
        if 0 not in stages or len(stages) < len(pairs):
            raise InputError(f"the stages of the {what} must begin at distinct games, one at 0, not {quoted(given)}")
        return dict(sorted(stages.items()))


def setting(default: Default, allowed: Allowed, meaning: str) -> Default:
    """A field of a `Described` dataclass."""
    return field(default=default, metadata={"allowed": allowed, "meaning": meaning})


class Description(NamedTuple):
    name: str
    value: Value
    allowed: str
    meaning: str


@dataclass(frozen=True, kw_only=True)
class Described:
    """Each field is made by `setting`. A value may be given as text, as it is on a command line."""

    def __new__(cls, /, *_: object, **given: object) -> Self:
        names = [each.name for each in fields(cls)]
        for name in given:
            if name not in names:
                raise UnknownKeywordError(f"{cls.__name__} takes no {quoted(name)}: {_advice(name, names)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for each in fields(self):
            value = each.metadata["allowed"].read(f"setting {each.name}", getattr(self, each.name))
            object.__setattr__(self, each.name, value)

    def describe(self) -> list[Description]:
        """Each setting's name, value, allowed values and meaning."""
        return [
            Description(each.name, getattr(self, each.name), str(each.metadata["allowed"]), each.metadata["meaning"])
            for each in fields(self)
        ]


def _advice(misspelt: str, names: list[str]) -> str:
    near_misses = difflib.get_close_matches(misspelt.lower(), names, n=1)
    return f"did you mean {near_misses[0]}?" if near_misses else f"choose {', '.join(names)}"
