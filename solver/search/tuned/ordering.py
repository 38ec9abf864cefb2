"""Which move to try first: a weighted sum of features. It changes a search's time, never its result."""

from typing import NamedTuple

from c4oracle.solver.search.tuned.bits import without_lowest
from c4oracle.solver.search.tuned.features import Counts, Flags, Windows
from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import inline, lowest_index, weighted_sum
from c4oracle.solver.search.tuned.layout import LANE_COUNT, WORD_BITS
from c4oracle.solver.search.tuned.lines import threats, up_to
from c4oracle.solver.search.tuned.vectors import (
    COUNTS_BITS_IN_LANES,
    Bits,
    Lanes,
    LaneSet,
    in_lanes,
    lane,
    largest,
    load_lanes,
    look_up,
    lowest_indices,
    popcount,
    store_lanes,
    sum_where_set,
    weighted_lanes,
    where_zero,
)
from c4oracle.solver.search.tuned.views import Context, View, weights_at

_NEAR_HORIZON = 9
_MIDDLE_HORIZON = 14

# A priority is a move's weighted sum, made positive, with its column in the lowest bits.
_PRIORITY_BIAS = 1 << 26
_COLUMN_BITS = 3
_COLUMN_FIELD = (1 << _COLUMN_BITS) - 1

_LAST_LANE = LANE_COUNT - 1
_LAST_BIT = -1 << (WORD_BITS - 1)


class Node(NamedTuple):
    """The position whose moves are ordered, as `search` has it."""

    mover: int
    occupied: int
    their_threats: int
    last_move: int
    empty: int


@inline
def _windows_of(context: Context, stones: int) -> tuple[int, int]:
    """Those that hold one of the stones, and those that hold two or more."""
    touched = 0
    doubled = 0
    while stones:
        through = weights_at(context.weights_address).windows_through[lowest_index(stones)]
        doubled |= touched & through
        touched |= through
        stones = without_lowest(stones)
    return touched, doubled


@inline
def start_windows(context: Context, mover: int, opponent: int, empty: int) -> None:
    """Set up `context.windows` for a root, as if it came after a pass."""
    before = context.windows[empty + 1]
    before.own_touched, before.own_doubled = _windows_of(context, opponent)
    before.their_touched, before.their_doubled = _windows_of(context, mover)


@inline
def update_windows(context: Context, empty: int, last_move: int) -> None:
    """A node's `context.windows` are its parent's, with one more stone and the players swapped."""
    through = weights_at(context.weights_address).windows_through[lowest_index(last_move)]
    before = context.windows[empty + 1]
    touched_by_last_player = before.own_touched
    windows = context.windows[empty]
    windows.own_touched = before.their_touched
    windows.own_doubled = before.their_doubled
    windows.their_touched = touched_by_last_player | through
    windows.their_doubled = before.own_doubled | (touched_by_last_player & through)


@inline
def _windows_at(context: Context, empty: int) -> Windows:
    stored = context.windows[empty]
    return Windows(stored.own_touched, stored.own_doubled, stored.their_touched, stored.their_doubled)


@inline
def situation_of(empty: int, goal: int, horizon: int) -> int:
    """Which weights to use. Each player has a set for defence and attack, at three distances from the deadline."""
    player = empty & 1
    is_attacking = goal > 0
    distance = (horizon > _NEAR_HORIZON) + (horizon > _MIDDLE_HORIZON)
    return player + 2 * is_attacking + 4 * distance


@inline
def note_success(context: Context, empty: int, last_move: int, move: int) -> None:
    """Prefer this move in like positions: the same answers lead to positions already in the table."""
    context.killers[empty] = move
    context.answers[empty & 1][lowest_index(last_move)] = move


@inline
def _flags(
    board: Geometry,
    context: Context,
    node: Node,
    own_threats: int,
    moves: Lanes,
    threats_after: Lanes,
    new_threats: Lanes,
) -> Flags:
    guards_above_own_threats = board.guard & ~up_to(board, own_threats)
    return Flags(
        forcing_threats=new_threats & ((moves | node.occupied) + board.bottom),
        stacked_threats=new_threats & ((threats_after >> 1) | (threats_after << 1)),
        undercutting_threats=new_threats & (node.their_threats >> 1),
        new_threat_above=new_threats & (moves << 1),
        spoils_threat=moves & (own_threats >> 1),
        spoils_upper_threat=moves & ((own_threats & board.upper) >> 1),
        own_threat_two_above=moves & (own_threats >> 2),
        their_threat_two_above=moves & (node.their_threats >> 2),
        on_own_stone=moves & (node.mover << 1),
        climbs_to_own_threat=board.columns & (guards_above_own_threats >> 1),
        is_killer=moves & context.killers[node.empty],
        is_answer=moves & context.answers[node.empty & 1][lowest_index(node.last_move)],
    )


