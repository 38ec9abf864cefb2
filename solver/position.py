"""One position of the game."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.arrays import States
from c4oracle.solver.common.errors import PositionError
from c4oracle.solver.display import fragment
from c4oracle.solver.game import Game
from c4oracle.solver.games import game_for
from c4oracle.solver.games.packing import as_numbers


@dataclass(frozen=True, repr=False)
class Position:
    """An immutable, hashable, picklable position. Make one with `from_moves`, `from_actions` or `from_array`.

    Two positions are equal when they have the same stones, whatever the order of the moves.
    A finished game is a position too: it has no legal actions.

    >>> print(Position.from_moves("4453", "7x4"))
    . . . . . . .
    . . . . . . .
    . . . O . . .
    . . O X X . .
    1 2 3 4 5 6 7
    """

    board: Board
    key: int
    """A number that identifies the position on its board."""

    @classmethod
    def from_moves(cls, moves: str = "", board: Board | str = STANDARD, *, zero_based: bool = False) -> "Position":
        """The position after a move string.

        Args:
            moves: The columns played, in order, such as `"4453"`, `"4,4,5,3"` or `"dde"`, or a link with `?pos=`.
                Without gravity, the cells, such as `"b2a1"`.
            board: The board size.
            zero_based: Whether the columns are numbered from 0 rather than 1.

        Raises:
            PositionError: For a move that cannot be read or is illegal. The message names it.
        """
        if not isinstance(moves, str):
            raise PositionError(f"moves must be a string such as '4453', not {type(moves).__name__}; see from_actions")
        board = Board.parse(board)
        return cls.from_actions(game_for(board).parse_moves(moves, zero_based), board)

    @classmethod
    def from_actions(cls, actions: Iterable[int], board: Board | str = STANDARD) -> "Position":
        """The position after some actions.

        Args:
            actions: The 0-based moves, in order.
            board: The board size.

        Raises:
            PositionError: For an illegal action. The message names it.

        >>> Position.from_actions([3, 3]) == Position.from_moves("44")
        True
        """
        game = game_for(Board.parse(board))
        return cls(game.board, game.key_after(game.start_key, actions))

    @classmethod
    def from_array(cls, cells: ArrayLike, board: Board | str | None = None) -> "Position":
        """The position on a board array.

        Args:
            cells: (height, width), with the mover's stones as +1, the opponent's as -1, and the top row first.
            board: The default is four in a row, with gravity, on the array's size.

        Raises:
            PositionError: For a board that no game can reach. The message gives the reason.
            InputError: If the shape is no board size.
        """
        array = as_numbers(cells)
        if array.ndim != 2:
            raise PositionError(f"expected one board of shape (height, width), got {array.shape}")
        height, width = array.shape
        game = game_for(board or Board(width, height))
        states, faults = game.from_cells(array[None])
        if faults:
            raise PositionError(faults[0])
        return cls(game.board, game.key_of(states))

    @property
    def game(self) -> Game:
        """The rules that it is played by."""
        return game_for(self.board)

    @property
    def ply(self) -> int:
        """The stones on the board."""
        return self.game.ply_of(self.key)

    @property
    def player(self) -> int:
        """Who is to move: 1 for the first player, 2 for the second."""
        return 1 + self.ply % 2

    @property
    def winner(self) -> int | None:
        """1 or 2 if that player has a winning line, otherwise None."""
        return 3 - self.player if self.game.is_won(self.key) else None

    @property
    def is_over(self) -> bool:
        """Whether the game is won, or the board is full."""
        return self.winner is not None or self.ply == self.board.cells

    def legal_actions(self) -> list[int]:
        """The 0-based moves that can be played, in order."""
        return list(self.game.legal_actions(self.to_states()))

    def play(self, action: int) -> "Position":
        """The position after one more move.

        Args:
            action: The 0-based move.

        Raises:
            PositionError: If it is illegal.

        >>> Position.from_moves("44").play(3)
        Position.from_moves('444')
        """
        return Position(self.board, self.game.key_after(self.key, [action]))

    def mirror(self) -> "Position":
        """The position with left and right swapped. It has the same score."""
        game = self.game
        return Position(self.board, game.key_of(game.transform(self.to_states(), game.symmetries[0])))

    def to_states(self) -> States:
        """It as a batch of one, for a `Game` or a `Truth`."""
        return self.game.state_of(self.key)

    def to_array(self) -> NDArray[np.int8]:
        """The inverse of `from_array`."""
        return np.asarray(self.game.cells(self.to_states())[0])

    def to_marks(self) -> NDArray[np.int8]:
        """As `to_array`, with 1 for the first player's stones and 2 for the second's."""
        first_players_view = self.to_array() if self.player == 1 else -self.to_array()
        return first_players_view % 3

    def to_moves(self) -> str:
        """A move string that reaches this position, not always the one that it was made from."""
        return self.game.move_strings(self.to_states())[0]

    def winning_cells(self) -> list[tuple[int, int]]:
        """The (row, column) of each stone in a winning line, both from 0, with rows counted from the top."""
        cells = self.game.winning_cells(self.to_states())[0]
        return [(row, column) for row, column in np.argwhere(cells).tolist()]

    def __str__(self) -> str:
        """A drawing: X is the first player and O the second."""
        rows = [" ".join(".XO"[mark] for mark in row) for row in self.to_marks()]
        for row, name in enumerate(self.game.row_names):
            rows[row] += f" {name}"
        return "\n".join([*rows, " ".join(self.game.column_names)])

    def __repr__(self) -> str:
        size = "" if self.board == STANDARD else f", '{self.board}'"
        return f"Position.from_moves('{self.to_moves()}'{size})"

    def _repr_html_(self) -> str:
        return fragment(self)
