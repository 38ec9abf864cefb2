"""The games and positions in a user's files, for the page to list."""

import logging
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import msgspec

from c4oracle.cli.analysis import move_string
from c4oracle.rl_eval import Exploits, Report, load_report
from c4oracle.rl_eval.arena.exploit import LostGame
from c4oracle.rl_eval.data.review import forfeit_cause
from c4oracle.rl_eval.grading.report import Comparison
from c4oracle.rl_eval.readers.formats.json_values import first_json_value
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.played_games import read_episodes
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.rl_eval.render.links import argument_of
from c4oracle.solver import Game, InputError, PositionError
from c4oracle.solver.common.text import printable, quoted

MAX_STUDIES = 1000
"""From each file."""

_log = logging.getLogger("c4oracle")


class Study(TypedDict):
    """A game to open on the board."""

    title: str
    moves: str
    at: int
    """How many of the moves to put on the board."""
    opening: int
    """How many of the first moves nobody chose."""
    agent: str | None
    """Whose mistake it shows, as an AGENT argument."""
    players: NotRequired[tuple[str, str]]
    forfeit: NotRequired[bool]
    forfeit_cause: NotRequired[str]
    """The words that follow "forfeited"."""


def load_studies(paths: Sequence[str], game: Game) -> list[Study]:
    """From the JSON of `exploit` or `grade`, or any file of games. Raises InputError for anything else."""
    studies = []
    for path in paths:
        found = list(islice(_studies_in(path, game), MAX_STUDIES + 1))
        if not found:
            _log.warning("%s has no game to study.", printable(path))
        if len(found) > MAX_STUDIES:
            _log.warning("Only the first %s games of %s are listed.", f"{MAX_STUDIES:,}", printable(path))
        studies += found[:MAX_STUDIES]
    return studies


def _studies_in(path: str, game: Game) -> Iterator[Study]:
    data = first_json_value(path) if ".json" in Path(path.lower()).suffixes else None
    kind = data.get("kind") if isinstance(data, dict) else None
    if kind == Exploits.KIND:
        return _lost_games(path, data, game)
    if kind in (Report.KIND, Comparison.KIND):
        return _worst_positions(path, game)
    return _played_games(path, game)


class _Seat(msgspec.Struct):
    forfeit: str | None = None
    first_mistake: str | None = None


class _Exploits(msgspec.Struct):
    """What is needed of `Exploits`, as any release wrote it."""

    agent: str
    board: str
    seats: dict[str, _Seat]
    lines: list[LostGame]
    argument: str | None = None


def _lost_games(path: str, data: Any, game: Game) -> Iterator[Study]:
    try:
        exploits = msgspec.convert({"board": data.get("size")} | data, _Exploits)  # older files say `size`
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is a damaged result of exploit: {error}") from None
    _check_board(path, exploits.board, game)
    agent = exploits.agent if exploits.argument is None else exploits.argument
    players = {"first": (exploits.agent, ""), "second": ("", exploits.agent)}
    for seat, search in exploits.seats.items():
        if (moves := search.first_mistake) is not None:
            plies = len(_actions(path, moves, game))
            at = plies if moves == search.forfeit else max(plies - 1, 0)
            title = f"First mistake moving {seat}: {moves} ({exploits.agent})"
            yield Study(title=title, moves=moves, at=at, opening=0, agent=agent, players=players.get(seat, ("", "")))
    for loss in exploits.lines:
        plies = len(_actions(path, loss.moves, game))
        at = min(loss.losing_move - 1, plies) if loss.losing_move else plies
        title = f"Lost moving {loss.seat}: {loss.moves} ({exploits.agent})"
        yield Study(
            title=title, moves=loss.moves, at=at, opening=0, agent=agent, players=players.get(loss.seat, ("", ""))
        )


def _worst_positions(path: str, game: Game) -> Iterator[Study]:
    loaded = load_report(path)
    for report in loaded.reports if isinstance(loaded, Comparison) else [loaded]:
        _check_board(path, report.suite.board, game)
        for rank, worst in enumerate(report.worst, 1):
            played = game.action_names[worst.column - 1] if worst.column else ""
            _actions(path, worst.moves + played, game)
            title = f"Worst position {rank}: {worst.moves or 'the empty board'} ({report.agent})"
            at = len(game.parse_moves(worst.moves))
            yield Study(title=title, moves=worst.moves + played, at=at, opening=0, agent=argument_of(report))


def _played_games(path: str, game: Game) -> Iterator[Study]:
    with open_source(path) as source:
        try:
            episodes = list(islice(read_episodes(source, Reading.of(game, {})), MAX_STUDIES + 1))
        except InputError as error:
            raise InputError(f"{error}\n--study takes no options. Use them with label, and study its output.") from None
    for number, episode in enumerate(episodes, 1):
        title = f"Game {number}: {episode.names[0]} against {episode.names[1]}"
        moves = move_string(game, episode.actions)
        yield Study(
            title=title,
            moves=moves,
            at=len(episode.actions),
            opening=episode.opening_plies,
            agent=None,
            players=episode.names,
            forfeit=episode.forfeit,
            forfeit_cause=forfeit_cause(episode, game),
        )


def _check_board(path: str, board: str, game: Game) -> None:
    if board != str(game.board):
        raise InputError(f"{path} is for the board {quoted(board)}, not {game.board}; give that as --board")


def _actions(path: str, moves: str, game: Game) -> list[int]:
    try:
        actions = game.parse_moves(moves)
        game.check_moves(actions)
    except PositionError as error:
        raise PositionError(f"{path}, the game {quoted(moves)}: {error}") from None
    return actions
