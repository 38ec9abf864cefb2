"""Searches that give up soon, for what a contest can do without."""

import copy

from c4oracle.solver import Truth

_PARTS_OF_BUDGET = 30
_ENOUGH_NODES = 1_000_000  # under a second


def with_budget(truth: Truth, nodes: int) -> Truth:
    """The same tables and files, with at most so many nodes for a search. A truth with no budget gets none."""
    if truth.max_nodes is None:
        return truth
    limited = copy.copy(truth)
    limited.max_nodes = min(nodes, truth.max_nodes)
    return limited


def hurried(truth: Truth) -> Truth:
    """`with_budget`, for a small part of its own."""
    return with_budget(truth, max((truth.max_nodes or 0) // _PARTS_OF_BUDGET, _ENOUGH_NODES))
