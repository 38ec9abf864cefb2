"""Lines and symmetries on any board, as sets of cells.

A set has the bit `row * width + column` for each cell, with the top row first. It is an int, or an array of uint64.
"""

from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Mask
from c4oracle.solver.game import Symmetry

CellSet: TypeAlias = Any

_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # rows down and columns to the right
_BYTES = 8


class Grid:
    """The geometry of one board."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.area = (1 << board.cells) - 1
        self.top_row = (1 << board.width) - 1
        self.bottom_row = self.top_row << (board.cells - board.width)
        self.cell_bits = np.uint64(1) << np.arange(board.cells, dtype=np.uint64)
        self._runs = [
            (down * board.width + right, starts) for down, right in _DIRECTIONS if (starts := self._starts(down, right))
        ]
        """For each direction: the bits from a cell to the next, and the cells at which a line starts."""

    def _starts(self, down: int, right: int) -> int:
        board = self.board
        reach = board.line - 1
        cells = np.ndindex(board.height, board.width)
        return sum(
            1 << cell
            for cell, (row, column) in enumerate(cells)
            if row + reach * down < board.height and 0 <= column + reach * right < board.width
        )

    @cached_property
    def lines(self) -> list[int]:
        """Every winning line."""
        return [
            sum(1 << (first + place * step) for place in range(self.board.line))
            for step, starts in self._runs
            for first in range(self.board.cells)
            if (starts >> first) & 1
        ]

    def has_line(self, stones: CellSet) -> Any:
        """Whether the stones fill a line."""
        found = stones & 0
        for step, starts in self._runs:
            found = found | self._full_lines(stones, step, starts)
        return found != 0

    def in_lines(self, stones: CellSet) -> CellSet:
        """The stones that are part of a full line."""
        found = stones & 0
        for step, starts in self._runs:
            full = self._full_lines(stones, step, starts)
            for place in range(self.board.line):
                found = found | (full << (place * step))
        return found

    def threats(self, stones: CellSet) -> CellSet:
        """The cells, empty or not, that would complete a line."""
        found = stones & 0
        for step, starts in self._runs:
            for gap in range(self.board.line):
                found = found | (self._full_lines(stones, step, starts, gap) << (gap * step))
        return found

    def _full_lines(self, stones: CellSet, step: int, starts: int, gap: int | None = None) -> CellSet:
        """The first cells of the lines that the stones fill, but for any one place."""
        for place in range(self.board.line):
            if place != gap:
                starts = (stones >> (place * step)) & starts
        return starts

    def playable(self, occupied: CellSet) -> CellSet:
        """The cells that can take a stone."""
        empty = occupied ^ self.area
        if not self.board.gravity:
            return empty
        return empty & ((occupied >> self.board.width) | self.bottom_row)

    def as_mask(self, cells: Array) -> Mask:
        """(N, cells)."""
        return np.asarray((cells[:, None] & self.cell_bits) != 0)

    def from_mask(self, mask: Mask) -> Array:
        """The inverse of `as_mask`."""
        return np.asarray(np.bitwise_or.reduce(mask * self.cell_bits, axis=1))

    @cached_property
    def _images(self) -> dict[str, Array]:
        """By each symmetry's name: the image of each cell."""
        cells = np.arange(self.board.cells).reshape(self.board.height, self.board.width)
        images = {"mirror": cells[:, ::-1]}
        if not self.board.gravity:
            images |= {"flip": cells[::-1], "half turn": cells[::-1, ::-1]}
        if not self.board.gravity and self.board.width == self.board.height:
            images |= {"quarter turn": np.rot90(cells), "three-quarter turn": np.rot90(cells, 3)}
            images |= {"diagonal flip": cells.T, "antidiagonal flip": cells[::-1, ::-1].T}
        return {name: image.ravel() for name, image in images.items()}

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """With gravity, an action is a column, and the top row's cells have the same numbers."""
        actions = self.board.width if self.board.gravity else self.board.cells
        return tuple(Symmetry(name, tuple(image[:actions].tolist())) for name, image in self._images.items())

    @cached_property
    def byte_images(self) -> dict[str, Array]:
        """By each symmetry's name, (8, 256): the image of each value of each byte of a set."""
        values = np.arange(256, dtype=np.uint64)
        sets = [self.as_mask(values << (8 * place)) for place in range(_BYTES)]
        return {
            name: np.stack([self.from_mask(mask[:, np.argsort(image)]) for mask in sets])
            for name, image in self._images.items()
        }

    def image(self, cells: Array, symmetry: Symmetry) -> Array:
        """Each set under a symmetry."""
        found = np.zeros_like(cells)
        for place, images in enumerate(self.byte_images[symmetry.name][: (self.board.cells + 7) // 8]):
            found |= images[((cells >> (8 * place)) & 255).astype(np.intp)]
        return found
