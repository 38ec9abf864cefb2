"""Which move to try first: a weighted sum of features. It changes a search's time, never its result."""

from typing import NamedTuple

from c4oracle.solver.search.kernel.bits import bit_at, without_lowest
from c4oracle.solver.search.kernel.features import Features
from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import inline, lowest_index, weighted_sum
from c4oracle.solver.search.kernel.layout import DIAGONAL_SHIFT, LANE_COUNT, WORD_BITS
from c4oracle.solver.search.kernel.lines import threats, up_to, windows_in, windows_touching, windows_with_two
from c4oracle.solver.search.kernel.vectors import Lanes, LaneSet, in_lanes, lane, largest, load_lanes, popcount
from c4oracle.solver.search.kernel.views import Context, weights_at

_NEAR_HORIZON = 9
_MIDDLE_HORIZON = 14

# A priority is a move's weighted sum, made positive, with its column in the lowest bits.
_PRIORITY_BIAS = 1 << 26
_COLUMN_BITS = 3
_COLUMN_FIELD = (1 << _COLUMN_BITS) - 1

_LAST_LANE = LANE_COUNT - 1
_LAST_BIT = -1 << (WORD_BITS - 1)


class _OpenWindows(NamedTuple):
    """One player's windows that are free of the other's stones, as `Features` describes them."""

    open: int
    begun: int
    half_full: int


@inline
def _open_windows(board: Geometry, stones: int, rival_stones: int) -> _OpenWindows:
    """Sets of windows as in `weights.window_masks`. Some share a bit on boards over 7x6, which only blurs a count."""
    flat_step = board.stride
    falling_step = board.stride - 1
    rising_step = board.stride + 1

    free = board.area & ~rival_stones
    flat = windows_in(free, flat_step)
    falling = windows_in(free, falling_step)
    rising = windows_in(free, rising_step)

    begun_flat = flat & windows_touching(stones, flat_step)
    begun_falling = falling & windows_touching(stones, falling_step)
    begun_rising = rising & windows_touching(stones, rising_step)

    half_full_flat = flat & windows_with_two(stones, flat_step)
    half_full_falling = falling & windows_with_two(stones, falling_step)
    half_full_rising = rising & windows_with_two(stones, rising_step)

    return _OpenWindows(
        open=flat | ((falling | rising) << DIAGONAL_SHIFT),
        begun=begun_flat | ((begun_falling | begun_rising) << DIAGONAL_SHIFT),
        half_full=half_full_flat | ((half_full_falling | half_full_rising) << DIAGONAL_SHIFT),
    )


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
def move_priorities(
    board: Geometry,
    context: Context,
    situation: int,
    mover: int,
    occupied: int,
    their_threats: int,
    last_move: int,
    threats_after: Lanes,
    children: LaneSet,
) -> Lanes:
    """A priority for each of `children`, for `most_promising`. `threats_after` are the mover's, after each move."""
    all_weights = weights_at(context.weights_address)
    weights = all_weights.situations[situation]

    # What all the moves share. On a board narrower than the lanes, the last lane has no move in it.
    empty = board.cells - popcount(occupied)
    opponent = mover ^ occupied
    own = _open_windows(board, mover, opponent)
    their = _open_windows(board, opponent, mover)
    own_threats = lane(threats_after, _LAST_LANE) if board.width < LANE_COUNT else threats(board, mover, occupied)
    worth_threatening = up_to(board, their_threats) & ~own_threats
    above_own_threats = ~up_to(board, own_threats)
    killer = context.killers[empty]
    answer = context.answers[empty & 1][lowest_index(last_move)]

    while children:
        child = lowest_index(children)
        children = without_lowest(children)
        column_start = child * board.stride
        cell = column_start + lowest_index((occupied + board.bottom) >> column_start)
        move = 1 << cell
        windows_here = all_weights.windows_through[cell]
        windows_above = all_weights.windows_through[cell + 1]
        all_threats = lane(threats_after, child)
        new_threats = all_threats & worth_threatening
        playable_after = (occupied | move) + board.bottom

        features = Features(
            own_open_windows=popcount(own.open & windows_here),
            own_begun_windows=popcount(own.begun & windows_here),
            own_half_full_windows=popcount(own.half_full & windows_here),
            their_open_windows=popcount(their.open & windows_here),
            their_begun_windows=popcount(their.begun & windows_here),
            their_half_full_windows=popcount(their.half_full & windows_here),
            own_begun_windows_above=popcount(own.begun & windows_above),
            their_begun_windows_above=popcount(their.begun & windows_above),
            their_half_full_windows_above=popcount(their.half_full & windows_above),
            new_threats=popcount(new_threats),
            new_upper_threats=popcount(new_threats & board.upper),
            forcing_threats=popcount(new_threats & playable_after),
            stacked_threats=popcount(new_threats & ((all_threats >> 1) | (all_threats << 1))),
            undercutting_threats=popcount(new_threats & (their_threats >> 1)),
            new_threat_above=popcount(new_threats & (move << 1)),
            spoils_threat=bit_at(own_threats, cell + 1),
            spoils_upper_threat=bit_at(own_threats & board.upper, cell + 1),
            own_threat_two_above=bit_at(own_threats, cell + 2),
            their_threat_two_above=bit_at(their_threats, cell + 2),
            on_own_stone=bit_at(mover << 1, cell),
            on_two_of_their_stones=bit_at((opponent << 1) & (opponent << 2), cell),
            climbs_to_own_threat=bit_at(above_own_threats, column_start + board.height),
            is_killer=bit_at(killer, cell),
            is_answer=bit_at(answer, cell),
        )
        first_new_threat = lowest_index(new_threats | _LAST_BIT)
        total = weights.played[cell] + weights.threatened[first_new_threat]
        total += weighted_sum(features, weights.features)
        context.priorities[child] = (total + _PRIORITY_BIAS) << _COLUMN_BITS
    return load_lanes(context.priorities) | board.actions


@inline
def most_promising(priorities: Lanes, children: LaneSet) -> int:
    """The one of `children` with the highest priority."""
    return largest(priorities & in_lanes(children)) & _COLUMN_FIELD
