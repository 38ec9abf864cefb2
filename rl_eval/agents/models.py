"""Model files and live models as functions of a batch of observations. See docs/models.md."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from c4oracle.rl_eval.agents.names import STATE_DICT_SUFFIXES
from c4oracle.rl_eval.agents.torch_models import TorchFunction, is_module, module_with_weights


def is_model_file(path: Path) -> bool:
    """Whether `model_function` loads a file of this name, or says how to convert it."""
    return path.suffix.lower() in STATE_DICT_SUFFIXES


def model_function(path: Path, model: Any) -> Callable[..., Any]:
    """The model in the file `path`. `model` is the architecture, for a file that holds only weights."""
    return TorchFunction(module_with_weights(path, model))


def as_function(live_object: Any) -> Callable[..., Any] | None:
    """A function that runs `live_object`, or None if that is not a model."""
    return TorchFunction(live_object) if is_module(live_object) else None
