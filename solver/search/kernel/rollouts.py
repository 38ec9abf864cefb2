"""The compiled part of `mcts`."""

import math
from typing import Any

from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import inline, lowest_bit
from c4oracle.solver.search.kernel.lines import windows_in
from c4oracle.solver.search.kernel.vectors import popcount

EXPLORATION = math.sqrt(2)
# A node is a row of the tree. Its total is for the player who moved into it; 0 is no child.
PARENT, VISITS, TOTAL, CHILDREN = range(4)


@inline
def _has_four(g: Geometry, stones: int) -> bool:
    diagonals = windows_in(stones, g.stride - 1) | windows_in(stones, g.stride + 1)
    return windows_in(stones, 1) | windows_in(stones, g.stride) | diagonals != 0


@inline
def _random_cell(cells: int, state: int) -> tuple[int, int]:
    """One of the cells, and the next state of a linear congruential generator."""
    state = state * 6364136223846793005 + 1442695040888963407
    for _ in range((state >> 33 & 0x7FFFFFFF) * popcount(cells) >> 31):
        cells &= cells - 1
    return cells & -cells, state


@inline
def _select(g: Geometry, tree: Any, node: int, playable: int) -> tuple[int, int]:
    """The moves that have no node yet, and the move of the child with the highest upper confidence bound."""
    untried, chosen, highest = 0, 0, -math.inf
    while playable:
        cell = playable & -playable
        playable ^= cell
        child = tree[node, CHILDREN + lowest_bit(cell) // g.stride]
        if child == 0:
            untried |= cell
        else:
            visits = tree[child, VISITS]
            bound = tree[child, TOTAL] / visits + EXPLORATION * math.sqrt(math.log(tree[node, VISITS]) / visits)
            if bound > highest:
                chosen, highest = cell, bound
    return untried, chosen


def search_trees(g: Geometry, movers: Any, filleds: Any, seeds: Any, visits: Any, totals: Any, tree: Any) -> None:
    """One search for each position, of one simulation for each row of `tree` but the root's."""
    for row in range(len(movers)):
        state, size = seeds[row], 1
        for field in range(tree.shape[1]):
            tree[0, field] = 0
        for _ in range(len(tree) - 1):
            mover, filled, node, grown, result, past_leaf = movers[row], filleds[row], 0, False, 0, 0
            while result == 0 and filled != g.area:
                playable = (filled + g.bottom) & g.area
                if grown:
                    cell, state = _random_cell(playable, state)
                    past_leaf += 1
                else:
                    untried, cell = _select(g, tree, node, playable)
                    if untried:
                        cell, state = _random_cell(untried, state)
                        for field in range(tree.shape[1]):
                            tree[size, field] = 0
                        tree[size, PARENT], tree[node, CHILDREN + lowest_bit(cell) // g.stride] = node, size
                        size, grown = size + 1, True
                    node = tree[node, CHILDREN + lowest_bit(cell) // g.stride]
                if _has_four(g, mover | cell):
                    result = 1 - 2 * (past_leaf & 1)
                mover, filled = mover ^ filled, filled | cell
            tree[0, VISITS] += 1
            while node:
                tree[node, VISITS] += 1
                tree[node, TOTAL] += result
                node, result = tree[node, PARENT], -result
        for action in range(g.width):
            child = tree[0, CHILDREN + action]
            if child:
                visits[row, action], totals[row, action] = tree[child, VISITS], tree[child, TOTAL]
