"""The Game interface: all that agents, matches and grades know of the rules."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from enum import EnumType, IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import NO_ACTION, Actions, Cells, Histories, Integers, Mask, States, distinct, slices

_BOARDS_AT_ONCE = 1 << 14

Faults = dict[int, str]
"""For each row of a batch that is not a position, the reason."""


class _OperandEnumType(EnumType):
    """NumPy looks for attributes on an operand's class, and drops whatever that raises, even Ctrl-C.

    Ctrl-C is raised only in Python code. The look-up runs some in a plain enum of Python 3.11, and none here.
    """

    __getattr__ = type.__getattribute__


class Outcome(IntEnum, metaclass=_OperandEnumType):
    """How a game stands. A win is the winner's number."""

    UNFINISHED = -1
    DRAW = 0
    FIRST_WON = 1
    SECOND_WON = 2


class Symmetry(NamedTuple):
    """A way to turn or flip the board that changes no score."""

    name: str
    actions: tuple[int, ...]
    """For each action, the action that makes the same move in the image."""


class Threats(NamedTuple):
    """The moves that matter at once, as (N, num_actions) masks."""

    wins: Mask
    blocks: Mask
    """Moves onto a cell where the opponent would win."""
    unders: Mask
    """Moves that open a cell where the opponent would win. Without gravity there are none."""


