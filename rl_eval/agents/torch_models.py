"""PyTorch modules as functions of a batch of observations: plain, TorchScript and exported."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.returned import plain
from c4oracle.solver.common.arrays import Array, slices


def is_module(candidate: Any) -> bool:
    """Whether `candidate` is a PyTorch module."""
    torch = sys.modules.get("torch")  # nothing can be a module unless the user has imported PyTorch
    return torch is not None and isinstance(candidate, torch.nn.Module)


def is_exported_program(candidate: Any) -> bool:
    """Whether `candidate` is what `torch.export.export` returns."""
    export = sys.modules.get("torch.export")
    return export is not None and isinstance(candidate, export.ExportedProgram)


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Put `module` in evaluation mode with no gradients, and then leave its modes as they were."""
    modes = [(layer, layer.training) for layer in module.modules() if hasattr(layer, "training")]  # unless frozen
    try:
        _set_evaluation_mode(module)
        with sys.modules["torch"].no_grad():
            yield
    finally:
        for layer, was_training in modes:
            layer.training = was_training


def _set_evaluation_mode(module: Any) -> None:
    try:
        module.eval()
    except NotImplementedError:  # an exported part keeps the mode of its export, and stops `eval` halfway
        for layer in module.modules():
            layer.training = False


class TorchFunction:
    """Runs a module in evaluation mode on its own device, and leaves its modes as they were."""

    def __init__(self, module: Any) -> None:
        self.module = module
        self.fixed_batch_size = _fixed_batch_size(module)

    def __call__(self, observations: Array, legal_mask: Array | None = None) -> Any:
        inputs = [observations] if legal_mask is None else [observations, legal_mask]
        size = self.fixed_batch_size
        with evaluating(self.module):
            if size is None or size == len(observations):
                return self._run(*inputs)
            batches = [[_padded(array[rows], size) for array in inputs] for rows in slices(len(observations), size)]
            return _joined([plain(self._run(*batch)) for batch in batches], size, len(observations))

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
