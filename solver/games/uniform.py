"""Drawing Connect-4 positions so that each one of a ply is equally likely.

Every pile of stones and every colouring of it is equally likely, and boards that no unfinished game
reaches are rejected.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys
from c4oracle.solver.games.histories import find_histories

_TRIES_AT_ONCE = 1 << 20


def uniform_keys(board: Board, ply: int, count: int, rng: "np.random.Generator") -> Keys:
    """`count` keys, or fewer where almost every board is rejected."""
    every_pile, stones = _piles(board)
    piles = every_pile[stones == ply]
    found = np.empty(0, np.int64)
    tries = 4 * count
    while len(found) < count and tries < 8 * _TRIES_AT_ONCE:
        missing = count - len(found)
        occupied = rng.choice(piles, min(tries, _TRIES_AT_ONCE))
        mover = random_half(occupied, ply, rng)
        is_won = bitboards.has_four(board, mover) | bitboards.has_four(board, mover ^ occupied)
        keys = bitboards.key_of(board, mover, occupied)[~is_won][: 2 * missing]
        _, reached = find_histories(board, keys)
        found = np.append(found, keys[reached][:missing])
        tries *= 3
    return found


@cache
def _piles(board: Board) -> tuple[Bitboards, NDArray[np.int8]]:
    """Every way to fill the columns, as a mask of cells, and its number of stones."""
    heights = np.indices((board.height + 1,) * board.width, np.int8).reshape(board.width, -1)
    piles = np.zeros(heights.shape[1], np.int64)
    for action, height in enumerate(heights):
        piles |= ((np.int64(1) << height) - 1) << (action * board.stride)
    return piles, heights.sum(axis=0, dtype=np.int8)


def random_half(occupied: Bitboards, ply: int, rng: "np.random.Generator") -> Bitboards:
    """`ply // 2` of each board's `ply` stones."""
    chosen = np.zeros_like(occupied)
    undecided = occupied.copy()
    wanted = np.full(len(occupied), ply // 2)
    for remaining in range(ply, 0, -1):
        stone = undecided & -undecided
        is_taken = rng.integers(remaining, size=len(occupied)) < wanted
        chosen |= stone * is_taken
        undecided ^= stone
        wanted -= is_taken
    return chosen
