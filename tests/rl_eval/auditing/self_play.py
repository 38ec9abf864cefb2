"""A small AlphaZero as people write one, with a switch for each usual bug. It shares no code with c4oracle."""

import math
from functools import cache

import numpy as np

ROWS, COLUMNS = 6, 7
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (-1, 1))


def is_won(board, row, column, bug):
    for down, right in DIRECTIONS[: 3 if bug == "no rising diagonal" else 4]:
        count = 1
        for sign in (1, -1):
            r, c = row + sign * down, column + sign * right
            while 0 <= r < ROWS and (0 <= c < COLUMNS or bug == "wraps") and count < 4:
                if board[r * COLUMNS + c % COLUMNS] != board[row * COLUMNS + column]:
                    break
                count += 1
                r, c = r + sign * down, c + sign * right
        if count >= (3 if bug == "three win" else 4):
            return True
    return False


def play(board, column, bug):
    """The board from the next player's side, and its value to that player if the game is over."""
    row = max(row for row in range(ROWS) if not board[row * COLUMNS + column])
    after = [-cell for cell in board]
    after[row * COLUMNS + column] = -1
    is_full = all(after[:COLUMNS])
    if is_won(after, row, column, bug) and not (is_full and bug == "full board first"):
        return after, 1 if bug == "result's sign" else -1
    return after, (-1 if bug == "draw is a loss" else 0) if is_full else None


class Node:
    def __init__(self, board, end, network):
        self.board, self.end, self.children = board, end, {}
        self.visits, self.totals = [0] * COLUMNS, [0.0] * COLUMNS
        self.legal = [column for column in range(COLUMNS) if not board[column]]
        if end is None:
            outputs = np.dot(board, network[:-1]) + network[-1]
            weights = np.exp(outputs[self.legal])
            self.priors = dict(zip(self.legal, (weights / weights.sum()).tolist(), strict=True))
        self.value = math.tanh(outputs[-1]) if end is None else end


def simulate(node, network, bug):
    scale = 1.5 * math.sqrt(1 + sum(node.visits))

    def score(move):
        return node.totals[move] / max(node.visits[move], 1) + scale * node.priors[move] / (1 + node.visits[move])

    move = max(node.legal, key=score)
    child = node.children.get(move)
    if child is None:
        child = node.children[move] = Node(*play(node.board, move, bug), network)
        value = child.value
    else:
        value = child.end if child.end is not None else simulate(child, network, bug)
    value = value if bug == "backup's sign" else -value
    node.visits[move] += 1
    node.totals[move] += value
    return value


def quiet_opening(plies, rng):
    """Random moves, none of which ends the game."""
    board = [0] * ROWS * COLUMNS
    for _ in range(plies):
        outcomes = [play(board, column, None) for column in range(COLUMNS) if not board[column]]
        boards = [after for after, end in outcomes if end is None] or [board]
        board = boards[rng.integers(len(boards))]
    return board


@cache
def self_play(bug=None, games=100, simulations=16, sharpness=0.03, seed=0, opening=0):
    """The arrays of one iteration, by an untrained linear network. With no simulations, it plays its own policy."""
    rng = np.random.default_rng(seed)
    network = rng.normal(size=(ROWS * COLUMNS + 1, COLUMNS + 1)) * sharpness
    rows = []
    for game in range(games):
        node, steps = Node(quiet_opening(opening, rng), None, network), []
        while node.end is None:
            values = [simulate(node, network, bug) for _ in range(simulations)]
            weights = np.array(node.visits if simulations else [node.priors.get(move, 0) for move in range(COLUMNS)])
            policy = weights / weights.sum()
            move = rng.choice(COLUMNS, p=policy)
            steps.append((node.board, policy, move, np.mean(values or node.value), node.value))
            node = Node(*play(node.board, move, bug), network)
        rows += [
            (*step, node.end * (-1) ** left, left, game)
            for left, step in zip(range(len(steps), 0, -1), steps, strict=True)
        ]
    names = ("board", "pi", "action", "search_value", "network_value", "z", "plies_left", "game")
    arrays = {name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=True)}
    return arrays | {"board": arrays["board"].reshape(-1, ROWS, COLUMNS).astype(np.float32), "z": arrays["z"] * 1.0}
