"""Names for the kinds of array that pass between the packages."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]

States: TypeAlias = NDArray[Any]
"""Positions of one game, one to an element. Only its `Game` knows their type; others may compare and sort them."""
Actions: TypeAlias = NDArray[np.integer[Any]]
"""0-based moves."""
Histories: TypeAlias = NDArray[np.int8]
"""(N, max_plies): each row is the actions of one game, padded with NO_ACTION."""
Cells: TypeAlias = NDArray[np.int8]
"""(N, height, width) boards: the mover's stones are +1, the opponent's -1, and the top row is first."""
Scores: TypeAlias = NDArray[np.int8]
"""Scores for the player to move. See `c4oracle.solver.scores`."""

NO_ACTION = -1


def distinct(values: Array) -> Array:
    """Sorted, without repeats. Several times as fast as `np.unique`, which hashes."""
    values = np.sort(values, axis=None)
    is_first = np.ones(len(values), np.bool_)
    is_first[1:] = values[1:] != values[:-1]
    return values[is_first]


def first_occurrences(values: Array) -> Integers:
    """The rows at which a value appears for the first time, in order."""
    _, rows = np.unique(values, return_index=True)
    return np.sort(rows)


def is_among(values: Array, sorted_values: Array) -> Mask:
    """As `np.isin`, without sorting again."""
    return np.asarray(sorted_values.searchsorted(values, "right") > sorted_values.searchsorted(values, "left"))


def slices(count: int, size: int) -> list[slice]:
    """Cut `count` rows into runs of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def is_repeat(values: Array) -> Mask:
    """Where a value, or a row of them, has appeared before."""
    repeats = np.ones(len(values), np.bool_)
    repeats[np.unique(values, return_index=True, axis=0)[1]] = False
    return repeats
