"""Suites for any game: positions from quick games, kept only if the score of every move is proved."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import run_games
from c4oracle.rl_eval.core.probabilities import draw_actions, normalised
from c4oracle.rl_eval.suites.held_out import may_be_in_a_suite
from c4oracle.rl_eval.suites.suite import Proofs, Suite
from c4oracle.solver import Game, Labels, Truth
from c4oracle.solver.common.arrays import Actions, Array, Integers, Mask, first_occurrences
from c4oracle.solver.common.progress import Progress, Stage

_ROUNDS = 8
_GAMES_PER_TRY = 2
_CARE = (0.7, 0.95, 1.0, 1.0)
"""A player's chance of seeing a threat. Careful ones make long games, whose ends can be proved."""
_MOST_PULL_TO_CENTRE = 4.0
_PLIES_IN_BAND = 4
_FAR_PLIES = 5

_WIN, _BLOCK, _QUIET, _LATE = "a win", "a threat", "quiet", "late"


class Kind(NamedTuple):
    """One part of a suite. Its candidates have a `look`, which needs no search; their labels then pass `test`."""

    name: str
    look: str
    test: Callable[[Labels], Mask]


class ProvedRecipe(NamedTuple):
    size: int
    """At most: a kind that is rare, or seldom proved, falls short of its share."""
    tries: int
    """The most candidates."""
    nodes: int
    """For all the moves of one candidate."""
    kinds: tuple[Kind, ...]


def _any(labels: Labels) -> Mask:
    return np.ones(len(labels.scores), np.bool_)


def _is_decisive(labels: Labels) -> Mask:
    return np.asarray((labels.good != labels.legal).any(axis=1))


def _is_the_only(value: int) -> Callable[[Labels], Mask]:
    """One move of three or more keeps this value, or loses slowest; and the end is some way off."""

    def test(labels: Labels) -> Mask:
        right_moves = labels.best if value < 0 else labels.good
        has_one_of_many = (right_moves.sum(axis=1) == 1) & (labels.legal.sum(axis=1) >= 3)
        return np.asarray((labels.values == value) & has_one_of_many & (labels.plies_to_end >= _FAR_PLIES))

    return test


_FORCE = Kind("force a win", _QUIET, lambda labels: (labels.values > 0) & _is_decisive(labels))
_STOP = Kind("stop a forced win", _QUIET, lambda labels: (labels.values == 0) & _is_decisive(labels))
_MIXED = (
    Kind("take a win", _WIN, _any),
    Kind("block a win", _BLOCK, lambda labels: (labels.values >= 0) | (labels.plies_to_end > 2)),
    _FORCE,
    _STOP,
    Kind("lost", _QUIET, lambda labels: labels.values < 0),
    Kind("late game", _LATE, _any),
)
_TACTICS = (Kind("take a win", _WIN, _is_decisive), Kind("block a win", _BLOCK, _is_decisive), _FORCE, _STOP)
_HARD = (
    Kind("the only win", _QUIET, _is_the_only(1)),
    Kind("the only draw", _QUIET, _is_the_only(0)),
    Kind("lost", _QUIET, _is_the_only(-1)),
)
PROVED_RECIPES = {
    "standard": ProvedRecipe(3000, 5000, 10_000, _MIXED),
    "quick": ProvedRecipe(600, 1200, 5_000, _MIXED),
    "tactics": ProvedRecipe(1200, 3000, 10_000, _TACTICS),
    "hard": ProvedRecipe(600, 3000, 10_000, _HARD),
}


def proved_suite(
    name: str, recipe: ProvedRecipe, truth: Truth, rng: np.random.Generator, progress: Progress | None
) -> Suite:
    """It may be empty. No position or twin is in it twice, and no game gives two with the same look."""
    collector = _Collector(recipe, truth, rng)
    tries_per_round = recipe.tries // _ROUNDS
    stage = Stage(progress, "proving positions", _ROUNDS * tries_per_round)
    for _ in range(_ROUNDS):
        with stage.batch(tries_per_round):
            if collector.open_kinds():
                collector.collect(_quick_games(truth.game, _GAMES_PER_TRY * tries_per_round, rng), tries_per_round)
    return collector.suite(name)


