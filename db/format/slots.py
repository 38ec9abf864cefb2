"""Numbering every board of one ply, so that a dense ply needs no keys. See docs/database-format.md.

A board is a *shape*, the heights of its columns, and a *colouring*, which says whose each stone is.
A colouring is a word with a bit for each stone, set for the mover's. Its columns come from the lowest
to the tallest, each from the bottom up. A board's *slot* is its shape's number, and its colouring's rank.
"""

import math
from functools import cache
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Integers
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
