"""PyTorch modules and state dicts as functions of a batch of observations."""

import copy
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from c4oracle.rl_eval.agents.importing import construct, describe_exception, resolve
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.text import quoted

_STATE_KEYS = ("state_dict", "model_state_dict", "net_state_dict", "model", "net")


def is_module(candidate: Any) -> bool:
    torch = sys.modules.get("torch")  # nothing can be a module unless the user has imported PyTorch
    return torch is not None and isinstance(candidate, torch.nn.Module)


class TorchFunction:
    """Runs a module in evaluation mode on its own device, and leaves its modes as they were."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def __call__(self, observations: Array) -> Any:
        torch = sys.modules["torch"]
        weights = (parameter for parameter in self.module.parameters() if parameter.is_floating_point())
        inputs = torch.as_tensor(observations).to(next(weights, torch.zeros(0)))
        modes = [(layer, layer.training) for layer in self.module.modules()]
        try:
            self.module.eval()
            with torch.no_grad():
                return self.module(inputs)
        finally:
            for layer, was_training in modes:
                layer.training = was_training


def module_with_weights(path: Path, model: Any) -> Any:
    """A new module like `model`, which is a module, its class or the name of either, with the weights in a file."""
    if model is None:
        raise AgentError(
            f"{path} holds weights but no architecture: name the module or its class with --model FILE.py:NAME"
        )
    pattern = resolve(model) if isinstance(model, str) else model
    module = copy.deepcopy(pattern) if is_module(pattern) else construct(pattern, str(model))
    if not is_module(module):
        raise AgentError(f"the model {quoted(model)} is not a PyTorch module")
    state = _read_state_dict(path)
    try:
        module.load_state_dict(state)
    except Exception as error:
        raise AgentError(f"the weights in {path} do not fit the model: {describe_exception(error)}") from None
    return module


def _read_state_dict(path: Path) -> Any:
    """Only tensors and plain values are read, never objects or code."""
    torch = require_extra("torch", "train", "a PyTorch checkpoint")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:
        raise AgentError(
            f"{path} is not a plain PyTorch state dict, and whole pickled models are never loaded."
            " Save it with torch.save(model.state_dict(), path), or export it to ONNX"
        ) from None
    if isinstance(saved, Mapping):
        for key in _STATE_KEYS:
            if isinstance(saved.get(key), Mapping):
                return saved[key]
    return saved
