"""Links that open a position on the browser board, which `c4oracle serve` must be serving."""

import os
import shlex
from urllib.parse import urlencode

from c4oracle.rl_eval.arena.exploit import Exploits, LostGame, SeatSearch
from c4oracle.rl_eval.data.review import ReviewedGame
from c4oracle.rl_eval.grading.report import Report, WorstPosition
from c4oracle.rl_eval.readers.formats.kaggle_replays import SEAT_NAMES
from c4oracle.rl_eval.render.formatting import move_name, split_moves
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.text import printable

DEFAULT_PORT = 8044
PORT_VARIABLE = "C4ORACLE_PORT"
_DEFAULT_BOARD = "7x6"


def _port() -> int:
    return whole_number(PORT_VARIABLE, os.environ.get(PORT_VARIABLE) or DEFAULT_PORT, 1, 65535)


def board_link(
    board: str, moves: str, undone: str = "", *, beliefs: str = "", opening: int = 0, forfeit: bool = False
) -> str:
    """The address of a position. People play both sides, so no machine moves when it opens.

    Args:
        board: The size.
        moves: Those before the position.
        undone: Those after it. The first is shown as the move that was played.
        beliefs: The agent whose beliefs are drawn.
        opening: How many of the first moves nobody chose.
        forfeit: The player to move at the end lost by forfeit.

    >>> board_link("7x6", "44", "53", beliefs="net.onnx+guard=1")
    'http://127.0.0.1:8044/?board=7x6&moves=44&undone=53&red=person&yellow=person&beliefs=net.onnx%2Bguard%3D1&loaded=1'
    """
    parts = {
        "board": board,
        "moves": moves,
        "undone": undone,
        "red": "person",
        "yellow": "person",
        "beliefs": beliefs,
        "loaded": 1,
        "opening": opening,
        "forfeit": int(forfeit),
    }
    query = urlencode({name: value for name, value in parts.items() if value}, errors="replace")
    return f"http://127.0.0.1:{_port()}/?{query}"


def serve_command(board: str, agent: str = "") -> str:
    """What must be running for a link to open.

    >>> serve_command("5x4", "my net.onnx")
    "c4oracle serve 'my net.onnx' --board 5x4"
    """
    words = ["c4oracle", "serve"]
    if agent:
        words.append(printable(agent))
    if board != _DEFAULT_BOARD:
        words += ["--board", board]
    if _port() != DEFAULT_PORT:
        words += ["--port", str(_port())]
    return shlex.join(words)


def serve_hint(board: str, agent: str = "") -> str:
    return f"To open a link, first start: {serve_command(board, agent)}"


def argument_of(report: Report) -> str:
    """An older report has only a name, and the settings of a user's agent, of which the encoding matters most."""
    if report.argument is not None:
        return report.argument
    return f"{report.agent}+encoding={report.settings.encoding}" if report.settings.encoding else report.agent


def worst_position_link(report: Report, worst: WorstPosition) -> str:
    board = report.suite.board
    played = move_name(board, worst.column) if worst.column else ""
    return board_link(board, worst.moves, played, beliefs=argument_of(report))


def lost_game_link(exploits: Exploits, game: LostGame) -> str:
    """Before its losing move, or at the start if it has none."""
    before, after = split_moves(exploits.board, game.moves, (game.losing_move or 1) - 1)
    return board_link(exploits.board, before, after, beliefs=exploits.argument)


def split_first_mistake(exploits: Exploits, search: SeatSearch) -> tuple[str, str]:
    """The moves before it, and itself; which is "" if it is illegal."""
    ply = next(level.ply for level in search.tree if level.mistakes)
    return split_moves(exploits.board, search.first_mistake or "", ply)


def first_mistake_link(exploits: Exploits, search: SeatSearch) -> str:
    return board_link(exploits.board, *split_first_mistake(exploits, search), beliefs=exploits.argument)


def reviewed_game_link(board: str, game: ReviewedGame, number: int | None) -> str:
    """Before the move with this number, with the beliefs of its player. With None, at the game's end."""
    if number is None:
        return board_link(board, game.moves, opening=game.opening_plies, forfeit=game.forfeit)
    before, after = split_moves(board, game.moves, number - 1)
    mover = game.first if number % 2 else game.second
    return board_link(
        board,
        before,
        after,
        beliefs="" if mover in SEAT_NAMES else mover,
        opening=game.opening_plies,
        forfeit=game.forfeit,
    )
