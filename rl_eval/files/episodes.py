"""Played games, with their players: from Kaggle ConnectX episodes, or from any file of move strings."""

import unicodedata
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple

from c4oracle.rl_eval.files.arrays import is_numpy
from c4oracle.rl_eval.files.columns import plain_name
from c4oracle.rl_eval.files.jsons import is_json, json_items
from c4oracle.rl_eval.files.parquet import is_parquet
from c4oracle.rl_eval.files.reader import Batch, read_positions
from c4oracle.rl_eval.files.records import Reading
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import Board, InputError, Position, PositionError
from c4oracle.solver.common.arrays import NO_ACTION
from c4oracle.solver.common.tables import Missing
from c4oracle.solver.common.text import quoted

SEAT_NAMES = ("first player", "second player")
"""For players whose names are not known."""

_KAGGLE_DEFAULTS = {"columns": 7, "rows": 6, "inarow": 4}
_KAGGLE_FORFEITS = ("INVALID", "ERROR", "TIMEOUT")


class Episode(NamedTuple):
    """One played game."""

    actions: list[int]
    names: tuple[str, str]
    """Of the first player and the second."""
    forfeit: bool
    """The player to move at the end lost by an illegal move, an error or the clock."""


def read_episodes(source: Source, reading: Reading) -> Iterator[Episode]:
    """The games in a file, all legal. Raises InputError as `read_positions` does, and for a file of boards."""
    is_text = not (is_numpy(source) or is_parquet(source))
    if is_text and is_json(source):
        items = json_items(source)
        first = next(items, None)
        if first is not None and _is_kaggle_episode(first.value):
            for item in chain([first], items):
                yield _kaggle_episode(item.value, reading.board, f"{source.name}, line {item.number}")
            return
    for batch in read_positions(source, reading):
        if not batch.games.has_history:
            raise InputError(f"{source.name} holds boards, not games: a review needs the moves")
        yield from _row_episodes(batch)


# Rows of moves, with the columns `first`, `second` and `forfeit` if they have them.


def _row_episodes(batch: Batch) -> Iterator[Episode]:
    first_names = _column_texts(batch, "first")
    second_names = _column_texts(batch, "second")
    forfeits = _column_texts(batch, "forfeit")
    for row, history in enumerate(batch.games.histories):
        yield Episode(
            actions=history[history != NO_ACTION].tolist(),
            names=(first_names[row] or SEAT_NAMES[0], second_names[row] or SEAT_NAMES[1]),
            forfeit=forfeits[row].lower() in ("true", "1"),
        )


def _column_texts(batch: Batch, wanted: str) -> list[str]:
    """Each row's cell in a column, or "" where it has none."""
    for name, cells in batch.columns.items():
        if plain_name(name) == wanted:
            return [_cell_text(cell) for cell in cells]
    return [""] * len(batch.games)


def _cell_text(cell: object) -> str:
    if cell is None or cell is Missing:
        return ""
    return unicodedata.normalize("NFC", str(cell)).strip()


# Kaggle's episodes. Each step lists both agents, with their status and their last action.


def _is_kaggle_episode(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("steps"), list)


def _kaggle_episode(episode: Any, board: Board, where: str) -> Episode:
    try:
        _check_rules(episode, board, where)
        return _follow_steps(episode, board, where)
    except InputError:  # it is a ValueError too
        raise
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{where} is not a Kaggle ConnectX episode: {type(error).__name__} {quoted(error)}") from None


def _check_rules(episode: dict[str, Any], board: Board, where: str) -> None:
    settings = _KAGGLE_DEFAULTS | (episode.get("configuration") or {})
    if episode.get("name", "connectx") != "connectx" or settings["inarow"] != 4:
        raise InputError(f"{where} is not a game of ConnectX with four in a row")
    its_board = Board(settings["columns"], settings["rows"])
    if its_board != board:
        raise InputError(f"{where} is a game on {its_board}; give --board {its_board}")


def _follow_steps(episode: dict[str, Any], board: Board, where: str) -> Episode:
    position = Position.from_moves("", board)
    actions: list[int] = []
    first_agent = 0
    forfeit = False
    for number, (before, after) in enumerate(pairwise(episode["steps"]), 1):
        # The waiting agent's action is a dummy, so the mover is the one that was active a step ago.
        active_agents = [index for index, agent in enumerate(before) if agent["status"] == "ACTIVE"]
        if not active_agents or position.is_over:
            break
        mover = active_agents[0]
        if not actions:
            first_agent = mover
        forfeit = str(after[mover]["status"]).upper().startswith(_KAGGLE_FORFEITS)
        if forfeit:
            break
        action = after[mover]["action"]
        try:
            position = position.play(action)
            _check_shown_board(after, position)
        except PositionError as error:
            raise PositionError(f"{where}, step {number}: {error}") from None
        actions.append(action)
    return Episode(actions, _team_names(episode, first_agent), forfeit)


def _check_shown_board(step: list[dict[str, Any]], position: Position) -> None:
    marks = position.to_marks().ravel().tolist()
    if step[0].get("observation", {}).get("board", marks) != marks:
        raise PositionError("the board does not follow from the actions")


def _team_names(episode: dict[str, Any], first_agent: int) -> tuple[str, str]:
    teams = (episode.get("info") or {}).get("TeamNames")
    if not teams:
        return SEAT_NAMES
    return str(teams[first_agent]), str(teams[1 - first_agent])
