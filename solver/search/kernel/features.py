"""What the move ordering knows of a move. `ordering.txt` holds the weights of each feature, by its name."""

from typing import NamedTuple


class Features(NamedTuple):
    """Counts, and flags as 0 or 1, for one move. "Own" is the mover's, and "their" the opponent's.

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
    forcing_threats: int  # playable at once
    stacked_threats: int  # straight above or below another own threat
    undercutting_threats: int  # straight below one of theirs
    new_threat_above: int  # straight above the cell played

    # The threats that were already in its column.
    spoils_threat: int  # lets the opponent block an own threat
    spoils_upper_threat: int
    own_threat_two_above: int
    their_threat_two_above: int

    # The rest of its column.
    on_own_stone: int
    on_two_of_their_stones: int
    climbs_to_own_threat: int

    # Whether the same cell was the last to settle a node.
    is_killer: int  # at this ply
    is_answer: int  # after the same move by the opponent
