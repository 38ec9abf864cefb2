"""Kaggle's replays, of ConnectX and of OpenSpiel's Connect Four and tic-tac-toe, as played games."""

import re
import unicodedata
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

from c4oracle.solver import Board, InputError, Position, PositionError
from c4oracle.solver.common.text import quoted

SEAT_NAMES = ("first player", "second player")
"""For players whose names are not known."""

Replay: TypeAlias = dict[str, Any]
Step: TypeAlias = list[dict[str, Any]]
"""Both agents, each with its status and its last action."""

_CONNECTX_DEFAULTS = {"columns": 7, "rows": 6, "inarow": 4}
_CONNECTX_FORFEITS = ("INVALID", "ERROR", "TIMEOUT")
_OPEN_SPIEL_PREFIX = "open_spiel_"
_OPEN_SPIEL_GAMES = ("connect_four", "tic_tac_toe")
_TIC_TAC_TOE = {"columns": 3, "rows": 3, "x_in_row": 3}
_OPEN_SPIEL_DEFAULTS = {"columns": 7, "rows": 6, "x_in_row": 4}
_GAME_STRING_PARAMETER = re.compile(r"(\w+)=([0-9]+)")
_INVISIBLE = "Cf"
"""Unicode's category of zero-width spaces, joiners, soft hyphens and marks of direction."""


class Episode(NamedTuple):
    """One played game."""

    actions: list[int]
    names: tuple[str, str]
    """Of the first player and the second."""
    forfeit: bool
    """The player to move at the end lost by an illegal move, an error or the clock."""
    opening_plies: int = 0
    """How many of its first moves neither player chose."""
    illegal_column: int | None = None
    """The move that forfeited it, from 1, if that is known."""

    def with_opening(self, plies: int) -> "Episode":
        """A game of no more than this many moves is all opening."""
        return self._replace(opening_plies=min(plies, len(self.actions)))


def player_names(first: str, second: str) -> tuple[str, str]:
    """Two names, spelled so that names that look alike are equal. A blank one becomes that of its seat.

    >>> player_names(" Ann\\u00a0 Lee\\u200b", "")
    ('Ann Lee', 'second player')
    """
    return _as_seen(first) or SEAT_NAMES[0], _as_seen(second) or SEAT_NAMES[1]


def _as_seen(name: str) -> str:
    visible = "".join(character for character in name if unicodedata.category(character) != _INVISIBLE)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def is_replay(value: Any) -> bool:
    """Whether a JSON value is a Kaggle episode, of any game. Other logs may have `steps` too, but not of agents."""
    if not isinstance(value, dict):
        return False
    if _is_open_spiel(value):
        return True
    steps = value.get("steps")
    if not isinstance(steps, list):
        return False
    if value.get("name") == "connectx":
        return True
    first_step = steps[0] if steps else None
    return isinstance(first_step, list) and any(isinstance(agent, dict) and "status" in agent for agent in first_step)


def replay_of(value: Any, board: Board, where: str) -> Episode:
    """The game in a Kaggle episode. Its actions are legal.

    Raises:
        PositionError: If a move is illegal, or the episode contradicts itself.
        InputError: If it is no episode, or is of another game or board. Each message starts with `where`.
    """
    if not is_replay(value):
        raise InputError(f"{where} is not a Kaggle episode")
    read = _open_spiel_episode if _is_open_spiel(value) else _connectx_episode
    try:
        return read(value, board, where)
    except InputError:  # it is a ValueError too
        raise
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{where} is not a sound Kaggle episode: {type(error).__name__} {quoted(error)}") from None


def _check_board(settings: dict[str, Any], line: int, gravity: bool, board: Board, where: str) -> None:
    try:
        its_board = Board(settings["columns"], settings["rows"], line, gravity)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    if its_board != board:
        raise InputError(f"{where} is a game on {its_board}; give --board {its_board}")


def _team_names(replay: Replay, first_agent: int) -> tuple[str, str]:
    info = replay.get("info") or {}
    teams = info.get("TeamNames") or [agent.get("Name") for agent in info.get("Agents") or []]
    if not teams:
        return SEAT_NAMES
    names = ["" if team is None else str(team) for team in teams]
    return player_names(names[first_agent], names[1 - first_agent])


# ConnectX, whose moves are only in its steps.


def _connectx_episode(replay: Replay, board: Board, where: str) -> Episode:
    settings = _CONNECTX_DEFAULTS | (replay.get("configuration") or {})
    if replay.get("name", "connectx") != "connectx":
        raise InputError(f"{where} is not a game of ConnectX")
    _check_board(settings, settings["inarow"], True, board, where)
    if not replay["steps"]:
        raise InputError(f"{where} has no steps, so its moves are not known")
    return _follow_steps(replay, board, where)


