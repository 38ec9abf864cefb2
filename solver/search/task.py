"""What a search is asked."""

from typing import NamedTuple

from c4oracle.solver.common.arrays import Integers, Mask, States


class SearchTask(NamedTuple):
    """Distinct, canonical, unfinished states, and the range to which each one's score is clamped."""

    states: States
    low: Integers
    high: Integers
    max_nodes: int | None = None
    """For each state. One that needs more gets NO_SCORE."""
    may_fail: bool = False
    """Whether the other states are still searched after that."""

    def part(self, rows: slice | Mask) -> "SearchTask":
        """The same task for some of the states."""
        return self._replace(states=self.states[rows], low=self.low[rows], high=self.high[rows])
