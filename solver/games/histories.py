"""Finding a game that reaches a Connect-4 board, by taking it apart: one top stone of the last player at a time."""

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import NO_ACTION, Histories, Mask
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys

_GREEDY_PASSES = 12
_WORTH_A_PASS = 8  # fewer boards than this are quicker one by one


def find_histories(board: Board, keys: Keys) -> tuple[Histories, Mask]:
    """For each key, the actions of some game that reaches it; and whether there is one.

    Greedy passes over all the boards at once settle nearly all; the rest get a full search.
    """
    occupied = bitboards.filled(board, keys)
    mover = occupied & keys
    last_player = occupied & ~keys
    histories = np.full((len(keys), board.cells), NO_ACTION, np.int8)

    unsettled = np.arange(len(keys))
    for seed in range(_GREEDY_PASSES):
        if len(unsettled) < _WORTH_A_PASS:
            break
        found, succeeded = _unwind_greedily(board, mover[unsettled], last_player[unsettled], seed)
        histories[unsettled[succeeded]] = found[succeeded]
        unsettled = unsettled[~succeeded]

    reached = np.ones(len(keys), np.bool_)
    for row in unsettled:
        actions = _unwind(board, int(mover[row]), int(last_player[row]), set(), is_final_move=True)
        if actions is None:
            reached[row] = False
        else:
            histories[row, : len(actions)] = actions
    return histories, reached


def _preferring(stones: Bitboards, wanted: Bitboards | int) -> Bitboards:
    """The wanted ones among the stones, or all of them if none is wanted."""
    preferred = stones & wanted
    return np.where(preferred != 0, preferred, stones)


def _unwind_greedily(board: Board, mover: Bitboards, last_player: Bitboards, seed: int) -> tuple[Histories, Mask]:
    """Take back a random top stone at each step, and never go back on a choice."""
    rng = np.random.default_rng(seed)
    occupied = mover | last_player
    plies = np.bitwise_count(occupied).astype(np.int64)
    rows = np.arange(len(plies))
    histories = np.full((len(plies), board.cells + 1), NO_ACTION, np.int8)  # an empty board writes to the spare column
    failed = np.zeros(len(plies), np.bool_)
    for step in range(int(plies.max())):
        tops = last_player & ~(occupied >> 1)
        if step == 0:
            tops = _preferring(tops, bitboards.fours(board, last_player))
        tops = _preferring(tops, ~board.bottom)  # a bottom stone uncovers nothing, so it is kept for need
        tops = _preferring(tops, rng.integers(2**62, size=len(tops)))
        stone = tops & -tops
        occupied = occupied ^ stone
        mover, last_player = last_player ^ stone, mover
        if step == 0:
            failed = bitboards.has_four(board, mover)
        failed |= (stone == 0) & (occupied != 0)
        histories[rows, np.maximum(plies - 1 - step, -1)] = np.bitwise_count(stone - 1) // board.stride
    return histories[:, :-1], ~failed


def _unwind(board: Board, mover: int, last_player: int, dead_ends: set[int], is_final_move: bool) -> list[int] | None:
    """Try every top stone, the highest first. Only the game's final move may have made a line of four."""
    occupied = mover | last_player
    if not occupied:
        return []
    if occupied in dead_ends:
        return None
    tops = last_player & ~(occupied >> 1)

    def height(action: int) -> int:
        return (tops & board.column(action)) >> (action * board.stride)

    for action in sorted(range(board.width), key=height, reverse=True):
        stone = tops & board.column(action)
        if not stone or (is_final_move and bitboards.has_four(board, last_player ^ stone)):
            continue
        earlier = _unwind(board, last_player ^ stone, mover, dead_ends, is_final_move=False)
        if earlier is not None:
            return [*earlier, action]
    dead_ends.add(occupied)
    return None
