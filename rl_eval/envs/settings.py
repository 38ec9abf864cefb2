"""The settings of an environment, and their checks. See docs/environments.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board, Game, InputError, Truth
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.common.checks import number, one_of, whole_number

MAX_WEIGHT = 1e12

OpponentsLike: TypeAlias = AgentLike | Sequence[AgentLike] | Mapping[AgentLike, float]


class EnvSettings(TypedDict, total=False):
    """The keywords of both environments. `Connect4Env` describes them."""

    opponent: OpponentsLike | None
    encoding: str | None
    seat: str | None
    start_plies: int | tuple[int, int] | None
    start_value: int | None
    truth: bool | None
    reward: str | None
    illegal: str | None
    board: Board | str | None
    oracle: Truth | None


class Opponents(NamedTuple):
    """Those of whom one is drawn for each game."""

    agents: list[Agent]
    chances: Floats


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
    start_plies: PlyRange
    start_value: int | None
    reveals_truth: bool
    pays_regret: bool
    raises_if_illegal: bool

    @classmethod
    def of(cls, settings: EnvSettings, default_threads: int | None = None) -> "Setup":
        """None stands for a setting's default. `default_threads` is for the oracle, if none is given."""
        given: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
        truth = truth_for(settings.get("oracle"), board=settings.get("board"), threads=default_threads)
        return cls(
            truth=truth,
            encoding=Encoding.parse(given.get("encoding", "planes")),
            opponents=_read_opponents(given.get("opponent", "random"), truth),
            seat=one_of("seat", given.get("seat", "random"), ("first", "second", "random")),
            start_plies=_read_start_plies(given.get("start_plies", 0), truth.game),
            start_value=_read_start_value(given.get("start_value")),
            reveals_truth=bool(given.get("truth")),
            pays_regret=_read_reward(given.get("reward", "result")) == "regret",
            raises_if_illegal=_read_illegal(given.get("illegal", "forfeit")) == "raise",
        )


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
    return Opponents(agents, weights / weights.sum())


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
