"""Tic-tac-toe, Gomoku and the other games without gravity."""

from string import ascii_lowercase

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import NO_ACTION, Histories, Mask, States
from c4oracle.solver.games.in_a_row import InARow
from c4oracle.solver.games.notation import parse_cells


class FreePlacement(InARow):
    """A stone goes on any empty cell. A move is written as its cell, with `a1` at the bottom left."""

    move_noun = "cell"

    def __init__(self, board: Board) -> None:
        super().__init__(board, [1 << cell for cell in range(board.cells)])
        self.action_names = tuple(column + row for row in self.row_names for column in self.column_names)
        rows, columns = np.divmod(np.arange(board.cells), board.width)
        distances = (2 * rows + 1 - board.height) ** 2 + (2 * columns + 1 - board.width) ** 2
        self.centre_first = tuple(np.argsort(distances, kind="stable").tolist())

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(ascii_lowercase[: self.board.width])

    @property
    def row_names(self) -> tuple[str, ...]:
        return tuple(str(number) for number in range(self.board.height, 0, -1))

    def parse_moves(self, text: str, zero_based: bool = False) -> list[int]:
        return parse_cells(self, text, zero_based)

    def histories(self, states: States) -> tuple[Histories, Mask]:
        """Any order will do in which the players take turns, and no line is full before the last move."""
        stones = self.stones(states)
        may_be_last = self.grid.as_mask(stones.opponent)
        won = np.flatnonzero(self.grid.has_line(stones.opponent))
        may_be_last[won] &= ~self.grid.has_line(stones.opponent[won, None] ^ self.grid.cell_bits)
        plies = self.plies(states)
        is_reached = may_be_last.any(axis=1) | (plies == 0)

        is_last = may_be_last & (may_be_last.cumsum(axis=1) == 1)
        is_movers = self.grid.as_mask(stones.mover)
        is_earlier_opponents = self.grid.as_mask(stones.opponent) & ~is_last
        movers_moves_ago = 2 * is_movers.cumsum(axis=1)
        opponents_moves_ago = 2 * is_earlier_opponents.cumsum(axis=1) + 1
        moves_ago = is_last + is_movers * movers_moves_ago + is_earlier_opponents * opponents_moves_ago
        rows, cells = np.nonzero(moves_ago * is_reached[:, None])
        histories = np.full((len(states), self.max_plies), NO_ACTION, np.int8)
        histories[rows, plies[rows] - moves_ago[rows, cells]] = cells
        return histories, is_reached

    def _random_piles(self, ply: int, count: int, rng: "np.random.Generator") -> Mask:
        return rng.permuted(np.tile(np.arange(self.board.cells) < ply, (count, 1)), axis=1)

    def _why_illegal(self, action: int) -> str:
        return f"{self.action_names[action]} is taken"
