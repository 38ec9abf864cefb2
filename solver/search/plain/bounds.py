"""What can be told without search on a board with no gravity, from the gaps of the lines that can still be filled."""

from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.search.plain.layout import MOST_CELLS, Context
from c4oracle.solver.search.tuned.bits import only_lowest, without_lowest
from c4oracle.solver.search.tuned.intrinsics import inline, lowest_index
from c4oracle.solver.search.tuned.vectors import popcount

_ONE = 1 << 32  # no line is longer than 32
_MOST_LINES_TO_PAIR = 64  # a set of them is one word


@inline
def potential_holds(gaps: Integers, is_attackers_turn: bool) -> bool:
    """Erdős and Selfridge's count: whether the defender can block all of these lines.

    A line with n empty cells counts 2^-n, so a full one counts 1. If the defender always takes the cell whose
    lines count the most, the attacker's next stone adds no more to the sum than that took away. So a sum below 1,
    with the defender to move, stays below 1. The attacker's stone at most doubles the sum.
    """
    potential = 0
    for gap in gaps:
        potential += _ONE >> popcount(gap)
    return (2 * potential if is_attackers_turn else potential) < _ONE


@inline
def pairing_holds(context: Context, gaps: Integers) -> bool:
    """Whether it finds separate pairs of cells, with one in each gap. A defender who answers in the pair blocks all.

    It is greedy, so it may miss a pairing. It takes the line with the fewest unpaired cells first.
    """
    if len(gaps) > _MOST_LINES_TO_PAIR:
        return False
    for cell in range(MOST_CELLS):
        context.lines_through[cell] = 0
    open_lines = 0
    for line, gap in enumerate(gaps):
        open_lines |= 1 << line
        cells = gap
        while cells:
            context.lines_through[lowest_index(cells)] |= 1 << line
            cells = without_lowest(cells)

    paired = 0
    while open_lines:
        cells = _tightest_gap(gaps, open_lines, paired)
        if popcount(cells) < 2:
            return False
        first, second = _best_pair(context, cells, open_lines)
        paired |= (1 << first) | (1 << second)
        open_lines &= ~(context.lines_through[first] & context.lines_through[second])
    return True


@inline
def _tightest_gap(gaps: Integers, open_lines: int, paired: int) -> int:
    """The unpaired cells of the open line that has the fewest."""
    tightest = -1
    while open_lines:
        cells = gaps[lowest_index(open_lines)] & ~paired
        if popcount(cells) < popcount(tightest):
            tightest = cells
        open_lines = without_lowest(open_lines)
    return tightest


@inline
def _best_pair(context: Context, cells: int, open_lines: int) -> tuple[int, int]:
    """The two of the cells that close the most lines, and take a cell from the fewest others."""
    best = (0, 0)
    best_merit = -2 * _MOST_LINES_TO_PAIR
    while cells:
        first = lowest_index(cells)
        cells = without_lowest(cells)
        others = cells
        while others:
            second = lowest_index(others)
            others = without_lowest(others)
            closed = context.lines_through[first] & context.lines_through[second] & open_lines
            narrowed = (context.lines_through[first] ^ context.lines_through[second]) & open_lines
            merit = 4 * popcount(closed) - popcount(narrowed)
            if merit > best_merit:
                best = (first, second)
                best_merit = merit
    return best


@inline
def undominated(context: Context, moves: int, attackers_gaps: Integers, defenders_gaps: Integers) -> int:
    """The moves without those for which another is as good.

    If every line through B, of either player, also passes through A, then A is as good as B. Whoever takes A
    can play on as if the two were swapped: each line that they would fill is then full as soon, and the opponent
    can fill none through either. So a cell in no line at all is tried only if there is no other.
    """
    for cell in range(MOST_CELLS):
        context.companions[cell] = moves
    _keep_companions(context, attackers_gaps)
    _keep_companions(context, defenders_gaps)
    untested = moves
    while untested:
        move = only_lowest(untested)
        untested ^= move
        if context.companions[lowest_index(move)] & (moves ^ move):
            moves ^= move
    return moves


@inline
def _keep_companions(context: Context, gaps: Integers) -> None:
    for gap in gaps:
        cells = gap
        while cells:
            context.companions[lowest_index(cells)] &= gap
            cells = without_lowest(cells)
