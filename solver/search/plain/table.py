"""One thread's transposition table. An entry holds its whole position, so it is never taken for another."""

from typing import NamedTuple

from c4oracle.solver.search.plain.layout import Rules, Table
from c4oracle.solver.search.plain.rules import image_of
from c4oracle.solver.search.tuned.intrinsics import inline
from c4oracle.solver.search.tuned.vectors import popcount

NOT_STORED = -1

_MOST_STONES_TO_FOLD = 12  # with more, a search seldom meets a position's images
_MIXERS = (0x2545F4914F6CDD1D, 0x5851F42D4C957F2D)  # odd, and with about half their bits set


class Node(NamedTuple):
    attacker: int
    defender: int
    is_attackers_turn: bool


@inline
def folded(rules: Rules, node: Node) -> Node:
    """The lowest of it and its images, which all have one result."""
    lowest = (node.attacker, node.defender)
    if popcount(node.attacker | node.defender) <= _MOST_STONES_TO_FOLD:
        for symmetry in range(rules.symmetry_count):
            image = (image_of(rules, symmetry, node.attacker), image_of(rules, symmetry, node.defender))
            if image < lowest:
                lowest = image
    return Node(lowest[0], lowest[1], node.is_attackers_turn)


@inline
def _bucket(table: Table, node: Node) -> int:
    """The first of its two entries."""
    mixed = (node.attacker ^ (node.attacker >> 29)) * _MIXERS[0] + (node.defender ^ (node.defender >> 29)) * _MIXERS[1]
    return (mixed >> 32) & (len(table) - 2)


@inline
def find(table: Table, node: Node) -> int:
    """Its entry's index, or NOT_STORED."""
    first = _bucket(table, node)
    for index in range(first, first + 2):
        entry = table[index]
        has_its_stones = entry.attacker == node.attacker and entry.defender == node.defender
        if has_its_stones and entry.is_attackers_turn == node.is_attackers_turn:
            return index
    return NOT_STORED


@inline
def store(table: Table, node: Node, stones_left: int, is_won: bool) -> None:
    """A bucket's first entry keeps the earliest position that has come, and its second takes any."""
    index = find(table, node)
    if index == NOT_STORED:
        index = _bucket(table, node)
        if 0 < popcount(table[index].attacker | table[index].defender) < popcount(node.attacker | node.defender):
            index += 1
        table[index].attacker = node.attacker
        table[index].defender = node.defender
        table[index].is_attackers_turn = node.is_attackers_turn
        table[index].too_few_stones = 0
        table[index].enough_stones = 0
    if is_won:
        table[index].enough_stones = stones_left
    else:
        table[index].too_few_stones = stones_left
