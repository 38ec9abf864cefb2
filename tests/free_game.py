"""A game as unlike Connect 4 as the Game interface allows: no gravity, eight symmetries, and states of two words.

It is tic-tac-toe, written for clarity alone. What works on it knows of a game only through `Game` and `Truth`.
"""

import itertools
from functools import cache

import numpy as np

from c4oracle.solver import Board, Game, Outcome, PositionError, Symmetry, Threats, Truth

STATE = np.dtype([("mover", "<i8"), ("opponent", "<i8")])
CELL_BITS = 1 << np.arange(9)
GRID = np.arange(9).reshape(3, 3)
LINES = [int(CELL_BITS[line].sum()) for line in (*GRID, *GRID.T, GRID.diagonal(), GRID[::-1].diagonal())]


class FreeBoard(Board):
    def __post_init__(self):
        """Any size will do."""


def has_line(stones):
    return np.any([(stones & line) == line for line in LINES], axis=0)


def states_of(mover, opponent):
    states = np.empty(np.shape(mover), STATE)
    states["mover"] = mover
    states["opponent"] = opponent
    return states


def holds(stones):
    """(N, 9): whether each cell has one of the stones."""
    return (stones[:, None] & CELL_BITS) != 0


class TicTacToe(Game):
    board = FreeBoard(3, 3)
    action_names = tuple(column + row for row in "321" for column in "abc")
    centre_first = (4, 1, 3, 5, 7, 0, 2, 6, 8)
    symmetries = tuple(
        Symmetry(f"{turns} turns, {flips} flips", tuple(np.rot90(GRID.T if flips else GRID, turns).ravel().tolist()))
        for turns, flips in list(itertools.product(range(4), range(2)))[1:]
    )

    def start(self, count):
        return np.zeros(count, STATE)

    def legal(self, states):
        return ~holds(states["mover"] | states["opponent"]) & ~has_line(states["opponent"])[:, None]

    def play(self, states, actions):
        return states_of(states["opponent"], states["mover"] | CELL_BITS[actions])

    def outcome(self, states):
        plies = self.plies(states)
        without_winner = np.where(plies == 9, Outcome.DRAW, Outcome.UNFINISHED)
        return np.where(has_line(states["opponent"]), 2 - plies % 2, without_winner)

    def cells(self, states):
        return (holds(states["mover"]).astype(np.int8) - holds(states["opponent"])).reshape(-1, 3, 3)

    def transform(self, states, symmetry):
        image_bits = CELL_BITS[list(symmetry.actions)]
        return states_of(holds(states["mover"]) @ image_bits, holds(states["opponent"]) @ image_bits)

    def threats(self, states):
        legal = self.legal(states)
        wins = legal & has_line(states["mover"][:, None] | CELL_BITS)
        blocks = legal & has_line(states["opponent"][:, None] | CELL_BITS)
        return Threats(wins, blocks, np.zeros_like(legal))

    def winning_cells(self, states):
        in_lines = [np.where((states["opponent"] & line) == line, line, 0) for line in LINES]
        return holds(np.bitwise_or.reduce(in_lines)).reshape(-1, 3, 3)

    def key_after(self, key, actions):
        raise NotImplementedError("only a Position needs it, and this board has none")

    def pack(self, cells):
        cells = np.reshape(cells, (-1, 9))
        states = states_of((cells == 1) @ CELL_BITS, (cells == -1) @ CELL_BITS)
        faulty = np.flatnonzero(~np.isin(cells.sum(axis=1), (0, -1)))
        states[faulty] = self.start(1)
        return states, dict.fromkeys(faulty.tolist(), "wrong counts")

    def histories(self, states):
        found = [every_game().get(state) for state in states.tolist()]
        return self.pad([actions or [] for actions in found]), np.array([actions is not None for actions in found])

    def uniform_states(self, ply, count, rng):
        states = np.array([state for state, actions in every_game().items() if len(actions) == ply], STATE)
        return rng.choice(states[~self.finished(states)], count)

    def parse_moves(self, text, zero_based=False):
        names = [text[start : start + 2] for start in range(0, len(text), 2)]
        for number, name in enumerate(names, 1):
            if name not in self.action_names:
                raise PositionError(f"move {number} is no cell")
        return [self.action_names.index(name) for name in names]

    def check_moves(self, actions):
        states = self.start(1)
        for number, action in enumerate(actions, 1):
            if not self.allows(states, np.array([action]))[0]:
                raise PositionError(f"move {number} is illegal")
            states = self.play(states, np.array([action]))


TIC_TAC_TOE = TicTacToe()


@cache
def every_game():
    """For each reachable state, in order of ply, some actions that reach it."""
    layer = {(0, 0): []}
    games = {}
    while layer:
        games |= layer
        children, legal = TIC_TAC_TOE.children(np.array(list(layer), STATE))
        histories = list(layer.values())
        layer = {children[row, action].item(): [*histories[row], action] for row, action in np.argwhere(legal).tolist()}
    return games


@cache
def minimax(mover, opponent):
    empty = [bit for bit in CELL_BITS.tolist() if not bit & (mover | opponent)]
    if any(opponent & line == line for line in LINES):
        return -(len(empty) // 2 + 1)
    return max((-minimax(opponent, mover | bit) for bit in empty), default=0)


class TicTacToeTruth(Truth):
    game = TIC_TAC_TOE
    threads = 1

    def search(self, task):
        scores = [minimax(*state) for state in task.states.tolist()]
        return np.clip(scores, task.low, task.high).astype(np.int8)
