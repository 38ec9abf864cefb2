"""The settings of an environment, and their checks. See docs/environments.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.numbering import Numbering
from c4oracle.rl_eval.envs.starts import StartsLike, read_starts
from c4oracle.rl_eval.files.options import ReadingOptions
from c4oracle.solver import Board, Game, InputError, Truth
from c4oracle.solver.common.arrays import Floats, Integers
from c4oracle.solver.common.checks import number, one_of, whole_number
from c4oracle.solver.common.text import quoted

MAX_WEIGHT = 1e12
MOVER = "mover"
"""The seat of whoever is to move in the start position."""
SEATS = ("first", "second", "random", MOVER)

OpponentsLike: TypeAlias = AgentLike | Sequence[AgentLike] | Mapping[AgentLike, float]


class EnvSettings(TypedDict, total=False):
    """The keywords of the environments. `Connect4Env` describes them."""

    opponent: OpponentsLike | None
    encoding: str | None
    seat: str | None
    start_plies: int | tuple[int, int] | None
    start_value: int | None
    truth: bool | str | None
    reward: str | None
    illegal: str | None
    board: Board | str | None
    oracle: Truth | None
    starts: StartsLike | None
    reading: ReadingOptions | None


class Opponents(NamedTuple):
    """Those of whom one is drawn for each game."""

    agents: list[Agent]
    thresholds: Floats
    """The chance of drawing each one or one before it."""

    def drawn(self, uniform: Floats | float) -> Integers:
        """The index of the opponent that each uniform random number picks."""
        return np.asarray(self.thresholds.searchsorted(uniform, side="right"))

    def close(self) -> None:
        for agent in self.agents:
            agent.close()


class PlyRange(NamedTuple):
    """Both ends are in it."""

    fewest: int
    most: int


@dataclass(frozen=True)
class Setup:
    """An environment's settings, checked, with its oracle opened and its opponents loaded."""

    truth: Truth
    encoding: Encoding
    opponents: Opponents
    seat: str
    """The learner's, in a game that starts from the empty board or from random moves."""
    start_plies: PlyRange
    start_value: int | None
    reveals_truth: bool
    pays_regret: bool
    raises_if_illegal: bool
    starts: Games | None
    """The positions of which one is drawn for each game."""
    seat_in_given_start: str
    """The learner's, in a game that starts from a position that the user gave."""
    is_truth_weak: bool

    @cached_property
    def numbering(self) -> Numbering:
        """Of the learner's actions, and of all that it is told for each action."""
        return self.encoding.numbering(self.truth.board)

    @classmethod
    def of(cls, settings: EnvSettings, default_threads: int | None = None) -> "Setup":
        """None stands for a setting's default. `default_threads` is for the oracle, if none is given."""
        given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
        if "starts" in given and given.get("start_plies"):
            raise InputError("give starts or start_plies, not both")
        truth = truth_for(settings.get("oracle"), board=settings.get("board"), threads=default_threads)
        return cls(
            truth=truth,
            encoding=Encoding.parse(given.get("encoding", "planes")).on(truth.board),
            opponents=_read_opponents(given.get("opponent", "random"), truth),
            seat=one_of("seat", given.get("seat", "random"), SEATS),
            start_plies=_read_start_plies(given.get("start_plies", 0), truth.game),
            start_value=_read_start_value(given.get("start_value")),
            reveals_truth=bool(given.get("truth")),
            pays_regret=_read_reward(given.get("reward", "result")) == "regret",
            raises_if_illegal=_read_illegal(given.get("illegal", "forfeit")) == "raise",
            seat_in_given_start=one_of("seat", given.get("seat", MOVER), SEATS),
            starts=read_starts(given.get("starts"), truth, **given.get("reading", {})),
            is_truth_weak=_asks_for_weak_truth(given.get("truth", False)),
        )


class View(NamedTuple):
    """What the learner sees, in the words that `grade` takes."""

    board: str
    encoding: str

    @classmethod
    def of(cls, setup: Setup) -> "View":
        return cls(str(setup.truth.board), str(setup.encoding))


def _asks_for_weak_truth(given: object) -> bool:
    if given not in (True, False, "weak"):
        raise InputError(f"truth must be True, False or 'weak', not {quoted(given)}")
    return given == "weak"


def _read_opponents(given: OpponentsLike, truth: Truth) -> Opponents:
    if isinstance(given, Mapping):
        weighted = list(given.items())
    elif isinstance(given, list | tuple):
        weighted = [(agent, 1) for agent in given]
    else:
        weighted = [(given, 1)]
    agents = [load_agent(agent, truth) for agent, _ in weighted]
    weights = np.array([number("weight of an opponent", weight, 0, MAX_WEIGHT) for _, weight in weighted])
    if not weights.sum():
        raise InputError("give at least one opponent with a weight above 0")
    thresholds = (weights / weights.sum()).cumsum()
    return Opponents(agents, thresholds / thresholds[-1])


def _read_start_plies(given: object, game: Game) -> PlyRange:
    first, last = given if isinstance(given, tuple | list) else (given, given)
    latest_start = game.max_plies - 2  # leaves room for a move of the opponent's, and then the learner's
    fewest = whole_number("first start ply", first, 0, latest_start)
    most = whole_number("last start ply", last, fewest, latest_start)
    return PlyRange(fewest, most)


def _read_start_value(given: object) -> int | None:
    return None if given is None else whole_number("start value", given, -1, 1)


def _read_reward(given: object) -> str:
    return one_of("reward", given, ("result", "regret"))


def _read_illegal(given: object) -> str:
    return one_of("rule for illegal moves", given, ("forfeit", "raise"))