def _quick_games(game: Game, count: int, rng: np.random.Generator) -> Games:
    """Between players that see only wins in one, and differ in their care and their liking for the centre."""
    care = rng.choice(_CARE, count)
    pull = rng.uniform(0, _MOST_PULL_TO_CENTRE, count)
    remoteness = np.argsort(game.centre_first) / game.num_actions
    likings = np.exp(-pull[:, None] * remoteness)

    def choose(rows: Integers, games: Games) -> Actions:
        threats = games.threats()
        is_careful = rng.random(len(games)) < care[rows]
        moves = games.legal
        for more_urgent in (games.legal & ~threats.unders, threats.blocks, threats.wins):
            is_seen = is_careful & more_urgent.any(axis=1)
            moves = np.where(is_seen[:, None], more_urgent, moves)
        return draw_actions(normalised(moves * likings[rows]), rng)

    return run_games(Games.start(game, count), choose).games


class _Collector:
    """Fills each kind up to its quota, trying most often the plies at which proofs have come most often."""

    def __init__(self, recipe: ProvedRecipe, truth: Truth, rng: np.random.Generator) -> None:
        self.recipe = recipe
        self.truth = truth
        self.rng = rng
        self.missing = {kind.name: math.ceil(recipe.size / len(recipe.kinds)) for kind in recipe.kinds}
        bands = truth.game.max_plies // _PLIES_IN_BAND + 1
        self.tried = {kind.look: np.zeros(bands, np.int64) for kind in recipe.kinds}
        self.proved = {kind.look: np.zeros(bands, np.int64) for kind in recipe.kinds}
        self.seen = truth.game.start(0)
        self.parts: list[Suite] = []

    def open_kinds(self) -> list[Kind]:
        return [kind for kind in self.recipe.kinds if self.missing[kind.name]]

    def collect(self, games: Games, tries: int) -> None:
        """Try about so many positions of these whole games, shared among the kinds that are not full."""
        positions, origins = games.steps()
        looks = self._looks_of(positions)
        is_eligible = may_be_in_a_suite(positions)
        open_kinds = self.open_kinds()
        for look in self.tried:
            kinds = [kind for kind in open_kinds if kind.look == look]
            if kinds:
                rows = np.flatnonzero(is_eligible & (looks == look))
                count = tries * len(kinds) // len(open_kinds)
                self._prove(self._candidates(look, positions[rows], origins[rows], count), look, kinds)

    def suite(self, name: str) -> Suite:
        """What was collected, shuffled."""
        games = Games.join(self.truth.game, [part.games for part in self.parts])
        move_scores = np.concatenate([part.labels.move_scores for part in self.parts])
        kinds = np.concatenate([part.kinds for part in self.parts])
        suite = Suite.of(name, games, move_scores, kinds)[self.rng.permutation(len(games))]
        if self.truth.board.is_all_in_reach:
            return suite
        proved = int(sum(counts.sum() for counts in self.proved.values()))
        return replace(suite, proofs=Proofs(len(self.seen), len(self.seen) - proved, self.recipe.nodes))

    def _looks_of(self, positions: Games) -> Array:
        threats = positions.threats()
        is_late = 4 * positions.plies >= 3 * positions.game.max_plies
        by_urgency = {
            "no choice": positions.legal.sum(axis=1) == 1,
            _WIN: threats.wins.any(axis=1),
            _BLOCK: threats.blocks.any(axis=1),
            _LATE: is_late & (_LATE in self.tried),
        }
        return np.select(list(by_urgency.values()), list(by_urgency), _QUIET)

    def _candidates(self, look: str, positions: Games, origins: Integers, count: int) -> Games:
        """New positions, at most one from each game."""
        proof_rates = (self.proved[look] + 1) / (self.tried[look] + 1)
        weights = proof_rates[positions.plies // _PLIES_IN_BAND] ** 3
        order = np.argsort(self.rng.exponential(size=len(positions)) / weights, kind="stable")
        drawn = positions[order[np.sort(first_occurrences(origins[order]))]]
        firsts = np.sort(first_occurrences(np.concatenate([self.seen, drawn.canonical]))) - len(self.seen)
        return drawn[firsts[firsts >= 0][:count]]

    def _prove(self, candidates: Games, look: str, kinds: list[Kind]) -> None:
        move_scores, is_proved = self.truth.prove_moves(candidates.states, self.recipe.nodes)
        self.seen = np.concatenate([self.seen, candidates.canonical])
        bands = candidates.plies // _PLIES_IN_BAND
        np.add.at(self.tried[look], bands, 1)
        np.add.at(self.proved[look], bands[is_proved], 1)
        proved = Suite.of("", candidates[is_proved], move_scores[is_proved])
        for kind in kinds:
            rows = np.flatnonzero(kind.test(proved.labels))[: self.missing[kind.name]]
            self.missing[kind.name] -= len(rows)
            self.parts.append(replace(proved[rows], kinds=np.full(len(rows), kind.name)))
