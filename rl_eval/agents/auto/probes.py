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

_GAMES_PER_POSITION = 6
_KINDS = 7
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
    """The 2,400 of `make_probes` on 7x6. Those after the first POSITIONS settle near ties."""
    with np.load(PACKAGED) as file:
        return Probes(Games.from_histories(game_for(STANDARD), file["histories"]), file["move_scores"])


def make_probes(truth: Truth, count: int = POSITIONS) -> Probes:
    """Positions with tactics, so that even a weak agent shows skill. The kinds take turns, so any start is balanced.

    Six kinds are the three values in the two seats. In the other, both players have a win in one. A network
    that sees the players swapped still plays on the critical cells, but there it picks the wrong one.
    """
    rng = np.random.default_rng(_SEED)
    played = _one_from_each_game(truth, _DEPTHS, _GAMES_PER_POSITION * count, rng)
    at_random = _one_from_each_game(truth, (0,), _GAMES_PER_POSITION * count, rng)
    games = Games.join(truth.game, [played[~_is_a_race(played)], at_random[_is_a_race(at_random)][: count // _KINDS]])
    games = games[first_occurrences(games.canonical)]
    drawn = Probes(games, truth.label_states(games.states).move_scores)
    drawn = drawn[drawn.is_decisive | (drawn.values < 0)]

    kinds = np.where(_is_a_race(drawn.games), _KINDS, 2 * drawn.values + drawn.games.seats)
    places_in_kind = np.zeros(len(drawn))
    for kind in np.unique(kinds):
        places_in_kind[kinds == kind] = np.arange(np.count_nonzero(kinds == kind))
    return drawn[np.argsort(places_in_kind, kind="stable")[:count]]


def _one_from_each_game(truth: Truth, depths: tuple[int, ...], count: int, rng: np.random.Generator) -> Games:
    """Of games between searches of these depths."""
    players = [Lookahead(truth, depth) for depth in depths]
    seating = rng.integers(len(players), size=(count, 2))
    ended = play_out(Games.start(truth.game, count), players, seating, rng).games
    first_ply = max(truth.game.max_plies - _MOST_EMPTY_CELLS, _FEWEST_PLIES)
    ended = ended[ended.plies > first_ply]
    return ended.until(rng.integers(first_ply, ended.plies))


def _is_a_race(games: Games) -> Array:
    threats = games.threats()
    return np.asarray(threats.wins.any(axis=1) & (threats.blocks & ~threats.wins).any(axis=1))
