"""A batch of positions, with the moves that led to them."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver import Board, Game, InputError, Outcome, Position, Symmetry, Threats
from c4oracle.solver.common.arrays import NO_ACTION, Actions, Array, Cells, Histories, Integers, Mask, States, slices

_ROWS_AT_ONCE = 1 << 16


class Games:
    """Immutable. Where the real moves are not known, `histories` holds some game that reaches each board."""

    def __init__(self, game: Game, states: States, histories: Histories | None = None) -> None:
        self.game = game
        self.states = states
        self.has_history = histories is not None
        self._histories = histories
        self._earlier: dict[int, Games] = {}

    @classmethod
    def start(cls, game: Game, count: int) -> "Games":
        """`count` empty boards."""
        return cls(game, game.start(count), np.full((count, game.max_plies), NO_ACTION, np.int8))

    @classmethod
    def from_histories(cls, game: Game, histories: Histories) -> "Games":
        """From rows of actions that are known to be legal."""
        states, _ = game.replay(histories)
        return cls(game, states, histories)

    @classmethod
    def of(cls, game: Game, positions: Sequence[Position | str]) -> "Games":
        """From Positions or move strings, each checked."""
        move_lists = []
        for position in positions:
            if isinstance(position, Position) and position.board != game.board:
                raise InputError(f"the position is on {position.board}, not {game.board}")
            actions = game.parse_moves(position.to_moves() if isinstance(position, Position) else position)
            game.check_moves(actions)
            move_lists.append(actions)
        return cls.from_histories(game, game.pad(move_lists))

    @classmethod
    def join(cls, game: Game, parts: Sequence["Games"]) -> "Games":
        """One batch after another."""
        if not parts:
            return cls.start(game, 0)
        states = np.concatenate([part.states for part in parts])
        if not any(part.has_history for part in parts):
            return cls(game, states)
        return cls(game, states, np.concatenate([part.histories for part in parts]))

    def __repr__(self) -> str:
        return f"<Games: {len(self):,} on {self.board}>"

    def __len__(self) -> int:
        return len(self.states)

    def __getitem__(self, rows: slice | Array | list[int]) -> "Games":
        return Games(self.game, self.states[rows], self.histories[rows] if self.has_history else None)

    @property
    def board(self) -> Board:
        return self.game.board

    @property
    def histories(self) -> Histories:
        if self._histories is None:
            self._histories, _ = self.game.histories(self.states)
        return self._histories

    @cached_property
    def plies(self) -> Integers:
        return self._in_runs(self.game.plies)

    @cached_property
    def legal(self) -> Mask:
        return self._in_runs(self.game.legal)

    @cached_property
    def finished(self) -> Mask:
        return self._in_runs(self.game.finished)

    def _in_runs(self, rule: Callable[[States], Array]) -> Array:
        """A rule's working arrays can be many times the size of its answer."""
        if len(self) <= _ROWS_AT_ONCE:
            return rule(self.states)
        return np.concatenate([rule(self.states[rows]) for rows in slices(len(self), _ROWS_AT_ONCE)])

    @property
    def seats(self) -> Integers:
        """0 where the first player is to move, and 1 where the second is."""
        return self.plies % 2

    @property
    def sides(self) -> Integers:
        """+1 where the first player is to move, and -1 where the second is."""
        return 1 - 2 * self.seats

    @property
    def winners(self) -> Integers:
        """1 or 2 where that player has won, and 0 elsewhere."""
        return np.maximum(self.game.outcome(self.states), Outcome.DRAW)

    @property
    def canonical(self) -> States:
        """Equal for positions that are images of each other."""
        return self._in_runs(self.game.canonical)

    def cells(self) -> Cells:
        """The boards, top row first, with +1 for the mover and -1 for the opponent."""
        return self.game.cells(self.states)

    def threats(self) -> Threats:
        """The moves that win at once, that block a win, and that give one away."""
        return self.game.threats(self.states)

    def allows(self, actions: Actions) -> Mask:
        """Whether each game's one action is legal."""
        return self.game.allows(self.states, actions)

    def moves(self) -> list[str]:
        """Each game as a move string."""
        return self.game.format_moves(self.histories)

    def moves_at(self, row: int) -> str:
        """One game as a move string."""
        return self[[row]].moves()[0]

    def play(self, actions: Actions) -> "Games":
        """After one legal action in each game."""
        states = self.game.play(self.states, actions)
        if not self.has_history:
            return Games(self.game, states)
        histories = self.histories.copy()
        histories[np.arange(len(self)), self.plies] = actions
        return Games(self.game, states, histories)

    def children(self) -> "Games":
        """After each legal action, in the order of `array[self.legal]`."""
        rows, actions = np.nonzero(self.legal)
        return self[rows].play(actions)

    def until(self, plies: Integers) -> "Games":
        """Each game cut back to at most this many moves."""
        is_kept = np.arange(self.game.max_plies) < plies[:, None]
        return Games.from_histories(self.game, np.where(is_kept, self.histories, np.int8(NO_ACTION)))

    def ago(self, plies: int) -> "Games":
        """Each game as it was this many plies ago, or before its start. It is kept, since replaying is slow."""
        if plies and plies not in self._earlier:
            self._earlier[plies] = self.until(self.plies - plies)
        return self._earlier[plies] if plies else self

    def steps(self) -> tuple["Games", Integers]:
        """The position before each move of each game, in order, and the row of the game that each is from."""
        was_played = self.histories != NO_ACTION
        states_by_ply = np.repeat(self.game.start(len(self))[:, None], self.game.max_plies, axis=1)
        for ply in range(1, int(self.plies.max(initial=0))):
            going = was_played[:, ply]
            states_by_ply[going, ply] = self.game.play(states_by_ply[going, ply - 1], self.histories[going, ply - 1])
        rows, plies = np.nonzero(was_played)
        is_earlier = np.arange(self.game.max_plies) < plies[:, None]
        histories = np.where(is_earlier, self.histories[rows], np.int8(NO_ACTION))
        return Games(self.game, states_by_ply[rows, plies], histories), rows

    def transformed(self, symmetry: Symmetry) -> "Games":
        """The images under one of the game's symmetries."""
        states = self.game.transform(self.states, symmetry)
        if not self.has_history:
            return Games(self.game, states)
        images = np.array([*symmetry.actions, NO_ACTION], np.int8)  # NO_ACTION is -1, so it takes the last
        return Games(self.game, states, images[self.histories])

    def replaced(self, rows: Integers, others: "Games") -> "Games":
        """With other games in some rows."""
        states = self.states.copy()
        histories = self.histories.copy()
        states[rows] = others.states
        histories[rows] = others.histories
        return Games(self.game, states, histories)


def fingerprints(states: States) -> NDArray[np.uint64]:
    """A well-mixed number for each state, the same on every machine. It is SplitMix64's mixing, a word at a time."""
    little_endian = states.astype(states.dtype.newbyteorder("<"))
    words = little_endian.view("<u8").reshape(len(states), states.itemsize // 8)
    mixed = np.zeros(len(states), np.uint64)
    for word in words.T:
        mixed = (mixed ^ word) + np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        mixed = (mixed ^ (mixed >> 27)) * np.uint64(0x94D049BB133111EB)
        mixed ^= mixed >> 31
    return mixed
