"""Lines of four in all the colourings of some shapes at once (see `slots`), with a bit for each colouring."""

from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.db.format.slots import Slots
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Mask

BitSets: TypeAlias = NDArray[np.uint64]
"""A row of words for each set of colourings, with a bit for each rank."""

WORD_BITS = 64
_LINE_LENGTH = 4


class Lines(NamedTuple):
    """A row for each shape."""

    has_line: BitSets
    can_win: BitSets
    """The mover can make a line with one stone."""


def lines_in(slots: Slots, shapes: Integers) -> Lines:
    """Of the shapes with these numbers."""
    board = slots.board
    occupied = slots.occupied[shapes, None]
    gaps = (1 << _windows(board)).sum(axis=1) & ~occupied
    is_one_move_short = (np.bitwise_count(gaps) == 1) & ((gaps & (occupied + board.bottom)) != 0)

    # Each cell's bit in a colouring. An empty cell gets the row of `_owners` that has every colouring.
    columns, heights = np.divmod(np.arange(board.bits), board.stride)
    has_stone = (occupied >> np.arange(board.bits)) & 1
    bits = np.where(has_stone, slots.first_bits[shapes][:, columns] + heights, slots.ply)

    movers, opponents = _owners(slots)
    by_either = _owning_a_window(board, bits, gaps == 0, np.hstack([movers, opponents]))
    by_mover, by_opponent = np.hsplit(by_either, 2)
    return Lines(by_mover | by_opponent, _owning_a_window(board, bits, is_one_move_short, movers))


def _owning_a_window(board: Board, bits: Integers, is_counted: Mask, owners: BitSets) -> BitSets:
    """For each shape, the colourings that give one player all the stones in any of its counted windows."""
    counts = is_counted.sum(axis=1)
    places = np.flatnonzero(is_counted)
    rows, windows = np.divmod(places, is_counted.shape[1])
    bits_by_window = bits.take(_windows(board).T[:, windows] + rows * board.bits)
    by_window = np.bitwise_and.reduce(owners.take(bits_by_window, axis=0))

    # Each shape's first window, then its second, and so on: `reduceat` is slow along this axis.
    by_shape = np.zeros((len(bits), owners.shape[1]), np.uint64)
    most_first = np.argsort(-counts)
    firsts = (counts.cumsum() - counts)[most_first]
    shapes_with_more = len(counts) - np.bincount(counts).cumsum()
    for turn, shape_count in enumerate(shapes_with_more[:-1].tolist()):
        by_shape[:shape_count] |= by_window.take(firsts[:shape_count] + turn, axis=0)
    return by_shape[np.argsort(most_first)]


@cache
def _windows(board: Board) -> Integers:
    """A row for each line of four on the board: the bit numbers of its cells."""
    steps = np.array([1, *board.sideways_steps])
    lines = np.arange(board.bits)[:, None, None] + steps[:, None] * np.arange(_LINE_LENGTH)
    is_on_board = (lines < board.bits) & (lines % board.stride < board.height)
    return np.asarray(lines[is_on_board.all(axis=2)])


@cache
def _owners(slots: Slots) -> tuple[BitSets, BitSets]:
    """By bit: the colourings that give its stone to the mover, and to the opponent. A last row of each has them all."""
    is_movers = ((slots.colourings >> np.arange(slots.ply)[:, None]) & 1) == 1
    every_colouring = np.ones(len(slots.colourings), np.bool_)
    return packed(np.vstack([is_movers, every_colouring])), packed(np.vstack([~is_movers, every_colouring]))


def words_per_row(slots: Slots) -> int:
    return -(-len(slots.colourings) // WORD_BITS)


def packed(flags: Mask) -> BitSets:
    """From a row of flags for each set."""
    padding = np.zeros((len(flags), -flags.shape[1] % WORD_BITS), np.bool_)
    return np.packbits(np.hstack([flags, padding]), axis=1, bitorder="little").view("<u8")


def unpacked(slots: Slots, sets: BitSets) -> Mask:
    """The inverse of `packed`."""
    return np.unpackbits(sets.view(np.uint8), axis=1, count=len(slots.colourings), bitorder="little").view(np.bool_)
