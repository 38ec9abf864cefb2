"""How the two players' stones make one state: an int64 key where they fit, and else a record of two words.

No state is all zeros, and a key is positive.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from c4oracle.solver.board import MOST_FREE_CELLS_IN_KEY
from c4oracle.solver.common.arrays import Array, States
from c4oracle.solver.games.grid import Grid

WIDE_STATE = np.dtype([("mover", "<u8"), ("empty", "<u8")])
_WORD_BITS = 64


class Stones(NamedTuple):
    """Sets of cells, as in `grid`."""

    mover: Array
    opponent: Array

    @property
    def occupied(self) -> Array:
        return np.asarray(self.mover | self.opponent)


class StateForm(ABC):
    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    @abstractmethod
    def join(self, stones: Stones) -> States:
        """The states with these stones."""

    @abstractmethod
    def split(self, states: States) -> Stones:
        """The inverse of `join`."""

    def lower(self, states: States, others: States) -> States:
        """Of each pair, the one that sorts first."""
        return np.minimum(states, others)

    def to_int(self, state: States) -> int:
        return int(state[0])

    def from_int(self, number: int) -> States:
        return np.array([number], np.int64)


class PlaneKeys(StateForm):
    """A set bit, then the mover's stones, then the opponent's."""

    def join(self, stones: Stones) -> States:
        leading_bit = 1 << (2 * MOST_FREE_CELLS_IN_KEY)
        return np.asarray(leading_bit | (stones.mover << MOST_FREE_CELLS_IN_KEY) | stones.opponent).view(np.int64)

    def split(self, states: States) -> Stones:
        keys = states.view(np.uint64)
        return Stones((keys >> MOST_FREE_CELLS_IN_KEY) & self.grid.area, keys & self.grid.area)


class ColumnKeys(StateForm):
    """With gravity. On a board with one more row on top: the mover's stones, and a marker on each column's pile."""

    def join(self, stones: Stones) -> States:
        width = self.grid.board.width
        on_top_of_piles = stones.occupied | (self.grid.bottom_row << width)
        markers = on_top_of_piles & ~(stones.occupied << width)
        return np.asarray((stones.mover << width) | markers).view(np.int64)

    def split(self, states: States) -> Stones:
        board = self.grid.board
        keys = states.view(np.uint64)
        occupied = keys.copy()  # without the extra row, a marker has the number of the cell below it
        for power in range(board.height.bit_length()):
            occupied |= occupied << (board.width << power)
        occupied &= self.grid.area
        mover = (keys >> board.width) & occupied
        return Stones(mover, occupied ^ mover)


class WideStates(StateForm):
    def join(self, stones: Stones) -> States:
        states = np.empty(stones.mover.shape, WIDE_STATE)
        states["mover"] = stones.mover
        states["empty"] = stones.occupied ^ self.grid.area
        return states

    def split(self, states: States) -> Stones:
        return Stones(states["mover"], states["mover"] ^ states["empty"] ^ self.grid.area)

    def lower(self, states: States, others: States) -> States:
        has_same_mover = others["mover"] == states["mover"]
        is_other_lower = np.where(has_same_mover, others["empty"] < states["empty"], others["mover"] < states["mover"])
        return np.where(is_other_lower, others, states)

    def to_int(self, state: States) -> int:
        mover, empty = state[0].item()
        return int((mover << _WORD_BITS) | empty)

    def from_int(self, number: int) -> States:
        return np.array([divmod(number, 1 << _WORD_BITS)], WIDE_STATE)


def state_form(grid: Grid) -> StateForm:
    if not grid.board.has_keys:
        return WideStates(grid)
    return ColumnKeys(grid) if grid.board.gravity else PlaneKeys(grid)
