"""Numbering every board of one ply, so that a dense ply needs no keys. See db/format/README.md.

A board is a *shape*, the heights of its columns, and a *colouring*, which says whose each stone is.
A colouring is a word with a bit for each stone, set for the mover's. Its columns come from the lowest
to the tallest, each from the bottom up. A board's *slot* is its shape's number, and its colouring's rank.
"""

import math
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Integers, Mask
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys

Heights: TypeAlias = NDArray[np.uint8]
"""(width, N): the stones in each column of some shapes."""


class Slots:
    """The slots of one ply. A shape and its mirror image have one number, so twins share a slot unless it is its own.

    >>> slots = slots_of(Board(4, 4), 2)
    >>> slots.shape_count, len(slots.colourings)
    (6, 2)
    """

    def __init__(self, board: Board, ply: int) -> None:
        self.board = board
        self.ply = ply
        is_colouring = np.bitwise_count(np.arange(1 << ply)) == ply // 2
        self.colourings = np.flatnonzero(is_colouring)
        """In the order of their ranks."""
        self._ranks = is_colouring.cumsum() - 1

        every_shape = _shapes(board, ply)
        occupied = every_shape[every_shape <= bitboards.mirrored(board, every_shape)]
        heights = _heights(board, occupied)
        families = ((board.width + 1) ** np.arange(board.height + 1)).take(heights).sum(axis=0)
        order = families.argsort(kind="stable")
        heights = heights.take(order, axis=1)

        self.occupied = occupied[order]
        """By shape number: its cells."""
        self.families = families[order]
        """By shape number: equal for shapes that have the same heights in another order."""
        self.first_bits = _first_bits(heights)
        """By shape number and column: the bit of a colouring that stands for the column's lowest stone."""

        # A look-up goes from the heights to a shape's *place*: its number, or that and `shape_count` for its image.
        self._places = np.zeros((board.height + 1) ** (board.width - 1), np.int32)
        self._places[self._index(heights[::-1])] = np.arange(self.shape_count) + self.shape_count
        self._places[self._index(heights)] = np.arange(self.shape_count)
        self._first_slots = np.tile(np.arange(self.shape_count) * len(self.colourings), 2)
        self._first_bits = np.vstack([self.first_bits, self.first_bits[:, ::-1]])

        # Python reads a memoryview several times as fast as an array.
        self._places_view = self._places.data
        self._first_slots_view = self._first_slots.data
        self._first_bits_view = self._first_bits.tobytes()
        self._ranks_view = self._ranks.data
        self._indexed_columns = [board.column(action) for action in range(board.width - 1)]

    @property
    def shape_count(self) -> int:
        return len(self.occupied)

    def of_keys(self, keys: Keys, occupied: Bitboards) -> Integers:
        """The slot of each key, which need not be folded. `occupied` is their filled cells."""
        board = self.board
        places = self._places.take(self._index(_heights(board, occupied)))
        first_bits = self._first_bits.take(places, axis=0)
        mover = keys & occupied
        colourings = np.zeros_like(keys)
        for action in range(board.width):
            stones = (mover >> (action * board.stride)) & board.column(0)
            colourings |= stones << first_bits[:, action]
        return np.asarray(self._first_slots.take(places) + self._ranks.take(colourings))

    def of_key(self, key: int, occupied: int) -> int:
        """`of_keys` for one key."""
        board = self.board
        stride = board.stride
        column_mask = (1 << stride) - 1
        index = 0
        for column in self._indexed_columns:
            index = index * stride + (occupied & column).bit_count()
        place = self._places_view[index]
        mover = key & occupied
        colouring = 0
        for first_bit in self._first_bits_view[place * board.width : (place + 1) * board.width]:
            colouring |= (mover & column_mask) << first_bit
            mover >>= stride
        slot: int = self._first_slots_view[place] + self._ranks_view[colouring]
        return slot

    def _index(self, heights: Heights) -> Array:
        """The heights as the digits of one number. The last column's follows from the others."""
        index = np.zeros(heights.shape[1], np.int32)
        for digit in heights[:-1]:
            index = index * self.board.stride + digit
        return index

    def keys_of(self, shapes: Integers) -> Keys:
        """A row for each of these shape numbers: the key of each colouring."""
        board = self.board
        occupied = self.occupied[shapes, None]
        mover = np.zeros((len(shapes), len(self.colourings)), np.int64)
        for action in range(board.width):
            stones = (self.colourings >> self.first_bits[shapes, action, None]) & board.column(0)
            mover |= (stones << (action * board.stride)) & occupied
        return bitboards.key_of(board, mover, occupied)


@cache
def slots_of(board: Board, ply: int) -> Slots:
    return Slots(board, ply)


def count_slots(board: Board, ply: int) -> int:
    """About as many as `Slots` would have, without making them."""
    return len(_shapes(board, ply)) * math.comb(ply, ply // 2) // 2


@cache
def _shapes(board: Board, ply: int) -> Bitboards:
    """The cells of every way to pile up this many stones, in rising order."""
    left = _all_piles(board, range(board.width // 2))
    right = _all_piles(board, range(board.width // 2, board.width))
    left_stones = np.bitwise_count(left)
    right_stones = np.bitwise_count(right)
    pairings = [right[right_stones == ply - count, None] | left[left_stones == count] for count in range(ply + 1)]
    return np.sort(np.concatenate(pairings, axis=None))


@cache
def _all_piles(board: Board, actions: range) -> Bitboards:
    """The cells of every way to pile up stones in these columns, in rising order."""
    piles = (1 << np.arange(board.height + 1)) - 1
    shapes = np.zeros(1, np.int64)
    for action in reversed(actions):
        shapes = (shapes[:, None] | (piles << (action * board.stride))).ravel()
    return shapes


def _heights(board: Board, shapes: Bitboards) -> Heights:
    return np.stack([np.bitwise_count(shapes & board.column(action)) for action in range(board.width)])


def _first_bits(heights: Heights) -> Array:
    """(N, width): the stones in the columns that come before each in a colouring."""
    first_bits = np.zeros_like(heights)
    for action, own_heights in enumerate(heights):
        first_bits[:action] += own_heights * (own_heights < heights[:action])
        first_bits[action + 1 :] += own_heights * (own_heights <= heights[action + 1 :])
    return first_bits.T


# Lines of four in all the colourings of some shapes at once (see `slots`), with a bit for each colouring.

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
