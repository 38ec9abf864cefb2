"""What the learners with a network share: the optimiser, and the losses."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.checkpoints import Arrays, under_prefix, with_prefix
from c4oracle.rl_eval.agents.models import TorchFunction, onnx_session
from c4oracle.rl_eval.agents.networks import NETWORKS
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.base import Learner
from c4oracle.rl_eval.learning.replay import Steps
from c4oracle.solver import Solver
from c4oracle.solver.common.arrays import Floats, Integers

BATCH = 256


class NeuralLearner(Learner):
    learning_rate: ClassVar[float]
    halving_rounds: ClassVar[int]
    """The learning rate is half its first after this many rounds, a third after twice as many, and so on."""

    def __init__(self, oracle: Solver, seed: int) -> None:
        super().__init__(oracle, seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = NETWORKS[self.model](self.board)
        self.encoding = self.network.encoding
        self.optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.05)
        wiring = Wiring.of({"encoding": self.encoding, "output": self.network.outputs, "batch_size": BATCH})
        self._agent = CallableAgent(TorchFunction(self.network), self.model, self.board, wiring)

    @abstractmethod
    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor: ...

    def agent(self) -> CallableAgent:
        return self._agent

    def frozen_agent(self) -> CallableAgent:
        """A copy in onnxruntime, which runs a small network much faster than PyTorch does."""
        session = onnx_session(self.to_onnx(), torch.get_num_threads())

        def run(planes: Any) -> tuple[Any, ...]:
            return tuple(session.run(None, {"observations": planes}))

        return CallableAgent(run, self.model, self.board, self._agent.wiring)

    def fit(self, steps: Steps, rng: np.random.Generator) -> None:
        """One pass over the steps in their order, with a random half of them mirrored."""
        self.optimiser.param_groups[0]["lr"] = self.learning_rate / (1 + self.rounds / self.halving_rounds)
        steps, losses = steps.mirrored(self.board, rng.random(len(steps)) < 0.5), []
        for rows in np.array_split(np.arange(len(steps)), -(-len(steps) // BATCH)):
            planes = self._agent.encoding.encode(Games(self.board, steps.key[rows]))
            loss = self.loss(self.network(torch.from_numpy(planes)), steps[rows])
            self.optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            self.optimiser.step()
            losses.append(loss.item())
        self.status["loss"] = float(np.mean(losses))

    def weights(self) -> Arrays:
        return self.network.arrays()

    def to_onnx(self) -> bytes:
        return self.network.to_onnx()

    def state(self) -> Arrays:
        state = super().state()
        for index, moments in self.optimiser.state_dict()["state"].items():
            state |= with_prefix(f"optimiser/{index}", {name: tensor.numpy() for name, tensor in moments.items()})
        return state

    def restore(self, facts: dict[str, Any], state: Arrays) -> None:
        super().restore(facts, state)
        self.network.fill(part("weights", state))
        saved = self.optimiser.state_dict()
        for index in saved["param_groups"][0]["params"] if self.rounds else ():
            moments = under_prefix(f"optimiser/{index}", state)
            saved["state"][index] = {name: torch.from_numpy(array) for name, array in moments.items()}
        self.optimiser.load_state_dict(saved)


class QLearner(NeuralLearner):
    """Fits the Q-value of each step's action to its `value`."""

    def q(self, keys: Integers) -> Floats:
        q = self.agent().outputs(Games(self.board, keys)).q
        assert q is not None
        return q

    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor:
        chosen = outputs[0][np.arange(len(batch)), batch.action]
        return torch.nn.functional.mse_loss(chosen, torch.from_numpy(batch.value))


class PolicyValueLearner(NeuralLearner):
    """Fits the policy to each step's `policy`, and the value to its `value`."""

    model = "residual"
    uses: ClassVar[int]
    """How many times a stored move is trained on, on average."""

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        self.fit(replay[rng.integers(len(replay), size=self.uses * len(fresh))], rng)

    def loss(self, outputs: tuple[Tensor, ...], batch: Steps) -> Tensor:
        policy_loss = torch.nn.functional.cross_entropy(outputs[0], torch.from_numpy(batch.policy))
        return policy_loss + torch.nn.functional.mse_loss(outputs[1], torch.from_numpy(batch.value))
