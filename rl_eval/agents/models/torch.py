"""PyTorch modules as functions of a batch of observations: plain, TorchScript and exported."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.outputs import plain
from c4oracle.rl_eval.agents.torch_state import copies_of, evaluating, put_back
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.arrays import Array, slices

_EVAL_FIRST = "Call its eval() before you export or trace it"


def is_module(candidate: Any) -> bool:
    """Whether `candidate` is a PyTorch module."""
    torch = sys.modules.get("torch")  # nothing can be a module unless the user has imported PyTorch
    return torch is not None and isinstance(candidate, torch.nn.Module)


def is_exported_program(candidate: Any) -> bool:
    """Whether `candidate` is what `torch.export.export` returns."""
    export = sys.modules.get("torch.export")
    return export is not None and isinstance(candidate, export.ExportedProgram)


def _is_fixed_in_training_mode(layer: Any) -> bool:
    torch = sys.modules["torch"]
    if isinstance(layer, torch.jit.ScriptModule) and hasattr(layer, "forward") and hasattr(layer.forward, "graph"):
        graph = layer.inlined_graph  # its nodes last only as long as it does
        dropouts = [list(node.inputs()) for node in graph.nodes() if node.kind().endswith("dropout")]
        return any(chance.toIValue() and is_training.toIValue() for _, chance, is_training in dropouts)
    return isinstance(layer, torch.fx.GraphModule) and _trains_as_it_runs(layer)


def _trains_as_it_runs(graph_module: Any) -> bool:
    """Whether an exported graph has batch normalisation or dropout in training mode."""
    for node in graph_module.graph.nodes:
        parameters = node.target._schema.arguments if hasattr(node.target, "_schema") else ()
        arguments = dict(zip((parameter.name for parameter in parameters), node.args, strict=False)) | node.kwargs
        is_training = arguments.get("train") and arguments.get("p", arguments.get("dropout"))
        updates_statistics = arguments.get("training") and arguments.get("running_mean") is not None
        if is_training or updates_statistics or arguments.get("dropout_p"):
            return True
    return False


class TorchFunction:
    """Runs a module in evaluation mode on its own device, and leaves it as it was."""

    keeps_its_state = True

    def __init__(self, module: Any) -> None:
        if any(map(_is_fixed_in_training_mode, module.modules())):
            raise AgentError(
                f"the module was traced or exported in training mode, which it cannot leave. {_EVAL_FIRST}"
            )
        self.module = module
        self._is_known_to_keep_its_buffers = False
        self.fixed_batch_size = _fixed_batch_size(module)

    def __call__(self, observations: Array, legal_mask: Array | None = None) -> Any:
        inputs = [observations] if legal_mask is None else [observations, legal_mask]
        if self._is_known_to_keep_its_buffers:
            return self._in_batches(inputs)
        buffers = copies_of(self.module.buffers())
        try:
            outputs = self._in_batches(inputs)
        finally:
            has_changed = put_back(buffers)
        if has_changed:
            raise AgentError(f"the module changes its buffers even in evaluation mode, as in training. {_EVAL_FIRST}")
        self._is_known_to_keep_its_buffers = True
        return outputs

    def _in_batches(self, inputs: list[Array]) -> Any:
        count = len(inputs[0])
        size = self.fixed_batch_size
        with evaluating(self.module):
            if size is None or size == count:
                return self._run(*inputs)
            batches = [[_padded(array[rows], size) for array in inputs] for rows in slices(count, size)]
            return _joined([plain(self._run(*batch)) for batch in batches], size, count)

    def _run(self, observations: Array, *masks: Array) -> Any:
        """Observations have the type of the weights. Integers stay integers if the module refuses that."""
        torch = sys.modules["torch"]
        weights = (parameter for parameter in self.module.parameters() if parameter.is_floating_point())
        like = next(weights, torch.zeros(0))
        boards = torch.as_tensor(observations)
        more = [torch.as_tensor(mask).to(like.device if mask.dtype == np.bool_ else like) for mask in masks]
        integer_types = () if boards.is_floating_point() else (boards.dtype, torch.int64)
        errors = []
        for dtype in dict.fromkeys((like.dtype, *integer_types)):
            try:
                return self.module(boards.to(like.device, dtype), *more)
            except Exception as error:
                errors.append(error)
        has_embedding = any(isinstance(layer, torch.nn.Embedding) for layer in self.module.modules())
        raise errors[-1] if has_embedding else errors[0]  # the one that is not merely about the type


def _fixed_batch_size(module: Any) -> int | None:
    """`torch.export` fixes it at that of its example, unless it is told otherwise."""
    if not isinstance(module, sys.modules["torch"].fx.GraphModule):
        return None
    examples = [node.meta.get("val") for node in module.graph.nodes if node.op == "placeholder"]
    shape = getattr(examples[0], "shape", ()) if examples else ()
    return shape[0] if shape and isinstance(shape[0], int) else None


def _padded(rows: Array, size: int) -> Array:
    return np.concatenate([rows, np.repeat(rows[-1:], size - len(rows), axis=0)])


def _joined(replies: Sequence[Any], size: int, count: int) -> Any:
    """The first `count` rows of the replies to batches of `size`, in the form of one reply."""
    first = replies[0]
    is_batch_of_one = size == 1  # whose axis a module may have squeezed away
    if isinstance(first, Mapping):
        return {key: _joined([reply[key] for reply in replies], size, count) for key in first}
    if isinstance(first, tuple | list):
        return tuple(_joined(parts, size, count) for parts in zip(*replies, strict=True))
    if isinstance(first, np.ndarray):
        batches = [reply[None] if is_batch_of_one and reply.shape[:1] != (1,) else reply for reply in replies]
        return np.concatenate(batches)[:count]
    return first
