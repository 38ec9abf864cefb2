"""From null-window searches to scores, and from a list of jobs to the threads that share it."""

from numba import int64

from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import inline, take_next
from c4oracle.solver.search.tuned.layout import NO_MARKS, UNSOLVED
from c4oracle.solver.search.tuned.lines import safe_moves, threats
from c4oracle.solver.search.tuned.ordering import start_windows
from c4oracle.solver.search.tuned.search import STOPPED, search
from c4oracle.solver.search.tuned.table import code_of, folded, recall, table_for
from c4oracle.solver.search.tuned.vectors import popcount
from c4oracle.solver.search.tuned.views import Context, address_of, context_at, jobs_at, words_at


@inline
def _occupied_cells(board: Geometry, key: int) -> int:
    """The cells below each column's marker."""
    occupied = 0
    for drop in range(1, board.stride):
        rows_in_same_column = board.bottom * ((1 << (board.stride - drop)) - 1)
        occupied |= (key >> drop) & rows_in_same_column
    return occupied


@inline
def _clamped(score: int, floor: int, ceiling: int) -> int:
    return min(max(score, floor), ceiling)


@inline
def _next_goal(low: int, high: int) -> int:
    """A goal in (low, high]: first the winner, then halves, rounded away from 0, where searches are shorter."""
    if low < 0 < high:
        return 1
    half = (high - low - 1) >> 1
    return high - half if high > 0 else low + 1 + half


@inline
def _solve(board: Geometry, context: Context, key: int, floor: int, ceiling: int) -> int:
    """The score of an unfinished position, clamped to [floor, ceiling]; or STOPPED."""
    occupied = _occupied_cells(board, key)
    mover = key & occupied
    empty = board.cells - popcount(occupied)
    their_threats = threats(board, mover ^ occupied, occupied)
    code = code_of(board, folded(board, key))

    # Settle the positions that break the search's precondition.
    quickest_win = (empty + 1) >> 1
    quickest_loss = -(empty >> 1)
    playable = occupied + board.bottom
    if threats(board, mover, occupied) & playable:
        return _clamped(quickest_win, floor, ceiling)
    if safe_moves(board, occupied, their_threats) == 0:
        return _clamped(quickest_loss, floor, ceiling)

    # Narrow the range until it holds one score.
    known = recall(board, table_for(context, empty), code)  # the horizon of a search for a draw
    low = _clamped(max(known.low, quickest_loss), floor, ceiling)
    high = _clamped(min(known.high, quickest_win), floor, ceiling)
    context.root_empty = empty
    start_windows(context, mover, mover ^ occupied, empty)
    no_last_move = int64(0)  # a literal 0 would compile a second copy of the search
    while low < high:
        goal = _next_goal(low, high)
        bound = search(board, context, mover, occupied, their_threats, no_last_move, empty, goal, code)
        if bound == STOPPED:
            return STOPPED
        if bound >= goal:
            low = min(bound, high)
        else:
            high = max(bound, low)
    return low


def run_jobs(board: Geometry, context_address: int, jobs_address: int, job_count: int, cursor_address: int) -> None:
    """Take jobs until none is left, then help with those that other threads are still on.

    Args:
        board: The board size.
        context_address: Of this thread's `layout.CONTEXT`.
        jobs_address: Of an array of `layout.JOB`, whose results are filled in.
        job_count: The length of that array.
        cursor_address: Of a word that the threads share, which counts the jobs taken.
    """
    context = context_at(context_address)
    jobs = jobs_at(jobs_address)
    cursor = words_at(cursor_address)
    is_helping = False
    index = -1
    while context.nodes <= context.node_limit:
        index = index + 1 if is_helping else take_next(cursor)
        if index >= job_count:
            if is_helping or context.marks_address == NO_MARKS:
                return
            is_helping = True
            index = -1
            continue
        # From the last: sorted by key, a game's later positions then come first, and help with its earlier ones.
        job = jobs[job_count - 1 - index]
        if job.result == UNSOLVED:
            context.job_address = address_of(job)
            score = _solve(board, context, job.key, job.low, job.high)
            if score != STOPPED:
                job.result = score
