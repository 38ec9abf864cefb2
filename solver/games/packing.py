"""Board arrays in, Connect-4 keys out, with the reason for each board that breaks a rule."""

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Mask, slices
from c4oracle.solver.common.errors import PositionError
from c4oracle.solver.game import Faults
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys

_BOARDS_AT_ONCE = 1 << 14
CELL_VALUES = (-1, 0, 1)
_NUMBER_WORDS = {2: "two", 3: "three", 4: "four", 5: "five"}


def as_numbers(boards: ArrayLike) -> Array:
    """An array of numbers. Raises PositionError for anything else."""
    try:
        array = np.asarray(boards)
    except ValueError:
        raise PositionError("the boards are not a rectangular array") from None
    if array.dtype.kind not in "iuf":
        raise PositionError(f"boards must hold the numbers 1, -1 and 0, not {array.dtype} values")
    return array


def as_boards(board: Board, boards: ArrayLike) -> Array:
    """An (N, height, width) array of numbers. Raises PositionError for anything else."""
    array = as_numbers(boards)
    if array.shape[1:] != (board.height, board.width):
        raise PositionError(f"expected boards of shape (N, {board.height}, {board.width}), got {array.shape}")
    return array


def pack_boards(board: Board, boards: ArrayLike) -> tuple[Keys, Faults]:
    """See `Game.pack`."""
    array = as_boards(board, boards)
    keys = np.empty(len(array), np.int64)
    faulty = np.empty(len(array), np.bool_)
    for part in slices(len(array), _BOARDS_AT_ONCE):
        keys[part], faulty[part] = _pack(board, array[part])
    keys[faulty] = board.bottom
    return keys, {row: _reason(board, array[row]) for row in np.flatnonzero(faulty).tolist()}


def _pack(board: Board, array: Array) -> tuple[Keys, Mask]:
    mover = bitboards.bitboards_of(board, array == 1)
    opponent = bitboards.bitboards_of(board, array == -1)
    occupied = mover | opponent
    has_floating_stone = (occupied & (occupied + board.bottom)) != 0
    opponents_lead = np.bitwise_count(opponent) - np.bitwise_count(mover)  # unsigned: a lag wraps round
    faulty = has_floating_stone | (opponents_lead > 1) | bitboards.has_four(board, mover)
    has_other_numbers = np.count_nonzero(array) != np.bitwise_count(occupied).sum()
    if has_other_numbers:
        faulty |= ~np.isin(array, CELL_VALUES).all(axis=(1, 2))
    return bitboards.key_of(board, mover, occupied), faulty


def _reason(board: Board, cells: Array) -> str:
    return fault_of(board, cells, bool(bitboards.has_four(board, bitboards.bitboards_of(board, cells == -1))))


def fault_of(board: Board, cells: Array, opponent_has_line: bool) -> str:
    """The first rule that a faulty board breaks."""
    for row, column in np.argwhere(~np.isin(cells, CELL_VALUES)):
        return f"the cell at [{row}, {column}] is {cells[row, column]}; cells are 1 (mover), -1 (opponent) or 0"
    for row, column in np.argwhere((cells[:-1] != 0) & (cells[1:] == 0) & board.gravity):
        return f"the stone at [{row}, {column}] floats above an empty cell; row 0 is the top row"
    mover = np.count_nonzero(cells == 1)
    opponent = np.count_nonzero(cells == -1)
    if opponent - mover not in (0, 1):
        return (
            f"wrong counts: the mover has {mover} stones and the opponent {opponent}, who must have as many or one more"
        )
    line = f"a line of {_NUMBER_WORDS.get(board.line, board.line)}"
    if opponent_has_line:
        return f"two winners: both players have {line}"
    return f"the mover already has {line}, so the opponent moved after the end of the game"
