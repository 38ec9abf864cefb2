"""The labelled positions that a wiring is tried on. On 7x6 they are packaged, and no packaged suite holds any."""

from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.opponents import Lookahead
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.core.stats import GameNumbers
from c4oracle.solver import Board, Truth, game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Array, Floats, Scores, first_occurrences

POSITIONS = 600
PACKAGED = Path(__file__).parents[2] / "assets" / "probes.npz"
REGRET_COST = 0.1
"""For each point of regret, where keeping the result is worth 1."""

_KINDS = 7
_FEWEST_PLIES = 4
_SEED = 14
_NODES_FOR_A_PROOF = 3_000
_LAST_PLIES = 6
"""Of a game: where proofs have a budget, earlier positions seldom get one."""


class _Effort(NamedTuple):
    """Chosen so that the games are quick to play, and their labels to find."""

    games_per_position: int
    depths: tuple[int, ...]
    """Of the searches that play the games."""
    most_empty_cells: int

    @classmethod
    def on(cls, board: Board) -> "_Effort":
        if not board.is_all_in_reach:
            return cls(3, (0, 1, 2), board.cells)  # each proof has a budget
        return cls(6, (1, 2, 4), 30) if board.is_connect_four else cls(6, (0, 1, 2), 14)


@dataclass(frozen=True)
class Probes:
    games: Games
    move_scores: Scores
    game_numbers: GameNumbers = None
    _parts: dict[tuple[int, int], "Probes"] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.games)

    def __getitem__(self, rows: slice | Array) -> "Probes":
        game_numbers = None if self.game_numbers is None else self.game_numbers[rows]
        return Probes(self.games[rows], self.move_scores[rows], game_numbers)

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
    A position whose moves are not all proved is left out.
    """
    rng = np.random.default_rng(_SEED)
    effort = _Effort.on(truth.board)
    played = _one_from_each_game(truth, effort, count, rng)
    at_random = _one_from_each_game(truth, effort._replace(depths=(0,)), count, rng)
    games = Games.join(truth.game, [played[~_is_a_race(played)], at_random[_is_a_race(at_random)][: count // _KINDS]])
    games = games[first_occurrences(games.canonical)]
    move_scores, is_proved = truth.prove_moves(games.states, _NODES_FOR_A_PROOF)
    drawn = Probes(games, move_scores)[is_proved]
    drawn = drawn[drawn.is_decisive | (drawn.values < 0)]

    kinds = np.where(_is_a_race(drawn.games), _KINDS, 2 * drawn.values + drawn.games.seats)
    places_in_kind = np.zeros(len(drawn))
    for kind in np.unique(kinds):
        places_in_kind[kinds == kind] = np.arange(np.count_nonzero(kinds == kind))
    return drawn[np.argsort(places_in_kind, kind="stable")[:count]]


def _one_from_each_game(truth: Truth, effort: _Effort, positions: int, rng: np.random.Generator) -> Games:
    count = effort.games_per_position * positions
    players = [Lookahead(truth, depth) for depth in effort.depths]
    seating = rng.integers(len(players), size=(count, 2))
    ended = play_out(Games.start(truth.game, count), players, seating, rng).games
    first_ply = max(truth.game.max_plies - effort.most_empty_cells, _FEWEST_PLIES)
    ended = ended[ended.plies > first_ply]
    first_plies = first_ply if truth.board.is_all_in_reach else np.maximum(ended.plies - _LAST_PLIES, first_ply)
    return ended.until(rng.integers(first_plies, ended.plies))


def _is_a_race(games: Games) -> Array:
    threats = games.threats()
    return np.asarray(threats.wins.any(axis=1) & (threats.blocks & ~threats.wins).any(axis=1))
