"""One position of the game."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from c4oracle.solver import keys as rules
from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.errors import PositionError
from c4oracle.solver.history import move_strings
from c4oracle.solver.moves import format_moves, parse_moves, play_all
from c4oracle.solver.validation import as_boards, checked_keys


@dataclass(frozen=True, repr=False)
class Position:
    """An immutable, hashable, picklable position. Make one with `from_moves` or `from_array`.

    Two positions are equal when they have the same stones, whatever the order of the moves.
    A finished game is a position too: it has no legal actions.
    """

    board: Board
    key: int
    """A number that identifies the position on its board."""

    @classmethod
    def from_moves(cls, moves: str = "", board: Board | str = STANDARD, *, zero_based: bool = False) -> "Position":
        """The position after a move string such as `"4453"`. Raises PositionError, naming the move."""
        if not isinstance(moves, str):
            raise PositionError(f"moves must be a string such as '4453', not {type(moves).__name__}; see from_actions")
        board = Board.parse(board)
        return cls.from_actions(parse_moves(board, moves, zero_based), board)

    @classmethod
    def from_actions(cls, actions: Iterable[int], board: Board | str = STANDARD) -> "Position":
        """The position after some 0-based actions."""
        board = Board.parse(board)
        return cls(board, play_all(board, board.bottom, actions))

    @classmethod
    def from_array(cls, cells: ArrayLike) -> "Position":
        """The position in a (height, width) array: mover +1, opponent -1, top row first.

        Raises PositionError, with the reason, for a board that no game can reach.
        """
        array = as_boards(cells)
        if array.ndim != 2:
            raise PositionError(f"expected one board of shape (height, width), got {array.shape}")
        board = Board(array.shape[1], array.shape[0])
        keys, faults = checked_keys(board, array[None])
        if faults:
            raise PositionError(faults[0])
        return cls(board, int(keys[0]))

    @property
    def ply(self) -> int:
        """Stones on the board."""
        return rules.filled(self.board, self.key).bit_count()

    @property
    def player(self) -> int:
        """Who is to move: 1 for the first player, 2 for the second."""
        return 1 + self.ply % 2

    @property
    def winner(self) -> int | None:
        """1 or 2 if that player has a line of four, otherwise None."""
        return 3 - self.player if self._winning_stones() else None

    @property
    def is_over(self) -> bool:
        return self.winner is not None or self.ply == self.board.cells

    def legal_actions(self) -> list[int]:
        if self.is_over:
            return []
        return [action for action in range(self.board.width) if not self.key >> self._guard(action) & 1]

    def play(self, action: int) -> "Position":
        """The position after a 0-based action. Raises PositionError if it is illegal."""
        return Position(self.board, play_all(self.board, self.key, [action]))

    def mirror(self) -> "Position":
        return Position(self.board, rules.mirrored(self.board, self.key))

    def to_array(self) -> NDArray[np.int8]:
        """The inverse of `from_array`."""
        return rules.to_arrays(self.board, np.array([self.key]))[0]  # type: ignore[no-any-return]

    def to_moves(self) -> str:
        """A move string that reaches this position, not always the one that it was made from."""
        return move_strings(self.board, np.array([self.key]))[0]

    def winning_cells(self) -> list[tuple[int, int]]:
        """The (row, action) of each stone in a line of four, rows counted from the top."""
        cells = rules.cells_of(self.board, np.array([self._winning_stones()]))[0]
        return [(int(row), int(action)) for row, action in np.argwhere(cells)]

    def __str__(self) -> str:
        """A drawing: X is the first player and O the second."""
        marks = ".XO" if self.player == 1 else ".OX"
        rows = [[marks[cell] for cell in row] for row in self.to_array()]
        return "\n".join(" ".join(row) for row in [*rows, format_moves(range(self.board.width))])

    def __repr__(self) -> str:
        size = "" if self.board == STANDARD else f", '{self.board}'"
        return f"Position.from_moves('{self.to_moves()}'{size})"

    def _guard(self, action: int) -> int:
        return action * self.board.stride + self.board.height

    def _winning_stones(self) -> int:
        return rules.fours(self.board, rules.filled(self.board, self.key) & ~self.key)
