"""Monte Carlo state values in a table, for small boards."""

import logging

import numpy as np

from c4oracle.rl_eval.agents.checkpoints import Arrays, Checkpoint, under_prefix
from c4oracle.rl_eval.agents.models.value_table import ValueTable
from c4oracle.rl_eval.agents.wrappers import Tempered
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.learning.learner import PlayingLearner
from c4oracle.rl_eval.learning.self_play import Lineup, Steps
from c4oracle.rl_eval.learning.settings import TabularSettings
from c4oracle.solver import Truth
from c4oracle.solver.common.arrays import Floats

_MOST_CELLS_WITHOUT_WARNING = 25

_log = logging.getLogger("c4oracle")


def discounted_returns(steps: Steps, discount: float) -> Floats:
    """Each step's result, discounted for every move that followed."""
    return steps.result * discount**steps.moves_left


class Tabular(PlayingLearner):
    """Plays itself, and keeps the mean return of each position."""

    model = "table"
    settings: TabularSettings

    def __init__(self, truth: Truth, seed: int, settings: TabularSettings) -> None:
        super().__init__(truth, seed, settings)
        self.table = ValueTable(self.game)
        if truth.board.cells > _MOST_CELLS_WITHOUT_WARNING:
            _log.warning(
                "A table can cover very little of %s. Try --board 5x4, or let the learner distil generalise from it.",
                truth.board,
            )

    def agent(self) -> Agent:
        return self.table

    def lineup(self, count: int) -> Lineup:
        temperature = self.settings.temperature_after(self.games_played)
        self.status["temperature"] = temperature
        return Lineup.against_itself(Tempered(self.table, temperature), count)

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        self.table.average_in(fresh.state, discounted_returns(fresh, self.settings.discount))
        self.status["positions"] = len(self.table)

    def weights(self) -> Arrays:
        return self.table.arrays()

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.table = ValueTable(self.game, under_prefix("weights", saved.arrays))