@inline
def _counts(board: Geometry, windows: Windows, windows_here: Bits, windows_above: Bits, new_threats: Bits) -> Counts:
    own_open = ~windows.their_touched
    own_begun = own_open & windows.own_touched
    own_half_full = own_open & windows.own_doubled
    their_open = ~windows.own_touched
    their_begun = their_open & windows.their_touched
    their_half_full = their_open & windows.their_doubled
    return Counts(
        own_open_windows=popcount(own_open & windows_here),
        own_begun_windows=popcount(own_begun & windows_here),
        own_half_full_windows=popcount(own_half_full & windows_here),
        their_open_windows=popcount(their_open & windows_here),
        their_begun_windows=popcount(their_begun & windows_here),
        their_half_full_windows=popcount(their_half_full & windows_here),
        own_begun_windows_above=popcount(own_begun & windows_above),
        their_begun_windows_above=popcount(their_begun & windows_above),
        their_half_full_windows_above=popcount(their_half_full & windows_above),
        new_threats=popcount(new_threats),
        new_upper_threats=popcount(new_threats & board.upper),
    )


@inline
def _at_moves(board: Geometry, by_row: View, moves: Lanes) -> Lanes:
    """Each move's word of a table. A load for each row is quicker than a gather."""
    words = moves & 0
    for row in range(board.height):
        is_elsewhere = where_zero(moves & (board.bottom << row))
        words = (words & is_elsewhere) | (load_lanes(by_row[row]) & ~is_elsewhere)
    return words


@inline
def _totals_in_lanes(
    board: Geometry, context: Context, situation: int, empty: int, moves: Lanes, new_threats: Lanes, children: LaneSet
) -> Lanes:
    """The weighted counts and cells, of all moves at once."""
    all_weights = weights_at(context.weights_address)
    weights = all_weights.situations[situation]
    windows_here = _at_moves(board, all_weights.windows_by_row, moves)
    windows_above = _at_moves(board, all_weights.windows_above_by_row, moves)
    counts = _counts(board, _windows_at(context, empty), windows_here, windows_above, new_threats)
    played = look_up(weights.played_shorts, lowest_indices(moves))
    threatened = look_up(weights.threatened_shorts, lowest_indices(new_threats | _LAST_BIT))
    return played + threatened + weighted_lanes(counts, weights.counts)


@inline
def _totals_in_turn(
    board: Geometry, context: Context, situation: int, empty: int, moves: Lanes, new_threats: Lanes, children: LaneSet
) -> Lanes:
    """The same for `children`, a move at a time, since AVX2 is slow to count bits."""
    all_weights = weights_at(context.weights_address)
    weights = all_weights.situations[situation]
    windows = _windows_at(context, empty)
    store_lanes(context.moves, moves)
    store_lanes(context.new_threats, new_threats)
    totals = moves & 0
    while children:
        child = lowest_index(children)
        children = without_lowest(children)
        cell = lowest_index(context.moves[child])
        threats_made = context.new_threats[child]
        windows_here = all_weights.windows_through[cell]
        windows_above = all_weights.windows_through[cell + 1]
        counts = _counts(board, windows, windows_here, windows_above, threats_made)
        first_new_threat = lowest_index(threats_made | _LAST_BIT)
        total = weights.played[cell] + weights.threatened[first_new_threat] + weighted_sum(counts, weights.counts)
        in_its_lane = where_zero(board.actions ^ child)
        totals += in_its_lane & total
    return totals


_count_totals = _totals_in_lanes if COUNTS_BITS_IN_LANES else _totals_in_turn


@inline
def move_priorities(
    board: Geometry, context: Context, situation: int, node: Node, moves: Lanes, threats_after: Lanes, children: LaneSet
) -> Lanes:
    """A priority for each of `children`, for `most_promising`. `threats_after` are the mover's, after each move."""
    weights = weights_at(context.weights_address).situations[situation]

    # On a board narrower than the lanes, the last lane has no move in it.
    has_spare_lane = board.width < LANE_COUNT
    own_threats = lane(threats_after, _LAST_LANE) if has_spare_lane else threats(board, node.mover, node.occupied)
    worth_threatening = up_to(board, node.their_threats) & ~own_threats
    new_threats = threats_after & worth_threatening
    flags = _flags(board, context, node, own_threats, moves, threats_after, new_threats)
    totals = sum_where_set(flags, weights.flags)
    totals += _count_totals(board, context, situation, node.empty, moves, new_threats, children)
    return ((totals + _PRIORITY_BIAS) << _COLUMN_BITS) | board.actions


@inline
def most_promising(priorities: Lanes, children: LaneSet) -> int:
    """The one of `children` with the highest priority."""
    return largest(priorities & in_lanes(children)) & _COLUMN_FIELD
