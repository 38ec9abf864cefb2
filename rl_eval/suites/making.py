"""Making a suite from its recipe and a seed."""

import math
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent, truth_for
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out
from c4oracle.rl_eval.suites.held_out import may_be_in_a_suite, tiny_game
from c4oracle.rl_eval.suites.proved import PROVED_RECIPES, proved_suite
from c4oracle.rl_eval.suites.recipes import RECIPES, Group, phases_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Integers, Mask, first_occurrences, slices
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.progress import Progress, Stage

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
