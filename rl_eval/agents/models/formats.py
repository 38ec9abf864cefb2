"""Model files and live models as functions of a batch of observations. See docs/agents.md."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from c4oracle.rl_eval.agents import checkpoints
from c4oracle.rl_eval.agents.models.keras import KerasFunction, is_keras_model, saved_keras_model
from c4oracle.rl_eval.agents.models.sb3 import LivePolicy, policy_of, saved_policy
from c4oracle.rl_eval.agents.models.torch import TorchFunction, is_exported_program, is_module
from c4oracle.rl_eval.agents.models.torch_weights import load_weights, new_module, read_checkpoint, read_safetensors
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.arrays import Array

STATE_DICT_SUFFIXES = (".pt", ".pth", ".ckpt", ".tar", ".cleanrl_model")
KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
SAFETENSORS_SUFFIX = ".safetensors"
SB3_SUFFIX = ".zip"
MODEL_SUFFIXES = (checkpoints.SUFFIX, ".onnx", *STATE_DICT_SUFFIXES, SAFETENSORS_SUFFIX, SB3_SUFFIX, *KERAS_SUFFIXES)
_WRAP_IT = "in agent.py, write a function from a batch of boards to its outputs, and name agent.py:FUNCTION"
_RECIPES = {
    (".pkl", ".pickle", ".joblib", ".dill", ".sav"): (
        f"is a pickle, which can run code and is never loaded. If you trust it, load it {_WRAP_IT}"
    ),
    (".pt2",): (
        "is a torch.export archive, which holds pickles and is never loaded. If you trust it, write"
        " `net = torch.export.load(path)` in agent.py, and name agent.py:net"
    ),
    (".torchscript", ".jit", ".ptl"): (
        "is a TorchScript archive, which holds code and is never loaded. If you trust it, write"
        " `net = torch.jit.load(path)` in agent.py, and name agent.py:net"
    ),
    (".pb", ".pbtxt", ".index", ".meta", ".data-00000-of-00001"): (
        "is part of a TensorFlow model. Convert it with"
        " `python -m tf2onnx.convert --saved-model FOLDER --output net.onnx`, and name net.onnx"
    ),
    (".tflite",): (
        "is a TensorFlow Lite model. Convert it with"
        " `python -m tf2onnx.convert --tflite FILE --output net.onnx`, and name net.onnx"
    ),
    (".msgpack", ".flax", ".eqx", ".npz", ".npy", ".params", ".weights"): (
        f"holds arrays but no architecture. Load them into your model {_WRAP_IT}"
    ),
    (".model", ".mlmodel", ".gguf", ".engine", ".ort", ".ubj", ".cbm", ".pdparams", ".bson", ".jld2", ".ot"): (
        f"is in a format that c4oracle does not read. Export it to ONNX; or load it {_WRAP_IT}"
    ),
}
_RECIPE_BY_SUFFIX = {suffix: recipe for suffixes, recipe in _RECIPES.items() for suffix in suffixes}
_WEIGHTS_SUFFIXES = (*STATE_DICT_SUFFIXES, SAFETENSORS_SUFFIX, ".bin")
_SUFFIXES = {*MODEL_SUFFIXES, *_WEIGHTS_SUFFIXES, *_RECIPE_BY_SUFFIX}


def is_model_file(path: Path) -> bool:
    """Whether `path` is named as a model is, in a format that is read or not. The file need not exist."""
    names_an_attribute = ":" in path.name and not path.is_file()  # such as agent.py:player.model
    return path.suffix.lower() in _SUFFIXES and not names_an_attribute


def holds_only_weights(path: Path) -> bool:
    """Whether the file `path` needs a `model` to load it into."""
    return path.suffix.lower() in _WEIGHTS_SUFFIXES


def model_function(path: Path, model: Any) -> Callable[..., Any]:
    """The model in a file, as a function of observations and, if it takes one, a mask of legal moves.

    Args:
        path: Any model file but ONNX and c4oracle's own checkpoints.
        model: For a file that holds only weights: a PyTorch module, its class, or `FILE.py:NAME(ARGUMENTS)`.

    Raises:
        AgentError: If it cannot be loaded. The message says what to do instead.
    """
    if not path.is_file():
        raise AgentError(f"there is no file {path}")
    suffix = path.suffix.lower()
    if suffix in _RECIPE_BY_SUFFIX:
        raise AgentError(f"{path} {_RECIPE_BY_SUFFIX[suffix]}")
    if suffix == SB3_SUFFIX:
        return saved_policy(path)
    if suffix in KERAS_SUFFIXES:
        return KerasFunction(saved_keras_model(path))
    return TorchFunction(_module_with_weights(path, model))


def _module_with_weights(path: Path, model: Any) -> Any:
    saved = read_safetensors(path) if path.suffix.lower() == SAFETENSORS_SUFFIX else read_checkpoint(path)
    if model is None:
        raise AgentError(
            f"{path} holds weights but no architecture: name the module or its class with --model FILE.py:NAME,"
            " or with its arguments, as in --model 'net.py:ResNet(8, 128)'"
        )
    module = new_module(model)
    load_weights(module, saved, path)
    return module


def as_function(live_object: Any) -> Callable[..., Any] | None:
    """A function that runs `live_object`, or None if that is not a model. A JAX function needs no wrapping."""
    if policy_of(live_object) is not None:
        return LivePolicy(live_object)
    if is_keras_model(live_object):  # on its PyTorch backend, it is a module too
        return KerasFunction(live_object)
    if _is_flax_module(live_object):
        return partial(_run_flax_module, live_object)
    if is_exported_program(live_object):
        return TorchFunction(live_object.module())
    return TorchFunction(live_object) if is_module(live_object) else None


def _is_flax_module(candidate: Any) -> bool:
    """Whether `candidate` is a Flax NNX module, which holds its own state."""
    nnx = sys.modules.get("flax.nnx")
    return nnx is not None and isinstance(candidate, nnx.Module)


def _run_flax_module(module: Any, *inputs: Array) -> Any:
    """A clone shares the module's arrays, and takes any change of mode, statistics or random state."""
    clone = sys.modules["flax.nnx"].clone(module)
    clone.eval()
    return clone(*inputs)