class Game(ABC):
    """The rules of a game in which two players take turns to add a stone, on batches of states.

    A batch is a one-dimensional array. Its type is the game's own affair, and may be a record of
    several words: callers only index, join, compare and sort it. Equal positions have equal states.
    `game_for` gives the Game of a board.

    >>> from c4oracle.solver import game_for
    >>> game = game_for("7x6")
    >>> states = game.play(game.start(2), np.array([3, 0]))
    >>> game.cells(states)[:, -1].tolist()
    [[0, 0, 0, -1, 0, 0, 0], [-1, 0, 0, 0, 0, 0, 0]]
    """

    board: Board
    action_names: tuple[str, ...]
    """How each action is written."""
    centre_first: tuple[int, ...]
    """The actions from the centre outward."""
    symmetries: tuple[Symmetry, ...]
    """All but the identity. The first is the mirror."""
    move_noun = "column"
    """What a move is, in a sentence."""

    def __repr__(self) -> str:
        return f"game_for('{self.board}')"

    @property
    def num_actions(self) -> int:
        """The length of a policy."""
        return len(self.action_names)

    @property
    def max_plies(self) -> int:
        """The length of the longest game."""
        return self.board.cells

    @property
    def column_names(self) -> tuple[str, ...]:
        """What a drawing puts under the columns."""
        return tuple(str(number) for number in range(1, self.board.width + 1))

    @property
    def row_names(self) -> tuple[str, ...]:
        """What a drawing puts beside the rows, from the top. There are none where a move is a column."""
        return ()

    # The rules.

    @abstractmethod
    def start(self, count: int) -> States:
        """`count` empty boards."""

    @abstractmethod
    def legal(self, states: States) -> Mask:
        """(N, num_actions): which actions are legal. None is in a finished game."""

    @abstractmethod
    def play(self, states: States, actions: Actions) -> States:
        """The states after one action each. The actions must be legal; they are not checked."""

    @abstractmethod
    def outcome(self, states: States) -> Integers:
        """An `Outcome` for each state."""

    @abstractmethod
    def cells(self, states: States) -> Cells:
        """(N, height, width): +1 for the mover's stones and -1 for the opponent's, with the top row first."""

    @abstractmethod
    def transform(self, states: States, symmetry: Symmetry) -> States:
        """The images of the states under one of `symmetries`."""

    @abstractmethod
    def threats(self, states: States) -> Threats:
        """The wins in one of both players, in unfinished games."""

    @abstractmethod
    def winning_cells(self, states: States) -> Mask:
        """(N, height, width): the stones in a winning line."""

    # Ways to come by states other than playing.

    @abstractmethod
    def pack(self, cells: ArrayLike) -> tuple[States, Faults]:
        """The inverse of `cells`, and the faults that show without a history. A faulty board becomes the empty one.

        Raises PositionError if `cells` is not an array of numbers in the shape of a batch of boards.
        """

    @abstractmethod
    def histories(self, states: States) -> tuple[Histories, Mask]:
        """For each state, the actions of some game that reaches it; and whether there is such a game."""

    @abstractmethod
    def uniform_states(self, ply: int, count: int, rng: "np.random.Generator") -> States:
        """Up to `count` states, each of the unfinished ones with `ply` stones being equally likely."""

    # Notation.

    @abstractmethod
    def parse_moves(self, text: str, zero_based: bool = False) -> list[int]:
        """The actions in a move string, legal or not. Raises PositionError, naming a move that cannot be read."""

    @abstractmethod
    def check_moves(self, actions: Iterable[int]) -> None:
        """Raise PositionError, naming the move, unless these actions are legal from the start."""

    def format_moves(self, histories: Histories) -> list[str]:
        """A move string for each row."""
        names = (*self.action_names, "")  # NO_ACTION is -1, so it takes the last
        return ["".join(names[action] for action in row) for row in histories.tolist()]

    # One position, as the int that a `Position` holds.

    def key_of(self, state: States) -> int:
        """The number that stands for a batch of one state."""
        return int(state[0])

    def state_of(self, key: int) -> States:
        """The inverse of `key_of`."""
        return np.array([key], np.int64)

    @cached_property
    def start_key(self) -> int:
        """That of the empty board."""
        return self.key_of(self.start(1))

    @abstractmethod
    def key_after(self, key: int, actions: Iterable[int]) -> int:
        """One key after some actions. Raises PositionError, naming the first that is illegal."""

    def ply_of(self, key: int) -> int:
        """`plies` for one key."""
        return int(self.plies(self.state_of(key))[0])

    def is_won(self, key: int) -> bool:
        """Whether the last move won."""
        return bool(self.outcome(self.state_of(key))[0] > Outcome.DRAW)

    def children_of(self, key: int) -> dict[int, int]:
        """The key after each legal action."""
        children, legal = self.children(self.state_of(key))
        return {action: self.key_of(children[:, action]) for action in np.flatnonzero(legal).tolist()}

    # What follows from the above. A game may override these with faster forms.

    def plies(self, states: States) -> Integers:
        """The stones on each board."""
        return np.asarray(np.count_nonzero(self.cells(states), axis=(1, 2)), np.int64)

    def finished(self, states: States) -> Mask:
        """Where the game is won or drawn."""
        return np.asarray(self.outcome(states) != Outcome.UNFINISHED)

    def can_win(self, states: States) -> Mask:
        """Where the mover has a winning move. The answer for a finished game means nothing."""
        return np.asarray(self.threats(states).wins.any(axis=1))

    def allows(self, states: States, actions: Actions) -> Mask:
        """Whether each state's one action is legal. The action may be any number."""
        chosen = np.arange(self.num_actions) == actions[:, None]
        return np.asarray((self.legal(states) & chosen).any(axis=1))

    def legal_actions(self, state: States) -> tuple[int, ...]:
        """The legal actions of a batch of one state, in order."""
        return tuple(np.flatnonzero(self.legal(state)).tolist())

    def play_one(self, state: States, action: int) -> tuple[States, tuple[int, ...]]:
        """A batch of one state after a legal action, and its `legal_actions`."""
        after = self.play(state, np.array([action]))
        return after, self.legal_actions(after)

    def children(self, states: States) -> tuple[States, Mask]:
        """(N, num_actions) twice: the state after each action, and whether it is legal. If not, it is no position."""
        legal = self.legal(states)
        children = np.repeat(states[:, None], self.num_actions, axis=1)
        children[legal] = self.play(children[legal], np.nonzero(legal)[1])
        return children, legal

    def move_cells(self, states: States) -> Integers:
        """(N, num_actions): the cell that each action fills, as `row * width + column`; or -1 if it is illegal."""
        children, legal = self.children(states)
        added = self.cells(children[legal]) + self.cells(states)[np.nonzero(legal)[0]]
        cells = np.full(legal.shape, -1)
        cells[legal] = added.reshape(len(added), self.board.cells).argmin(axis=1)
        return cells

    def canonical(self, states: States) -> States:
        """The lowest of each state and its images: the one that stands for them all."""
        images = [self.transform(states, symmetry) for symmetry in self.symmetries]
        return np.asarray(np.sort(np.stack([states, *images]), axis=0)[0])

    def successors(self, states: States) -> States:
        """The unfinished states one move on: sorted and distinct."""
        children, legal = self.children(states)
        children = children[legal]
        return distinct(children[~self.finished(children)])

    def pad(self, games: Sequence[Sequence[int]]) -> Histories:
        """Lists of at most `max_plies` actions as the rows of one array."""
        histories = np.full((len(games), self.max_plies), NO_ACTION, np.int8)
        lengths = np.array([len(actions) for actions in games], np.int64)
        histories[np.arange(self.max_plies) < lengths[:, None]] = [action for actions in games for action in actions]
        return histories

    def replay(self, histories: Histories) -> tuple[States, Mask]:
        """The state after each row of actions, and whether they were all legal. A row stops at an illegal one."""
        states = self.start(len(histories))
        is_legal = np.ones(len(histories), np.bool_)
        rows = np.arange(len(histories))
        for actions in histories.T:
            rows = rows[actions[rows] != NO_ACTION]
            if not len(rows):
                break
            is_legal[rows] = self.allows(states[rows], actions[rows])
            rows = rows[is_legal[rows]]
            states[rows] = self.play(states[rows], actions[rows])
        return states, is_legal

    def move_strings(self, states: States) -> list[str]:
        """A move string that reaches each state."""
        return self.format_moves(self.histories(states)[0])

    def unreachable(self, states: States) -> Faults:
        """Those of `pack`'s states that no game reaches."""
        faults = {}
        for part in slices(len(states), _BOARDS_AT_ONCE):
            _, reached = self.histories(states[part])
            rows = part.start + np.flatnonzero(~reached)
            for row, outcome in zip(rows.tolist(), self.outcome(states[rows]).tolist(), strict=True):
                is_won = outcome > Outcome.DRAW
                hint = ": play went on after a win" if is_won else "; are the signs right (mover +1, opponent -1)?"
                faults[row] = f"no order of alternating moves gives this board{hint}"
        return faults

    def from_cells(self, cells: ArrayLike) -> tuple[States, Faults]:
        """As `pack`, with a fault for every board that no game reaches. Such a board's state is no position."""
        states, faults = self.pack(cells)
        return states, faults | self.unreachable(states)
