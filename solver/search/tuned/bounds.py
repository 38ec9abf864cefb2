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

from c4oracle.solver.search.tuned.bits import only_lowest, without_lowest
from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import inline
from c4oracle.solver.search.tuned.lines import VERTICAL, up_to, windows_in
from c4oracle.solver.search.tuned.vectors import Lanes, LaneSet, in_lanes, largest, popcount, where_zero, zero_lanes

NO_BOUND = -64
_LOWEST_THREE_ROWS = 0b111


@inline
def _one_anchor(board: Geometry, odd_threats: Lanes) -> Lanes:
    """The first of the threats, from the lowest rows if any is there: a low anchor wins sooner."""
    low_threats = odd_threats & (board.bottom * _LOWEST_THREE_ROWS)
    candidates = low_threats | (odd_threats & where_zero(low_threats))
    return only_lowest(candidates)


@inline
def _two_anchors_or_none(odd_threats: Lanes) -> Lanes:
    """The first two of the threats, if there are two."""
    after_first = without_lowest(odd_threats)
    first_two = odd_threats ^ without_lowest(after_first)
    return first_two & ~where_zero(after_first)


@inline
def follow_up_score(
    board: Geometry, stones: Lanes, occupied: Lanes, own_threats: Lanes, children: LaneSet, empty: int, goal: int
) -> int:
    """The best score secured in one of the lanes in `children`, or NO_BOUND.

    A lane is a position with `empty` empty cells, where the follower has `stones` and `own_threats`.
    It may give NO_BOUND in place of a score below the `goal`.
    """
    # Step 1. Choose the anchors. Only a column's lowest threat that is not yet playable can be one.
    playable = occupied + board.bottom
    distant = board.area & ~(occupied | playable)
    waiting_threats = own_threats & distant
    if goal > 1:  # only a stop gives more than 1
        children &= ~zero_lanes(waiting_threats)
        if children == 0:
            return NO_BOUND
    odd_threats = waiting_threats & up_to(board, waiting_threats) & ~board.upper
    if empty & 1:
        children &= ~zero_lanes(odd_threats)
        if children == 0:
            return NO_BOUND
        anchors = _one_anchor(board, odd_threats)
    else:
        anchors = _two_anchors_or_none(odd_threats)

    # Step 2. Share out the cells. In an anchor's column, the follower claims the other rows.
    anchored_guards = board.guard & ~up_to(board, anchors)
    anchored_columns = anchored_guards - (anchored_guards >> board.height)
    claimed = (board.upper ^ anchored_columns) & distant
    stops = own_threats & claimed
    reached = up_to(board, stops) & board.area
    followers_cells = stones | claimed
    leaders_cells = reached & ~followers_cells

    # Step 3. Keep the lanes in which the leader fills no window before the follower fills one below it.
    flat = windows_in(followers_cells, board.stride)
    falling = windows_in(followers_cells, board.stride - 1)
    rising = windows_in(followers_cells, board.stride + 1)
    leaders_wins = windows_in(leaders_cells, VERTICAL)
    leaders_wins |= windows_in(leaders_cells, board.stride) & up_to(board, flat)
    leaders_wins |= windows_in(leaders_cells, board.stride - 1) & up_to(board, falling)
    leaders_wins |= windows_in(leaders_cells, board.stride + 1) & up_to(board, rising)
    children &= zero_lanes(leaders_wins)
    if children == 0:
        return NO_BOUND

    # Step 4. Score them: by the cells still empty when the leader must play below a stop, or 1 for a window.
    first_stops = stops & reached
    left_empty = (board.area & ~reached) | first_stops | (first_stops >> 1)
    score_by_stops = popcount(left_empty) >> 1
    score_by_window = ~where_zero(flat | falling | rising) & 1
    scores = score_by_stops | (where_zero(score_by_stops) & score_by_window)
    return largest(scores & in_lanes(children))
