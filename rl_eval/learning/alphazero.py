"""AlphaZero: the network guides a search, and learns what the search found."""

from dataclasses import replace

import torch
from torch import Tensor

from c4oracle.rl_eval.agents.puct import Searching
from c4oracle.rl_eval.agents.wrappers import Tempered
from c4oracle.rl_eval.learning.neural import PolicyValueLearner, good_move_loss
from c4oracle.rl_eval.learning.self_play import Lineup, Steps
from c4oracle.rl_eval.learning.settings import AlphaZeroSettings
from c4oracle.rl_eval.learning.teacher import Teacher
from c4oracle.solver import Truth


class AlphaZero(PolicyValueLearner):
    """Plays itself with a search. The search's visits are the policy's target."""

    settings: AlphaZeroSettings

    def __init__(self, truth: Truth, seed: int, settings: AlphaZeroSettings) -> None:
        super().__init__(truth, seed, settings)
        self.teacher = Teacher(truth) if settings.oracle_weight else None

    def lineup(self, count: int) -> Lineup:
        settings = self.settings
        searching = Searching(self.frozen_agent(), settings.simulations, settings.root_noise, settings.exploration)
        return Lineup.against_itself(Tempered(searching, settings.temperature), count)

    def targets(self, steps: Steps) -> Steps:
        """The value target mixes the game's result with the search's value, which is far less noisy."""
        share = self.settings.result_share
        steps = steps.with_values(share * steps.result + (1 - share) * steps.value)
        if self.teacher is None:
            return steps
        return replace(steps, good=self.teacher.good_moves(steps.state))

    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor:
        plain_loss = super().loss(outputs, batch)
        if batch.good is None:
            return plain_loss
        logits, _ = outputs
        return plain_loss + self.settings.oracle_weight * good_move_loss(logits, torch.from_numpy(batch.good))
