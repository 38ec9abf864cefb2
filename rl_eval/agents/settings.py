"""The settings that say how to call a user's agent and how to read its outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from c4oracle.rl_eval.core.encodings import Encoding, Numbering
from c4oracle.solver import Board, InputError
from c4oracle.solver.common.checks import number, one_of, whole_number
from c4oracle.solver.common.text import quoted

HEADS = ("wdl", "wld", "ldw", "lwd", "dwl", "dlw")
"""The orders of a win, draw and loss head."""
OUTPUTS = ("value", "q", "logits", "policy", "action", *HEADS)
IGNORED = "_"
SIDES = ("mover", "opponent", "first", "second")
AUTO = "auto"
MASK_TYPES = ("bool", "float32")
MAX_TEMPERATURE = 1e6
EXPLORATION = 2.0
"""The usual weight of a prior in the tree search: AlphaZero's c_puct."""
_DEFAULT_ENCODING = Encoding.parse("canonical")


class AgentSettings(TypedDict, total=False):
    """The keywords of every function that takes an agent. `load_agent` describes them."""

    name: str | None
    encoding: str | None
    output: str | Sequence[str] | None
    value_range: str | tuple[float, float] | None
    value_side: str | None
    clip: bool | None
    batch_size: int | None
    single: bool | None
    mask: str | None
    move_time: float | None
    model: Any
    temperature: float | None
    simulations: int | None
    exploration: float | None
    guard: int | None
    mirror: bool | None
    calibrate: str | tuple[float, float] | None


@dataclass(frozen=True)
class Adjustments:
    """Changes to an agent's replies. The defaults change nothing."""

    guard: int = 0
    mirror: bool = False
    calibrate: tuple[float, float] | None = None

    def options(self) -> list[str]:
        """Each that is set, as it is written after an agent's name."""
        options = []
        if self.mirror:
            options.append("mirror=true")
        if self.calibrate:
            options.append("calibrate={:g},{:g}".format(*self.calibrate))
        if self.guard:
            options.append(f"guard={self.guard}")
        return options

    def updated(self, more: "Adjustments") -> "Adjustments":
        """With those that `more` sets in place of its own."""
        return Adjustments(more.guard or self.guard, more.mirror or self.mirror, more.calibrate or self.calibrate)


@dataclass(frozen=True)
class Wiring:
    """An agent's settings, checked."""

    encoding: Encoding | None = None
    """None: what the model file says, or `canonical`."""
    output: tuple[str, ...] | None = None
    """The name of each thing returned. None: by their shapes."""
    value_range: tuple[float, float] = (-1.0, 1.0)
    value_side: str = "mover"
    clip: bool = False
    batch_size: int = 1024
    single: bool = False
    mask: str | None = None
    """The type of a second input, which marks the legal moves. None: it has one input."""
    move_time: float | None = None
    """The seconds that a Kaggle agent or an engine has for a move. None: its default."""
    auto: bool = False
    """Search for the encoding, and for whatever else of its wiring is not `given`."""
    doubt: str | None = None
    """Why that search did not single it out."""
    given: frozenset[str] = frozenset()
    """The names of the settings that the user gave."""
    model: Any = None
    temperature: float = 0.0
    simulations: int = 0
    exploration: float | None = None
    guard: int = 0
    mirror: bool = False
    calibrate: tuple[float, float] | None = None

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Wiring":
        """From AgentSettings or their text forms. None stands for the default."""
        given = {name: settings[name] for name in _READERS if settings.get(name) is not None}
        auto = str(given.get("encoding")).strip().lower() == AUTO
        if auto:
            del given["encoding"]
        values = {name: _READERS[name](value) for name, value in given.items()}
        return cls(**values, auto=auto, given=frozenset(name for name, value in values.items() if value is not False))

    @property
    def stated(self) -> frozenset[str]:
        """The `given` settings, and the encoding if that is `auto`."""
        return self.given | {"encoding"} if self.auto else self.given

    @property
    def adjustments(self) -> Adjustments:
        return Adjustments(self.guard, self.mirror, self.calibrate)

    def numbering(self, board: Board) -> Numbering:
        """How the agent numbers its moves."""
        return (self.encoding or _DEFAULT_ENCODING).numbering(board)

    def with_use_of(self, other: "Wiring") -> "Wiring":
        """For a model of our own: this wiring, but with the batch size that `other` asks for."""
        return replace(self, batch_size=other.batch_size)


def _read_switch(given: Any) -> bool:
    return one_of("switch", given, ("true", "false", "1", "0", "yes", "no")) in ("true", "1", "yes")


def _items(given: Any) -> list[Any]:
    return list(given) if isinstance(given, tuple | list) else str(given).split(",")


def _read_outputs(given: Any) -> tuple[str, ...]:
    return tuple(one_of("output", name, (*OUTPUTS, IGNORED)) for name in _items(given))


def _read_range(given: Any) -> tuple[float, float]:
    ends = [number("end of the value range", end, -1e12, 1e12) for end in _items(given)]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise InputError(f"the value range is LOSS,WIN with the lower first, such as 0,1; not {quoted(given)}")
    return ends[0], ends[1]


def _read_line(given: Any) -> tuple[float, float]:
    terms = [number("scale or offset", term, -1e12, 1e12) for term in _items(given)]
    if len(terms) != 2:
        raise InputError(f"a calibration is SCALE,OFFSET, such as 0.8,-0.1; not {quoted(given)}")
    return terms[0], terms[1]


def read_simulations(given: Any) -> int:
    """The size of a search or its text, checked."""
    return whole_number("number of simulations", given, 0, 20_000)


def read_temperature(given: Any) -> float:
    """A temperature or its text, checked."""
    return number("temperature", given, 0, MAX_TEMPERATURE)


_READERS: dict[str, Callable[[Any], Any]] = {
    "encoding": Encoding.parse,
    "output": _read_outputs,
    "value_range": _read_range,
    "value_side": lambda side: one_of("value side", side, SIDES),
    "clip": _read_switch,
    "batch_size": lambda size: whole_number("batch size", size, 1, 1 << 20),
    "single": _read_switch,
    "mask": lambda dtype: one_of("type of mask", dtype, MASK_TYPES),
    "move_time": lambda seconds: number("move time", seconds, 1e-3, 86_400),
    "model": lambda model: model,
    "temperature": read_temperature,
    "simulations": read_simulations,
    "exploration": lambda weight: number("exploration constant", weight, 1e-3, 1e3),
    "guard": lambda depth: whole_number("depth of the guard", depth, 0, 64),
    "mirror": _read_switch,
    "calibrate": _read_line,
}
SETTINGS = (*_READERS, "name")
PLAYING_SETTINGS = ("simulations", "exploration", "temperature", "mirror", "calibrate", "guard")
"""Those that change how an agent plays. They are put on top of it in this order."""
WIRING_SETTINGS = frozenset(_READERS) - set(PLAYING_SETTINGS)
"""Those that say how it is called and read."""
