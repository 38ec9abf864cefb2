"""What a search is asked."""

from typing import NamedTuple

import numpy as np

from c4oracle.solver.common.arrays import Integers, Mask, Scores, States
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE


class SearchTask(NamedTuple):
    """Distinct, canonical, unfinished states, and the range to which each one's score is clamped."""

    states: States
    low: Integers
    high: Integers
    max_nodes: int | None = None
    """For each state. One that needs more gets NO_SCORE."""
    may_fail: bool = False
    """Whether the other states are still searched after that."""
    values: Scores | None = None
    """Who wins, where that is known already; NO_SCORE elsewhere."""

    @property
    def window(self) -> tuple[Integers, Integers]:
        """The part of each range that is left to search."""
        if self.values is None:
            return self.low, self.high
        is_unknown = self.values == NO_SCORE
        least = np.where((self.values < 0) | is_unknown, -MAX_SCORE, self.values)
        most = np.where((self.values > 0) | is_unknown, MAX_SCORE, self.values)
        return least.clip(self.low, self.high), most.clip(self.low, self.high)

    def part(self, rows: slice | Mask) -> "SearchTask":
        """The same task for some of the states."""
        values = None if self.values is None else self.values[rows]
        return self._replace(states=self.states[rows], low=self.low[rows], high=self.high[rows], values=values)
