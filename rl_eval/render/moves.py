"""Moves as their game writes them, which may take more than one character."""

from collections.abc import Sequence
from functools import cache

from c4oracle.solver import InputError, Position, game_for

_MOST_NAMED = 9
_game_on = cache(game_for)


def is_readable(board: str, moves: str) -> bool:
    """A result names only its board. That tells the notation, unless it was played on a user's own `Game`."""
    try:
        _game_on(board).parse_moves(moves)
    except InputError:
        return False
    return True


def move_name(board: str, column: int) -> str:
    """Of a move as results number it, from 1."""
    return _game_on(board).action_names[column - 1]


def either_move(board: str, columns: Sequence[int]) -> str:
    """Moves that are equally good.

    >>> either_move("tictactoe", [1, 5])
    'a3 or b2'
    """
    names = [move_name(board, column) for column in columns]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 1 :] = [f"{len(names) - _MOST_NAMED + 1} others"]
    return " or ".join(names)


def signs_on(position: Position, best: Sequence[int], played: int | None) -> dict[tuple[int, int], str]:
    """By (row, column): a tick for each of the `best` moves, and a cross for any other that was `played`."""
    signs = {played: "✗"} if played else {}
    signs |= dict.fromkeys(best, "✓")
    cells = position.game.move_cells(position.to_states())[0].tolist()
    return {divmod(cells[move - 1], position.board.width): sign for move, sign in signs.items() if cells[move - 1] >= 0}


def columns_of(board: str, moves: str) -> list[int]:
    """As results number them, from 1."""
    return [action + 1 for action in _game_on(board).parse_moves(moves)]


def count_plies(board: str, moves: str) -> int:
    return len(_game_on(board).parse_moves(moves))


def split_moves(board: str, moves: str, plies: int) -> tuple[str, str]:
    """The first `plies` moves, and the rest.

    >>> split_moves("7x6", "44536", 2)
    ('44', '536')
    """
    game = _game_on(board)
    actions = game.parse_moves(moves)
    before, after = game.format_moves(game.pad([actions[:plies], actions[plies:]]))
    return before, after
