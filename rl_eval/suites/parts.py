"""Parts of a suite: fair ones, and runs that are small enough to work on."""

from collections.abc import Callable, Iterator, Sized

import numpy as np

from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Array, Integers, slices

MOST_HELD = 250_000
"""A grade holds the replies and measures of this many positions in memory. Of more, it keeps them in a file."""
SAMPLE_SIZE = 100_000
"""The positions of a large suite on which the tests are run that need every output at once."""
ROWS_AT_ONCE = 1 << 15


def is_large(positions: Sized) -> bool:
    return len(positions) > MOST_HELD


def runs_of(count: int) -> list[slice]:
    return slices(count, ROWS_AT_ONCE)


def parts_of(suite: Suite) -> Iterator[tuple[slice, Suite]]:
    """Each run of rows in turn, and the suite of those."""
    for rows in runs_of(len(suite)):
        yield rows, suite if len(suite) <= ROWS_AT_ONCE else suite[rows]


def column_of(suite: Suite, numbers_for: Callable[[slice, Suite], Array]) -> Array:
    """A number for each position, worked out for each of `parts_of` in turn."""
    return np.concatenate([numbers_for(rows, part) for rows, part in parts_of(suite)])


def sample_rows(order: Integers) -> Integers:
    """The sample of a large suite, from its `fair_order`."""
    return np.sort(order[:SAMPLE_SIZE])


def balanced_rows(suite: Suite, count: int, seed: int) -> Integers:
    """`count` rows in the suite's order, with each kind and value in the share that it has in the whole.

    Every row has the same chance, so a figure for the part estimates the figure for the whole.
    """
    if count >= len(suite):
        return np.arange(len(suite))
    rng = np.random.default_rng(seed)
    kinds = np.zeros(len(suite)) if suite.kinds is None else suite.kinds
    by_kind_and_value = np.lexsort((rng.permutation(len(suite)), suite.labels.values, kinds))
    evenly_spaced = (rng.integers(len(suite)) + np.arange(count) * len(suite)) // count
    return np.sort(by_kind_and_value[evenly_spaced])


def fair_order(suite: Suite, seed: int) -> Integers:
    """All its rows, in an order whose every beginning is a random sample. A recipe's suite is shuffled already."""
    if suite.recipe is not None:
        return np.arange(len(suite))
    return np.random.default_rng(seed).permutation(len(suite))
