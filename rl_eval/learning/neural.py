"""What the learners with a network share: the optimiser, and the losses."""

import math
from abc import abstractmethod
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, mse_loss

from c4oracle.rl_eval.agents.checkpoints import Arrays, Checkpoint, under_prefix, with_prefix
from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.models.networks import NETWORKS
from c4oracle.rl_eval.agents.models.onnx import onnx_session
from c4oracle.rl_eval.agents.models.torch import TorchFunction
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.rl_eval.learning.learner import Learner, PlayingLearner
from c4oracle.rl_eval.learning.self_play import Steps
from c4oracle.rl_eval.learning.settings import FittingSettings, NeuralSettings, SamplingSettings
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import Truth
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, States

_POSITIONS_ASKED_AT_ONCE = 256


class NeuralLearner(Learner):
    """Trains the network that `model` names, with AdamW."""

    settings: FittingSettings

    def __init__(self, truth: Truth, seed: int, settings: FittingSettings) -> None:
        super().__init__(truth, seed, settings)
        with torch.random.fork_rng(devices=[]):  # the caller's own random state is left as it was
            torch.manual_seed(seed)
            self.network = NETWORKS[self.model](self.game)
        self.encoding = self.network.encoding
        self.optimisers: dict[str, torch.optim.Optimizer] = {
            "optimiser": torch.optim.AdamW(self.network.parameters(), weight_decay=settings.weight_decay)
        }
        """By their names in a run's folder."""
        wiring = Wiring(Encoding.parse(self.encoding), self.network.outputs, batch_size=_POSITIONS_ASKED_AT_ONCE)
        self._agent = CallableAgent(TorchFunction(self.network), self.model, self.game.board, wiring)

    def agent(self) -> CallableAgent:
        return self._agent

    def frozen_agent(self) -> CallableAgent:
        """A copy in onnxruntime, which runs a small network much faster than PyTorch does."""
        session = onnx_session(self.to_onnx(), torch.get_num_threads())

        def run(observations: Array) -> tuple[Array, ...]:
            return tuple(session.run(None, {"observations": observations}))

        return CallableAgent(run, self.model, self.game.board, self._agent.wiring)

    def outputs(self, states: States) -> tuple[Tensor, ...]:
        """The network's, with gradients."""
        observations = self._agent.encoding.encode(Games(self.game, states))
        return tuple(self.network(torch.from_numpy(observations)))

    def descend(self, count: int, loss_of: Callable[[Integers], Tensor]) -> None:
        """One pass over `count` examples in their order. `loss_of` gives the loss of a batch, from its rows."""
        if not count:
            return
        slowing = 1 + self.rounds / self.settings.halving_rounds
        for optimiser in self.optimisers.values():
            optimiser.param_groups[0]["lr"] = self.settings.learning_rate / slowing
        batches = np.array_split(np.arange(count), math.ceil(count / self.settings.batch_size))
        losses = []
        for loss in map(loss_of, batches):
            self.step(loss)
            losses.append(loss.item())
        self.status["loss"] = float(np.mean(losses))

    def step(self, loss: Tensor) -> None:
        self.network.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        self.optimisers["optimiser"].step()

    def weights(self) -> Arrays:
        return self.network.arrays()

    def to_onnx(self) -> bytes:
        return self.network.to_onnx()

    def resume_arrays(self) -> Arrays:
        arrays = super().resume_arrays()
        for prefix, optimiser in self.optimisers.items():
            for parameter, moments in optimiser.state_dict()["state"].items():
                arrays |= with_prefix(f"{prefix}/{parameter}", {name: each.numpy() for name, each in moments.items()})
        return arrays

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        self.network.fill(under_prefix("weights", saved.arrays))
        for prefix, optimiser in self.optimisers.items():
            if stored := under_prefix(prefix, saved.arrays):  # it has no moments before its first step
                _restore_optimiser(optimiser, stored)


def _restore_optimiser(optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    state_dict = optimiser.state_dict()
    for parameter in state_dict["param_groups"][0]["params"]:
        moments = under_prefix(str(parameter), arrays)
        state_dict["state"][parameter] = {name: torch.from_numpy(array) for name, array in moments.items()}
    optimiser.load_state_dict(state_dict)


class ReplayingLearner(NeuralLearner, PlayingLearner):
    """Trains its network on the stored moves of its own games."""

    settings: NeuralSettings

    @abstractmethod
    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor:
        """How far the network's outputs are from the batch's targets."""

    @property
    def replay_capacity(self) -> int:
        return self.settings.replay_capacity

    def fit(self, steps: Steps, rng: np.random.Generator) -> None:
        """One pass over the steps in their order, each under a random symmetry or none. It skips held-out positions."""
        steps = steps[~is_held_out(Games(self.game, steps.state))]
        images = steps.augmented(self.game, rng.random(len(steps)))
        self.descend(len(images), lambda rows: self.loss(self.outputs(images.state[rows]), images[rows]))


def best_legal_q(q: Floats, legal: Mask) -> Floats:
    """The highest Q-value of a legal move in each row; -inf where there is no legal move."""
    return np.asarray(legal_first(q, legal).max(axis=1))


def good_move_loss(logits: Tensor, is_good: Tensor) -> Tensor:
    """The negative log-likelihood of the good moves. It does not say which of them to prefer."""
    good_logits = logits.masked_fill(~is_good, -torch.inf)
    return (logits.logsumexp(dim=1) - good_logits.logsumexp(dim=1)).mean()


class QLearner(ReplayingLearner):
    """Fits the Q-value of each step's action to its `value`."""

    def q_values(self, states: States) -> Floats:
        """The network's output for every action, legal or not."""
        q = self.agent().outputs(Games(self.game, states)).q
        assert q is not None
        return q

    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor:
        (q,) = outputs
        q_of_move_played = q[np.arange(len(batch)), batch.action]
        return mse_loss(q_of_move_played, torch.from_numpy(batch.value))


class PolicyValueLearner(ReplayingLearner):
    """Fits the policy to each step's `policy`, and the value to its `value`."""

    model = "residual"
    settings: SamplingSettings

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        self.fit(replay.sample(self.settings.uses_per_move * len(fresh), rng), rng)

    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor:
        logits, values = outputs
        policy_loss = cross_entropy(logits, torch.from_numpy(batch.policy))
        value_loss = mse_loss(values, torch.from_numpy(batch.value))
        return policy_loss + value_loss
