"""The compiled part of `mcts`: UCT, with one new node and one random game in each simulation.

A result is +1 for a win, 0 for a draw and -1 for a loss.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

from numba import types
from numba.extending import overload

from c4oracle.solver.common.arrays import Floats, Integers
from c4oracle.solver.search.plain import rules
from c4oracle.solver.search.tuned.bits import only_lowest, without_lowest
from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import inline, lowest_index
from c4oracle.solver.search.tuned.lines import VERTICAL, windows_in
from c4oracle.solver.search.tuned.vectors import popcount

AnyBoard: TypeAlias = Any
"""The tuned engine's `Geometry`, or the plain one's `Rules`. Sets of cells are in that engine's form."""
Rule: TypeAlias = Callable[[AnyBoard, int], Any]
Tree: TypeAlias = Integers
"""A row for each node, with the columns below."""
PARENT = 0
VISITS = 1
TOTAL = 2  # of the results, for the player who moved into the node
CHILDREN = 3  # the first of one column for each action

_ROOT = 0
_NO_CHILD = 0  # the root is nobody's child
_EXPLORATION = math.sqrt(2)

# Knuth's 64-bit linear congruential generator. Only its top bits are used, which are the most random.
_MULTIPLIER = 6364136223846793005
_INCREMENT = 1442695040888963407
_RANDOM_BITS = 31
_RANDOM_SHIFT = 64 - _RANDOM_BITS
_RANDOM_MASK = (1 << _RANDOM_BITS) - 1


@inline
def _next_random(random_state: int) -> int:
    return random_state * _MULTIPLIER + _INCREMENT


@inline
def _random_move(moves: int, random_state: int) -> int:
    """One of the moves, each as likely as another."""
    fraction = (random_state >> _RANDOM_SHIFT) & _RANDOM_MASK
    moves_to_skip = (fraction * popcount(moves)) >> _RANDOM_BITS
    for _ in range(moves_to_skip):
        moves = without_lowest(moves)
    return only_lowest(moves)


@inline
def _tuned_playable(board: Geometry, occupied: int) -> int:
    return (occupied + board.bottom) & board.area


@inline
def _tuned_has_line(board: Geometry, stones: int) -> bool:
    straight = windows_in(stones, VERTICAL) | windows_in(stones, board.stride)
    diagonal = windows_in(stones, board.stride - 1) | windows_in(stones, board.stride + 1)
    return (straight | diagonal) != 0


@inline
def _tuned_action(board: Geometry, move: int) -> int:
    return lowest_index(move) // board.stride


def _by_kind_of_board(tuned: Rule, plain: Rule) -> Rule:
    """A function that compiles to one of these two."""

    def rule(board: AnyBoard, cells: int) -> Any:
        raise NotImplementedError("only compiled code may call it")

    @overload(rule, jit_options={"forceinline": True, "_nrt": False})
    def choose(board, cells):  # type: ignore[no-untyped-def]
        chosen = plain if isinstance(board, types.Record) else tuned
        return lambda board, cells: chosen(board, cells)

    return rule


_playable = _by_kind_of_board(_tuned_playable, rules.playable_cells)
_has_line = _by_kind_of_board(_tuned_has_line, rules.has_line)
_action = _by_kind_of_board(_tuned_action, rules.action_of)


@inline
def _child_column(board: AnyBoard, move: int) -> int:
    """The column of the tree that holds a node's child by this move."""
    return CHILDREN + _action(board, move)


@inline
def _clear_node(tree: Tree, node: int) -> None:
    for column in range(tree.shape[1]):
        tree[node, column] = 0


@inline
def _select(board: AnyBoard, tree: Tree, node: int, playable: int) -> tuple[int, int]:
    """The moves that have no node yet, and the move of the child with the highest upper confidence bound."""
    untried = 0
    best_move = 0
    best_bound = -math.inf
    while playable:
        move = only_lowest(playable)
        playable ^= move
        child = tree[node, _child_column(board, move)]
        if child == _NO_CHILD:
            untried |= move
            continue
        visits = tree[child, VISITS]
        mean = tree[child, TOTAL] / visits
        bound = mean + _EXPLORATION * math.sqrt(math.log(tree[node, VISITS]) / visits)
        if bound > best_bound:
            best_move = move
            best_bound = bound
    return untried, best_move


@inline
def _roll_out(board: AnyBoard, mover: int, occupied: int, random_state: int) -> tuple[int, int]:
    """The result of a random game for the player who has just moved, and the generator's state after it."""
    result_if_mover_wins = -1
    while occupied != board.area:
        playable = _playable(board, occupied)
        random_state = _next_random(random_state)
        move = _random_move(playable, random_state)
        if _has_line(board, mover | move):
            return result_if_mover_wins, random_state
        mover ^= occupied
        occupied |= move
        result_if_mover_wins = -result_if_mover_wins
    return 0, random_state


@inline
def _back_up(tree: Tree, node: int, result: int) -> None:
    """Count a result, which is for the player who moved into the node, there and in every node above."""
    while node != _ROOT:
        tree[node, VISITS] += 1
        tree[node, TOTAL] += result
        node = tree[node, PARENT]
        result = -result
    tree[_ROOT, VISITS] += 1


@inline
def _grow_tree(board: AnyBoard, tree: Tree, root_mover: int, root_occupied: int, random_state: int) -> None:
    """Run one simulation for each row of the tree but the root's."""
    _clear_node(tree, _ROOT)
    node_count = 1
    for _ in range(len(tree) - 1):
        # Step 1. Go down the tree until the game ends, or a move is untried. That move gets a node.
        mover = root_mover
        occupied = root_occupied
        node = _ROOT
        is_new_node = False
        is_won = False
        while not (is_new_node or is_won or occupied == board.area):
            playable = _playable(board, occupied)
            untried, move = _select(board, tree, node, playable)
            if untried:
                random_state = _next_random(random_state)
                move = _random_move(untried, random_state)
                _clear_node(tree, node_count)
                tree[node_count, PARENT] = node
                tree[node, _child_column(board, move)] = node_count
                node_count += 1
                is_new_node = True
            node = tree[node, _child_column(board, move)]
            is_won = _has_line(board, mover | move)
            mover ^= occupied
            occupied |= move

        # Step 2. Finish the game at random.
        result = 1
        if not is_won:
            result, random_state = _roll_out(board, mover, occupied, random_state)

        # Step 3. Count its result.
        _back_up(tree, node, result)


def search_trees(
    board: AnyBoard, movers: Integers, occupied: Integers, seeds: Integers, visits: Floats, totals: Floats, tree: Tree
) -> None:
    """Grow a tree from each of N unfinished positions.

    Args:
        board: The board.
        movers: The mover's stones in each position.
        occupied: Both players' stones.
        seeds: One for each position.
        visits: (N, actions) zeros, which become the number of times that each first move was tried.
        totals: The same, for the sum of its results for the mover.
        tree: Scratch: a row for the root and one for each simulation, of `CHILDREN + actions` columns.
    """
    for row in range(len(movers)):
        _grow_tree(board, tree, movers[row], occupied[row], seeds[row])
        for action in range(visits.shape[1]):
            child = tree[_ROOT, CHILDREN + action]
            if child != _NO_CHILD:
                visits[row, action] = tree[child, VISITS]
                totals[row, action] = tree[child, TOTAL]
