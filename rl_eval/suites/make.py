"""Making a suite from its recipe and a seed."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.agents.opponents import centrality, scores_within
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.suites.held_out import may_be_in_a_suite, tiny_game
from c4oracle.rl_eval.suites.proved import PROVED_RECIPES, proved_suite
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Array, Integers, Mask, first_occurrences, slices
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.progress import Progress, Stage

# What each packaged suite is made of: whose games, and which kinds of position from them.

SEARCHERS = ("random", "lookahead:2", "lookahead:4", "mcts:30", "mcts:300")
MIXED_STRENGTHS = (*SEARCHERS, "perfect:epsilon=0.3", "perfect:epsilon=0.1,ties=value", "perfect:epsilon=0.03")
STRONG_PLAYERS = ("mcts:100", "mcts:300", "perfect:epsilon=0.3")
QUIET_PLIES = 8
PHASES = ("opening", "middlegame", "endgame")

Test: TypeAlias = Callable[[Games], Mask]


class Group(NamedTuple):
    """One of the equal parts of a suite. Its positions pass both tests; the costly one is tried on few."""

    kind: str
    cheap_test: Test
    costly_test: Test


class Recipe(NamedTuple):
    size: int
    players: tuple[str, ...]
    groups: Callable[[Truth], list[Group]]
    one_from_each_game: bool = False
    """Otherwise a game may give one position to each group."""


def phases_of(games: Games) -> Array:
    """One of PHASES for each unfinished game."""
    return np.array(PHASES)[_phase_numbers(games)]


def _phase_numbers(games: Games) -> Integers:
    return len(PHASES) * games.plies // games.game.max_plies


def _balanced_groups(truth: Truth) -> list[Group]:
    """Each phase of the game with each value."""

    def group(phase: int, value: int) -> Group:
        return Group(
            PHASES[phase],
            lambda games: _phase_numbers(games) == phase,
            lambda games: truth.value_states(games.states) == value,
        )

    return [group(phase, value) for phase in range(len(PHASES)) for value in (1, 0, -1)]


def _tactic_of(truth: Truth, games: Games) -> Array:
    """The most urgent tactic in each position, or "" for none. Early positions and forced moves have none."""
    threats = games.threats()
    near_scores = scores_within(truth, games, 4)
    moves = games.legal.sum(axis=1)
    losing_moves = (near_scores < 0).sum(axis=1)
    by_urgency = {
        "take a win": threats.wins.any(axis=1),
        "block a win": threats.blocks.any(axis=1),
        "make a double threat": (near_scores > 0).any(axis=1),
        "avoid a cell under a threat": threats.unders.any(axis=1),
        "stop a double threat": 2 * losing_moves >= moves,
        "find the only good move": losing_moves == 0,
    }
    tactics = np.select(list(by_urgency.values()), list(by_urgency), "")
    return np.where((games.plies >= games.game.max_plies // 4) & (moves > 1), tactics, "")


def _tactic_groups(truth: Truth) -> list[Group]:
    """Every position is decisive: missing the tactic costs a win or a draw."""

    def good_moves(games: Games) -> Integers:
        return np.asarray(truth.label_states(games.states, weak=True).best.sum(axis=1))

    def is_not_lost(games: Games) -> Mask:
        return np.asarray(truth.score_states(games.states, -1, 0) == 0)

    def is_decisive(games: Games) -> Mask:
        return np.asarray(good_moves(games) < games.legal.sum(axis=1))

    def has_one_good_move_of_many(games: Games) -> Mask:
        return np.asarray((good_moves(games) == 1) & (games.legal.sum(axis=1) >= 4))

    def group(tactic: str, costly_test: Test) -> Group:
        return Group(tactic, lambda games: _tactic_of(truth, games) == tactic, costly_test)

    return [
        group("take a win", is_decisive),
        group("block a win", is_not_lost),
        group("avoid a cell under a threat", is_not_lost),
        group("make a double threat", is_decisive),
        group("stop a double threat", is_not_lost),
        group("find the only good move", has_one_good_move_of_many),
    ]


def _hard_groups(truth: Truth) -> list[Group]:
    """Each value, with its one right move near the centre, far from it, or between.

    In a won or drawn position one move is good. In a lost one all are, and one is the slowest loss.
    That move is never the most central, and no move wins or loses within QUIET_PLIES.
    """

    @lru_cache(maxsize=1)
    def values_and_bands(games: Games) -> tuple[Array, Array]:
        """Each position's value, and its right move's band from the centre outward; -1 if it is not hard."""
        values = np.zeros(len(games), np.int8)
        bands = np.full(len(games), -1)
        has_choice = 3 * games.legal.sum(axis=1) > 2 * games.game.num_actions
        rows = np.flatnonzero(has_choice & (games.plies >= QUIET_PLIES))
        rows = rows[~scores_within(truth, games[rows], QUIET_PLIES).any(axis=1)]
        quiet = games[rows]
        labels = truth.label_states(quiet.states, weak=True)
        right_moves = labels.best
        right_moves[labels.values < 0] = truth.best_moves(quiet.states[labels.values < 0])
        action = right_moves.argmax(axis=1)
        is_hard = (right_moves.sum(axis=1) == 1) & (
            action != legal_first(centrality(quiet), quiet.legal).argmax(axis=1)
        )
        places_from_centre = np.argsort(games.game.centre_first)[action]
        values[rows] = labels.values
        bands[rows[is_hard]] = (3 * (places_from_centre - 1) // (games.game.num_actions - 1))[is_hard]
        return values, bands

    def group(kind: str, value: int, band: int) -> Group:
        def belongs(games: Games) -> Mask:
            values, bands = values_and_bands(games)
            return np.asarray((values == value) & (bands == band))

        return Group(kind, belongs, lambda games: np.ones(len(games), np.bool_))

    kinds = {"the only win": 1, "the only draw": 0, "lost": -1}
    return [group(kind, value, band) for kind, value in kinds.items() for band in range(3)]


RECIPES = {
    "standard": Recipe(9999, MIXED_STRENGTHS, _balanced_groups),
    "quick": Recipe(999, MIXED_STRENGTHS, _balanced_groups),
    "tactics": Recipe(1200, SEARCHERS, _tactic_groups),
    "hard": Recipe(1800, STRONG_PLAYERS, _hard_groups, one_from_each_game=True),
}
"""A recipe's place here is part of its seed."""


