"""How threads that search one position stay out of each other's way.

They share the table, so each sees what the others have proved. A thread also *marks* the node that it
is about to enter, by writing the node's code in a slot of a small array. Another thread that finds
the mark leaves that node for last. Marks are only hints: a lost or stale one costs time, never a result.
"""

from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import inline
from c4oracle.solver.search.tuned.layout import MARK_SLOTS, UNSOLVED
from c4oracle.solver.search.tuned.table import recall, table_for
from c4oracle.solver.search.tuned.views import Context, job_at, words_at

_NO_MARK = 0
_POORLY_MIXED_BITS = 8  # a code's lowest bits depend on the first column or two alone


@inline
def _slot_of(code: int) -> int:
    return (code >> _POORLY_MIXED_BITS) & (MARK_SLOTS - 1)


@inline
def is_marked(marks_address: int, code: int) -> bool:
    """Whether some thread is searching this node."""
    return words_at(marks_address)[_slot_of(code)] == code


@inline
def mark(marks_address: int, code: int) -> None:
    """Tell the other threads that this one is entering a node."""
    words_at(marks_address)[_slot_of(code)] = code


@inline
def unmark(marks_address: int, code: int) -> None:
    """Tell the other threads that this one has left a node."""
    words_at(marks_address)[_slot_of(code)] = _NO_MARK


@inline
def is_needless(board: Geometry, context: Context, empty: int, goal: int, horizon: int) -> bool:
    """Whether the search is over, or another thread has settled a node on `context.path` above this one."""
    needless = context.nodes > context.node_limit or job_at(context.job_address).result != UNSOLVED
    for ancestor_empty in range(empty + 1, context.root_empty + 1):
        goal = 1 - goal
        horizon += 1
        known = recall(board, table_for(context, horizon), context.path[ancestor_empty])
        needless |= known.low >= goal or known.high < goal
    return needless
