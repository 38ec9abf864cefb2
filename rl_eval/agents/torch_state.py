"""Leaving a user's PyTorch modules as they were: their modes, weights and running statistics."""

import contextlib
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any


@contextlib.contextmanager
def evaluating(module: Any) -> Iterator[None]:
    """Put `module` in evaluation mode with no gradients, and then leave it as it was."""
    torch = sys.modules["torch"]
    modes = [(layer, layer.training) for layer in module.modules() if hasattr(layer, "training")]  # unless frozen
    weights = copies_of(weight for layer, _ in modes if _may_rewrite_weights(layer) for weight in layer.parameters())
    try:
        _set_mode(module, False)
        with torch.no_grad():
            yield
    finally:
        for layer, was_training in modes:  # a layer comes before its parts, whose modes it sets
            if layer.training != was_training:
                _set_mode(layer, was_training)
        put_back(weights)


def _may_rewrite_weights(layer: Any) -> bool:
    """LoRA merges them in a `train` of its own, and undoes that only roughly. `max_norm` shrinks an embedding's."""
    has_own_train = type(layer).train != sys.modules["torch"].nn.Module.train
    return bool(layer.training and has_own_train) or vars(layer).get("max_norm") is not None


def _set_mode(module: Any, training: bool) -> None:
    try:
        module.train(training)
    except NotImplementedError:  # an exported part keeps the mode of its export, and stops `train` halfway
        module.training = training
        for part in module.children():
            _set_mode(part, training)


def copies_of(tensors: Iterable[Any]) -> dict[Any, Any]:
    is_lazy = sys.modules["torch"].nn.parameter.is_lazy
    return {tensor: tensor.detach().clone() for tensor in set(tensors) if not is_lazy(tensor)}


def put_back(copies: Mapping[Any, Any]) -> bool:
    """Returns whether any tensor had changed."""
    changed = [tensor for tensor, copy in copies.items() if not tensor.allclose(copy, 0, 0, equal_nan=True)]
    for tensor in changed:
        tensor.data.copy_(copies[tensor])
    return bool(changed)


class HiddenStatistics:
    """Those of the normalising layers that a user's function runs in training mode. Its first call shows which."""

    def __init__(self) -> None:
        self._layers: list[Any] | None = None

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """A block for a call of the function, after which they are as they were."""
        torch = sys.modules.get("torch")
        if torch is None or self._layers == []:
            yield
            return
        layers = list(self._layers or ())
        copies = copies_of(buffer for layer in layers for buffer in layer.buffers())
        thread = threading.get_ident()

        def note(layer: Any, _: Any) -> None:
            tracks = vars(layer).get("training") and vars(layer).get("track_running_stats")
            if tracks and layer not in layers and threading.get_ident() == thread:
                layers.append(layer)
                copies.update(copies_of(layer.buffers()))

        with contextlib.ExitStack() as stack:
            stack.callback(put_back, copies)
            if self._layers is None:
                stack.enter_context(torch.nn.modules.module.register_module_forward_pre_hook(note))
            yield
        self._layers = layers
