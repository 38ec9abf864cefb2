"""Move strings: one digit per move, naming its column."""

from collections.abc import Iterable
from operator import index

from c4oracle.solver import keys as rules
from c4oracle.solver.board import Board
from c4oracle.solver.errors import PositionError, quoted


def parse_moves(board: Board, text: str, zero_based: bool = False) -> list[int]:
    """The actions in a move string. Whether they are legal is not checked."""
    if len(text) > 4 * board.cells:
        raise PositionError(f"{len(text):,} characters is too long: a game has at most {board.cells} moves")
    first = 0 if zero_based else 1
    actions = []
    for number, digit in enumerate(text.strip(), 1):
        action = "0123456789".find(digit) - first
        if not 0 <= action < board.width:
            hint = "; for 0-based columns use --zero-based (zero_based=True)" if digit == "0" else ""
            raise PositionError(
                f"move {number} is {quoted(digit)}: columns are {first}-{board.width - 1 + first}{hint}"
            )
        actions.append(action)
    return actions


def format_moves(actions: Iterable[int]) -> str:
    return "".join(str(action + 1) for action in actions)


def play_all(board: Board, key: int, actions: Iterable[int]) -> int:
    """The key after some actions, each checked."""
    occupied = rules.filled(board, key)
    mover = key & occupied
    for action in actions:
        number = occupied.bit_count() + 1
        try:
            action = index(action)
        except TypeError:
            raise PositionError(f"move {number}: the action {quoted(action)} is not a whole number") from None
        if not 0 <= action < board.width:
            raise PositionError(f"move {number}: no action {action}; actions are 0-{board.width - 1}")
        if number > board.cells or (number > 7 and rules.fours(board, mover ^ occupied)):
            raise PositionError(f"move {number} follows the end of the game")
        stone = (occupied + board.bottom) & board.column(action)
        if not stone:
            raise PositionError(f"move {number}: column {action + 1} is full")
        mover, occupied = mover ^ occupied, occupied | stone
    return mover + occupied + board.bottom
