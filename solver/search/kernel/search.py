"""Negamax with a null window, over all of a node's children at once.

Every search asks one question: is the mover's score at least `goal`? For a goal above 0 the mover
attacks, and must win by a deadline. Otherwise the mover defends, and must last past one. The
*horizon* is the number of plies up to that deadline.

Searches share a precondition: the mover cannot win at once, and has a safe move (one after which
the opponent cannot either). Only safe moves are tried, since any other has the lowest score there is.
"""

from c4oracle.solver.search.kernel.bounds import follow_up_score
from c4oracle.solver.search.kernel.geometry import Geometry
from c4oracle.solver.search.kernel.intrinsics import compiled, inline, load, lowest_bit, prefetch, store
from c4oracle.solver.search.kernel.layout import BUSY, BUSY_SLOTS, NODE_LIMIT, NODES, PATH, RESULT, ROOT, UNSOLVED
from c4oracle.solver.search.kernel.lines import safe_moves, threats
from c4oracle.solver.search.kernel.ordering import move_order, note_success, situation_of
from c4oracle.solver.search.kernel.table import Table, bucket_of, code_of, folded, recall, remember, table_for
from c4oracle.solver.search.kernel.vectors import Lanes, in_lanes, lane, largest, zero_lanes

STOPPED = -1000
TACTICAL_HORIZON = 5  # this near the deadline, the table, bounds and weights cost more than they save
SHARED_HORIZON = 18  # farther than this, threads keep out of each other's subtrees


@compiled
def _tactics(g: Geometry, context: int, mover: int, filled: int, moves: int, horizon: int) -> bool:
    """Whether the mover reaches the goal with one of the safe `moves`, by plain search, forcing moves first."""
    store(context + NODES, load(context + NODES) + 1)
    move = g.columns & moves
    children, after = 255 ^ zero_lanes(move), move | filled
    replies = safe_moves(g, after, threats(g, move | mover, after))
    if children & zero_lanes(replies):
        return True
    if horizon <= 3:  # the attacker's last chance was a move that leaves no safe reply
        return False
    forcing = children & zero_lanes(replies & (replies - 1))
    while children:
        child = lowest_bit(forcing if forcing else children)
        forcing &= forcing - 1
        children ^= 1 << child
        if not _tactics(g, context, mover ^ filled, lane(after, child), lane(replies, child), horizon - 1):
            return True
    return False


@inline
def _prefetch_children(g: Geometry, table: Table, keys: Lanes, children: int) -> None:
    while children:
        prefetch(bucket_of(g, table, code_of(g, lane(keys, lowest_bit(children)))))
        children &= children - 1


@inline
def _recall_children(g: Geometry, table: Table, keys: Lanes, children: int, goal: int, low: int) -> tuple[int, int]:
    """The best result that the table gives for a child, and the children that it leaves open."""
    best, pending = low, children
    while pending:
        child = lowest_bit(pending)
        pending &= pending - 1
        child_low, child_high = recall(g, table, code_of(g, lane(keys, child)))
        fails = -child_low < goal
        best = max(best, -child_low if fails else -child_high if -child_high >= goal else low)
        children ^= fails << child
    return best, children


@inline
def _is_needless(g: Geometry, context: int, empty: int, goal: int) -> bool:
    """Whether the search is over, or another thread has settled a node above this one."""
    needless = load(context + NODES) > load(context + NODE_LIMIT) or load(load(context + RESULT)) != UNSOLVED
    for above in range(empty + 1, load(context + ROOT) + 1):
        goal = 1 - goal
        low, high = recall(g, table_for(context, above), load(context + PATH + 8 * above))
        needless |= low >= goal or high < goal
    return needless


@compiled
def search(
    g: Geometry, context: int, mover: int, filled: int, danger: int, last: int, empty: int, goal: int, code: int
) -> int:
    """A lower bound on the score that is at least `goal`, an upper bound below it, or STOPPED.

    `danger` holds the opponent's threats, `last` the opponent's last stone, and `code` the table code.
    """
    # Neither side wins with its next stone. With two cells left, that makes a draw.
    low, high = -(max(empty - 2, 0) >> 1), (empty - 1) >> 1
    if low >= goal:
        return low
    if high < goal:
        return high
    moves = safe_moves(g, filled, danger)
    horizon = (empty + 1 & -2) + 1 - 2 * goal if goal > 0 else (empty & -2) + 2 * goal
    if horizon <= TACTICAL_HORIZON:
        return goal - 1 + _tactics(g, context, mover, filled, moves, horizon)
    start = load(context + NODES)
    store(context + NODES, start + 1)
    if start > load(context + NODE_LIMIT):
        return STOPPED

    # Make every move, and fetch the children's table entries while other work goes on.
    move, other = g.columns & moves, mover ^ filled
    children, stones, after = 255 ^ zero_lanes(move), move | mover, move | filled
    keys, table = folded(g, after + (other + g.bottom)), table_for(context, empty - 1)
    stored = children if horizon > TACTICAL_HORIZON + 1 else 0
    _prefetch_children(g, table, keys, stored)

    # Settle it without a search: by a move with no safe reply, by following up, or from the table.
    made = threats(g, stones, after)
    if children & zero_lanes(safe_moves(g, after, made)):
        return high
    secured = follow_up_score(g, stones, after, made, children, empty - 1)
    if secured >= goal:
        return secured
    best, undecided = _recall_children(g, table, keys, stored, goal, low)
    if best >= goal:
        return best
    children ^= stored ^ undecided

    # Search the rest, the most promising first.
    order, choice = g.actions, children & (children - 1)
    if choice:
        order = move_order(g, context, situation_of(empty, goal, horizon), mover, filled, danger, last, made, children)
    busy = load(context + BUSY) if horizon > SHARED_HORIZON else 0
    everyone, postponed = children, 0
    while children and best < goal:
        fresh = children & ~postponed
        child = largest(order & in_lanes(fresh if fresh else children)) & 7
        child_code, cell = code_of(g, lane(keys, child)), lane(move, child)
        mark = busy + 8 * (child_code >> 8 & BUSY_SLOTS - 1)
        if busy:
            store(context + PATH + 8 * empty, code)
            if _is_needless(g, context, empty, goal):
                return STOPPED
            known_low, known_high = recall(g, table_for(context, empty), code)
            if known_low >= goal or known_high < goal:
                return known_low if known_low >= goal else known_high
            # Threads share the first move, which often settles the node, and split the others.
            if fresh and children != everyone and load(mark) == child_code:
                postponed |= 1 << child
                continue
            known, undecided = _recall_children(g, table, keys, children, goal, best)
            if known >= goal or undecided != children:
                best, children = known, undecided
                continue
            store(mark, child_code)
        score = search(g, context, other, filled | cell, lane(made, child), cell, empty - 1, 1 - goal, child_code)
        if busy:
            store(mark, 0)
        if score == STOPPED:
            if busy:
                continue  # the checks above tell whether this is the node to go on from
            return STOPPED
        children ^= 1 << child
        best = max(best, -score)
        if choice and best >= goal:
            note_success(context, empty, last, cell)

    low, high = (best, high) if best >= goal else (low, best)
    remember(g, table_for(context, empty), code, low, high, load(context + NODES) - start)
    return best
