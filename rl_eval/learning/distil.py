"""A small convolutional network, fitted to the values in a `tabular` run's table."""

import hashlib

import numpy as np
import torch
from torch.nn.functional import mse_loss

from c4oracle.rl_eval.agents.checkpoints import Arrays, Checkpoint
from c4oracle.rl_eval.agents.models.trained import checkpoint_agent
from c4oracle.rl_eval.agents.models.value_table import ValueTable
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.augmentation import images_of
from c4oracle.rl_eval.learning.neural import NeuralLearner
from c4oracle.rl_eval.learning.run_folder import table_checkpoint
from c4oracle.rl_eval.learning.settings import DistilSettings
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Integers

_TEACHERS_DIGEST = "teacher/digest"


class Distil(NeuralLearner):
    """Plays no games and asks no oracle. It draws the table's positions in proportion to their visits."""

    model = "pooled"
    settings: DistilSettings

    def __init__(self, truth: Truth, seed: int, settings: DistilSettings) -> None:
        super().__init__(truth, seed, settings)
        table = checkpoint_agent(table_checkpoint(settings.teacher), "teacher", truth.board, Wiring())
        assert isinstance(table, ValueTable)
        assert table.training is not None
        self.table = table
        self.visits_so_far = table.visits.cumsum()
        self.positions_per_game = int(self.visits_so_far[-1]) / table.training["games"]
        digest = hashlib.sha256(b"".join(column.tobytes() for column in table.arrays().values())).digest()
        self.teachers_digest = np.frombuffer(digest, np.uint8)

    def learn_from_games(self, count: int, rng: np.random.Generator) -> None:
        entries = self.drawn_entries(round(count * self.positions_per_game), rng)
        entries = entries[~is_held_out(Games(self.game, self.table.states[entries]))]
        choices = rng.integers(-1, len(self.game.symmetries), size=len(entries))
        states, _ = images_of(self.game, self.table.states[entries], choices)  # the table holds one image of each
        targets = torch.from_numpy(self.table.values[entries])
        self.descend(len(entries), lambda rows: mse_loss(self.outputs(states[rows])[0], targets[rows]))

    def drawn_entries(self, count: int, rng: np.random.Generator) -> Integers:
        """Rows of the table, with each visit equally likely."""
        visits = rng.integers(self.visits_so_far[-1], size=count)
        return np.asarray(self.visits_so_far.searchsorted(visits, side="right"))

    def resume_arrays(self) -> Arrays:
        return super().resume_arrays() | {_TEACHERS_DIGEST: self.teachers_digest}

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        if not np.array_equal(saved.arrays[_TEACHERS_DIGEST], self.teachers_digest):
            raise InputError(f"the teacher {self.settings.teacher} has changed since this run began; start a new one")
