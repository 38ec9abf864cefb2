"""Which boards have keys, and what follows from a Game's rules for the keys that stand for all their images."""

import numpy as np

from c4oracle.solver.board import MOST_FREE_CELLS_IN_KEY, Board
from c4oracle.solver.common.arrays import Integers, distinct
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.game import Game
from c4oracle.solver.games.bitboards import Keys


def require_keys(board: Board, user: str) -> None:
    """Raise InputError, naming the `user` of the keys, if the board has none."""
    if board.has_keys:
        return
    limit = "width * (height + 1) at most 63" if board.gravity else f"at most {MOST_FREE_CELLS_IN_KEY} cells"
    raise InputError(f"{board} is too large for {user}: a position must fit a 63-bit key, which needs {limit}")


def folded_successors(game: Game, keys: Keys) -> Keys:
    """The unfinished positions one move on: folded, sorted and distinct."""
    children, legal = game.children(keys)
    children = children[legal]
    return distinct(game.canonical(children[~game.finished(children)]))


def count_images(game: Game, keys: Keys) -> Integers:
    """How many positions each folded key stands for. Each is its image under equally many symmetries."""
    unchanged_by = np.ones(len(keys), np.int8)  # the identity
    for symmetry in game.symmetries:
        unchanged_by += game.transform(keys, symmetry) == keys
    return ((1 + len(game.symmetries)) // unchanged_by).astype(np.int64)
