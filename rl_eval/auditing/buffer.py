"""The rows of a replay buffer, legal or not, and what their order shows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.stats import GameNumbers, Statistic, count_games
from c4oracle.rl_eval.grading.evidence import SURE
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array, Cells, Floats, Integers, Mask
from c4oracle.solver.common.text import joined
from c4oracle.solver.game import Faults

NO_WINNER = -1
_IN_ORDER = 0.7
"""The share of rows that are a move on from the row before, or its image, where games are kept in order."""
_ROWS_SHOWN = 3
_TARGETS = ("policy", "value", "action", "last_move")


class Verdict(NamedTuple):
    """What one check makes of a buffer."""

    code: str | None = None
    """That of its diagnosis. With None, any `text` says what could not be judged."""
    text: str | None = None


SOUND = Verdict()


class Ending(NamedTuple):
    """Of a game whose moves are all known."""

    place: str
    goes_on: bool
    """It has moves after the board that ends it here, which is a won one or has no room for the next."""
    stated_winner: int
    """1 or 2, 0 for a draw, or NO_WINNER."""


@dataclass(frozen=True, eq=False)
class Buffer:
    games: Games
    """The empty board for a row with a fault."""
    cells: Cells
    """As they were stored, with +1 for the mover."""
    faults: Faults
    sources: Array
    numbers: Integers
    """With `sources`: the name and the number by which a user knows each row."""
    policy: Floats | None = None
    """Each row sums to 1, or is all zeros."""
    value: Floats | None = None
    action: Integers | None = None
    last_move: Array | None = None
    stated_games: GameNumbers = None
    ends: Games | None = None
    endings: list[Ending] = field(default_factory=list)
    """With `ends`, for a file of games."""

    @classmethod
    def join(cls, parts: Sequence["Buffer"]) -> "Buffer":
        """Raises InputError unless they hold the same kinds of target."""
        kinds = {(part.ends is None, *(getattr(part, name) is None for name in _TARGETS)) for part in parts}
        if len(kinds) > 1:
            raise InputError("the files do not hold the same kinds of target, so audit them one at a time")
        first = parts[0]
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        names = [name for name in ("cells", "sources", "numbers", *_TARGETS) if getattr(first, name) is not None]
        by_game = [
            None if part.game_numbers is None else part.game_numbers + start
            for part, start in zip(parts, starts, strict=False)
        ]
        known = [numbers for numbers in by_game if numbers is not None]
        return cls(
            games=Games.join(first.games.game, [part.games for part in parts]),
            faults={
                start + row: why for part, start in zip(parts, starts, strict=False) for row, why in part.faults.items()
            },
            stated_games=np.concatenate(known) if len(known) == len(parts) else None,
            ends=first.ends and Games.join(first.games.game, [part.ends for part in parts if part.ends]),
            endings=[ending for part in parts for ending in part.endings],
            **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
        )

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def plies(self) -> Integers:
        return np.asarray(np.count_nonzero(self.cells, axis=(1, 2)), np.int64)

    @cached_property
    def is_faulty(self) -> Mask:
        is_faulty = np.zeros(len(self), np.bool_)
        is_faulty[list(self.faults)] = True
        return is_faulty

    @cached_property
    def is_open(self) -> Mask:
        """Where the row is a legal position with a move to make."""
        return ~self.is_faulty & ~self.games.finished

    @cached_property
    def wins(self) -> Mask:
        """(N, actions): the moves that win at once."""
        return self.games.threats().wins & self.is_open[:, None]

    @cached_property
    def can_win(self) -> Mask:
        return np.asarray(self.wins.any(axis=1))

    @cached_property
    def game_numbers(self) -> GameNumbers:
        """As stated; or else by the stones, if the games are in order, forwards or backwards."""
        if self.stated_games is not None:
            return self.stated_games
        for steps in (np.diff(self.plies), -np.diff(self.plies)):
            if len(steps) and np.isin(steps, (0, 1)).mean() >= _IN_ORDER and (steps == 1).any():
                return np.append(0, np.cumsum(steps < 0))
        return None

    @cached_property
    def plies_left(self) -> Integers:
        """1 before a game's last move, 2 before the one before it, and so on. 0 unless the game is whole and legal."""
        games = self.game_numbers
        if games is None:
            return np.zeros(len(self), np.int64)
        has_ply = np.zeros((games.max() + 1, self.games.game.max_plies + 1), np.bool_)
        has_ply[games[self.is_open], self.plies[self.is_open]] = True
        last = has_ply.shape[1] - 1 - has_ply[:, ::-1].argmax(axis=1)
        count = has_ply.sum(axis=1)
        is_whole = (count == last + 1 - has_ply.argmax(axis=1)) & (count > 2)
        is_whole[games[self.is_faulty]] = False
        return np.where(is_whole[games] & self.is_open, last[games] + 1 - self.plies, 0)

    @cached_property
    def is_won_next(self) -> Mask:
        """Where the move that was played won: as its action says, or as the end of its game shows."""
        if self.action is not None:
            return np.asarray((self.wins & (np.arange(self.wins.shape[1]) == self.action[:, None])).any(axis=1))
        is_last = self.plies_left == 1
        keeps_last_rows = 2 * self.can_win[is_last].sum() > is_last.sum()
        return np.asarray(self.can_win & is_last & keeps_last_rows)

    def count_games(self, rows: Mask) -> int:
        """Among these rows. Where that is not known, each row counts."""
        return int(rows.sum()) if self.game_numbers is None else count_games(self.game_numbers[rows])

    def is_surely_above(self, cases: Array, rows: Mask, limit: float) -> bool:
        """Whether their mean over these rows is, by the test of a grade's diagnoses."""
        games = None if self.game_numbers is None else self.game_numbers[rows]
        return Statistic.mean(cases[rows].astype(np.float64)).is_surely_above(limit, SURE, games)

    def examples(self, rows: Mask) -> str:
        """The first few of these rows, for a sentence."""
        found = np.flatnonzero(rows)
        shown = found[self.sources[found] == self.sources[found[0]]][:_ROWS_SHOWN]
        numbers = list(dict.fromkeys(map(str, self.numbers[shown])))
        return f"{self.sources[found[0]]}{'s' * (len(numbers) > 1)} {joined(numbers)}"
