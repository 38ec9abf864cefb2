"""Connect 4 on other sizes, and with other lengths of line, as in Kaggle's ConnectX."""

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Histories, Mask, States
from c4oracle.solver.games.in_a_row import InARow
from c4oracle.solver.games.notation import parse_columns


class ConnectX(InARow):
    """Stones fall down their column. A move is written as its column, from 1."""

    def __init__(self, board: Board) -> None:
        leftmost = sum(1 << (row * board.width) for row in range(board.height))
        super().__init__(board, [leftmost << column for column in range(board.width)])
        self.action_names = self.column_names
        self.centre_first = board.centre_first

    def parse_moves(self, text: str, zero_based: bool = False) -> list[int]:
        return parse_columns(self, text, zero_based)

    def histories(self, states: States) -> tuple[Histories, Mask]:
        mover, opponent = (cells.tolist() for cells in self.stones(states))
        found = [self._unwind(*stones, set(), is_final_move=True) for stones in zip(mover, opponent, strict=True)]
        is_reached = np.array([actions is not None for actions in found], np.bool_)
        return self.pad([actions or [] for actions in found]), is_reached

    def _unwind(self, mover: int, last_player: int, dead_ends: set[int], is_final_move: bool) -> list[int] | None:
        """Take back each top stone in turn, the highest first. Only the game's final move may have made a line."""
        occupied = mover | last_player
        if not occupied:
            return []
        tops = 0 if occupied in dead_ends else last_player & ~(occupied << self.board.width)
        while tops:
            stone = tops & -tops
            tops ^= stone
            if is_final_move and self.grid.has_line(last_player ^ stone):
                continue
            earlier = self._unwind(last_player ^ stone, mover, dead_ends, is_final_move=False)
            if earlier is not None:
                return [*earlier, (stone.bit_length() - 1) % self.board.width]
        dead_ends.add(occupied)
        return None

    def _random_piles(self, ply: int, count: int, rng: "np.random.Generator") -> Mask:
        """Each column's height is drawn by the number of ways to pile the other stones in the columns after it."""
        board = self.board
        options = np.arange(board.height + 1)
        ways = [np.eye(1, board.cells + 1)[0]]
        for _ in range(board.width - 1):
            ways.append(np.convolve(ways[-1], np.ones(len(options)))[: board.cells + 1])
        stones_left = np.full(count, ply)
        heights = []
        for ways_after in reversed(ways):
            rest = stones_left[:, None] - options
            cumulative = np.where(rest >= 0, ways_after[rest], 0).cumsum(axis=1)
            heights.append((cumulative > rng.random((count, 1)) * cumulative[:, -1:]).argmax(axis=1))
            stones_left -= heights[-1]
        cells_below = np.arange(board.height)[::-1, None]
        return np.asarray(cells_below < np.stack(heights, axis=1)[:, None]).reshape(count, board.cells)

    def _why_illegal(self, action: int) -> str:
        return f"column {action + 1} is full"
