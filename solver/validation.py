"""Board arrays in, position keys out; boards that no game can reach are refused with the reason."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from c4oracle.solver import keys as rules
from c4oracle.solver.board import Board
from c4oracle.solver.errors import PositionError
from c4oracle.solver.history import histories
from c4oracle.solver.keys import KeyArray, Mask

Known = Callable[[KeyArray], Mask]
"""Says which keys are certainly reachable, to spare the search for a history."""

_CHUNK = 1 << 14


def as_boards(boards: ArrayLike) -> NDArray[Any]:
    """An array of numbers, or an error."""
    try:
        array = np.asarray(boards)
    except ValueError:
        raise PositionError("the boards are not a rectangular array") from None
    if array.dtype.kind not in "iuf":
        raise PositionError(f"boards must hold the numbers 1, -1 and 0, not {array.dtype} values")
    return array


def keys_of(board: Board, boards: ArrayLike, known: Known | None = None) -> KeyArray:
    """Keys of (N, height, width) boards: mover +1, opponent -1, top row first. Raises on the first bad one."""
    keys, faults = checked_keys(board, boards, known)
    if faults:
        raise PositionError(f"board {min(faults)}: {faults[min(faults)]}")
    return keys


def checked_keys(board: Board, boards: ArrayLike, known: Known | None = None) -> tuple[KeyArray, dict[int, str]]:
    """Like `keys_of`, but returns the reason for each bad board by index. Its key is not a position."""
    array = as_boards(boards)
    if array.shape[1:] != (board.height, board.width):
        raise PositionError(f"expected boards of shape (N, {board.height}, {board.width}), got {array.shape}")
    keys, bad = np.empty(len(array), np.int64), np.empty(len(array), np.bool_)
    for start in range(0, len(array), _CHUNK):
        keys[start : start + _CHUNK], bad[start : start + _CHUNK] = _pack(board, array[start : start + _CHUNK])
    keys[bad] = board.bottom
    faults = {int(index): _reason(board, array[index]) for index in np.flatnonzero(bad)}
    unproven = np.flatnonzero(~known(keys)) if known else np.arange(len(keys))
    for start in range(0, len(unproven), _CHUNK):
        rows = unproven[start : start + _CHUNK]
        for index in rows[~histories(board, keys[rows])[1]]:
            late = rules.lost(board, keys[index : index + 1])[0]
            hint = ": play went on after a line of four" if late else "; are the signs right (mover +1, opponent -1)?"
            faults[int(index)] = "no order of alternating moves gives this board" + hint
    return keys, faults


def _pack(board: Board, array: NDArray[Any]) -> tuple[KeyArray, Mask]:
    """The keys, and which boards have a fault that shows without a history."""
    mover, other = rules.bitboards_of(board, array == 1), rules.bitboards_of(board, array == -1)
    occupied = mover | other
    lead = np.bitwise_count(other) - np.bitwise_count(mover)  # unsigned: a lag wraps round
    bad = (occupied & (occupied + board.bottom) != 0) | (lead > 1) | rules.has_four(board, mover)
    if np.count_nonzero(array) != np.bitwise_count(occupied).sum():
        bad |= ~np.isin(array, (-1, 0, 1)).all(axis=(1, 2))
    return mover + occupied + board.bottom, bad


def _reason(board: Board, cells: NDArray[Any]) -> str:
    for row, column in np.argwhere(~np.isin(cells, (-1, 0, 1))):
        return f"the cell at [{row}, {column}] is {cells[row, column]}; cells are 1 (mover), -1 (opponent) or 0"
    for row, column in np.argwhere((cells[:-1] != 0) & (cells[1:] == 0)):
        return f"the stone at [{row}, {column}] floats above an empty cell; row 0 is the top row"
    mover, other = int((cells == 1).sum()), int((cells == -1).sum())
    if other - mover not in (0, 1):
        return f"wrong counts: the mover has {mover} stones and the opponent {other}, who must have as many or one more"
    if rules.fours(board, int(rules.bitboards_of(board, cells == -1))):
        return "two winners: both players have a line of four"
    return "the mover already has a line of four, so the opponent moved after the end of the game"
