"""Slow, obvious rules and minimax for any board. A position is a string of X, O and dots, with the top row first."""

from functools import cache
from itertools import product


@cache
def lines_of(board):
    lines = []
    for row, column, (down, right) in product(
        range(board.height), range(board.width), [(0, 1), (1, 0), (1, 1), (1, -1)]
    ):
        places = [(row + step * down, column + step * right) for step in range(board.line)]
        if all(0 <= y < board.height and 0 <= x < board.width for y, x in places):
            lines.append([y * board.width + x for y, x in places])
    return lines


def winning_cells(board, cells):
    full = [line for line in lines_of(board) if cells[line[0]] != "." and len({cells[cell] for cell in line}) == 1]
    return sorted({cell for line in full for cell in line})


def children(board, cells):
    """By action. A finished game has none."""
    if winning_cells(board, cells):
        return {}
    stone = "O" if cells.count("X") > cells.count("O") else "X"
    empty = [cell for cell, mark in enumerate(cells) if mark == "."]
    by_action = {cell % board.width if board.gravity else cell: cell for cell in empty}  # the lowest comes last
    return {action: cells[:cell] + stone + cells[cell + 1 :] for action, cell in by_action.items()}


@cache
def score(board, cells):
    after = children(board, cells)
    if after:
        return max(-score(board, child) for child in after.values())
    return -(cells.count(".") // 2 + 1) if winning_cells(board, cells) else 0


def random_game(board, rng, plies):
    """The actions and the last position of a game that goes on for as long as it can, up to so many plies."""
    actions = []
    cells = "." * board.cells
    while len(actions) < plies and (after := children(board, cells)):
        going_on = [action for action, child in after.items() if not winning_cells(board, child)]
        actions.append(int(rng.choice(going_on or list(after))))
        cells = after[actions[-1]]
    return actions, cells


@cache
def maker_fills_one(gaps, is_makers_turn):
    """Whether a player can take all the cells of one of these sets, against one who only blocks."""
    if not gaps or frozenset() in gaps:
        return bool(gaps)
    cells = frozenset().union(*gaps)
    if is_makers_turn:
        return any(maker_fills_one(frozenset(gap - {cell} for gap in gaps), False) for cell in cells)
    return all(maker_fills_one(frozenset(gap for gap in gaps if cell not in gap), True) for cell in cells)
