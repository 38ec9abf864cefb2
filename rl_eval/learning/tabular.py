"""Monte Carlo state values in a table, for small boards."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.checkpoints import Arrays, under_prefix
from c4oracle.rl_eval.agents.tempered import Tempered
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.base import Learner, alone
from c4oracle.rl_eval.learning.replay import Steps
from c4oracle.solver import Board, Solver
from c4oracle.solver.common.arrays import Floats, Integers
from c4oracle.solver.games import bitboards

DISCOUNT = 0.98
STAGES = ((0, 1.0), (50_000, 0.3), (200_000, 0.15), (1_000_000, 0.08))
"""From this many games on, the temperature."""
MAX_POSITIONS = 10_000_000
_SMALL_BOARD = 25


class ValueTable(Agent):
    """The mean return of each position seen, for its mover; 0 for any other. A mirror pair is one entry."""

    def __init__(self, board: Board, arrays: Arrays | None = None) -> None:
        self.name, self.board = "tabular", board
        arrays = arrays or dict.fromkeys(("keys", "visits", "values"), np.zeros(1))  # 0 is no position's key
        self.keys, self.visits = (arrays[name].astype(np.int64) for name in ("keys", "visits"))
        self.values = arrays["values"].astype(np.float32)
        if not (len(self.keys),) == self.keys.shape == self.visits.shape == self.values.shape != (0,):
            raise ValueError("the table's columns differ in length")

    def _places(self, folded: Integers) -> tuple[Integers, Any]:
        places = self.keys[:-1].searchsorted(folded)
        return places, self.keys[places] == folded

    def lookup(self, games: Games) -> Floats:
        places, known = self._places(games.canonical)
        return np.where(games.winners > 0, -1.0, np.where(known, self.values[places], 0.0))

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        q = np.full(games.legal.shape, -np.inf)
        q[games.legal] = -self.lookup(games.children())
        return Reply(value=self.lookup(games), q=q)

    def average_in(self, keys: Integers, returns: Floats) -> None:
        keys, where, counts = np.unique(bitboards.folded(self.board, keys), return_inverse=True, return_counts=True)
        new = keys[~self._places(keys)[1]][: MAX_POSITIONS - len(self.keys)]
        gaps = self.keys.searchsorted(new)
        self.keys = np.insert(self.keys, gaps, new)
        self.visits, self.values = np.insert(self.visits, gaps, 0), np.insert(self.values, gaps, 0)
        places, known = self._places(keys)
        places, counts, totals = places[known], counts[known], np.bincount(where, returns)[known]
        self.visits[places] += counts
        self.values[places] += (totals - counts * self.values[places]) / self.visits[places]


def discounted_returns(steps: Steps, discount: float) -> Floats:
    return steps.result * discount**steps.left


class Tabular(Learner):
    model, games_per_round, replay_capacity = "table", 8192, 0

    def __init__(self, oracle: Solver, seed: int) -> None:
        super().__init__(oracle, seed)
        self.table = ValueTable(self.board)
        if self.board.cells > _SMALL_BOARD:
            logging.getLogger("c4oracle").warning("A table can cover very little of %s. Try --board 5x4.", self.board)

    def agent(self) -> Agent:
        return self.table

    def players(self, count: int) -> tuple[Sequence[Agent], Integers]:
        self.status["temperature"] = [temperature for games, temperature in STAGES if self.games >= games][-1]
        return alone(Tempered(self.table, self.status["temperature"]), count)

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        self.table.average_in(fresh.key, discounted_returns(fresh, DISCOUNT))
        self.status["positions"] = len(self.table.keys) - 1

    def weights(self) -> Arrays:
        return {"keys": self.table.keys, "visits": self.table.visits, "values": self.table.values}

    def restore(self, facts: dict[str, Any], state: Arrays) -> None:
        super().restore(facts, state)
        self.table = ValueTable(self.board, under_prefix("weights", state))
