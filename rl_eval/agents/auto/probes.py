"""The labelled positions that a wiring is tried on. On 7x6 they are packaged, and no packaged suite holds any."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from c4oracle.rl_eval.agents.opponents import Lookahead
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.solver import Truth, game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Array, Floats, Scores, first_occurrences

POSITIONS = 600
PACKAGED = Path(__file__).with_name("probes.npz")
REGRET_COST = 0.1
"""For each point of regret, where keeping the result is worth 1."""

_GAMES_PER_POSITION = 7
_DEPTHS = (1, 2, 4)
_MOST_EMPTY_CELLS = 30  # so that the labels are quick to find on any board
_FEWEST_PLIES = 4
_SEED = 14


@dataclass(frozen=True)
class Probes:
    games: Games
    move_scores: Scores
    _parts: dict[tuple[int, int], "Probes"] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.games)

    def __getitem__(self, rows: slice | Array) -> "Probes":
        return Probes(self.games[rows], self.move_scores[rows])

    def part(self, start: int, stop: int) -> "Probes":
        """Some rows. They are kept, so that what is worked out of them serves every wiring."""
        if (start, stop) not in self._parts:
            self._parts[start, stop] = self[start:stop]
        return self._parts[start, stop]

    @cached_property
    def scores(self) -> Floats:
        return np.asarray(legal_first(self.move_scores, self.games.legal).max(axis=1), np.float64)

    @cached_property
    def values(self) -> Floats:
        return np.sign(self.scores)

    @cached_property
    def good_moves(self) -> Array:
        return np.asarray(self.games.legal & (np.sign(self.move_scores) == self.values[:, None]))

    @cached_property
    def is_decisive(self) -> Array:
        return np.asarray((self.good_moves != self.games.legal).any(axis=1))

    @cached_property
    def move_merits(self) -> Floats:
        """What each move is worth: 1 if it keeps the result, less its regret. An illegal one is as bad as the worst."""
        merits = self.good_moves - REGRET_COST * (self.scores[:, None] - self.move_scores)
        worst = np.where(self.games.legal, merits, np.inf).min(axis=1, keepdims=True)
        return np.where(self.games.legal, merits, worst)


def probes_for(truth: Truth) -> Probes:
    return packaged_probes() if truth.game is game_for(STANDARD) else make_probes(truth)


@cache
def packaged_probes() -> Probes:
    """The 2,400 of `make_probes` on 7x6, less one that is in a suite. Those after POSITIONS settle near ties."""
    with np.load(PACKAGED) as file:
        return Probes(Games.from_histories(game_for(STANDARD), file["histories"]), file["move_scores"])


def make_probes(truth: Truth, count: int = POSITIONS) -> Probes:
    """One position from each of many games between short searches, whose tactics let even a weak agent show skill.

    The three values and the two seats take turns, so that the first rows are balanced as well as all of them.
    """
    rng = np.random.default_rng(_SEED)
    players = [Lookahead(truth, depth) for depth in _DEPTHS]
    seating = rng.integers(len(players), size=(_GAMES_PER_POSITION * count, 2))
    ended = play_out(Games.start(truth.game, len(seating)), players, seating, rng).games
    first_ply = max(truth.game.max_plies - _MOST_EMPTY_CELLS, _FEWEST_PLIES)
    ended = ended[ended.plies > first_ply]
    games = ended.until(rng.integers(first_ply, ended.plies))
    games = games[first_occurrences(games.canonical)]
    drawn = Probes(games, truth.label_states(games.states).move_scores)
    drawn = drawn[drawn.is_decisive | (drawn.values < 0)]

    groups = 2 * drawn.values + drawn.games.seats
    places_in_group = np.zeros(len(drawn))
    for group in np.unique(groups):
        places_in_group[groups == group] = np.arange(np.count_nonzero(groups == group))
    return drawn[np.argsort(places_in_group, kind="stable")[:count]]
