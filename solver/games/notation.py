"""Moves as users give them: actions, columns where stones fall, and cells where they do not."""

import re
from operator import index

from c4oracle.solver.common.errors import PositionError
from c4oracle.solver.common.move_text import linked_moves, split_moves
from c4oracle.solver.common.text import quoted
from c4oracle.solver.game import Game

_DIGITS = "0123456789"
_LETTERS = "abcdefghi"
_CELL_MARKS = {"0", "1", "2"}
_MAX_CHARACTERS_PER_MOVE = 8
_CELL_OR_OTHER = re.compile(r"[a-z][0-9]+|[0-9]+|[^\s,;\[\]()'\"]")


def checked_action(action: int, ply: int, num_actions: int) -> int:
    """An action as an int. Raises PositionError, naming the move, unless the game has it."""
    try:
        action = index(action)
    except TypeError:
        raise PositionError(f"move {ply + 1}: the action {quoted(action)} is not a whole number") from None
    if not 0 <= action < num_actions:
        raise PositionError(f"move {ply + 1}: no action {action}; actions are 0-{num_actions - 1}")
    return action


def parse_columns(game: Game, text: str, zero_based: bool) -> list[int]:
    """Digits or letters, together or apart, or in a link with `?pos=`."""
    if "?" in text and (linked := linked_moves(text)) is not None:
        text = linked
    _check_length(game, text)
    digits = _DIGITS[0 if zero_based else 1 :][: game.num_actions]
    if not text.strip(digits):
        return [digits.find(digit) for digit in text]

    moves = split_moves(text)
    letters = _LETTERS[: game.num_actions]
    symbols = letters if moves and moves[0].lower() in letters else digits
    actions = {symbol: action for action, symbol in enumerate(symbols)}
    for number, move in enumerate(moves, 1):
        if move.lower() not in actions:
            fault = f"move {number} is {quoted(move)}: columns are {symbols[0]}-{symbols[-1]}"
            raise PositionError(fault + _advice(game, moves))
    return [actions[move.lower()] for move in moves]


def _advice(game: Game, moves: list[str]) -> str:
    """What to add to the message about columns that cannot be read."""
    if len(moves) == game.board.cells and set(moves) <= _CELL_MARKS:
        return "; this looks like the cells of a board, which are read only from a file"
    if any(len(move) > 1 for move in moves):
        return "; write the moves all together, or all apart"
    try:
        game.check_moves(_DIGITS.find(move) for move in moves)
    except PositionError:
        return ""
    return "; for 0-based columns use --zero-based (zero_based=True)"


def parse_cells(game: Game, text: str, zero_based: bool) -> list[int]:
    """Cells, together or apart. With `zero_based`, actions too: apart, unless each is one digit on this board."""
    _check_length(game, text)
    actions = {name: action for action, name in enumerate(game.action_names)}
    if zero_based:
        actions |= {str(action): action for action in range(game.num_actions)}
    moves = _CELL_OR_OTHER.findall(text.lower())
    if len(moves) == 1 and moves[0].isdecimal() and game.num_actions <= len(_DIGITS):
        moves = list(moves[0])
    for number, move in enumerate(moves, 1):
        if move not in actions:
            cells = f"cells are a1 to {game.column_names[-1]}{game.row_names[0]}"
            numbered = f"actions are 0-{game.num_actions - 1}"
            needs_flag = "" if zero_based else ", with --zero-based (zero_based=True)"
            advice = f"; {numbered}{needs_flag}" if move.isdecimal() else ""
            raise PositionError(f"move {number} is {quoted(move)}: {cells}{advice}")
    return [actions[move] for move in moves]


def _check_length(game: Game, text: str) -> None:
    if len(text) > _MAX_CHARACTERS_PER_MOVE * game.max_plies:
        raise PositionError(f"{len(text):,} characters is too long: a game has at most {game.max_plies} moves")
