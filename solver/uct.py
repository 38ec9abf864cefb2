"""Monte Carlo tree search with random rollouts, for the `mcts` opponent."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from c4oracle.solver.common.arrays import Array, Floats, Integers, States, slices
from c4oracle.solver.common.progress import poll
from c4oracle.solver.game import Game
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.in_a_row import InARow

_SIMULATIONS_PER_CALL = 100_000  # a kernel cannot be interrupted, so each call is kept short


class RootStatistics(NamedTuple):
    """(N, num_actions) twice: how often each first move was tried, and the sum of its results for the mover."""

    visits: Floats
    totals: Floats


def run_uct(game: Game, states: States, simulations: int, seeds: Integers, threads: int) -> RootStatistics:
    """Grow a tree from each unfinished state. A seed for each makes the result the same on any number of threads."""
    from c4oracle.solver.search.plain.layout import rules_of
    from c4oracle.solver.search.rollouts import CHILDREN, search_trees
    from c4oracle.solver.search.tuned.cache import kernel, kernel_for_any_board

    movers, occupied = _movers_and_occupied(game, states)
    visits = np.zeros((len(states), game.num_actions))
    totals = np.zeros_like(visits)

    def arguments(rows: slice) -> tuple[Array, ...]:
        tree = np.empty((simulations + 1, CHILDREN + game.num_actions), np.int64)
        return movers[rows], occupied[rows], seeds[rows], visits[rows], totals[rows], tree

    if isinstance(game, InARow):
        rules = rules_of(game.grid)
        compiled = kernel_for_any_board(search_trees, "plain tree search", rules, *arguments(slice(0)))
        search: Callable[..., None] = partial(compiled, rules)
    else:
        search = kernel(search_trees, game.board, "tree search", *arguments(slice(0)))
    calls = slices(len(states), max(_SIMULATIONS_PER_CALL // simulations, 1))
    with ThreadPoolExecutor(threads) as pool:
        for wave in slices(len(calls), threads):
            poll()
            list(pool.map(lambda rows: search(*arguments(rows)), calls[wave]))
    return RootStatistics(visits, totals)


def _movers_and_occupied(game: Game, states: States) -> tuple[Integers, Integers]:
    if isinstance(game, InARow):
        stones = game.stones(states)
        return stones.mover.astype(np.int64), stones.occupied.astype(np.int64)
    occupied = bitboards.filled(game.board, states)
    return occupied & states, occupied
