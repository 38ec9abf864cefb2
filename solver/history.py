"""Finding a game that reaches a board, by taking it apart: one top stone of the last player at a time."""

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver import keys as rules
from c4oracle.solver.board import Board
from c4oracle.solver.keys import KeyArray, Mask

_GREEDY_PASSES = 12
_WORTH_A_PASS = 8  # fewer boards than this are quicker one by one


def histories(board: Board, keys: KeyArray) -> tuple[NDArray[np.int8], Mask]:
    """For each key, the actions of some game that reaches it, padded with -1; and whether there is one.

    Greedy passes over all the boards at once settle nearly all; the rest get a full search.
    """
    occupied = rules.filled(board, keys)
    mover, other = keys & occupied, ~keys & occupied
    actions = np.full((len(keys), int(np.bitwise_count(occupied).max(initial=0))), -1, np.int8)
    rest = np.arange(len(keys))
    for attempt in range(_GREEDY_PASSES):
        if len(rest) >= _WORTH_A_PASS:
            found, done = _unwind_greedily(board, mover[rest], other[rest], np.random.default_rng(attempt))
            actions[rest[done], : found.shape[1]] = found[done]
            rest = rest[~done]
    reached = np.ones(len(keys), np.bool_)
    for row in rest:
        game = _unwind(board, int(mover[row]), int(other[row]), set(), True)
        reached[row] = game is not None
        actions[row, : len(game or [])] = game or []
    return actions, reached


def move_strings(board: Board, keys: KeyArray) -> list[str]:
    """A move string for each reachable position."""
    return spell(histories(board, keys)[0])


def spell(actions: NDArray[np.int8]) -> list[str]:
    """Rows of actions, padded with -1, as move strings."""
    digits = np.zeros((len(actions), actions.shape[1] + 1), np.uint32)
    digits[:, :-1] = np.where(actions < 0, 0, actions + ord("1"))
    strings: list[str] = digits.view(f"U{digits.shape[1]}")[:, 0].tolist()
    return strings


def _preferring(tops: KeyArray, wanted: KeyArray) -> KeyArray:
    wanted = wanted & tops
    return np.where(wanted != 0, wanted, tops)


def _unwind_greedily(
    board: Board,
    mover: KeyArray,
    other: KeyArray,
    rng: "np.random.Generator",  # quoted, as it is slow to import
) -> tuple[NDArray[np.int8], Mask]:
    occupied = mover | other
    plies = np.bitwise_count(occupied).astype(np.int64)
    actions = np.full((len(plies), int(plies.max()) + 1), -1, np.int8)
    rows, failed = np.arange(len(plies)), np.zeros(len(plies), np.bool_)
    for step in range(actions.shape[1] - 1):
        tops = other & ~(occupied >> 1)
        if step == 0:
            tops = _preferring(tops, rules.fours(board, other))
        tops = _preferring(tops, ~board.bottom & tops)  # a bottom stone uncovers nothing, so it is kept for need
        tops = _preferring(tops, rng.integers(2**62, size=len(tops)))
        stone = tops & -tops
        occupied = occupied ^ stone
        mover, other = other ^ stone, mover
        if step == 0:
            failed = rules.has_four(board, mover)
        failed |= (stone == 0) & (occupied != 0)
        actions[rows, np.maximum(plies - 1 - step, -1)] = np.bitwise_count(stone - 1) // board.stride
    return actions[:, :-1], ~failed


def _unwind(board: Board, waiting: int, last: int, dead_ends: set[int], first: bool) -> list[int] | None:
    occupied = waiting | last
    if not occupied:
        return []
    if occupied not in dead_ends:
        tops = last & ~(occupied >> 1)
        stones = [(tops & board.column(action), action) for action in range(board.width)]
        for stone, action in sorted(stones, key=lambda top: -(top[0] >> top[1] * board.stride)):
            if stone and not (first and rules.fours(board, last ^ stone)):
                actions = _unwind(board, last ^ stone, waiting, dead_ends, False)
                if actions is not None:
                    return [*actions, action]
        dead_ends.add(occupied)
    return None
