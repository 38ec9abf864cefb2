"""A batch of positions, with the moves that led to them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver import Board, InputError, Position
from c4oracle.solver import keys as rules
from c4oracle.solver.history import histories, spell
from c4oracle.solver.keys import KeyArray, Mask
from c4oracle.solver.moves import parse_moves, play_all

Actions: TypeAlias = NDArray[np.int8]
Floats: TypeAlias = NDArray[np.float64]


def padded(board: Board, games: Sequence[Sequence[int]]) -> Actions:
    """Lists of at most `board.cells` actions as rows of one array, padded with -1."""
    actions = np.full((len(games), board.cells), -1, np.int8)
    lengths = np.array([len(game) for game in games], np.int64)
    actions[np.arange(board.cells) < lengths[:, None]] = [action for game in games for action in game]
    return actions


def replay(board: Board, actions: Actions) -> tuple[KeyArray, Mask]:
    """The key after each row of actions, and whether all its moves were legal."""
    mover, occupied = np.zeros((2, len(actions)), np.int64)
    sound, columns = np.ones(len(actions), np.bool_), np.array([*map(board.column, range(board.width)), 0])
    for ply in range(int((actions >= 0).sum(axis=1).max(initial=0))):
        moving = actions[:, ply] >= 0
        stone = (occupied + board.bottom) & columns[actions[:, ply]]
        sound &= ~moving | (stone != 0) & ~rules.has_four(board, mover ^ occupied)
        mover, occupied = np.where(moving, mover ^ occupied, mover), occupied | stone
    return mover + occupied + board.bottom, sound


class Games:
    """Immutable. Where the real moves are not known, `actions` is some game that reaches the board."""

    def __init__(self, board: Board, keys: KeyArray, actions: Actions | None = None) -> None:
        self.board, self.keys = board, keys
        self.has_history = actions is not None
        self._actions = actions

    @classmethod
    def start(cls, board: Board, count: int) -> "Games":
        return cls(board, np.full(count, board.bottom), np.full((count, board.cells), -1, np.int8))

    @classmethod
    def from_actions(cls, board: Board, actions: Actions) -> "Games":
        """From rows of actions that are known to be legal."""
        return cls(board, replay(board, actions)[0], actions)

    @classmethod
    def of(cls, board: Board, positions: Sequence[Position | str]) -> "Games":
        """From Positions or move strings, each checked."""
        games = []
        for position in positions:
            if isinstance(position, Position) and position.board != board:
                raise InputError(f"the position is on {position.board}, not {board}")
            games.append(parse_moves(board, position.to_moves() if isinstance(position, Position) else position))
            play_all(board, board.bottom, games[-1])
        return cls.from_actions(board, padded(board, games))

    @classmethod
    def join(cls, board: Board, parts: Sequence["Games"]) -> "Games":
        parts = parts or [cls.start(board, 0)]
        known = any(part.has_history for part in parts)
        actions = np.concatenate([part.actions for part in parts]) if known else None
        return cls(board, np.concatenate([part.keys for part in parts]), actions)

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | NDArray[Any] | list[int]) -> "Games":
        return Games(self.board, self.keys[rows], self.actions[rows] if self.has_history else None)

    @property
    def actions(self) -> Actions:
        """(N, cells), padded with -1."""
        if self._actions is None:
            found = histories(self.board, self.keys)[0]
            self._actions = np.pad(found, ((0, 0), (0, self.board.cells - found.shape[1])), constant_values=-1)
        return self._actions

    @cached_property
    def plies(self) -> KeyArray:
        return rules.plies(self.board, self.keys)

    @cached_property
    def legal(self) -> Mask:
        return rules.legal(self.board, self.keys)

    @cached_property
    def finished(self) -> Mask:
        return rules.finished(self.board, self.keys)

    @property
    def winners(self) -> KeyArray:
        """1 or 2 where that player has won, and 0 elsewhere."""
        return np.where(rules.lost(self.board, self.keys), 2 - self.plies % 2, 0)

    @property
    def folded(self) -> KeyArray:
        return rules.folded(self.board, self.keys)

    def moves(self) -> list[str]:
        return spell(self.actions)

    def position(self, row: int) -> Position:
        return Position(self.board, int(self.keys[row]))

    def play(self, actions: NDArray[Any]) -> "Games":
        """After one legal action in each game."""
        occupied = rules.filled(self.board, self.keys)
        stone = (occupied + self.board.bottom) & self.board.column(0) << actions.astype(np.int64) * self.board.stride
        history = self.actions.copy() if self.has_history else None
        if history is not None:
            history[np.arange(len(self)), self.plies] = actions
        return Games(self.board, (occupied & ~self.keys) + occupied + self.board.bottom + stone, history)

    def children(self) -> "Games":
        """After each legal action, in the order of `array[self.legal]`."""
        rows, actions = np.nonzero(self.legal)
        return self[rows].play(actions)

    def until(self, plies: NDArray[Any]) -> "Games":
        """Each game cut back to at most this many moves."""
        kept = np.arange(self.board.cells) < plies[:, None]
        return Games.from_actions(self.board, np.where(kept, self.actions, np.int8(-1)))

    def steps(self) -> tuple["Games", KeyArray]:
        """The position before each move of each game, in order, and the game that each is from."""
        rows, plies = np.nonzero(self.actions >= 0)
        return self[rows].until(plies), rows

    def mirror(self) -> "Games":
        actions = None
        if self.has_history:
            actions = np.where(self.actions < 0, self.actions, self.board.width - 1 - self.actions)
        return Games(self.board, rules.mirrored(self.board, self.keys), actions)
