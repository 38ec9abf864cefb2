"""From a job's range of scores to questions for the search."""

from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.plain.layout import Context, Jobs, Rules, Table
from c4oracle.solver.search.plain.search import attacker_wins, is_spent
from c4oracle.solver.search.plain.table import Node
from c4oracle.solver.search.tuned.intrinsics import inline
from c4oracle.solver.search.tuned.vectors import popcount

_QUICK_STONES = 4


@inline
def _stones_in_question(empty: int, goal: int) -> int:
    """A goal above 0 is a win with at most this many stones. Any other is no loss to so many."""
    return (empty + 1) // 2 - goal + 1 if goal > 0 else empty // 2 + goal


@inline
def _next_goal(empty: int, least: int, most: int, low: int, high: int) -> int:
    """The score to ask for, when it is known to be from `least` to `most`, and matters from `low` to `high`.

    Quick wins come first, since a deep search can be slow to come upon them. Then who wins, and then how soon.
    """
    may_win = min(most, high) > 0
    may_lose = max(least, low) < 0
    stones_to_win = _stones_in_question(empty, most) if may_win else _QUICK_STONES + 1
    stones_to_lose = _stones_in_question(empty, least + 1) if may_lose else _QUICK_STONES + 1
    if min(stones_to_win, stones_to_lose) <= _QUICK_STONES:
        return most if stones_to_win <= stones_to_lose else least + 1
    if max(least, low) > 0:
        return min(most, high)
    if min(most, high) < 0:
        return max(least, low) + 1
    return 1 if may_win else 0


@inline
def _score(rules: Rules, context: Context, table: Table, mover: int, opponent: int, low: int, high: int) -> int:
    """Clamped to the range; or NO_SCORE if the search is spent."""
    empty = popcount(rules.area & ~(mover | opponent))
    least = -(empty // 2)
    most = (empty + 1) // 2
    while max(least, low) < min(most, high):
        goal = _next_goal(empty, least, most, low, high)
        stones = _stones_in_question(empty, goal)
        if goal > 0:
            is_reached = attacker_wins(rules, context, table, Node(mover, opponent, True), stones)
        else:
            is_reached = not attacker_wins(rules, context, table, Node(opponent, mover, False), stones)
        if is_spent(context):
            return NO_SCORE
        if is_reached:
            least = goal
        else:
            most = goal - 1
    return min(max(least, low), high)


def solve_jobs(rules: Rules, context: Context, table: Table, jobs: Jobs, nodes_for_all: int) -> bool:
    """Fill in the jobs' results. Returns false if it ends early: at a stop, or at a limit that it may not pass over."""
    limit_of_all = context.nodes + nodes_for_all
    for job in jobs:
        if job.result == NO_SCORE:
            context.node_limit = min(context.nodes + job.max_nodes, limit_of_all)
            job.result = _score(rules, context, table, job.mover, job.opponent, job.low, job.high)
            if job.result == NO_SCORE and (context.is_stopped or context.nodes > limit_of_all or not job.may_fail):
                return False
    return True
