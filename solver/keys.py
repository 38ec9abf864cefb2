"""The rules of the game on position keys (see `board`), without Numba.

Functions typed with `Keys` take one key as an int, or an int64 array of any shape.
"""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import Board

KeyArray: TypeAlias = NDArray[np.int64]
ScoreArray: TypeAlias = NDArray[np.int8]
Mask: TypeAlias = NDArray[np.bool_]
Keys = TypeVar("Keys", int, KeyArray)


def filled(board: Board, keys: Keys) -> Keys:
    """The cells that hold a stone: those below each column's marker."""
    cells, span = (keys >> 1) & board.area, 1
    while span < board.height:
        cells = cells | (cells >> span) & board.bottom * ((1 << board.height - span) - 1)
        span *= 2
    return cells


def mirrored(board: Board, keys: Keys) -> Keys:
    """The mirror image of keys or bitboards."""
    column, image = (1 << board.stride) - 1, keys & 0
    for action in range(board.width):
        image |= (keys >> action * board.stride & column) << (board.width - 1 - action) * board.stride
    return image


def fours(board: Board, stones: Keys) -> Keys:
    """The cells that are part of a line of four."""
    cells = stones & 0
    for step in (1, board.stride - 1, board.stride, board.stride + 1):
        pairs = stones & (stones >> step)
        starts = pairs & (pairs >> 2 * step)
        starts |= starts << step
        cells |= starts | starts << 2 * step
    return cells


def has_four(board: Board, stones: KeyArray) -> Mask:
    """Whether `fours` finds any, in half the time."""
    starts = np.zeros_like(stones)
    for step in (1, board.stride - 1, board.stride, board.stride + 1):
        pairs = stones & (stones >> step)
        starts |= pairs & (pairs >> 2 * step)
    return np.asarray(starts != 0)


def threats(board: Board, stones: Keys, occupied: Keys) -> Keys:
    """The empty cells that would give `stones` a line of four."""
    cells = (stones << 1) & (stones << 2) & (stones << 3)
    for step in (board.stride - 1, board.stride, board.stride + 1):
        pairs = stones & (stones >> step)
        behind, ahead = pairs << 2 * step, pairs >> step
        cells |= behind & (behind << step | stones >> step) | ahead & (ahead >> step | stones << step)
    return cells & board.area & ~occupied


def folded(board: Board, keys: KeyArray) -> KeyArray:
    """The smaller of each key and its mirror image's: the one that stands for the pair."""
    return np.minimum(keys, mirrored(board, keys))


def plies(board: Board, keys: KeyArray) -> KeyArray:
    return np.bitwise_count(filled(board, keys)).astype(np.int64)


def lost(board: Board, keys: KeyArray) -> Mask:
    """Where the last move made a line of four."""
    return has_four(board, filled(board, keys) & ~keys)


def finished(board: Board, keys: KeyArray) -> Mask:
    over: Mask = lost(board, keys) | (filled(board, keys) == board.area)
    return over


def can_win(board: Board, keys: KeyArray) -> Mask:
    """Where the mover has a winning move. The games must be unfinished."""
    occupied = filled(board, keys)
    wins: Mask = threats(board, keys & occupied, occupied) & (occupied + board.bottom) != 0
    return wins


def legal(board: Board, keys: KeyArray) -> Mask:
    """Which actions are legal, on a new last axis. A finished game has none."""
    full = np.where(lost(board, keys), -1, keys)  # a full column has its marker on the guard bit
    guards = np.arange(board.width) * board.stride + board.height
    allowed: Mask = np.stack([full & 1 << int(guard) == 0 for guard in guards], axis=-1)
    return allowed


def children(board: Board, keys: KeyArray) -> tuple[KeyArray, Mask]:
    """The key after each action, and whether it is legal: two arrays with a last axis of actions.

    A finished game has no legal action. An illegal action's key is not a position.
    """
    occupied = filled(board, keys)
    columns = np.array([board.column(action) for action in range(board.width)], np.int64)
    moves = (occupied + board.bottom)[..., None] & columns
    return ((occupied & ~keys) + occupied + board.bottom)[..., None] + moves, legal(board, keys)


def distinct(keys: KeyArray) -> KeyArray:
    """Sorted, without repeats. Several times as fast as `np.unique`, which hashes."""
    keys = np.sort(keys, axis=None)
    return keys[np.concatenate(([True], keys[1:] != keys[:-1]))] if len(keys) else keys


def successors(board: Board, keys: KeyArray) -> KeyArray:
    """The unfinished positions one move on: folded, sorted and distinct."""
    after, allowed = children(board, keys)
    after = after[allowed]
    return distinct(folded(board, after[~finished(board, after)]))


def _cell_bits(board: Board) -> KeyArray:
    """The bit number of each cell, top row first."""
    return np.arange(board.height - 1, -1, -1)[:, None] + np.arange(board.width) * board.stride


def cells_of(board: Board, bitboards: KeyArray) -> Mask:
    """Bitboards as (..., height, width) arrays, top row first."""
    octets = np.ascontiguousarray(bitboards, "<i8")[..., None].view(np.uint8)
    cells: Mask = np.unpackbits(octets, axis=-1, bitorder="little").take(_cell_bits(board), axis=-1).view(np.bool_)
    return cells


def bitboards_of(board: Board, cells: NDArray[Any]) -> KeyArray:
    """The inverse of `cells_of`.

    A row of cells is read as one word with a byte for each column, so eight rows can be shifted
    into place together. The bytes past the row's end are never used.
    """
    count, octets = cells.size // board.cells, np.zeros(cells.size + board.cells + 8, np.uint8)
    octets[: cells.size].view(np.bool_)[:] = cells.reshape(-1)
    rows = np.ndarray((board.height, count), "<i8", octets, strides=(board.width, board.cells))[::-1]
    bitboards = np.zeros(count, np.int64)
    for lowest in range(0, board.height, 8):
        columns = sum(row << rise for rise, row in enumerate(rows[lowest : lowest + 8]))
        for action in range(board.width):
            bitboards |= (columns >> 8 * action & 255) << action * board.stride + lowest
    return bitboards.reshape(cells.shape[:-2])


def to_arrays(board: Board, keys: KeyArray) -> NDArray[np.int8]:
    """Positions as (..., height, width) arrays: mover +1, opponent -1, top row first."""
    occupied = filled(board, keys)
    return cells_of(board, keys & occupied).view(np.int8) - cells_of(board, ~keys & occupied).view(np.int8)
