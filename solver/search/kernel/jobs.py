"""From null-window searches to scores, and from a list of jobs to the threads that share it."""

from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import inline, load, store, take_next
from c4oracle.solver.search.kernel.layout import (
    BUSY,
    JOB_BYTES,
    JOB_HIGH,
    JOB_KEY,
    JOB_LOW,
    JOB_RESULT,
    NODE_LIMIT,
    NODES,
    RESULT,
    ROOT,
    UNSOLVED,
)
from c4oracle.solver.search.kernel.lines import safe_moves, threats
from c4oracle.solver.search.kernel.search import STOPPED, search
from c4oracle.solver.search.kernel.table import code_of, folded, recall, table_for
from c4oracle.solver.search.kernel.vectors import popcount


@inline
def _next_goal(low: int, high: int) -> int:
    """A goal in (low, high]: first the winner, then halves, rounded away from 0, where searches are shorter."""
    if low < 0 < high:
        return 1
    half = (high - low - 1) >> 1
    return high - half if high > 0 else low + 1 + half


@inline
def _solve(g: Geometry, context: int, key: int, floor: int, ceiling: int) -> int:
    """The score of an unfinished position, clamped to [floor, ceiling]; or STOPPED."""
    filled = 0
    for rise in range(1, g.stride):
        filled |= key >> rise & g.bottom * ((1 << g.stride - rise) - 1)
    mover, empty = key & filled, g.cells - popcount(filled)
    danger, code = threats(g, mover ^ filled, filled), code_of(g, folded(g, key))
    low, high = recall(g, table_for(context, empty), code)
    if threats(g, mover, filled) & (filled + g.bottom):
        low = high = (empty + 1) >> 1
    elif safe_moves(g, filled, danger) == 0:
        low = high = -(empty >> 1)
    low, high = max(low, -(empty >> 1)), min(high, (empty + 1) >> 1)
    low, high = min(max(low, floor), ceiling), min(max(high, floor), ceiling)
    store(context + ROOT, empty)
    while low < high:
        goal = _next_goal(low, high)
        # `filled & 0` is an int64; a literal 0 would compile a second copy of the search.
        bound = search(g, context, mover, filled, danger, filled & 0, empty, goal, code)
        if bound == STOPPED:
            return STOPPED
        low, high = (min(bound, high), high) if bound >= goal else (low, max(bound, low))
    return low


def run_jobs(g: Geometry, context: int, jobs: int, count: int, cursor: int) -> None:
    """Take jobs until none is left, then help with those that other threads are still on."""
    helping, index = False, -1
    while load(context + NODES) <= load(context + NODE_LIMIT):
        index = index + 1 if helping else take_next(cursor)
        if index >= count:
            if helping or load(context + BUSY) == 0:
                return
            helping, index = True, -1
            continue
        job = jobs + index * JOB_BYTES
        if load(job + JOB_RESULT) == UNSOLVED:
            store(context + RESULT, job + JOB_RESULT)
            score = _solve(g, context, load(job + JOB_KEY), load(job + JOB_LOW), load(job + JOB_HIGH))
            if score != STOPPED:
                store(job + JOB_RESULT, score)
