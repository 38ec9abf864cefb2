"""The rules of Connect 4 on position keys (see `board`), without Numba.

A function that is typed with `Bits` takes one key or bitboard as an int, or an int64 array of any shape.
"""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Actions, Cells, Integers, Mask, distinct

Keys: TypeAlias = NDArray[np.int64]
Bitboards: TypeAlias = NDArray[np.int64]
Bits = TypeVar("Bits", int, NDArray[np.int64])

_VERTICAL = 1


def key_of(board: Board, mover: Bits, occupied: Bits) -> Bits:
    """Adding the bottom row carries a marker up to each column's first free cell."""
    return mover + occupied + board.bottom


def filled(board: Board, keys: Bits) -> Bits:
    """The cells that hold a stone: those below each column's marker."""
    cells = (keys >> 1) & board.area
    for span, lower_rows in board.drops:
        cells = cells | ((cells >> span) & lower_rows)
    return cells


def landing_cells(board: Board, occupied: Bits, actions: Bits) -> Bits:
    """Where a stone dropped in each action's column lands; no cell if the column is full."""
    return (occupied + board.bottom) & (board.column(0) << (actions * board.stride))


def with_stone(board: Board, keys: Bits, occupied: Bits, stone: Bits) -> Bits:
    """The keys once the mover has put down a stone. The opponent is then the mover."""
    return key_of(board, occupied & ~keys, occupied) + stone


def play(board: Board, keys: Keys, actions: Actions) -> Keys:
    """The keys after legal actions. The two arrays broadcast."""
    occupied = filled(board, keys)
    return with_stone(board, keys, occupied, landing_cells(board, occupied, actions.astype(np.int64)))


def mirrored(board: Board, keys: Bits) -> Bits:
    """The mirror image of keys or bitboards."""
    column_mask = (1 << board.stride) - 1
    image = keys & 0
    for action in range(board.width):
        column = (keys >> (action * board.stride)) & column_mask
        image |= column << ((board.width - 1 - action) * board.stride)
    return image


def folded(board: Board, keys: Keys) -> Keys:
    """The smaller of each key and its mirror image's: the one that stands for the pair."""
    return np.minimum(keys, mirrored(board, keys))


def _line_starts(stones: Bits, step: int) -> Bits:
    """The lowest cell of each line of four in one direction."""
    pairs = stones & (stones >> step)
    return pairs & (pairs >> (2 * step))


def fours(board: Board, stones: Bits) -> Bits:
    """The cells that are part of a line of four."""
    cells = stones & 0
    for step in (_VERTICAL, *board.sideways_steps):
        starts = _line_starts(stones, step)
        first_halves = starts | (starts << step)
        cells |= first_halves | (first_halves << (2 * step))
    return cells


def has_four(board: Board, stones: Bits) -> Any:
    """Whether `fours` finds any, in half the time: a bool, or a mask."""
    starts = _line_starts(stones, _VERTICAL)
    for step in board.sideways_steps:
        starts |= _line_starts(stones, step)
    return starts != 0


def threats(board: Board, stones: Bits, occupied: Bits) -> Bits:
    """The empty cells that would give `stones` a line of four."""
    cells = (stones << 1) & (stones << 2) & (stones << 3)
    for step in board.sideways_steps:
        pairs = stones & (stones >> step)
        two_behind = pairs << (2 * step)
        two_ahead = pairs >> step
        cells |= two_behind & ((two_behind << step) | (stones >> step))
        cells |= two_ahead & ((two_ahead >> step) | (stones << step))
    return cells & board.area & ~occupied


def plies(board: Board, keys: Keys) -> Integers:
    """The stones on each board."""
    return np.bitwise_count(filled(board, keys)).astype(np.int64)


def lost(board: Board, keys: Keys) -> Mask:
    """Where the last move made a line of four."""
    return np.asarray(has_four(board, filled(board, keys) & ~keys))


def finished(board: Board, keys: Keys) -> Mask:
    """Where the game is won, or the board is full."""
    occupied = filled(board, keys)
    return np.asarray(has_four(board, occupied & ~keys) | (occupied == board.area))


def can_win(board: Board, keys: Keys) -> Mask:
    """Where the mover has a winning move. The games must be unfinished."""
    occupied = filled(board, keys)
    playable = occupied + board.bottom
    return np.asarray((threats(board, keys & occupied, occupied) & playable) != 0)


def legal(board: Board, keys: Keys) -> Mask:
    """Which actions are legal, on a new last axis. A full column has its marker on the guard bit."""
    keys = np.where(lost(board, keys), -1, keys)  # a won game is treated as a full board
    guards = [1 << (action * board.stride + board.height) for action in range(board.width)]
    return np.stack([(keys & guard) == 0 for guard in guards], axis=-1)


def children(board: Board, keys: Keys) -> tuple[Keys, Mask]:
    """The key after each action, and whether it is legal, on a new last axis. If not, the key is no position."""
    return play(board, keys[..., None], np.arange(board.width)), legal(board, keys)


def successors(board: Board, keys: Keys) -> Keys:
    """The unfinished positions one move on: folded, sorted and distinct."""
    after, is_legal = children(board, keys)
    after = after[is_legal]
    return distinct(folded(board, after[~finished(board, after)]))


def cells_of(board: Board, bitboards: Bitboards) -> Mask:
    """Bitboards as (..., height, width) arrays, top row first."""
    rows_from_top = np.arange(board.height - 1, -1, -1)
    bit_numbers = rows_from_top[:, None] + np.arange(board.width) * board.stride
    octets = np.ascontiguousarray(bitboards, "<i8")[..., None].view(np.uint8)
    bits = np.unpackbits(octets, axis=-1, bitorder="little")
    return bits.take(bit_numbers, axis=-1).view(np.bool_)


def bitboards_of(board: Board, cells: NDArray[Any]) -> Bitboards:
    """The inverse of `cells_of`.

    A row of cells is read as one word with a byte for each column, so eight rows can be shifted
    into place together. The bytes past the row's end are never used.
    """
    count = cells.size // board.cells
    octets = np.zeros(cells.size + board.cells + 8, np.uint8)
    octets[: cells.size].view(np.bool_)[:] = cells.reshape(-1)
    rows_from_top = np.ndarray((board.height, count), "<i8", octets, strides=(board.width, board.cells))
    rows = rows_from_top[::-1]
    bitboards = np.zeros(count, np.int64)
    for lowest in range(0, board.height, 8):
        column_bytes = sum(row << rise for rise, row in enumerate(rows[lowest : lowest + 8]))
        for action in range(board.width):
            column = (column_bytes >> (8 * action)) & 0xFF
            bitboards |= column << (action * board.stride + lowest)
    return bitboards.reshape(cells.shape[:-2])


def to_arrays(board: Board, keys: Keys) -> Cells:
    """Positions as (..., height, width) arrays: mover +1, opponent -1, top row first."""
    occupied = filled(board, keys)
    mover = cells_of(board, occupied & keys).view(np.int8)
    opponent = cells_of(board, occupied & ~keys).view(np.int8)
    return mover - opponent
