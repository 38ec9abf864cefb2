"""ONNX files as agents."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.settings import OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board, game_for
from c4oracle.solver.common.arrays import Array, slices
from c4oracle.solver.common.checks import require_extra

_NUMPY_TYPES = {"float": "float32", "double": "float64"}
_ONLY_FATAL_ERRORS = 4
_NAME_OF_A_MASK = re.compile("mask|legal|valid", re.IGNORECASE)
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
    """Takes observations, and then a mask if the model does. A model with a fixed batch size takes any here."""

    def __init__(self, session: Any, inputs: list[Any], by_name: bool) -> None:
        self.session = session
        self.inputs = inputs
        self.by_name = by_name
        self.output_names = [output.name for output in session.get_outputs()]

    def __call__(self, *arrays: Array) -> dict[str, Array] | tuple[Array, ...]:
        taken_shape = tuple(self.inputs[0].shape)
        has_fixed_batch_size = bool(taken_shape) and isinstance(taken_shape[0], int)
        if has_fixed_batch_size and not _fits(arrays[0].shape, taken_shape):
            outputs = self._run_in_batches(arrays, taken_shape[0])
        else:
            outputs = self._run(arrays)
        return dict(zip(self.output_names, outputs, strict=True)) if self.by_name else tuple(outputs)

    def _run(self, arrays: Sequence[Array]) -> list[Array]:
        feed = {each.name: array.astype(_numpy_type(each)) for each, array in zip(self.inputs, arrays, strict=True)}
        return list(self.session.run(None, feed))

    def _run_in_batches(self, arrays: Sequence[Array], size: int) -> list[Array]:
        """The last batch is filled up with repeats."""
        batches = []
        for rows in slices(len(arrays[0]), size):
            outputs = self._run([np.resize(array[rows], (size, *array.shape[1:])) for array in arrays])
            batches.append([output.reshape(size, -1)[: rows.stop - rows.start] for output in outputs])
        return [np.concatenate(output) for output in zip(*batches, strict=True)]


def _numpy_type(model_input: Any) -> str:
    element_type: str = model_input.type.removeprefix("tensor(").removesuffix(")")
    return _NUMPY_TYPES.get(element_type, element_type)


def onnx_agent(path: Path, name: str, board: Board, wiring: Wiring, threads: int) -> CallableAgent:
    """The wiring is completed from the file's metadata and its inputs' shapes."""
    session = onnx_session(path, threads)
    inputs = _observations_and_mask(path, session.get_inputs(), board)
    metadata = session.get_modelmeta().custom_metadata_map
    if Board.parse(metadata.get("board", board)) != board:
        raise AgentError(f"{path} plays on {metadata['board']}, not {board}; give --board {metadata['board']}")
    by_name = wiring.output is None and {output.name for output in session.get_outputs()} <= _TELLING_NAMES
    function = _OnnxFunction(session, inputs, by_name)
    wiring = replace(wiring, mask=(wiring.mask or "bool") if len(inputs) == 2 else None, given=wiring.given | {"mask"})
    if wiring.auto:
        return CallableAgent(function, name, board, wiring)

    encoding = wiring.encoding or Encoding.parse(metadata.get("encoding", "canonical"))
    encoding = encoding.on(board)
    stated = encoding if wiring.encoding or "encoding" in metadata else None
    given_shape = encoding.shape(board)
    taken_shape = tuple(inputs[0].shape)
    has_fixed_first_axis = bool(taken_shape) and isinstance(taken_shape[0], int)
    single = wiring.single or (len(taken_shape) == len(given_shape) and has_fixed_first_axis)
    if _fits(given_shape, taken_shape if single else taken_shape[1:]):
        return CallableAgent(function, name, board, replace(wiring, encoding=stated, single=single))
    if stated:
        raise AgentError(f"{path} takes shape {taken_shape}, but '{encoding}' gives {given_shape}; use --encoding")
    return CallableAgent(function, name, board, replace(wiring, auto=True))


def _observations_and_mask(path: Path, inputs: list[Any], board: Board) -> list[Any]:
    """A mask is the input with one number for each move. If a flat board has as many, their names tell."""
    if len(inputs) == 1:
        return inputs
    actions = game_for(board).num_actions
    masks = [each for each in inputs if len(each.shape) <= 2 and each.shape[-1:] == [actions]]
    if len(masks) > 1:
        masks = [each for each in masks if _NAME_OF_A_MASK.search(each.name)]
    if len(inputs) != 2 or len(masks) != 1:
        names = ", ".join(each.name for each in inputs)
        raise AgentError(
            f"{path} takes the inputs {names}, not a board and perhaps a mask of the legal moves;"
            " call it from a Python function, and grade that"
        )
    return sorted(inputs, key=lambda each: each is masks[0])


def _fits(given: tuple[int, ...], taken: tuple[int | str | None, ...]) -> bool:
    """An axis that the model leaves open takes any size."""
    if len(given) != len(taken):
        return False
    return all(size == wanted or not isinstance(wanted, int) for size, wanted in zip(given, taken, strict=True))
