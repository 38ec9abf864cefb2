"""The settings of an environment, and their checks. See docs/training.md."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias, TypedDict, Unpack

import numpy as np

from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.encodings import Encoding, Numbering
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.readers.options import Reading, ReadingOptions
from c4oracle.rl_eval.readers.positions import read_games
from c4oracle.rl_eval.suites.answers import Answers
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Board, Game, InputError, Position, Truth
from c4oracle.solver.common.arrays import Floats, Integers
from c4oracle.solver.common.checks import named_keywords, number, one_of, whole_number
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.text import quoted

# Start positions that a user gives: in the setting `starts`, or in the options of `reset`.

MAX_STARTS = 1_000_000

StartsLike: TypeAlias = PathLike | Suite | Answers | Games | Iterable[Any]
"""A file that `label` reads, a Suite, mined mistakes, or positions as `Oracle.label` takes them."""


@named_keywords
def read_starts(given: StartsLike | None, truth: Truth, **reading: Unpack[ReadingOptions]) -> Games | None:
    """Unfinished games with their moves, or None if none is `given`. `reading` says how to read a file."""
    is_file = isinstance(given, str | os.PathLike)
    if reading and not is_file:
        raise InputError("reading says how to read a file, and starts names none")
    if given is None:
        return None
    games = _games_of(given, Reading.of(truth.game, reading), truth)
    source = str(given) if is_file else "starts"
    if games.board != truth.board:
        raise InputError(f"the starts are on {games.board}, not {truth.board}; give board='{games.board}'")
    _check_count(len(games))
    finished = np.flatnonzero(games.finished)
    if len(finished):
        raise InputError(
            f"{source} holds finished games, which cannot be starts: {len(finished):,} of {len(games):,}."
            f" The first is '{games.moves_at(finished[0])}', at index {finished[0]}"
        )
    return Games(truth.game, games.states, games.histories)


def _games_of(given: StartsLike, reading: Reading, truth: Truth) -> Games:
    if isinstance(given, Suite | Answers):
        return given.games
    if isinstance(given, Games):
        return given
    if isinstance(given, str | os.PathLike):
        if not os.path.exists(os.path.expanduser(given)):
            raise InputError(f"there is no file {quoted(str(given), 200)} of starts; move strings go in a list")
        return read_games(given, reading, MAX_STARTS)
    if not isinstance(given, Iterable) or isinstance(given, Mapping) or hasattr(given, "columns"):
        raise InputError(
            f"starts takes a file, a Suite or a list of positions, not a {type(given).__name__};"
            " of a table, give the column of moves"
        )
    positions: Any = given if isinstance(given, np.ndarray) else list(given)
    _check_count(len(positions))
    states = truth.states_of(positions)
    has_moves = all(isinstance(position, str | Position) for position in positions)
    return Games.of(truth.game, positions) if has_moves else Games(truth.game, states)


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_STARTS:
        raise InputError(f"give 1 to {MAX_STARTS:,} starts, not {count:,}")


def read_start(moves: object, game: Game) -> Games | None:
    """The one unfinished game that the option `moves` gives, if it is not None."""
    if moves is None:
        return None
    if not isinstance(moves, str | Position):
        raise InputError(f"the option 'moves' takes a move string such as '4453', or a Position, not {quoted(moves)}")
    start = Games.of(game, [moves])
    if start.finished[0]:
        raise InputError(f"the game '{start.moves_at(0)}' is finished, so it cannot be a start")
    return start


# The settings.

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