def _follow_steps(replay: Replay, board: Board, where: str) -> Episode:
    position = Position.from_moves("", board)
    actions: list[int] = []
    first_agent = 0
    for number, (before, after) in enumerate(pairwise(replay["steps"]), 1):
        # The waiting agent's action is a dummy, so the mover is the one that was active a step ago.
        active_agents = [index for index, agent in enumerate(before) if agent["status"] == "ACTIVE"]
        if not active_agents or position.is_over:
            break
        mover = active_agents[0]
        if not actions:
            first_agent = mover
        status = str(after[mover]["status"]).upper()
        if status.startswith(_CONNECTX_FORFEITS):
            tried = after[mover].get("action") if status.startswith("INVALID") else None
            column = tried + 1 if isinstance(tried, int) else None
            return Episode(actions, _team_names(replay, first_agent), forfeit=True, illegal_column=column)
        action = after[mover]["action"]
        try:
            position = position.play(action)
            _check_shown_board(after, position)
        except PositionError as error:
            raise PositionError(f"{where}, step {number}: {error}") from None
        actions.append(action)
    return Episode(actions, _team_names(replay, first_agent), forfeit=False)


def _check_shown_board(step: Step, position: Position) -> None:
    marks = position.to_marks().ravel().tolist()
    if step[0].get("observation", {}).get("board", marks) != marks:
        raise PositionError("the board does not follow from the actions")


# OpenSpiel, which lists its moves apart from its steps. Agent 0 is the first player.


def _is_open_spiel(replay: Replay) -> bool:
    configuration = replay.get("configuration")
    names_its_game = isinstance(configuration, dict) and "openSpielGameName" in configuration
    return names_its_game or str(replay.get("name")).startswith(_OPEN_SPIEL_PREFIX)


def _open_spiel_episode(replay: Replay, board: Board, where: str) -> Episode:
    configuration = replay.get("configuration") or {}
    info = replay.get("info") or {}
    game_name = configuration.get("openSpielGameName") or replay["name"].removeprefix(_OPEN_SPIEL_PREFIX)
    if game_name not in _OPEN_SPIEL_GAMES:
        raise InputError(f"{where} is a game of {quoted(game_name)}, not of Connect Four or tic-tac-toe")
    has_gravity = game_name == "connect_four"
    settings = _open_spiel_settings(configuration, info) if has_gravity else _TIC_TAC_TOE
    _check_board(settings, settings["x_in_row"], has_gravity, board, where)

    actions = _open_spiel_actions(replay.get("steps") or [], info, where)
    try:
        position = Position.from_actions(actions, board)
    except PositionError as error:
        raise PositionError(f"{where}: {error}") from None
    forfeit = not position.is_over and _is_only_winner(replay, agent=1 - len(actions) % 2)
    episode = Episode(actions, _team_names(replay, first_agent=0), forfeit)
    return episode.with_opening(len(info.get("initialActions") or []))


def _open_spiel_settings(configuration: dict[str, Any], info: dict[str, Any]) -> dict[str, Any]:
    """In Kaggle's order: the game string, then the parameters that are not the defaults, then what it made of both."""
    parameters = configuration.get("openSpielGameParameters") or {}
    changed = {name: value for name, value in parameters.items() if value != _OPEN_SPIEL_DEFAULTS.get(name)}
    asked = _numbers_in(configuration.get("openSpielGameString") or "")
    resolved = _numbers_in(info.get("openSpielGameStringResolved") or "")
    return _OPEN_SPIEL_DEFAULTS | asked | changed | resolved


def _numbers_in(game_string: str) -> dict[str, int]:
    """The parameters of a string such as `connect_four(rows=5,columns=6)`."""
    return {name: int(value) for name, value in _GAME_STRING_PARAMETER.findall(game_string)}


def _open_spiel_actions(steps: list[Step], info: dict[str, Any], where: str) -> list[int]:
    """From the history or from the steps, which must agree. An opening that was set has no steps."""
    reports = [agent.get("info") or {} for step in steps for agent in step]
    applied = [report["actionApplied"] for report in reports if report.get("actionApplied") is not None]
    if "actionHistory" not in info:
        if not any("actionApplied" in report for report in reports):
            raise InputError(f"{where} has no actionHistory, and its steps do not say which actions were applied")
        return [*(info.get("initialActions") or []), *applied]
    history = [int(action) if isinstance(action, str) else action for action in info["actionHistory"]]
    if applied and history[-len(applied) :] != applied:
        raise PositionError(f"{where}: its actionHistory and its steps have different moves")
    return history


def _is_only_winner(replay: Replay, agent: int) -> bool:
    """An illegal move leaves both agents DONE, so only the rewards tell. An episode that was voided has none."""
    steps = replay.get("steps") or [[]]
    rewards = replay.get("rewards") or [each.get("reward") for each in steps[-1]]
    winners = [index for index, reward in enumerate(rewards) if reward is not None and reward > 0]
    return winners == [agent]