# Following a recipe.

_GAMES_PER_ROUND = 1000
_MOST_ROUNDS = 200
_TESTED_AT_ONCE = 100
_GENERAL = ("standard", "quick")


def make_suite(recipe: str, oracle: Truth | None = None, *, seed: int = 0, progress: Progress | None = None) -> Suite:
    """Make a suite afresh. With the defaults it is the packaged one.

    Where not every position is in reach, it holds only those whose move scores were all proved. For a game as tiny as
    tic-tac-toe, `"standard"` and `"quick"` are every position. A game with no position for a recipe gets `"quick"`.

    Args:
        recipe: `"standard"`, `"quick"`, `"tactics"` or `"hard"`.
        oracle: Sets the board, and labels the positions. The default is an `Oracle` on 7x6.
        seed: Seeds the games that the positions come from.
        progress: Called with the stage, the positions chosen, and their total. It may raise to cancel.

    Raises:
        InputError: For an unknown recipe, or if no position could be proved.
    """
    name = one_of("recipe", recipe, tuple(RECIPES))
    truth = truth_for(oracle)
    is_general = name in _GENERAL
    if is_general and (games := tiny_game(truth.game)):
        move_scores = truth.label_states(games.states).move_scores
        whole = Suite.of(f"all of {truth.board}", games, move_scores, phases_of(games))
        return replace(whole, is_every_position=True)

    rng = np.random.default_rng([seed, list(RECIPES).index(name)])
    if truth.board.is_all_in_reach and (is_general or truth.board.is_connect_four):
        suite = _picked_suite(name, truth, rng, progress)
    else:
        suite = proved_suite(name, PROVED_RECIPES[name], truth, rng, progress)
    if len(suite):
        return replace(suite, name=f"{name} (seed {seed})", recipe=name)
    if is_general:
        raise InputError(f"no position on {truth.board} was proved for the suite {name}; give a file of late positions")
    stand_in = make_suite("quick", truth, seed=seed, progress=progress)
    return replace(stand_in, name=f"{stand_in.name}, since no position was found for {name}")


