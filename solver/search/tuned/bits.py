"""Names for the usual bit tricks."""

from c4oracle.solver.search.tuned.intrinsics import inline
from c4oracle.solver.search.tuned.vectors import Bits


@inline
def only_lowest(bits: Bits) -> Bits:
    """The lowest set bit alone; zero if there is none."""
    return bits & (0 - bits)  # Lanes have no unary minus


@inline
def without_lowest(bits: Bits) -> Bits:
    """All the set bits but the lowest. It is zero unless there are two or more."""
    return bits & (bits - 1)
