"""Lines of four on bitboards. A *window* is four cells in a line, named by its lowest bit."""

from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import inline
from c4oracle.solver.search.kernel.vectors import Bits, equal


@inline
def _threats_along(stones: Bits, step: int) -> Bits:
    pairs = stones & (stones >> step)
    behind = pairs << 2 * step
    ahead = pairs >> step
    return behind & ((behind << step) | (stones >> step)) | ahead & ((ahead >> step) | (stones << step))


@inline
def threats(g: Geometry, stones: Bits, filled: Bits) -> Bits:
    """Empty cells that would complete a line of four."""
    cells = (stones << 1) & (stones << 2) & (stones << 3) | _threats_along(stones, g.stride)
    return (cells | _threats_along(stones, g.stride - 1) | _threats_along(stones, g.stride + 1)) & g.area & ~filled


@inline
def safe_moves(g: Geometry, filled: Bits, danger: Bits) -> Bits:
    """Moves after which the opponent, whose threats are `danger`, cannot win at once.

    A playable threat must be blocked, two cannot be, and a move just below one makes it playable.
    """
    playable = (filled + g.bottom) & g.area
    forced = playable & danger
    return (forced & equal(forced & (forced - 1), 0) | playable & equal(forced, 0)) & ~(danger >> 1)


@inline
def windows_in(cells: Bits, step: int) -> Bits:
    """Windows that lie wholly in `cells`."""
    pairs = cells & (cells >> step)
    return pairs & (pairs >> 2 * step)


@inline
def windows_touching(cells: Bits, step: int) -> Bits:
    """Windows that hold one of `cells`, with some that run off the board."""
    pairs = cells | (cells >> step)
    return pairs | (pairs >> 2 * step)


@inline
def up_to(g: Geometry, cells: Bits) -> Bits:
    """Each column from the bottom to the lowest of `cells`; all of it, guard too, if it has none."""
    marked = cells | g.guard
    return marked ^ (marked - g.bottom)


@inline
def windows_with_two(cells: Bits, step: int) -> Bits:
    """Windows that hold two or more of `cells`, with some that run off the board."""
    either, both = cells | (cells >> step), cells & (cells >> step)
    return both | (both >> 2 * step) | either & (either >> 2 * step)
