"""ONNX files as agents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.wiring import OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array, slices
from c4oracle.solver.common.checks import require_extra

_NUMPY_TYPES = {"float": "float32", "double": "float64"}
_ONLY_FATAL_ERRORS = 4
_TELLING_NAMES = set(OUTPUTS) - {"policy"}  # an output called `policy` is as often logits as probabilities


def onnx_session(model: Path | bytes, threads: int) -> Any:
    runtime = require_extra("onnxruntime", "onnx", "an ONNX model")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _ONLY_FATAL_ERRORS
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # leave the cores to the search
    source = model if isinstance(model, bytes) else str(model)
    try:
        return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        raise AgentError(f"{model!s:.300} is not an ONNX model that onnxruntime can load: {str(error)[:300]}") from None


def onnx_board(path: Path) -> Board | None:
    """The board that the file's metadata names."""
    size = onnx_session(path, 1).get_modelmeta().custom_metadata_map.get("board")
    return Board.parse(size) if size else None


class _OnnxFunction:
    def __init__(self, session: Any, fixed_batch_size: int | None, by_name: bool) -> None:
        self.session = session
        self.fixed_batch_size = fixed_batch_size
        self.by_name = by_name
        self.input = session.get_inputs()[0]
        element_type = self.input.type.removeprefix("tensor(").removesuffix(")")
        self.dtype = _NUMPY_TYPES.get(element_type, element_type)
        self.output_names = [output.name for output in session.get_outputs()]

    def __call__(self, observations: Array) -> dict[str, Array] | tuple[Array, ...]:
        if self.fixed_batch_size is None:
            outputs = self._run(observations)
        else:
            outputs = self._run_in_batches(observations, self.fixed_batch_size)
        return dict(zip(self.output_names, outputs, strict=True)) if self.by_name else tuple(outputs)

    def _run(self, observations: Array) -> list[Array]:
        return list(self.session.run(None, {self.input.name: observations.astype(self.dtype)}))

    def _run_in_batches(self, observations: Array, size: int) -> list[Array]:
        """The last batch is filled up with repeats."""
        batches = []
        for rows in slices(len(observations), size):
            batch = observations[rows]
            outputs = self._run(np.resize(batch, (size, *batch.shape[1:])))
            batches.append([output.reshape(size, -1)[: len(batch)] for output in outputs])
        return [np.concatenate(output) for output in zip(*batches, strict=True)]


def onnx_agent(path: Path, name: str, board: Board, wiring: Wiring, threads: int) -> CallableAgent:
    """The wiring is completed from the file's metadata and its input's shape."""
    session = onnx_session(path, threads)
    inputs = session.get_inputs()
    if len(inputs) != 1:
        names = ", ".join(each.name for each in inputs)
        raise AgentError(f"{path} takes the inputs {names}, not one; call it from a Python function, and grade that")
    metadata = session.get_modelmeta().custom_metadata_map
    if metadata.get("board", str(board)) != str(board):
        raise AgentError(f"{path} plays on {metadata['board']}, not {board}; give --board {metadata['board']}")

    encoding = wiring.encoding or Encoding.parse(metadata.get("encoding", "canonical"))
    given_shape = encoding.shape(board)
    taken_shape = tuple(inputs[0].shape)
    has_fixed_first_axis = bool(taken_shape) and isinstance(taken_shape[0], int)
    single = wiring.single or (len(taken_shape) == len(given_shape) and has_fixed_first_axis)
    if not _fits(given_shape, taken_shape if single else taken_shape[1:]):
        raise AgentError(f"{path} takes shape {taken_shape}, but '{encoding}' gives {given_shape}; use --encoding")

    fixed_batch_size = taken_shape[0] if has_fixed_first_axis and not single else None
    by_name = wiring.output is None and {output.name for output in session.get_outputs()} <= _TELLING_NAMES
    function = _OnnxFunction(session, fixed_batch_size, by_name)
    return CallableAgent(function, name, board, replace(wiring, encoding=encoding, single=single))


def _fits(given: tuple[int, ...], taken: tuple[int | str | None, ...]) -> bool:
    """An axis that the model leaves open takes any size."""
    if len(given) != len(taken):
        return False
    return all(size == wanted or not isinstance(wanted, int) for size, wanted in zip(given, taken, strict=True))
