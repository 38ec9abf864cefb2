"""The rules of Connect 4 and its kin, and their exact search. Numba is not imported until a search needs it."""

from c4oracle.solver.board import Board
from c4oracle.solver.common.errors import C4OracleError, InputError, OutOfReachError, PositionError, SearchTimeoutError
from c4oracle.solver.game import Game, Outcome, Symmetry, Threats
from c4oracle.solver.games import game_for
from c4oracle.solver.labels import Labels
from c4oracle.solver.position import Position
from c4oracle.solver.search.task import SearchTask
from c4oracle.solver.solver import Solver
from c4oracle.solver.truth import Truth

__all__ = [
    "Board",
    "C4OracleError",
    "Game",
    "InputError",
    "Labels",
    "OutOfReachError",
    "Outcome",
    "Position",
    "PositionError",
    "SearchTask",
    "SearchTimeoutError",
    "Solver",
    "Symmetry",
    "Threats",
    "Truth",
    "game_for",
]
