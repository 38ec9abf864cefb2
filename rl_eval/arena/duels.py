"""A series of games between two agents, A and B."""

from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, play_out, random_games
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Integers, slices
from c4oracle.solver.common.progress import Stage

MAX_GAMES = 1_000_000
_GAMES_AT_ONCE = 4096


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


def opening_numbers(seats_of_a: Integers) -> Integers:
    """Games 2k and 2k + 1 share an opening, if A changes seats between them. So it is openings that are independent."""
    changes_seats = len(seats_of_a) > 1 and seats_of_a[0] != seats_of_a[1]
    return np.arange(len(seats_of_a)) // (2 if changes_seats else 1)


def play_duel(
    game: Game,
    agents: tuple[Agent, Agent],
    seats_of_a: Integers,
    opening_plies: int,
    rng: np.random.Generator,
    stage: Stage | None = None,
) -> Played:
    """One game for each of A's seats."""
    opening_of_game = opening_numbers(seats_of_a)
    openings = random_games(game, np.full(opening_of_game[-1] + 1, opening_plies), rng)
    starts = openings[opening_of_game]
    seating = np.column_stack([seats_of_a, 1 - seats_of_a])
    parts = [
        play_out(starts[rows], agents, seating[rows], rng, stage=stage) for rows in slices(len(starts), _GAMES_AT_ONCE)
    ]
    return Played(Games.join(game, [part.games for part in parts]), np.concatenate([part.forfeited for part in parts]))


def forfeits_of(played: Played, seats: Integers) -> int:
    """How many games the player in these seats lost by an illegal move."""
    return int(np.count_nonzero(played.forfeited & (played.results(seats) < 0)))
