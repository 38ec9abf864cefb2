"""What a search is asked."""

from typing import NamedTuple

from c4oracle.solver.common.arrays import Integers, Mask, States


class SearchTask(NamedTuple):
    """Distinct, canonical, unfinished states, and the range to which each one's score is clamped."""

    states: States
    low: Integers
    high: Integers

    def part(self, rows: slice | Mask) -> "SearchTask":
        """The same task for some of the states."""
        return SearchTask(self.states[rows], self.low[rows], self.high[rows])
