"""The rules of Connect 4 and its exact search. Numba is not imported until a search needs it."""

from c4oracle.solver.board import Board
from c4oracle.solver.errors import C4OracleError, InputError, PositionError, SearchTimeoutError
from c4oracle.solver.labels import Labels
from c4oracle.solver.position import Position
from c4oracle.solver.solver import Solver

__all__ = [
    "Board",
    "C4OracleError",
    "InputError",
    "Labels",
    "Position",
    "PositionError",
    "SearchTimeoutError",
    "Solver",
]
