"""Alpha-beta with a null window, put as a question: can the attacker force a line with so many more stones?

A score says with which stone the winner wins, so every bound on one is such a question about one of the players.
"""

from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.search.plain.bounds import pairing_holds, potential_holds, undominated
from c4oracle.solver.search.plain.layout import MOST_CELLS, Context, Rules, Table
from c4oracle.solver.search.plain.rules import playable_cells
from c4oracle.solver.search.plain.table import NOT_STORED, Node, find, folded, store
from c4oracle.solver.search.tuned.bits import without_lowest
from c4oracle.solver.search.tuned.intrinsics import compiled, inline, lowest_index
from c4oracle.solver.search.tuned.vectors import popcount

_LONGEST_WEIGHED_GAP = 8


@inline
def is_spent(context: Context) -> bool:
    """Whether the search must end. What it returns from then on means nothing, and is not stored."""
    return context.nodes > context.node_limit or context.is_stopped != 0


@inline
def _find_gaps(rules: Rules, own: int, other: int, stones_left: int, gaps: Integers) -> tuple[Integers, int]:
    """The gaps of the lines that a player can still fill in time, and the cells that would fill one."""
    count = 0
    threats = 0
    for index in range(rules.line_count):
        gap = rules.lines[index] & ~own
        gaps[count] = gap
        is_live = ((gap & other) == 0) & (popcount(gap) <= stones_left)
        count += is_live
        threats |= gap * (is_live & (without_lowest(gap) == 0))
    return gaps[:count], threats


@inline
def _add_weights(context: Context, row: int, gaps: Integers, factor: int) -> None:
    """Each line adds to its empty cells, and the more the fuller it is."""
    for gap in gaps:
        weight = factor << max(_LONGEST_WEIGHED_GAP - popcount(gap), 0)
        cells = gap
        while cells:
            context.weights[row, lowest_index(cells)] += weight
            cells = without_lowest(cells)


@inline
def _heaviest(context: Context, row: int, moves: int) -> int:
    best = lowest_index(moves)
    while moves:
        cell = lowest_index(moves)
        if context.weights[row, cell] > context.weights[row, best]:
            best = cell
        moves = without_lowest(moves)
    return 1 << best


@compiled
def attacker_wins(rules: Rules, context: Context, table: Table, node: Node, stones_left: int) -> bool:
    """Whether the attacker fills a line first, with at most `stones_left` more stones. Nobody has one yet."""
    context.nodes += 1
    attacker, defender, is_attackers_turn = node
    empty = popcount(rules.area & ~(attacker | defender))
    stones_left = min(stones_left, (empty + is_attackers_turn) // 2)

    # Step 1. Find the live lines. One that holds a stone of the other player, or is too late, decides nothing.
    attackers_gaps, attackers_threats = _find_gaps(rules, attacker, defender, stones_left, context.attackers_gaps)
    if len(attackers_gaps) == 0:
        return False
    defenders_stones = stones_left - is_attackers_turn
    defenders_gaps, defenders_threats = _find_gaps(rules, defender, attacker, defenders_stones, context.defenders_gaps)

    # Step 2. Take a win. Otherwise block the other's, and never open the cell of one: such moves lose at once.
    moves = playable_cells(rules, attacker | defender)
    own_threats = attackers_threats if is_attackers_turn else defenders_threats
    others_threats = defenders_threats if is_attackers_turn else attackers_threats
    if moves & own_threats:
        return is_attackers_turn
    if is_attackers_turn and stones_left == 1:
        return False
    blocks = moves & others_threats
    if blocks:
        moves = blocks
    if rules.has_gravity:
        moves &= ~(others_threats << rules.width)
    if moves == 0 or without_lowest(blocks):
        return not is_attackers_turn

    # Step 3. Look in the table, and try the bounds.
    if not rules.has_gravity and potential_holds(attackers_gaps, is_attackers_turn):
        return False
    key = folded(rules, node)
    index = find(table, key)
    if index != NOT_STORED:
        if stones_left <= table[index].too_few_stones:
            return False
        if 0 < table[index].enough_stones <= stones_left:
            return True
    if not rules.has_gravity and not blocks:
        if is_attackers_turn and pairing_holds(context, attackers_gaps):
            store(table, key, stones_left, False)
            return False
        moves = undominated(context, moves, attackers_gaps, defenders_gaps)

    # Step 4. Try the moves, those in the most and fullest lines first, until one gives the mover its way.
    if not blocks:
        for cell in range(MOST_CELLS):
            context.weights[empty, cell] = 0
        _add_weights(context, empty, attackers_gaps, 2)
        _add_weights(context, empty, defenders_gaps, 1)
    is_won = not is_attackers_turn
    while moves and is_won != is_attackers_turn:
        move = _heaviest(context, empty, moves)
        moves ^= move
        child = Node(attacker | move, defender, False) if is_attackers_turn else Node(attacker, defender | move, True)
        is_won = attacker_wins(rules, context, table, child, stones_left - is_attackers_turn)
        if is_spent(context):
            return False
    store(table, key, stones_left, is_won)
    return is_won
