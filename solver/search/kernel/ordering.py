"""Which move to try first: a weighted sum of features. It changes a search's time, never its result."""

from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import inline, load, lowest_bit, store, weighted_sum
from c4oracle.solver.search.kernel.layout import (
    ANSWERS,
    CELL_WEIGHTS,
    KILLERS,
    ORDER,
    SITUATION_BYTES,
    THREAT_WEIGHTS,
    WEIGHTS,
    WINDOW_MASKS_BYTES,
)
from c4oracle.solver.search.kernel.lines import threats, up_to, windows_in, windows_touching, windows_with_two
from c4oracle.solver.search.kernel.vectors import Lanes, lane, load_lanes, popcount


@inline
def _open_windows(g: Geometry, own: int, rival: int) -> tuple[int, int, int]:
    """Windows free of the rival's stones: all, those with an own stone, and those with two.

    Flat windows are in the low half of a word and diagonal ones in the high half, as in
    `weights.window_masks`. Some share a bit on boards larger than 7x6, which only blurs a count.
    """
    free, down, up = g.area & ~rival, g.stride - 1, g.stride + 1
    flat, falling, rising = windows_in(free, g.stride), windows_in(free, down), windows_in(free, up)
    begun = falling & windows_touching(own, down) | rising & windows_touching(own, up)
    half_full = falling & windows_with_two(own, down) | rising & windows_with_two(own, up)
    return (
        flat | (falling | rising) << 32,
        flat & windows_touching(own, g.stride) | begun << 32,
        flat & windows_with_two(own, g.stride) | half_full << 32,
    )


@inline
def situation_of(empty: int, goal: int, horizon: int) -> int:
    """Each player has weights for attack and defence, near the deadline and farther from it."""
    return (empty & 1) + 2 * (goal > 0) + 4 * (horizon > 9) + 4 * (horizon > 14)


@inline
def _answer_slot(context: int, empty: int, last: int) -> int:
    return context + ANSWERS + 8 * (65 * (empty & 1) + lowest_bit(last))


@inline
def note_success(context: int, empty: int, last: int, cell: int) -> None:
    """Prefer this move in like positions: the same answers lead to positions already in the table."""
    store(context + KILLERS + 8 * empty, cell)
    store(_answer_slot(context, empty, last), cell)


@inline
def move_order(
    g: Geometry,
    context: int,
    situation: int,
    mover: int,
    filled: int,
    danger: int,
    last: int,
    made: Lanes,
    children: int,
) -> Lanes:
    """For each of `children`, a positive number that is larger for a better move and ends in its column."""
    masks, empty, other = load(context + WEIGHTS), g.cells - popcount(filled), mover ^ filled
    weights = masks + WINDOW_MASKS_BYTES + situation * SITUATION_BYTES
    own_open, own_begun, own_half = _open_windows(g, mover, other)
    their_open, their_begun, their_half = _open_windows(g, other, mover)
    held = lane(made, 7) if g.width < 8 else threats(g, mover, filled)  # a lane with no move
    worthwhile, below_held = up_to(g, danger) & ~held, up_to(g, held)
    killer, answer = load(context + KILLERS + 8 * empty), load(_answer_slot(context, empty, last))
    while children:
        child = lowest_bit(children)
        children &= children - 1
        bit = lowest_bit((filled + g.bottom) >> child * g.stride) + child * g.stride
        cell, after = 1 << bit, lane(made, child)
        here, over = load(masks + 8 * bit), load(masks + 8 * bit + 8)
        new = after & worthwhile
        features = (
            popcount(own_open & here),
            popcount(own_begun & here),
            popcount(own_half & here),
            popcount(their_open & here),
            popcount(their_begun & here),
            popcount(their_half & here),
            popcount(own_begun & over),
            popcount(their_begun & over),
            popcount(their_half & over),
            popcount(new),
            popcount(new & g.upper),
            popcount(new & (filled | cell) + g.bottom),  # forces the reply
            popcount(new & (after >> 1 | after << 1)),  # one threat on another
            popcount(new & danger >> 1),  # undercuts a threat
            popcount(new & cell << 1),
            held >> bit + 1 & 1,  # gives a threat away
            (held & g.upper) >> bit + 1 & 1,
            held >> bit + 2 & 1,
            danger >> bit + 2 & 1,
            mover << 1 >> bit & 1,
            (other << 1 & other << 2) >> bit & 1,
            ~below_held >> child * g.stride + g.height & 1,  # climbs toward a threat
            killer >> bit & 1,
            answer >> bit & 1,
        )
        total = load(weights + CELL_WEIGHTS + 8 * bit) + load(weights + THREAT_WEIGHTS + 8 * lowest_bit(new | -1 << 63))
        store(context + ORDER + 8 * child, total + weighted_sum(features, weights) + (1 << 26) << 3)
    return load_lanes(context + ORDER) | g.actions
