"""A board's lines by their direction, for saying which ones an agent or a user's rules miss."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array, Cells, Mask

DIRECTIONS = {"row": (0, 1), "column": (1, 0), "falling diagonal": (1, 1), "rising diagonal": (-1, 1)}
"""The step along each, in rows down and columns to the right."""


@dataclass(frozen=True, eq=False)
class Lines:
    board: Board
    cells: Mask
    """(lines, height, width)"""
    directions: Array

    def held_by(self, stones: Mask) -> Mask:
        """(N, lines): those that are full of these stones."""
        return np.asarray(self._counts(~stones) == 0)

    def open_to(self, boards: Cells, colour: int) -> Mask:
        """(N, lines): those that one move would complete for the mover, who is +1, or for the opponent."""
        return np.asarray((self._counts(boards != colour) == 1) & (self._counts(playable(boards, self.board)) == 1))

    def groups(self) -> dict[str, Mask]:
        """The lines along each direction, and those that touch each edge, by the words for one of them."""
        edges = {
            "leftmost column": self.cells[:, :, 0],
            "rightmost column": self.cells[:, :, -1],
            "top row": self.cells[:, 0],
            "bottom row": self.cells[:, -1],
        }
        along = {f"along a {direction}": self.directions == direction for direction in DIRECTIONS}
        return along | {f"through the {edge}": np.asarray(cells.any(axis=1)) for edge, cells in edges.items()}

    def _counts(self, cells: Mask) -> Array:
        return cells.reshape(-1, self.board.cells).astype(np.float32) @ self.cells.reshape(-1, self.board.cells).T


def playable(boards: Cells, board: Board) -> Mask:
    """The cells on which a stone can land."""
    is_open: Mask = boards == 0
    if board.gravity:
        is_open[:, :-1] &= boards[:, 1:] != 0
    return is_open


@cache
def lines_of(board: Board, length: int | None = None) -> Lines:
    """The winning lines, or those of another `length`."""
    found = {}
    for direction, rows, columns in _walks(board, length or board.line):
        if rows.min() >= 0 and rows.max() < board.height and columns.max() < board.width:
            found[frozenset(rows * board.width + columns)] = direction
    return _as_lines(board, found)


@cache
def wrapped_lines(board: Board) -> Lines:
    """Those that leave by an edge and come back, as they do with a negative index or on a flat board."""
    found: dict[frozenset[int], str] = {}
    for direction, rows, columns in _walks(board, board.line):
        round_a_torus = rows % board.height * board.width + columns % board.width
        by_rows = rows * board.width + columns
        place_by_columns = columns * board.height + rows
        by_columns = place_by_columns % board.height * board.width + place_by_columns // board.height
        for cells, places in ((round_a_torus, round_a_torus), (by_rows, by_rows), (by_columns, place_by_columns)):
            if places.min() >= 0 and places.max() < board.cells and len(set(cells)) == board.line:
                found.setdefault(frozenset(cells), direction)
    real = {frozenset(np.flatnonzero(cells)) for cells in lines_of(board).cells}
    return _as_lines(board, {cells: direction for cells, direction in found.items() if cells not in real})


def _walks(board: Board, length: int) -> list[tuple[str, Array, Array]]:
    """From each cell in each direction: the rows and the columns of so many steps, on the board or off it."""
    steps = np.arange(length)
    return [
        (direction, row + down * steps, column + right * steps)
        for direction, (down, right) in DIRECTIONS.items()
        for row, column in np.ndindex(board.height, board.width)
    ]


def _as_lines(board: Board, directions: dict[frozenset[int], str]) -> Lines:
    cells = np.zeros((len(directions), board.cells), np.bool_)
    for line, places in enumerate(directions):
        cells[line, list(places)] = True
    return Lines(board, cells.reshape(-1, board.height, board.width), np.array(list(directions.values()), str))
