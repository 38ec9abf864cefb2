"""Negamax with a null window, over all of a node's children at once.

Every search asks one question: is the mover's score at least `goal`? For a goal above 0 the mover
attacks, and must win by a deadline. Otherwise the mover defends, and must last past one. The
*horizon* is the number of plies up to that deadline. A move reaches the goal if the opponent then
falls short of `1 - goal`.

Searches share a precondition: the mover cannot win at once, and has a safe move (one after which
the opponent cannot either). Only safe moves are tried, since any other has the lowest score there is.
"""

from c4oracle.solver.search.tuned.bits import without_lowest
from c4oracle.solver.search.tuned.bounds import follow_up_score
from c4oracle.solver.search.tuned.cooperation import is_marked, is_needless, mark, unmark
from c4oracle.solver.search.tuned.geometry import Geometry
from c4oracle.solver.search.tuned.intrinsics import compiled, inline, lowest_index, prefetch
from c4oracle.solver.search.tuned.layout import NO_MARKS
from c4oracle.solver.search.tuned.lines import safe_moves, threats
from c4oracle.solver.search.tuned.ordering import (
    Node,
    most_promising,
    move_priorities,
    note_success,
    situation_of,
    update_windows,
)
from c4oracle.solver.search.tuned.table import Bounds, Table, bucket_of, code_of, folded, recall, remember, table_for
from c4oracle.solver.search.tuned.vectors import ALL_LANES, Lanes, LaneSet, lane, zero_lanes
from c4oracle.solver.search.tuned.views import Context

STOPPED = -1000
"""In place of a score: the search ran out of nodes, or is not needed."""

_LAST_CHANCE_HORIZON = 3  # the attacker's last chance is a move that leaves no safe reply
_TACTICAL_HORIZON = 5  # this near the deadline, the table, bounds and weights cost more than they save
_SHARED_HORIZON = 18  # farther than this, nodes are in the shared table, and threads keep out of each other's way


@inline
def _plies_to_deadline(empty: int, goal: int) -> int:
    """The horizon. A win scores 1 with the winner's last stone, and 1 more for each stone to spare."""
    if goal > 0:
        # The mover's win must score `goal` or more, and comes on an odd ply.
        own_stones_left = (empty + 1) >> 1
        return 2 * (own_stones_left - goal) + 1
    # The opponent's win must not score `1 - goal` or more, and comes on an even ply.
    their_stones_left = empty >> 1
    return 2 * (their_stones_left + goal)


@compiled
def _tactics(board: Geometry, context: Context, mover: int, occupied: int, safe: int, horizon: int) -> bool:
    """Whether the mover reaches the goal with one of the `safe` moves, by plain search, forcing moves first."""
    context.nodes += 1
    moves = board.columns & safe
    children = ALL_LANES ^ zero_lanes(moves)
    occupied_after = moves | occupied
    threats_after = threats(board, moves | mover, occupied_after)
    replies = safe_moves(board, occupied_after, threats_after)
    if children & zero_lanes(replies):
        return True
    if horizon <= _LAST_CHANCE_HORIZON:
        return False

    opponent = mover ^ occupied
    forcing = children & zero_lanes(without_lowest(replies))
    while children:
        child = lowest_index(forcing if forcing else children)
        forcing = without_lowest(forcing)
        children ^= 1 << child
        if not _tactics(board, context, opponent, lane(occupied_after, child), lane(replies, child), horizon - 1):
            return True
    return False


@inline
def _prefetch_children(board: Geometry, table: Table, keys: Lanes, children: LaneSet) -> None:
    while children:
        code = code_of(board, lane(keys, lowest_index(children)))
        prefetch(bucket_of(board, table, code))
        children = without_lowest(children)


@inline
def _recall_children(
    board: Geometry, table: Table, keys: Lanes, children: LaneSet, goal: int, floor: int
) -> tuple[int, LaneSet]:
    """The best result, from `floor` up, that the table gives for a move; and the children not known to fall short."""
    best = floor
    pending = children
    while pending:
        child = lowest_index(pending)
        pending = without_lowest(pending)
        known = recall(board, table, code_of(board, lane(keys, child)))
        at_most = -known.low
        at_least = -known.high
        falls_short = at_most < goal
        success = at_least if at_least >= goal else floor
        best = max(best, at_most if falls_short else success)
        children ^= falls_short << child
    return best, children


