"""Slow, obvious versions of the rules and the search, to test the fast ones against."""

from functools import cache

import numpy as np

from c4oracle.solver import Board, Position
from c4oracle.solver.games import bitboards


def drop(columns, action):
    """A game is a tuple of columns, each a string of X and O from the bottom up."""
    stone = "XO"[sum(map(len, columns)) % 2]
    return (*columns[:action], columns[action] + stone, *columns[action + 1 :])


def makes_four(columns, action):
    """Whether the top stone of a column is in a line of four."""
    row, stone = len(columns[action]) - 1, columns[action][-1]

    def run(dx, dy):
        x, y, length = action + dx, row + dy, 0
        while 0 <= x < len(columns) and 0 <= y < len(columns[x]) and columns[x][y] == stone:
            x, y, length = x + dx, y + dy, length + 1
        return length

    return any(run(dx, dy) + run(-dx, -dy) >= 3 for dx, dy in ((1, 0), (0, 1), (1, 1), (1, -1)))


def columns_of(board, actions):
    columns = ("",) * board.width
    for action in actions:
        columns = drop(columns, action)
    return columns


def key_of(board, columns):
    mover = "XO"[sum(map(len, columns)) % 2]
    bits = [1 << len(c) | sum(1 << row for row, stone in enumerate(c) if stone == mover) for c in columns]
    return sum(column << action * (board.height + 1) for action, column in enumerate(bits))


def minimax(board):
    """A function from a game to its move scores, and the table of all the unfinished games it has met."""
    seen = {}

    def move_scores(columns):
        if columns not in seen:
            ply, scores = sum(map(len, columns)), [None] * board.width
            for action in range(board.width):
                if len(columns[action]) < board.height:
                    after = drop(columns, action)
                    if makes_four(after, action):
                        scores[action] = (board.cells + 1 - ply) // 2
                    elif ply + 1 == board.cells:
                        scores[action] = 0
                    else:
                        scores[action] = -best(move_scores(after))
            seen[columns] = scores
        return seen[columns]

    return move_scores, seen


def best(move_scores):
    return max(score for score in move_scores if score is not None)


@cache
def whole_4x4():
    """The key and the move scores of every unfinished 4x4 position."""
    board = Board(4, 4)
    move_scores, seen = minimax(board)
    move_scores(("",) * 4)
    rows = [[-128 if score is None else score for score in scores] for scores in seen.values()]
    return np.array([key_of(board, columns) for columns in seen]), np.array(rows)


def random_actions(board, ply, rng):
    """A random game of `ply` moves that is not over, with no win in one on the board."""
    while True:
        columns, actions = ("",) * board.width, []
        while len(actions) < ply:
            for action in rng.permutation(board.width).tolist():
                after = drop(columns, action)
                replies = (reply for reply in range(board.width) if len(after[reply]) < board.height)
                if len(after[action]) <= board.height and not any(makes_four(drop(after, r), r) for r in replies):
                    columns = after
                    actions.append(action)
                    break
            else:
                break
        if len(actions) == ply:
            return actions


def random_position(board, ply, rng):
    return Position.from_actions(random_actions(board, ply, rng), board)


def exhaustive(position):
    """Every unfinished position that follows one, and its score, by minimax with no pruning at all.

    It borrows the array form of the rules, which `test_keys.py` checks against the functions above.
    """
    board, layers = position.board, [np.array([position.key])]
    while len(layers[-1]):
        after, legal = bitboards.children(board, layers[-1])
        layers.append(bitboards.distinct(after[legal & ~bitboards.finished(board, after)]))
    scores = [np.empty(0, np.int64)]
    for depth in range(len(layers) - 2, -1, -1):
        after, legal = bitboards.children(board, layers[depth])
        moves = np.where(bitboards.lost(board, after), (board.cells + 1 - position.ply - depth) // 2, 0)
        going = legal & ~bitboards.finished(board, after)
        moves[going] = -scores[0][layers[depth + 1].searchsorted(after[going])]
        scores.insert(0, np.where(legal, moves, -128).max(axis=1))
    return np.concatenate(layers), np.concatenate(scores)
