"""The rules of each kind of game, and the way from a board to its rules."""

from functools import cache

from c4oracle.solver.board import Board
from c4oracle.solver.game import Game
from c4oracle.solver.games.connect_four import ConnectFour
from c4oracle.solver.games.connect_x import ConnectX
from c4oracle.solver.games.free import FreePlacement


@cache
def game_for(board: Board | str) -> Game:
    """The rules that are played on a board.

    Args:
        board: A Board, or its text.

    Raises:
        InputError: If the text is no board size.

    >>> game_for("5x4").num_actions
    5
    """
    board = Board.parse(board)
    if board.is_tuned:
        return ConnectFour(board)
    return ConnectX(board) if board.gravity else FreePlacement(board)
