"""Numbering every board of one ply, so that a dense ply needs no keys. See docs/database-format.md.

A board is a *shape*, the heights of its columns, and a *colouring*, which says whose each stone is.
A colouring is a word with a bit for each stone, set for the mover's. Its columns come from the lowest
to the tallest, each from the bottom up. A board's *slot* is its shape's number, and its colouring's rank.
"""

import math
from bisect import bisect_left
from functools import cache

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Integers
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys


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
        images = every_shape.searchsorted(bitboards.mirrored(board, every_shape))
        numbered = np.flatnonzero(images >= np.arange(len(images)))
        heights = _heights(board, every_shape[numbered])
        families, first_bits = _in_order_of_height(board, heights)
        order = families.argsort(kind="stable")
        numbered = numbered[order]

        self.occupied = every_shape[numbered]
        """By shape number: its cells."""
        self.families = families[order]
        """By shape number: equal for shapes that have the same heights in another order."""
        self.first_bits = first_bits[order]
        """By shape number and column: the bit of a colouring that stands for the column's lowest stone."""

        # The same by a shape's place in `_every_shape`, which has both twins.
        self._every_shape = every_shape
        self._first_slots = np.empty(len(every_shape), np.int64)
        self._first_bits = np.empty((len(every_shape), board.width), np.int8)
        for places, by_column in ((images[numbered], self.first_bits[:, ::-1]), (numbered, self.first_bits)):
            self._first_slots[places] = np.arange(self.shape_count) * len(self.colourings)
            self._first_bits[places] = by_column

        # Python reads a memoryview several times as fast as an array.
        self._shapes_view = every_shape.data
        self._first_slots_view = self._first_slots.data
        self._first_bits_view = self._first_bits.tobytes()
        self._ranks_view = self._ranks.data

    @property
    def shape_count(self) -> int:
        return len(self.occupied)

    def of_keys(self, keys: Keys, occupied: Bitboards) -> Integers:
        """The slot of each key, which need not be folded. `occupied` is their filled cells."""
        board = self.board
        places = self._every_shape.searchsorted(occupied)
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
        place = bisect_left(self._shapes_view, occupied)
        mover = key & occupied
        colouring = 0
        for first_bit in self._first_bits_view[place * board.width : (place + 1) * board.width]:
            colouring |= (mover & column_mask) << first_bit
            mover >>= stride
        slot: int = self._first_slots_view[place] + self._ranks_view[colouring]
        return slot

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
    heights = np.arange(board.height + 1)
    piles = (1 << heights) - 1
    shapes = np.zeros(1, np.int64)
    stones_left = np.array([ply])
    for action in reversed(range(board.width)):
        stones_left = stones_left[:, None] - heights
        can_be_finished = (stones_left >= 0) & (stones_left <= action * board.height)
        shapes = (shapes[:, None] | (piles << (action * board.stride)))[can_be_finished]
        stones_left = stones_left[can_be_finished]
    return shapes


def _heights(board: Board, shapes: Bitboards) -> Integers:
    columns = np.array([board.column(action) for action in range(board.width)])
    return np.asarray(np.bitwise_count(shapes[:, None] & columns), np.int64)


def _in_order_of_height(board: Board, heights: Integers) -> tuple[Integers, Array]:
    """Each shape's family, and for each column the stones in the columns that come before it. Of equals, left does."""
    families = ((board.width + 1) ** np.arange(board.height + 1))[heights].sum(axis=1)
    by_column = heights.T.astype(np.int8)
    first_bits = np.zeros_like(by_column)
    for action, own_heights in enumerate(by_column):
        first_bits[:action] += own_heights * (own_heights < by_column[:action])
        first_bits[action + 1 :] += own_heights * (own_heights <= by_column[action + 1 :])
    return families, first_bits.T
