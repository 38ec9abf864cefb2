"""Fair parts of a suite."""

import numpy as np

from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Integers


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
