"""Kaggle ConnectX episodes."""

from itertools import pairwise
from typing import Any, NamedTuple

from c4oracle.solver import Board, InputError, Position, PositionError
from c4oracle.solver.common.text import quoted

_FORFEITS = ("INVALID", "ERROR", "TIMEOUT")


class Episode(NamedTuple):
    actions: list[int]
    names: tuple[str, str]
    forfeit: bool
    """The player to move at the end lost by an illegal move, an error or the clock."""


def is_episode(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("steps"), list)


def read_episode(episode: Any, board: Board, where: str) -> Episode:
    try:
        return _read(episode, board, where)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{where} is not a Kaggle ConnectX episode: {type(error).__name__} {quoted(error)}") from None


def _read(episode: dict[str, Any], board: Board, where: str) -> Episode:
    settings = {"columns": 7, "rows": 6, "inarow": 4} | (episode.get("configuration") or {})
    if episode.get("name", "connectx") != "connectx" or settings["inarow"] != 4:
        raise InputError(f"{where} is not a game of ConnectX with four in a row")
    if (size := Board(settings["columns"], settings["rows"])) != board:
        raise InputError(f"{where} is a game on {size}; give --board {size}")
    position, actions, forfeit, steps = Position.from_moves("", board), list[int](), False, episode["steps"]
    seats = [0, 1]
    for number, (before, after) in enumerate(pairwise(steps), 1):
        # The waiting agent's action is a dummy, so the mover is the one that was active a step ago.
        active = [index for index, agent in enumerate(before) if agent["status"] == "ACTIVE"]
        if not active or position.is_over:
            break
        seats = seats if actions else [active[0], 1 - active[0]]
        if forfeit := str(after[active[0]]["status"]).upper().startswith(_FORFEITS):
            break
        try:
            position = position.play(after[active[0]]["action"])
        except PositionError as error:
            raise PositionError(f"{where}, step {number}: {error}") from None
        actions.append(after[active[0]]["action"])
        marks = (position.to_array() * (3 - 2 * position.player) % 3).ravel().tolist()
        if after[0].get("observation", {}).get("board", marks) != marks:
            raise PositionError(f"{where}, step {number}: the board does not follow from the actions")
    teams = (episode.get("info") or {}).get("TeamNames") or ["first player", "second player"][:: seats[1] - seats[0]]
    return Episode(actions, (str(teams[seats[0]]), str(teams[seats[1]])), forfeit)
