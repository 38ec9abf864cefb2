"""The strongest learner: a network that counts lines, fitted to the oracle's value of every move in fresh positions."""

import copy

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from c4oracle.rl_eval.agents.checkpoints import Arrays, Checkpoint, under_prefix, with_prefix
from c4oracle.rl_eval.agents.models.networks import Lines
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.lessons import Lessons, from_games, from_winning_tree
from c4oracle.rl_eval.learning.neural import NeuralLearner, good_move_loss
from c4oracle.rl_eval.learning.run_folder import last_checkpoint
from c4oracle.rl_eval.learning.settings import SupervisedSettings
from c4oracle.rl_eval.learning.teacher import Teacher
from c4oracle.solver import InputError, Truth
from c4oracle.solver.scores import NO_SCORE

_AVERAGED_SHARE = 0.05
"""The average is in effect over this share of the steps so far."""


class Supervised(NeuralLearner):
    """Its `network` is a running average of the `trainee`.

    That takes out the noise of the steps, as a learning rate that falls to 0 would, and needs no end to be fixed.
    """

    settings: SupervisedSettings

    def __init__(self, truth: Truth, seed: int, settings: SupervisedSettings) -> None:
        if settings.tree_budget and not truth.board.is_all_in_reach:
            raise InputError(f"the winning tree of {truth.board} is out of reach, so tree_budget must be 0")
        self.model = f"lines-{settings.size}"
        super().__init__(truth, seed, settings)
        self.teacher = Teacher(truth)
        self.tree_teacher = Teacher(truth, holds_out=False) if settings.teach_held_out else self.teacher
        self.status["steps"] = 0
        if settings.start:
            self._start_from(Checkpoint.load(last_checkpoint(settings.start, "start")))
        assert isinstance(self.network, Lines)
        self.trainee = copy.deepcopy(self.network).train()
        self._matrices = [
            (weight, _as_matrix(weight.detach())) for weight in self.trainee.blocks.parameters() if weight.ndim > 1
        ]
        others = [each for each in self.trainee.parameters() if all(each is not weight for weight, _ in self._matrices)]
        self.optimisers = {
            "optimiser": torch.optim.AdamW(others, weight_decay=settings.weight_decay),
            "muon": torch.optim.Muon(
                [matrix for _, matrix in self._matrices],
                weight_decay=settings.weight_decay,
                adjust_lr_fn="match_rms_adamw",
            ),
        }

    def _start_from(self, start: Checkpoint) -> None:
        if (start.facts["model"], start.facts["board"]) != (self.model, str(self.game.board)):
            raise InputError(f"the start must be a network of supervised with this size, on {self.game.board}")
        self.network.fill(under_prefix("weights", start.arrays))

    def learn_from_games(self, count: int, rng: np.random.Generator) -> None:
        parts = [from_games(self.teacher, count, rng)]
        if self.settings.tree_budget and self.rounds % self.settings.tree_rounds == self.settings.tree_rounds - 1:
            with self._precision():
                doubts, walk = from_winning_tree(self.tree_teacher, self.agent(), self.settings.tree_budget, rng)
            parts.append(doubts)
            self.status["tree_ply"] = walk.levels[-1].ply
            self.status["tree_mistakes"] = sum(level.mistakes for level in walk.levels)
        lessons = Lessons.join(parts).shuffled(self.game, rng)
        self.descend(len(lessons.states), lambda rows: self.loss(lessons.part(rows)))

    def _precision(self) -> torch.autocast:
        return torch.autocast("cpu", torch.bfloat16, enabled=self.settings.bfloat16)

    def loss(self, batch: Lessons) -> Tensor:
        """The likelihood of the right moves, and of a loss, a draw or a win for the position and for each move."""
        games = Games(self.game, batch.states)
        with self._precision():
            heads = self.trainee.heads(torch.from_numpy(self.agent().encoding.encode(games)))
        logits, result, move_results = (head.float() for head in heads)
        classes = torch.from_numpy(batch.move_values).long() + 1
        weights = torch.from_numpy(batch.value_weights()).float()
        return (
            good_move_loss(logits, torch.from_numpy(batch.right_moves(self.game)))
            + (cross_entropy(result, classes.max(dim=1).values, reduction="none") * weights).mean()
            + cross_entropy(move_results, classes, ignore_index=NO_SCORE + 1)
        )

    def step(self, loss: Tensor) -> None:
        self.trainee.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        for weight, matrix in self._matrices:
            assert weight.grad is not None
            matrix.grad = _as_matrix(weight.grad)
        for optimiser in self.optimisers.values():
            optimiser.step()
        self.status["steps"] += 1
        share = min(1 / (_AVERAGED_SHARE * self.status["steps"]), 1)
        for mean, newest in zip(self.network.state_dict().values(), self.trainee.state_dict().values(), strict=True):
            if mean.is_floating_point():
                mean.lerp_(newest, share)

    def resume_arrays(self) -> Arrays:
        return super().resume_arrays() | with_prefix("trainee", self.trainee.arrays())

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.trainee.fill(under_prefix("trainee", saved.arrays))


def _as_matrix(weight: Tensor) -> Tensor:
    """Muon takes only matrices. This one shares the memory of a convolution's weight, which has its channels last."""
    return weight.movedim(1, -1).view(len(weight), -1)
