"""The settings that say how to call a user's agent and how to read its outputs."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

HEADS = ("wdl", "wld", "ldw", "lwd", "dwl", "dlw")
OUTPUTS = ("value", "q", "logits", "policy", "action", *HEADS)
SIDES = ("mover", "opponent", "first", "second")


@dataclass(frozen=True)
class Wiring:
    encoding: Encoding | None = None
    """None: what the model file says, or `canonical`."""
    output: tuple[str, ...] | None = None
    """The name of each thing returned, with `_` for one to ignore. None: by their shapes."""
    value_range: tuple[float, float] = (-1.0, 1.0)
    value_side: str = "mover"
    clip: bool = False
    batch_size: int = 1024
    single: bool = False
    model: Any = None
    temperature: float = 0.0
    simulations: int = 0

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Wiring":
        """From keyword arguments or their text forms. None stands for the default."""
        readers: dict[str, Callable[[Any], Any]] = {
            "encoding": Encoding.parse,
            "output": _outputs,
            "value_range": _range,
            "value_side": lambda side: one_of("value side", side, SIDES),
            "clip": _flag,
            "batch_size": lambda size: int(number("batch size", size, 1, 1 << 20, whole=True)),
            "single": _flag,
            "model": lambda model: model,
            "temperature": lambda temperature: number("temperature", temperature, 0, 1e6),
            "simulations": lambda count: int(number("number of simulations", count, 0, 20_000, whole=True)),
        }
        for name in settings.keys() - readers.keys():
            raise InputError(f"no agent setting {quoted(name)}: choose {', '.join(readers)}")
        return cls(**{name: readers[name](value) for name, value in settings.items() if value is not None})

    def with_use_of(self, other: "Wiring") -> "Wiring":
        """For a model of our own: this wiring, but run and played as `other` asks."""
        return replace(self, batch_size=other.batch_size, temperature=other.temperature, simulations=other.simulations)


SETTINGS = tuple(field.name for field in fields(Wiring))


def number(what: str, given: Any, least: float, most: float, whole: bool = False) -> float:
    try:
        value = float(given)
    except (TypeError, ValueError):
        value = math.nan
    if not least <= value <= most or (whole and value % 1):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"the {what} must be {kind} from {least:,.10g} to {most:,.10g}, not {quoted(given)}")
    return value


def one_of(what: str, given: Any, choices: Sequence[str]) -> str:
    if str(given).strip().lower() not in choices:
        raise InputError(f"no {what} {quoted(given)}: choose {', '.join(choices)}")
    return str(given).strip().lower()


def _flag(given: Any) -> bool:
    return one_of("switch", given, ("true", "false", "1", "0", "yes", "no")) in ("true", "1", "yes")


def _parts(given: Any) -> list[Any]:
    return list(given) if isinstance(given, tuple | list) else str(given).split(",")


def _outputs(given: Any) -> tuple[str, ...]:
    return tuple(one_of("output", name, (*OUTPUTS, "_")) for name in _parts(given))


def _range(given: Any) -> tuple[float, float]:
    ends = [number("end of the value range", end, -1e12, 1e12) for end in _parts(given)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"the value range is LOSS,WIN with the lower first, such as 0,1; not {quoted(given)}")
    return ends[0], ends[1]
