"""Slow, obvious versions of the rules and the search, to test the fast ones against.

A game is a tuple of columns, each a string of X and O from the bottom up.
"""

from functools import cache

import numpy as np

from c4oracle.solver import Board, Position
from c4oracle.solver.common.arrays import distinct
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE

DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))

# The rules.


def ply_of(columns):
    return sum(len(column) for column in columns)


def mover_of(columns):
    return "XO"[ply_of(columns) % 2]


def open_actions(board, columns):
    """The columns with room for a stone, whether or not the game is won."""
    return [action for action in range(board.width) if len(columns[action]) < board.height]


def drop(columns, action):
    """The game after a move."""
    return (*columns[:action], columns[action] + mover_of(columns), *columns[action + 1 :])


def stone_at(columns, x, y):
    """X or O; None for an empty cell, or one off the board."""
    if 0 <= x < len(columns) and 0 <= y < len(columns[x]):
        return columns[x][y]
    return None


def is_in_four(columns, x, y):
    """Whether the stone in column x and row y is in a line of four."""
    stone = columns[x][y]

    def like_stones_toward(dx, dy):
        distance = 1
        while stone_at(columns, x + distance * dx, y + distance * dy) == stone:
            distance += 1
        return distance - 1

    return any(like_stones_toward(dx, dy) + 1 + like_stones_toward(-dx, -dy) >= 4 for dx, dy in DIRECTIONS)


def makes_four(columns, action):
    """Whether the top stone of a column is in a line of four."""
    return is_in_four(columns, action, len(columns[action]) - 1)


def can_win(board, columns):
    """Whether the mover has a winning move."""
    return any(makes_four(drop(columns, action), action) for action in open_actions(board, columns))


def columns_of(board, actions):
    """The game after some moves."""
    columns = ("",) * board.width
    for action in actions:
        columns = drop(columns, action)
    return columns


def key_of(board, columns):
    """In each column, a bit for each of the mover's stones and a marker on the first free cell."""
    mover = mover_of(columns)
    key = 0
    for action, column in enumerate(columns):
        movers_rows = [row for row, stone in enumerate(column) if stone == mover]
        for row in [*movers_rows, len(column)]:
            key += 1 << (action * (board.height + 1) + row)
    return key


# The search.


def win_score(board, ply):
    """The score of a win by the move that is made with `ply` stones on the board."""
    return (board.cells + 1 - ply) // 2


def minimax(board):
    """A function from a game to its move scores, and the table of all the unfinished games it has met."""
    seen = {}

    def move_score(columns, action):
        if len(columns[action]) == board.height:
            return None
        after = drop(columns, action)
        if makes_four(after, action):
            return win_score(board, ply_of(columns))
        if ply_of(after) == board.cells:
            return 0
        return -best(move_scores(after))

    def move_scores(columns):
        if columns not in seen:
            seen[columns] = [move_score(columns, action) for action in range(board.width)]
        return seen[columns]

    return move_scores, seen


def best(move_scores):
    return max(score for score in move_scores if score is not None)


@cache
def whole_4x4():
    """The key and the move scores of every unfinished 4x4 position."""
    board = Board(4, 4)
    move_scores, seen = minimax(board)
    move_scores(columns_of(board, []))
    keys = [key_of(board, columns) for columns in seen]
    rows = [[NO_SCORE if score is None else score for score in scores] for scores in seen.values()]
    return np.array(keys), np.array(rows)


def exhaustive(position):
    """Every unfinished position that follows one, and its score, by minimax with no pruning at all.

    It borrows the array form of the rules, which `solver/test_rules.py` checks against the functions above.
    """
    board = position.board
    layers = [np.array([position.key])]
    while len(layers[-1]):
        after, legal = bitboards.children(board, layers[-1])
        layers.append(distinct(after[legal & ~bitboards.finished(board, after)]))

    scores = [np.empty(0, np.int64) for _ in layers]
    for depth in reversed(range(len(layers) - 1)):
        after, legal = bitboards.children(board, layers[depth])
        move_scores = np.where(bitboards.lost(board, after), win_score(board, position.ply + depth), 0)
        goes_on = legal & ~bitboards.finished(board, after)
        rows_in_next_layer = layers[depth + 1].searchsorted(after[goes_on])
        move_scores[goes_on] = -scores[depth + 1][rows_in_next_layer]
        scores[depth] = np.where(legal, move_scores, NO_SCORE).max(axis=1)
    return np.concatenate(layers), np.concatenate(scores)


# Random positions.


def random_safe_action(board, columns, rng):
    """A move after which the opponent cannot win at once, or None."""
    for action in rng.permutation(board.width).tolist():
        if action in open_actions(board, columns) and not can_win(board, drop(columns, action)):
            return action
    return None


def random_actions(board, ply, rng):
    """A random game of `ply` moves that is not over, with no win in one on the board."""
    actions = []
    while len(actions) < ply:
        action = random_safe_action(board, columns_of(board, actions), rng)
        if action is None:
            actions = []
        else:
            actions.append(action)
    return actions


def random_position(board, ply, rng):
    """The Position after `random_actions`."""
    return Position.from_actions(random_actions(board, ply, rng), board)


def reachable_keys(board):
    """The key of every position, finished or not, by the array form of the rules."""
    layers = [np.array([board.bottom])]
    while len(layers[-1]):
        after, legal = bitboards.children(board, layers[-1])
        layers.append(distinct(after[legal]))
    return np.concatenate(layers)
