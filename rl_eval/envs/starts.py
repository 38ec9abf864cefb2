"""Start positions that a user gives: in the setting `starts`, or in the options of `reset`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.files.options import Reading, ReadingOptions
from c4oracle.rl_eval.files.reader import read_games
from c4oracle.rl_eval.suites.answers import Answers
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Game, InputError, Position, Truth
from c4oracle.solver.common.checks import named_keywords
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.text import quoted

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
