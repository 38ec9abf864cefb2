"""PyTorch modules and ONNX files as functions of a batch of observations."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.callables import describe_exception
from c4oracle.rl_eval.agents.wiring import OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import require_extra

_ONNX_TYPES = {"float": "float32", "double": "float64"}
_STATE_KEYS = ("state_dict", "model_state_dict", "net_state_dict", "model", "net")


def is_module(thing: Any) -> bool:
    torch = sys.modules.get("torch")  # nothing can be a module unless the user has imported PyTorch
    return torch is not None and isinstance(thing, torch.nn.Module)


class TorchFunction:
    """Runs a module in evaluation mode on its own device, and leaves its modes as they were."""

    def __init__(self, module: Any) -> None:
        self.module = module

    def __call__(self, observations: Array) -> Any:
        torch = sys.modules["torch"]
        like = next((p for p in self.module.parameters() if p.is_floating_point()), torch.zeros(0))
        modes = [(part, part.training) for part in self.module.modules()]
        try:
            self.module.eval()
            with torch.no_grad():
                return self.module(torch.as_tensor(observations).to(like))
        finally:
            for part, training in modes:
                part.training = training


def load_weights(module: Any, path: Path) -> None:
    """Fill a module from a saved state dict. Only tensors and plain values are read, never objects or code."""
    torch = require_extra("torch", "train", "a PyTorch checkpoint")
    try:
        state = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:
        raise AgentError(
            f"{path} is not a plain PyTorch state dict, and whole pickled models are never loaded."
            " Save it with torch.save(model.state_dict(), path), or export it to ONNX"
        ) from None
    if isinstance(state, Mapping):
        state = next((state[key] for key in _STATE_KEYS if isinstance(state.get(key), Mapping)), state)
    try:
        module.load_state_dict(state)
    except Exception as error:
        raise AgentError(f"the weights in {path} do not fit the model: {describe_exception(error)}") from None


def onnx_session(path: Path | bytes, threads: int) -> Any:
    runtime = require_extra("onnxruntime", "onnx", "an ONNX model")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave the cores to the search
    try:
        return runtime.InferenceSession(
            path if isinstance(path, bytes) else str(path), options, providers=["CPUExecutionProvider"]
        )
    except Exception as error:
        raise AgentError(f"{path!s:.300} is not an ONNX model that onnxruntime can load: {str(error)[:300]}") from None


def onnx_board(path: Path) -> str | None:
    return onnx_session(path, 1).get_modelmeta().custom_metadata_map.get("board")  # type: ignore[no-any-return]


def onnx_function(path: Path, board: Board, wiring: Wiring, threads: int) -> tuple[Callable[[Array], Any], Wiring]:
    """The model as a function, and the wiring completed from the file's metadata and input shape."""
    session = onnx_session(path, threads)
    if len(session.get_inputs()) != 1:
        inputs = ", ".join(entry.name for entry in session.get_inputs())
        raise AgentError(f"{path} takes the inputs {inputs}, not one; call it from a Python function, and grade that")
    (entry,), names = session.get_inputs(), [output.name for output in session.get_outputs()]
    metadata = session.get_modelmeta().custom_metadata_map
    if metadata.get("board", str(board)) != str(board):
        raise AgentError(f"{path} plays on {metadata['board']}, not {board}; give --board {metadata['board']}")
    encoding = wiring.encoding or Encoding.parse(metadata.get("encoding", "canonical"))
    shape = encoding.shape(board)
    single = wiring.single or (len(entry.shape) == len(shape) and isinstance(entry.shape[0], int))
    expected = entry.shape if single else entry.shape[1:]
    if len(expected) != len(shape) or any(isinstance(e, int) and e != s for e, s in zip(expected, shape, strict=True)):
        raise AgentError(f"{path} takes shape {tuple(entry.shape)}, but '{encoding}' gives {shape}; use --encoding")
    kind = entry.type.removeprefix("tensor(").removesuffix(")")
    fixed = entry.shape[0] if not single and isinstance(entry.shape[0], int) else None

    def run(observations: Array) -> list[Array]:
        outputs: list[Array] = session.run(None, {entry.name: observations.astype(_ONNX_TYPES.get(kind, kind))})
        return outputs

    def function(observations: Array) -> Any:
        if fixed is None:
            outputs = run(observations)
        else:  # exported with a fixed batch size: pad the last batch
            full = observations[np.arange(-(-len(observations) // fixed) * fixed) % len(observations)]
            parts = zip(*(run(batch) for batch in np.split(full, len(full) // fixed)), strict=True)
            outputs = [np.concatenate([p.reshape(fixed, -1) for p in part])[: len(observations)] for part in parts]
        # An output called `policy` is as often logits as probabilities, so its numbers decide.
        explicit = wiring.output is None and set(names) <= set(OUTPUTS) - {"policy"}
        return dict(zip(names, outputs, strict=True)) if explicit else tuple(outputs)

    return function, replace(wiring, encoding=encoding, single=single)
