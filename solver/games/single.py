"""The rules of Connect 4 for a batch of one position, worked out on a Python int.

A NumPy call takes as long for one number as for hundreds, and a rule makes dozens of them. Each function here
takes one key. One with a namesake in `bitboards` returns what that would for a batch of the key, but sooner.
"""

from functools import cache

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Cells, Integers, Mask
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys

SHAPE = (1,)
"""That of the batches which these functions stand in for."""

_BITS_IN_A_WORD = 64
_APART = 128  # two bitboards this far apart in one int share no line


def after(board: Board, key: int, action: int) -> tuple[int, int]:
    """The key after a legal action, and the cells that then hold a stone."""
    occupied = bitboards.filled(board, key)
    stone = bitboards.landing_cells(board, occupied, action)
    return bitboards.with_stone(board, key, occupied, stone), occupied | stone


def key_of_moves(board: Board, moves: str) -> int | None:
    """The key after plain, legal moves that do not end the game with a line of four. None for any other text.

    The rules are checked once, at the end: a stone over a full column stays off the board, and a line stays on it.
    """
    if len(moves) > board.cells:
        return None
    landing_cells = _first_cells(board.width, board.stride).copy()
    mover = 0
    opponent = 0
    try:
        for name in moves:
            stone = landing_cells[name]
            landing_cells[name] = stone + stone
            mover, opponent = opponent, mover | stone
    except KeyError:
        return None
    occupied = mover | opponent
    both_boards = mover | (opponent << _APART)
    if occupied & ~board.area or bitboards.has_four(board, both_boards):
        return None
    return bitboards.key_of(board, mover, occupied)


def children(board: Board, key: int) -> dict[int, int]:
    """The key after each legal action."""
    occupied = bitboards.filled(board, key)
    passed = bitboards.with_stone(board, key, occupied, 0)
    actions = legal_actions(board, key, occupied)
    return {action: passed + bitboards.landing_cells(board, occupied, action) for action in actions}


def immediate_score(board: Board, key: int, occupied: int) -> int | None:
    """The score of a finished game or of a win in one. `occupied` is the key's filled cells."""
    empty = board.cells - occupied.bit_count()
    if bitboards.has_four(board, occupied & ~key):
        return -(empty // 2 + 1)
    if not empty:
        return 0
    can_win = bitboards.threats(board, occupied & key, occupied) & (occupied + board.bottom)
    return (empty + 1) // 2 if can_win else None


def legal_actions(board: Board, key: int, occupied: int) -> tuple[int, ...]:
    """In order. `occupied` is the key's filled cells."""
    if bitboards.has_four(board, occupied & ~key):
        return ()
    return _open_columns(board.width, board.height, key & ~board.area)


def play(board: Board, key: int, action: int) -> Keys:
    """The key after a legal action."""
    next_key, _ = after(board, key, action)
    return np.array([next_key], np.int64)


def plies(board: Board, key: int) -> Integers:
    """The stones on the board."""
    return np.array([bitboards.filled(board, key).bit_count()], np.int64)


def finished(board: Board, key: int) -> Mask:
    """Whether the game is won, or the board is full."""
    occupied = bitboards.filled(board, key)
    return np.array([occupied == board.area or bitboards.has_four(board, occupied & ~key)])


def legal(board: Board, key: int) -> Mask:
    """Which actions are legal."""
    actions = legal_actions(board, key, bitboards.filled(board, key))
    return np.array([[action in actions for action in range(board.width)]])


def to_arrays(board: Board, key: int) -> Cells:
    """The position as a (1, height, width) array: mover +1, opponent -1, top row first."""
    occupied = bitboards.filled(board, key)
    stones = np.array([occupied & key, occupied & ~key], "<i8")
    bits = np.unpackbits(stones.view(np.uint8), bitorder="little").view(np.int8)
    signed_bits = bits[:_BITS_IN_A_WORD] - bits[_BITS_IN_A_WORD:]
    return signed_bits.take(_bit_numbers(board))


@cache
def _first_cells(width: int, stride: int) -> dict[str, int]:
    """Each column's lowest cell, by its name."""
    return {str(action + 1): 1 << (action * stride) for action in range(width)}


@cache
def _open_columns(width: int, height: int, guard_bits: int) -> tuple[int, ...]:
    """A full column has its marker on the guard bit."""
    stride = height + 1
    return tuple(action for action in range(width) if not guard_bits & (1 << (action * stride + height)))


@cache
def _bit_numbers(board: Board) -> Integers:
    """(1, height, width): each cell's bit, top row first."""
    rows_from_top = np.arange(board.height - 1, -1, -1)
    return rows_from_top[None, :, None] + np.arange(board.width) * board.stride
