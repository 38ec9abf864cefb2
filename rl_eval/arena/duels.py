"""A series of games between two agents, A and B."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, play_out, random_games
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Array, Integers, Mask, is_repeat, slices
from c4oracle.solver.common.progress import Stage

MAX_GAMES = 1_000_000
_GAMES_AT_ONCE = 4096
_ALL_GAMES = slice(None)


class Tally(NamedTuple):
    wins: int
    draws: int
    losses: int

    @classmethod
    def of(cls, results: Integers) -> "Tally":
        """From results of +1, 0 and -1."""
        losses, draws, wins = np.bincount(results + 1, minlength=3).tolist()
        return cls(wins, draws, losses)

    @property
    def points(self) -> float:
        """A draw is half a point."""
        return self.wins + self.draws / 2


def alternating_seats(games: int) -> Integers:
    """A moves first in the even games."""
    return np.arange(games) % 2


@dataclass(frozen=True)
class Duel:
    """The games that were played. Its intervals count identical games once, and a shared opening as one case."""

    played: Played
    seats_of_a: Integers
    opening_plies: int

    @cached_property
    def results(self) -> Integers:
        """+1, 0 or -1, for A."""
        return self.played.results(self.seats_of_a)

    @cached_property
    def repeats(self) -> Mask:
        """The games that were played before, move for move and from the same seats."""
        return is_repeat(np.column_stack([self.seats_of_a.astype(np.int8), self.played.games.histories]))

    @property
    def distinct_games(self) -> int:
        return int(np.count_nonzero(~self.repeats))

    @property
    def score(self) -> Estimate:
        """A's. A draw is half a point."""
        score = self.rate((self.results + 1) / 2)
        assert score is not None
        return score

    def rate(self, cases: Array, rows: slice | Mask = _ALL_GAMES) -> Estimate | None:
        """The mean of a number from 0 to 1 for each game, over some of the games."""
        return stats.rate(cases[rows], self._openings[rows], self.repeats[rows])

    def mean_ply(self, plies: Integers, rows: slice | Mask = _ALL_GAMES) -> Estimate | None:
        """The mean of a ply for each game, over some of the games."""
        most = self.played.games.game.max_plies
        return stats.mean(plies[rows], 0, most, self._openings[rows], self.repeats[rows])

    def forfeits(self, seats: Integers) -> int:
        """How many games the player in these seats lost by an illegal move."""
        return int(np.count_nonzero(self.played.forfeited & (self.played.results(seats) < 0)))

    @cached_property
    def _openings(self) -> Integers:
        return _opening_numbers(self.seats_of_a) if self.opening_plies else np.arange(len(self.seats_of_a))


def _opening_numbers(seats_of_a: Integers) -> Integers:
    """Games 2k and 2k + 1 share an opening, if A changes seats between them."""
    changes_seats = len(seats_of_a) > 1 and seats_of_a[0] != seats_of_a[1]
    return np.arange(len(seats_of_a)) // (2 if changes_seats else 1)


def play_duel(
    game: Game,
    agents: Sequence[Agent],
    seats_of_a: Integers,
    opening_plies: int,
    rng: np.random.Generator,
    stage: Stage | None = None,
) -> Duel:
    """One game between A and B for each of A's seats."""
    opening_of_game = _opening_numbers(seats_of_a)
    openings = random_games(game, np.full(opening_of_game[-1] + 1, opening_plies), rng)
    starts = openings[opening_of_game]
    seating = np.column_stack([seats_of_a, 1 - seats_of_a])
    parts = [
        play_out(starts[rows], agents, seating[rows], rng, stage=stage) for rows in slices(len(starts), _GAMES_AT_ONCE)
    ]
    games = Games.join(game, [part.games for part in parts])
    forfeited, illegal_actions = map(np.concatenate, zip(*(part[1:] for part in parts), strict=True))
    return Duel(Played(games, forfeited, illegal_actions), seats_of_a, opening_plies)
