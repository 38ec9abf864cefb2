"""The rules, compiled."""

from c4oracle.solver.search.plain.layout import MOST_CELLS, Rules
from c4oracle.solver.search.tuned.intrinsics import inline, lowest_index


@inline
def playable_cells(rules: Rules, occupied: int) -> int:
    empty = rules.area & ~occupied
    if not rules.has_gravity:
        return empty
    without_sign_bits = (1 << (MOST_CELLS - rules.width)) - 1
    on_a_stone = (occupied >> rules.width) & without_sign_bits
    return empty & (on_a_stone | rules.bottom_row)


@inline
def has_line(rules: Rules, stones: int) -> bool:
    found = False
    for index in range(rules.line_count):
        found |= (rules.lines[index] & ~stones) == 0
    return found


@inline
def action_of(rules: Rules, move: int) -> int:
    cell = lowest_index(move)
    return cell % rules.width if rules.has_gravity else cell


@inline
def image_of(rules: Rules, symmetry: int, cells: int) -> int:
    image = 0
    for place in range(8):
        image |= rules.byte_images[symmetry, place, (cells >> (8 * place)) & 255]
    return image