@compiled
def search(
    board: Geometry,
    context: Context,
    mover: int,
    occupied: int,
    their_threats: int,
    last_move: int,
    empty: int,
    goal: int,
    code: int,
) -> int:
    """A lower bound on the score that is at least `goal`, an upper bound below it, or STOPPED.

    Args:
        board: The board size.
        context: This thread's.
        mover: The mover's stones.
        occupied: Both players' stones.
        their_threats: The opponent's threats.
        last_move: The opponent's last stone, or 0 at the root.
        empty: The number of empty cells.
        goal: The score to reach.
        code: The position's code in the table.
    """
    # Step 1. Bound the score: neither side wins with its next stone. With two cells left, that makes a draw.
    lowest = -(max(empty - 2, 0) >> 1)
    highest = (empty - 1) >> 1
    if lowest >= goal:
        return lowest
    if highest < goal:
        return highest

    # Step 2. Near the deadline, leave it to a plain search.
    safe = safe_moves(board, occupied, their_threats)
    horizon = _plies_to_deadline(empty, goal)
    if horizon <= _TACTICAL_HORIZON:
        reaches_goal = _tactics(board, context, mover, occupied, safe, horizon)
        return goal if reaches_goal else goal - 1

    # Step 3. Count the node.
    nodes_before = context.nodes
    context.nodes = nodes_before + 1
    if nodes_before > context.node_limit:
        return STOPPED

    # Step 4. Make every move, and fetch the children's table entries while other work goes on.
    opponent = mover ^ occupied
    moves = board.columns & safe
    children = ALL_LANES ^ zero_lanes(moves)
    stones_after = moves | mover
    occupied_after = moves | occupied
    child_keys = folded(board, occupied_after + (opponent + board.bottom))
    child_table = table_for(context, horizon - 1)
    tabled_children = children if horizon - 1 > _TACTICAL_HORIZON else 0
    _prefetch_children(board, child_table, child_keys, tabled_children)

    # Step 5. A move that leaves no safe reply wins as soon as any can.
    threats_after = threats(board, stones_after, occupied_after)
    replies = safe_moves(board, occupied_after, threats_after)
    if children & zero_lanes(replies):
        return highest

    # Step 6. See what the mover secures by following up after some move.
    secured = follow_up_score(board, stones_after, occupied_after, threats_after, children, empty - 1, goal)
    if secured >= goal:
        return secured

    # Step 7. Order the moves, while their table entries are still on the way.
    update_windows(context, empty, last_move)
    priorities = board.actions
    if without_lowest(children):
        situation = situation_of(empty, goal, horizon)
        node = Node(mover, occupied, their_threats, last_move, empty)
        priorities = move_priorities(board, context, situation, node, moves, threats_after, children)

    # Step 8. Ask the table about the children, and drop those that fall short.
    best, undecided = _recall_children(board, child_table, child_keys, tabled_children, goal, lowest)
    if best >= goal:
        return best
    falling_short = tabled_children ^ undecided
    children ^= falling_short
    has_choice = without_lowest(children) != 0

    # Step 9. Search them, the most promising first, until one reaches the goal.
    marks = context.marks_address if horizon > _SHARED_HORIZON else NO_MARKS
    is_shared = marks != NO_MARKS
    all_children = children
    postponed = 0
    while children and best < goal:
        not_postponed = children & ~postponed
        child = most_promising(priorities, not_postponed if not_postponed else children)
        child_code = code_of(board, lane(child_keys, child))
        move = lane(moves, child)

        if is_shared:
            # Step 9a. Leave if another thread has settled this node, or one above it.
            context.path[empty] = code
            if is_needless(board, context, empty, goal, horizon):
                return STOPPED
            known = recall(board, table_for(context, horizon), code)
            if known.low >= goal:
                return known.low
            if known.high < goal:
                return known.high

            # Step 9b. Threads share the first move, which often settles the node, and split the others.
            is_first_move = children == all_children
            if not_postponed and not is_first_move and is_marked(marks, child_code):
                postponed |= 1 << child
                continue

            # Step 9c. Choose again if another thread has settled a child.
            recalled, undecided = _recall_children(board, child_table, child_keys, children, goal, best)
            if recalled >= goal or undecided != children:
                best = recalled
                children = undecided
                continue
            mark(marks, child_code)

        child_score = search(
            board, context, opponent, occupied | move, lane(threats_after, child), move, empty - 1, 1 - goal, child_code
        )
        if is_shared:
            unmark(marks, child_code)
        if child_score == STOPPED:
            if is_shared:
                continue  # step 9a tells whether this is the node to go on from
            return STOPPED
        children ^= 1 << child
        best = max(best, -child_score)
        if has_choice and best >= goal:
            note_success(context, empty, last_move, move)

    # Step 10. Store what was proved.
    proved = Bounds(best, highest) if best >= goal else Bounds(lowest, best)
    remember(board, table_for(context, horizon), code, proved, context.nodes - nodes_before)
    return best
