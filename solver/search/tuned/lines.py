"""Lines of four on bitboards.

A *window* is four cells in a line, named by its lowest bit. A *step* is the distance in bits from
one of its cells to the next: VERTICAL, or `stride - 1` falling, `stride` flat and `stride + 1` rising.
A *threat* is an empty cell that would complete a line of four.
"""

from c4oracle.solver.search.tuned.bits import without_lowest
from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import inline
from c4oracle.solver.search.tuned.vectors import Bits, where_zero

VERTICAL = 1


@inline
def _threats_along(stones: Bits, step: int) -> Bits:
    pairs = stones & (stones >> step)
    two_behind = pairs << (2 * step)
    two_ahead = pairs >> step
    late_in_line = two_behind & ((two_behind << step) | (stones >> step))  # XXX. or XX.X
    early_in_line = two_ahead & ((two_ahead >> step) | (stones << step))  # .XXX or X.XX
    return late_in_line | early_in_line


@inline
def threats(board: Geometry, stones: Bits, occupied: Bits) -> Bits:
    """The empty cells that would give `stones` a line of four."""
    cells = (stones << 1) & (stones << 2) & (stones << 3)
    cells |= _threats_along(stones, board.stride)
    cells |= _threats_along(stones, board.stride - 1)
    cells |= _threats_along(stones, board.stride + 1)
    return cells & board.area & ~occupied


@inline
def safe_moves(board: Geometry, occupied: Bits, their_threats: Bits) -> Bits:
    """The cells to play after which the opponent cannot win at once.

    A playable threat must be blocked, two cannot be, and a move just below one makes it playable.
    """
    playable = (occupied + board.bottom) & board.area
    forced = playable & their_threats
    only_block = forced & where_zero(without_lowest(forced))
    free_choice = playable & where_zero(forced)
    below_threats = their_threats >> 1
    return (only_block | free_choice) & ~below_threats


@inline
def windows_in(cells: Bits, step: int) -> Bits:
    """Windows that lie wholly in `cells`."""
    pairs = cells & (cells >> step)
    return pairs & (pairs >> (2 * step))


@inline
def up_to(board: Geometry, cells: Bits) -> Bits:
    """Each column from the bottom to the lowest of `cells`; all of it, guard too, if it has none."""
    marked = cells | board.guard
    return marked ^ (marked - board.bottom)
