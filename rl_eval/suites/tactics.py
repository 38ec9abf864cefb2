"""The immediate threats in positions."""

from typing import NamedTuple

from c4oracle.rl_eval.games import Games
from c4oracle.solver import keys as rules
from c4oracle.solver.keys import Mask


class Threats(NamedTuple):
    """(N, width) masks of moves."""

    wins: Mask
    blocks: Mask
    """Moves onto a cell where the opponent would win."""
    unders: Mask
    """Moves just below a cell where the opponent would win."""


def threats_in(games: Games) -> Threats:
    board = games.board
    occupied = rules.filled(board, games.keys)
    moves = (occupied + board.bottom)[:, None] & [board.column(action) for action in range(board.width)]
    own, theirs = (rules.threats(board, stones & occupied, occupied)[:, None] for stones in (games.keys, ~games.keys))
    return Threats(moves & own != 0, moves & theirs != 0, moves & theirs >> 1 != 0)
