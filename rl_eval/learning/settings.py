"""Each learner's settings. They need no PyTorch, so they can be listed and checked without it."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Protocol, Self, TypeAlias, TypeVar

from c4oracle.rl_eval.agents.settings import EXPLORATION
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import UnknownKeywordError, number, whole_number
from c4oracle.solver.common.text import quoted

# Dataclasses of settings whose fields each carry a meaning and a range.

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


# The learners' own.

MAX_GAMES = 10**12
MAX_GAMES_SAMPLED = 1_000_000
"""A round's sample is held in memory at once."""
_SHARE = Between(0, 1)
_GAMES = Whole(1, 100_000)
_ROUNDS = Whole(1, 10**9)
_MOVES = Whole(1000, 10_000_000)
_USES = Whole(1, 100)
_RATE = Between(0, 1)
_TEMPERATURE = Between(0.001, 1000)
_TEMPERATURES = Stages(Whole(0, MAX_GAMES), _TEMPERATURE)

_FULL_ROUND = "The games in a full round. Rounds start at 16 games and double."
_REPLAY = "How many of the newest moves are kept to train on."
_REUSE = "How many times a stored move is trained on, on average."
_FIRST_RATE = "AdamW's learning rate in the first round."
_HALVING = "After this many rounds the learning rate is half its first; after twice as many, a third."


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(Described):
    """What every learner has."""

    games_per_round: int = setting(256, _GAMES, _FULL_ROUND)


@dataclass(frozen=True, kw_only=True)
class PlayingSettings(LearnerSettings):
    """What every learner has that plays games."""

    opening_share: float = setting(
        0.2, Between(0, 0.5), "A game starts after random moves that fill up to this share of the board."
    )


@dataclass(frozen=True, kw_only=True)
class TabularSettings(PlayingSettings):
    """The settings of `tabular`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(8192, _GAMES, _FULL_ROUND)
    discount: float = setting(0.98, _SHARE, "What a result is multiplied by for each ply before it.")
    temperatures: str = setting(
        "0:1.0,50000:0.3,200000:0.15,1000000:0.08",
        _TEMPERATURES,
        "From each number of games on, the temperature at which moves are drawn.",
    )

    def temperature_after(self, games: int) -> float:
        """The temperature once this many games have been played."""
        stages = _TEMPERATURES.parse("temperatures", self.temperatures)
        return stages[max(began for began in stages if began <= games)]


@dataclass(frozen=True, kw_only=True)
class FittingSettings(LearnerSettings):
    """What every learner with a network has."""

    batch_size: int = setting(256, Whole(1, 65_536), "The most moves in one step of the optimiser.")
    learning_rate: float = setting(1e-3, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(50, _ROUNDS, _HALVING)
    weight_decay: float = setting(0.05, _SHARE, "AdamW's weight decay.")


@dataclass(frozen=True, kw_only=True)
class NeuralSettings(FittingSettings, PlayingSettings):
    """What every learner has that trains a network on its own games."""

    replay_capacity: int = setting(60_000, _MOVES, _REPLAY)


@dataclass(frozen=True, kw_only=True)
class SamplingSettings(NeuralSettings):
    """What the learners have that train on a sample of their replay."""

    uses_per_move: int = setting(5, _USES, _REUSE)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.games_per_round * self.uses_per_move > MAX_GAMES_SAMPLED:
            raise InputError(f"games_per_round times uses_per_move must be at most {MAX_GAMES_SAMPLED:,}")


@dataclass(frozen=True, kw_only=True)
class DqnSettings(SamplingSettings):
    """The settings of `dqn`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(1024, _GAMES, _FULL_ROUND)
    replay_capacity: int = setting(500_000, _MOVES, _REPLAY)
    halving_rounds: int = setting(200, _ROUNDS, _HALVING)
    uses_per_move: int = setting(3, _USES, _REUSE)
    discount: float = setting(0.98, _SHARE, "What a value is multiplied by for each ply before it.")
    epsilon_decay_rounds: int = setting(
        30, _ROUNDS, "The chance of a random move starts at 1, and falls at a pace that reaches 0 in this many rounds."
    )
    final_epsilon: float = setting(0.2, _SHARE, "Where the chance of a random move stops falling.")


