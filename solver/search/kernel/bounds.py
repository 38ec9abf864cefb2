"""A score that a player secures without search, by following the opponent up the columns.

Call the player who has just moved the follower, and the one to move the leader. The follower
splits the empty cells into pairs, and answers a move in a pair with its other cell:

- Two cells of one column, one on the other. The leader must take the lower, so the follower is
  sure of the upper: it is *claimed*. Pairs are counted from the top, so claimed cells are on the
  `upper` rows (the even rows of 7x6).
- A playable cell left over at the bottom of a column is paired with another such cell. The leader
  is assumed to get both. This needs an even number of left-over cells.

A column where the follower has a threat off the upper rows (an odd threat on 7x6) can instead be
paired so that this *anchor* is claimed. The game never gets past it, so the unpaired top cell does
not matter, and the column's left-over cell appears or vanishes. So an odd number of empty cells
needs one anchor, and an even number none or two.

A claimed threat is a *stop*: the cell below it loses for the leader, and nothing above is reached.
If every window left to the leader needs a cell above a stop, or lies straight above a window that
the follower fills first, the leader cannot win. The follower then scores at least 0; at least 1
with a window of its own; and with stops, wins by the time that only the cells at them are left.
"""

from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import inline
from c4oracle.solver.search.kernel.lines import up_to, windows_in
from c4oracle.solver.search.kernel.vectors import Lanes, equal, in_lanes, largest, popcount, zero_lanes

NO_BOUND = -64


@inline
def follow_up_score(g: Geometry, stones: Lanes, filled: Lanes, made: Lanes, children: int, empty: int) -> int:
    """The best score secured in one of the lanes in `children`, or NO_BOUND.

    A lane is a position with `empty` empty cells, where the follower has `stones` and threats `made`.
    """
    distant = g.area & ~(filled | filled + g.bottom)
    waiting = made & distant
    odd = waiting & up_to(g, waiting) & ~g.upper  # at most one in a column
    if empty & 1:
        children &= ~zero_lanes(odd)
        if children == 0:
            return NO_BOUND
        low = odd & g.bottom * 7  # a low anchor wins sooner
        low |= odd & equal(low, 0)
        anchors = low & (0 - low)
    else:
        others = odd & (odd - 1)
        anchors = (odd ^ others & (others - 1)) & ~equal(others, 0)
    anchored = g.guard & ~up_to(g, anchors)
    claimed = (g.upper ^ (anchored - (anchored >> g.height))) & distant

    stops = made & claimed
    reached = up_to(g, stops) & g.area
    gets = stones | claimed
    leaves = reached & ~gets
    flat, falling, rising = windows_in(gets, g.stride), windows_in(gets, g.stride - 1), windows_in(gets, g.stride + 1)
    children &= zero_lanes(
        windows_in(leaves, 1)
        | windows_in(leaves, g.stride) & up_to(g, flat)
        | windows_in(leaves, g.stride - 1) & up_to(g, falling)
        | windows_in(leaves, g.stride + 1) & up_to(g, rising)
    )
    if children == 0:
        return NO_BOUND
    stops &= reached
    score = popcount(g.area & ~reached | stops | stops >> 1) >> 1
    return largest((score | equal(score, 0) & ~equal(flat | falling | rising, 0) & 1) & in_lanes(children))