def _picked_suite(name: str, truth: Truth, rng: np.random.Generator, progress: Progress | None) -> Suite:
    players = [load_agent(player, truth) for player in RECIPES[name].players]
    groups = RECIPES[name].groups(truth)
    picker = _Picker(groups, math.ceil(RECIPES[name].size / len(groups)), RECIPES[name].one_from_each_game, rng)
    stage = Stage(progress, "choosing positions", picker.quota * len(groups))
    # In many other games a value is rare in some phase, and a search for more of it would take most of the time.
    rounds = _MOST_ROUNDS if truth.board.is_connect_four else 1 + math.ceil(RECIPES[name].size / _GAMES_PER_ROUND)
    for _ in range(rounds):
        seating = rng.integers(len(players), size=(_GAMES_PER_ROUND, 2))
        added = picker.pick_from(play_out(Games.start(truth.game, _GAMES_PER_ROUND), players, seating, rng).games)
        stage.advance(added)
        if not added or stage.done == stage.total:  # a small board can run out of some kind
            break

    members = [Games.join(truth.game, parts) for parts in picker.picked]
    kinds = np.repeat([group.kind for group in groups], [len(part) for part in members])
    order = rng.permutation(len(kinds))
    games = Games.join(truth.game, members)[order]
    return Suite.of(name, games, truth.label_states(games.states).move_scores, kinds[order])


class _Picker:
    """Fills each group up to its quota, with no position or twin twice."""

    def __init__(self, groups: list[Group], quota: int, one_from_each_game: bool, rng: np.random.Generator) -> None:
        self.groups = groups
        self.quota = quota
        self.one_from_each_game = one_from_each_game
        self.rng = rng
        self.picked: list[list[Games]] = [[] for _ in groups]
        self.seen: set[object] = set()

    def pick_from(self, games: Games) -> int:
        """Take positions from whole games, and return how many."""
        positions, origins = games.steps()
        before = len(self.seen)
        is_eligible = may_be_in_a_suite(positions)
        positions = positions[is_eligible]
        origins = origins[is_eligible]
        is_free = np.ones(len(positions), np.bool_)
        for group, parts in zip(self.groups, self.picked, strict=True):
            missing = self.quota - sum(map(len, parts))
            if missing:
                rows = self._new_rows(group, positions, origins, is_free, missing)
                parts.append(positions[rows])
                if self.one_from_each_game:
                    is_free &= ~np.isin(origins, origins[rows])
        return len(self.seen) - before

    def _new_rows(self, group: Group, positions: Games, origins: Integers, is_free: Mask, missing: int) -> Integers:
        """At most one from each game."""
        candidates = self.rng.permutation(np.flatnonzero(group.cheap_test(positions) & is_free))
        candidates = candidates[first_occurrences(origins[candidates])]
        taken: list[int] = []
        for part in slices(len(candidates), _TESTED_AT_ONCE):
            rows = candidates[part][group.costly_test(positions[candidates[part]])]
            for row, state in zip(rows.tolist(), positions[rows].canonical.tolist(), strict=True):
                if len(taken) < missing and state not in self.seen:
                    self.seen.add(state)
                    taken.append(row)
            if len(taken) == missing:
                break
        return np.array(taken, np.int64)