@dataclass(frozen=True, kw_only=True)
class TdSettings(NeuralSettings):
    """The settings of `td`. `describe` gives the meaning and the range of each.

    >>> TdSettings(method="sarsa", trace_decay="0.8").trace_decay
    0.8
    """

    games_per_round: int = setting(1024, _GAMES, _FULL_ROUND)
    method: str = setting(
        "q",
        Choice("q", "sarsa"),
        "The next turn is valued by its best move, as in Peng's Q(lambda), or by the move played, as in Sarsa(lambda).",
    )
    trace_decay: float = setting(
        0.5, _SHARE, "Lambda: the share of a target that is the next turn's target, not the network's value of it."
    )
    discount: float = setting(0.97, _SHARE, "What a value is multiplied by for each of a player's own turns before it.")
    learn_from_opponent: bool = setting(True, Switch(), "Train on the opponent's moves as well as its own.")
    epsilon: float = setting(0.05, _SHARE, "The chance of a random move, in a familiar position.")
    rarity_exploration: float = setting(
        0.0, Between(0, 100), "The chance of a random move rises by this much times the position's rarity. 0 is off."
    )
    pattern_size: int = setting(3, Whole(1, 3), "Rarity is by the patterns in squares of cells with this side.")
    promotion_score: float = setting(
        0.55, _SHARE, "The score over a full round, exploration included, that earns the next opponent."
    )
    deepest_opponent: int = setting(8, Whole(0, 12), "The last opponent's lookahead.")
    held_out_one_in: int = setting(10, Whole(2, 10**6), "One pair of games in this many is kept for validation.")


@dataclass(frozen=True, kw_only=True)
class AlphaZeroSettings(SamplingSettings):
    """The settings of `alphazero`. `describe` gives the meaning and the range of each."""

    replay_capacity: int = setting(80_000, _MOVES, _REPLAY)
    learning_rate: float = setting(3e-3, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(30, _ROUNDS, _HALVING)
    simulations: int = setting(32, Whole(1, 10_000), "The size of the search for each move.")
    exploration: float = setting(EXPLORATION, Between(0.001, 1000), "The search's constant, c_puct.")
    root_noise: float = setting(0.25, _SHARE, "The share of the root's priors that is Dirichlet noise.")
    temperature: float = setting(0.4, _TEMPERATURE, "At which a move is drawn from the search's visits.")
    result_share: float = setting(
        0.5, _SHARE, "The share of the value's target that is the game's result. The rest is the search's value."
    )
    oracle_weight: float = setting(
        0.0, Between(0, 100), "The weight of a loss on the chance that the policy gives to good moves. 0 is off."
    )


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(SamplingSettings):
    """The settings of `imitation`. `describe` gives the meaning and the range of each."""

    replay_capacity: int = setting(1_000_000, _MOVES, _REPLAY)
    learning_rate: float = setting(4e-3, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(10, _ROUNDS, _HALVING)
    uses_per_move: int = setting(6, _USES, _REUSE)
    epsilon: float = setting(0.03, _SHARE, "The chance of a random move.")
    temperature: float = setting(0.4, _TEMPERATURE, "At which any other move is drawn from the policy.")


@dataclass(frozen=True, kw_only=True)
class SupervisedSettings(FittingSettings):
    """The settings of `supervised`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(2048, _GAMES, _FULL_ROUND)
    learning_rate: float = setting(1e-2, _RATE, "The learning rate in the first round.")
    halving_rounds: int = setting(40, _ROUNDS, _HALVING)
    size: str = setting("small", Choice("small", "large"), "4 blocks of 48 channels, or 10 of 64 for a run of hours.")
    bfloat16: bool = setting(False, Switch(), "Compute in bfloat16: faster where the CPU has it, and slower elsewhere.")
    start: str = setting("", Location(), "A run or a checkpoint of the same size, whose weights it begins with.")
    tree_budget: int = setting(
        0, Whole(0, 10_000_000), "Also learn where it errs in so many positions of its winning tree. 0 is off."
    )
    tree_rounds: int = setting(4, _ROUNDS, "The tree is walked once in this many rounds.")
    teach_held_out: bool = setting(
        False, Switch(), "In the tree, teach the positions of the named suites too. That spoils a grade on them."
    )


@dataclass(frozen=True, kw_only=True)
class DistilSettings(FittingSettings):
    """The settings of `distil`. `describe` gives the meaning and the range of each."""

    games_per_round: int = setting(
        256, _GAMES, "A full round draws as many positions as so many of the teacher's games held. Rounds start at 16."
    )
    learning_rate: float = setting(1e-2, _RATE, _FIRST_RATE)
    halving_rounds: int = setting(10, _ROUNDS, _HALVING)
    teacher: str = setting("", Location(), "The folder of a tabular run, or one of its checkpoints. It is required.")


SETTINGS: dict[str, type[LearnerSettings]] = {
    "tabular": TabularSettings,
    "dqn": DqnSettings,
    "td": TdSettings,
    "alphazero": AlphaZeroSettings,
    "imitation": ImitationSettings,
    "supervised": SupervisedSettings,
    "distil": DistilSettings,
}
"""Each learner's dataclass."""
