"""What the games of the plain engine share: any size and length of line, with or without gravity."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver.board import MOST_FREE_CELLS_IN_KEY, Board
from c4oracle.solver.common.arrays import Actions, Array, Cells, Integers, Mask, States
from c4oracle.solver.common.errors import PositionError
from c4oracle.solver.game import Faults, Game, Outcome, Symmetry, Threats
from c4oracle.solver.games.grid import Grid
from c4oracle.solver.games.notation import checked_action
from c4oracle.solver.games.packing import CELL_VALUES, as_boards, fault_of
from c4oracle.solver.games.uniform import random_half

# How the two players' stones make one state: an int64 key where they fit, and else a record of two words.
#
# No state is all zeros, and a key is positive.

WIDE_STATE = np.dtype([("mover", "<u8"), ("empty", "<u8")])
_WORD_BITS = 64


class Stones(NamedTuple):
    """Sets of cells, as in `grid`."""

    mover: Array
    opponent: Array

    @property
    def occupied(self) -> Array:
        return np.asarray(self.mover | self.opponent)


class StateForm(ABC):
    def __init__(self, grid: Grid) -> None:
        self.grid = grid

    @abstractmethod
    def join(self, stones: Stones) -> States:
        """The states with these stones."""

    @abstractmethod
    def split(self, states: States) -> Stones:
        """The inverse of `join`."""

    def lower(self, states: States, others: States) -> States:
        """Of each pair, the one that sorts first."""
        return np.minimum(states, others)

    def to_int(self, state: States) -> int:
        return int(state[0])

    def from_int(self, number: int) -> States:
        return np.array([number], np.int64)


class PlaneKeys(StateForm):
    """A set bit, then the mover's stones, then the opponent's."""

    def join(self, stones: Stones) -> States:
        leading_bit = 1 << (2 * MOST_FREE_CELLS_IN_KEY)
        return np.asarray(leading_bit | (stones.mover << MOST_FREE_CELLS_IN_KEY) | stones.opponent).view(np.int64)

    def split(self, states: States) -> Stones:
        keys = states.view(np.uint64)
        return Stones((keys >> MOST_FREE_CELLS_IN_KEY) & self.grid.area, keys & self.grid.area)


class ColumnKeys(StateForm):
    """With gravity. On a board with one more row on top: the mover's stones, and a marker on each column's pile."""

    def join(self, stones: Stones) -> States:
        width = self.grid.board.width
        on_top_of_piles = stones.occupied | (self.grid.bottom_row << width)
        markers = on_top_of_piles & ~(stones.occupied << width)
        return np.asarray((stones.mover << width) | markers).view(np.int64)

    def split(self, states: States) -> Stones:
        board = self.grid.board
        keys = states.view(np.uint64)
        occupied = keys.copy()  # without the extra row, a marker has the number of the cell below it
        for power in range(board.height.bit_length()):
            occupied |= occupied << (board.width << power)
        occupied &= self.grid.area
        mover = (keys >> board.width) & occupied
        return Stones(mover, occupied ^ mover)


class WideStates(StateForm):
    def join(self, stones: Stones) -> States:
        states = np.empty(stones.mover.shape, WIDE_STATE)
        states["mover"] = stones.mover
        states["empty"] = stones.occupied ^ self.grid.area
        return states

    def split(self, states: States) -> Stones:
        return Stones(states["mover"], states["mover"] ^ states["empty"] ^ self.grid.area)

    def lower(self, states: States, others: States) -> States:
        has_same_mover = others["mover"] == states["mover"]
        is_other_lower = np.where(has_same_mover, others["empty"] < states["empty"], others["mover"] < states["mover"])
        return np.where(is_other_lower, others, states)

    def to_int(self, state: States) -> int:
        mover, empty = state[0].item()
        return int((mover << _WORD_BITS) | empty)

    def from_int(self, number: int) -> States:
        return np.array([divmod(number, 1 << _WORD_BITS)], WIDE_STATE)


def state_form(grid: Grid) -> StateForm:
    if not grid.board.has_keys:
        return WideStates(grid)
    return ColumnKeys(grid) if grid.board.gravity else PlaneKeys(grid)


# The rules.

_TRIES_AT_ONCE = 1 << 16
_MOST_ROUNDS = 10


class InARow(Game):
    """A line of `board.line` stones or more wins.

    Args:
        board: Any board.
        action_cells: For each action, the set of the cells that it may ever fill.
    """

    def __init__(self, board: Board, action_cells: list[int]) -> None:
        self.board = board
        self.grid = Grid(board)
        self.symmetries = self.grid.symmetries
        self._form = state_form(self.grid)
        self._action_cells = np.array(action_cells, np.uint64)

    @abstractmethod
    def _random_piles(self, ply: int, count: int, rng: "np.random.Generator") -> Mask:
        """(count, cells): `ply` occupied cells, with each possible choice of them equally likely."""

    @abstractmethod
    def _why_illegal(self, action: int) -> str:
        """Of an action that has no cell left."""

    def stones(self, states: States) -> Stones:
        """Each player's cells."""
        return self._form.split(states)

    def start(self, count: int) -> States:
        nothing = np.zeros(count, np.uint64)
        return self._form.join(Stones(nothing, nothing))

    def legal(self, states: States) -> Mask:
        stones = self.stones(states)
        return self._actions_onto(self.grid.playable(stones.occupied) * ~self.grid.has_line(stones.opponent))

    def _actions_onto(self, cells: Array) -> Mask:
        return np.asarray((cells[..., None] & self._action_cells) != 0)

    def play(self, states: States, actions: Actions) -> States:
        stones = self.stones(states)
        stone = self.grid.playable(stones.occupied) & self._action_cells[actions]
        return self._form.join(Stones(stones.opponent, stones.mover | stone))

    def outcome(self, states: States) -> Integers:
        plies = self.plies(states)
        without_winner = np.where(plies == self.max_plies, Outcome.DRAW, Outcome.UNFINISHED)
        return np.where(self.grid.has_line(self.stones(states).opponent), 2 - plies % 2, without_winner)

    def cells(self, states: States) -> Cells:
        mover, opponent = map(self.grid.as_mask, self.stones(states))
        return (mover.astype(np.int8) - opponent).reshape(-1, self.board.height, self.board.width)

    def transform(self, states: States, symmetry: Symmetry) -> States:
        return self._form.join(Stones(*(self.grid.image(cells, symmetry) for cells in self.stones(states))))

    def threats(self, states: States) -> Threats:
        stones = self.stones(states)
        playable = self.grid.playable(stones.occupied)
        theirs = self.grid.threats(stones.opponent)
        under_theirs = (theirs << self.board.width) * self.board.gravity
        return Threats(
            wins=self._actions_onto(playable & self.grid.threats(stones.mover)),
            blocks=self._actions_onto(playable & theirs),
            unders=self._actions_onto(playable & under_theirs),
        )

    def pack(self, cells: ArrayLike) -> tuple[States, Faults]:
        boards = as_boards(self.board, cells)
        flat = boards.reshape(len(boards), self.board.cells)
        stones = Stones(self.grid.from_mask(flat == 1), self.grid.from_mask(flat == -1))
        opponents_lead = np.bitwise_count(stones.opponent) - np.bitwise_count(stones.mover)  # a lag wraps round
        faulty = (opponents_lead > 1) | self.grid.has_line(stones.mover) | ~np.isin(flat, CELL_VALUES).all(axis=1)
        if self.board.gravity:
            faulty |= ((stones.occupied << self.board.width) & self.grid.area & ~stones.occupied) != 0
        opponent_has_line = self.grid.has_line(stones.opponent)
        faults = {
            row: fault_of(self.board, boards[row], opponent_has_line[row]) for row in np.flatnonzero(faulty).tolist()
        }
        return self._form.join(Stones(stones.mover * ~faulty, stones.opponent * ~faulty)), faults

    def uniform_states(self, ply: int, count: int, rng: "np.random.Generator") -> States:
        """Every pile and every colouring of it is equally likely. Those that no unfinished game reaches are dropped."""
        found = self.start(0)
        for attempt in range(_MOST_ROUNDS):
            missing = count - len(found)
            if not missing:
                break
            piles = self._random_piles(ply, min((4 * missing) * 4**attempt, _TRIES_AT_ONCE), rng)
            occupied = self.grid.from_mask(piles)
            mover = random_half(occupied, ply, rng)
            stones = Stones(mover, occupied ^ mover)
            is_won = self.grid.has_line(stones.mover) | self.grid.has_line(stones.opponent)
            states = self._form.join(stones)[~is_won][: 2 * missing]
            found = np.append(found, states[self.histories(states)[1]][:missing])
        return found

    def check_moves(self, actions: Iterable[int]) -> None:
        self._stones_after(0, 0, actions)

    def key_after(self, key: int, actions: Iterable[int]) -> int:
        mover, opponent = (int(cells[0]) for cells in self.stones(self.state_of(key)))
        stones = self._stones_after(mover, opponent, actions)
        return self.key_of(self._form.join(Stones(*(np.array([cells], np.uint64) for cells in stones))))

    def _stones_after(self, mover: int, opponent: int, actions: Iterable[int]) -> tuple[int, int]:
        for action in actions:
            occupied = mover | opponent
            ply = occupied.bit_count()
            move = f"move {ply + 1}"
            action = checked_action(action, ply, self.num_actions)
            if occupied == self.grid.area or self.grid.has_line(opponent):
                raise PositionError(f"{move} follows the end of the game")
            stone = self.grid.playable(occupied) & int(self._action_cells[action])
            if not stone:
                raise PositionError(f"{move}: {self._why_illegal(action)}")
            mover, opponent = opponent, mover | stone
        return mover, opponent

    def key_of(self, state: States) -> int:
        return self._form.to_int(state)

    def state_of(self, key: int) -> States:
        return self._form.from_int(key)

    def winning_cells(self, states: States) -> Mask:
        in_lines = self.grid.as_mask(self.grid.in_lines(self.stones(states).opponent))
        return in_lines.reshape(-1, self.board.height, self.board.width)

    # Faster forms of what Game derives.

    def plies(self, states: States) -> Integers:
        return np.bitwise_count(self.stones(states).occupied).astype(np.int64)

    def can_win(self, states: States) -> Mask:
        stones = self.stones(states)
        return np.asarray((self.grid.playable(stones.occupied) & self.grid.threats(stones.mover)) != 0)

    def canonical(self, states: States) -> States:
        lowest = states
        for symmetry in self.symmetries:
            lowest = self._form.lower(lowest, self.transform(states, symmetry))
        return lowest
