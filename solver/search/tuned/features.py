"""What the move ordering knows of a move. `ordering.txt` holds the weights of each feature, by its name."""

from typing import Any, NamedTuple


class Windows(NamedTuple):
    """Sets of windows, as in `weights.window_masks`: those with a stone of a player's, and those with two or more.

    Some windows share a bit on boards over 7x6, which only blurs a count.
    """

    own_touched: int
    own_doubled: int
    their_touched: int
    their_doubled: int


class Counts(NamedTuple):
    """Of one move. "Own" is the mover's, and "their" the opponent's.

    A window is *open* to a player if it holds none of the other's stones. An open window is *begun*
    if it holds a stone, and *half full* if it holds two. Vertical windows are not counted.
    """

    # Windows through the cell played.
    own_open_windows: int
    own_begun_windows: int
    own_half_full_windows: int
    their_open_windows: int
    their_begun_windows: int
    their_half_full_windows: int

    # Windows through the cell above it, which the move makes playable.
    own_begun_windows_above: int
    their_begun_windows_above: int
    their_half_full_windows_above: int

    # The threats that the move makes, leaving out those above a threat of the opponent's.
    new_threats: int
    new_upper_threats: int  # on the upper rows (see `bounds`)


class Flags(NamedTuple):
    """Of all moves, as Lanes: a flag is set in each lane that is not zero."""

    # Whether the move makes such a threat.
    forcing_threats: Any  # playable at once
    stacked_threats: Any  # straight above or below another own threat
    undercutting_threats: Any  # straight below one of theirs
    new_threat_above: Any  # straight above the cell played

    # The threats that were already in its column.
    spoils_threat: Any  # lets the opponent block an own threat
    spoils_upper_threat: Any
    own_threat_two_above: Any
    their_threat_two_above: Any

    # The rest of its column.
    on_own_stone: Any
    climbs_to_own_threat: Any

    # Whether the same cell was the last to settle a node.
    is_killer: Any  # at this ply
    is_answer: Any  # after the same move by the opponent


FEATURES = (*Counts._fields, *Flags._fields)
