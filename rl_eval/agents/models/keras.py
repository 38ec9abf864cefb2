"""Keras: saved models that hold no code, and live ones."""

import contextlib
import importlib
import importlib.util
import json
import os
import sys
import warnings
import zipfile
from pathlib import Path
from typing import Any

from c4oracle.rl_eval.agents.importing import describe_exception
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import require_version

SAFE_KERAS = "3.11.3"
"""Before 3.11 a file could turn safe mode off, and before 3.11.3 that mode did not cover `.h5` files."""
MAX_CONFIG_BYTES = 16 << 20
BACKENDS = ("tensorflow", "jax", "torch")
_CLASSES_WITH_CODE = ("Lambda", "__lambda__", "TorchModuleWrapper", "TFSMLayer", "JaxLayer", "FlaxLayer")
_RECIPE = "If you trust it, build or load the model as `model` in agent.py, and name agent.py:model"


def is_keras_model(candidate: Any) -> bool:
    """Whether `candidate` is a live Keras model."""
    keras = sys.modules.get("keras")  # nothing can be one unless the user has imported Keras
    return keras is not None and isinstance(candidate, keras.Model)


class KerasFunction:
    """Runs a model for inference."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def __call__(self, observations: Array, legal_mask: Array | None = None) -> Any:
        inputs = observations if legal_mask is None else [observations, legal_mask]
        with warnings.catch_warnings():  # an older file may list its one input, which Keras takes but warns of
            warnings.filterwarnings("ignore", "The structure of `inputs`")
            outputs = self.model(inputs, training=False)
        return tuple(outputs) if isinstance(outputs, list) else outputs


def saved_keras_model(path: Path) -> Any:
    """The model in the file `path`, which `model.save` wrote."""
    if importlib.util.find_spec("keras") is None:
        raise AgentError(f"{path} needs Keras 3 and a backend: pip install keras jax. Or export it to ONNX")
    try:
        _refuse_code(path)
        choose_backend()
        keras = importlib.import_module("keras")
        require_version(keras, SAFE_KERAS, f"loading {path} with no risk of running code in it")
        return keras.saving.load_model(path.resolve(), compile=False, safe_mode=True)
    except InputError:
        raise
    except Exception as error:
        raise AgentError(f"{path} could not be loaded by Keras: {describe_exception(error)}. {_RECIPE}") from None


def _refuse_code(path: Path) -> None:
    """Keras's safe mode does not refuse all of these in every version."""

    def refuse_class_with_code(entry: dict[str, Any]) -> dict[str, Any]:
        if entry.get("class_name") in _CLASSES_WITH_CODE:
            raise AgentError(f"{path} has a {entry['class_name']} layer, whose code is never loaded. {_RECIPE}")
        return entry

    config = _config_text(path)
    if len(config) > MAX_CONFIG_BYTES:
        raise AgentError(f"the architecture in {path} is over {MAX_CONFIG_BYTES >> 20} MiB")
    json.loads(config, object_hook=refuse_class_with_code)


def _config_text(path: Path) -> Any:
    if path.suffix.lower() == ".keras":
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as entry:
            return entry.read(MAX_CONFIG_BYTES + 1)
    if zipfile.is_zipfile(path):  # Keras would load the archive, and not what was checked
        raise AgentError(f"{path} is a zip archive: if Keras 3 saved it, its name must end in .keras")
    with importlib.import_module("h5py").File(path, "r") as file:
        if "model_config" not in file.attrs:
            raise AgentError(
                f"{path} holds weights but no architecture. Save the whole model with model.save('net.keras'); or"
                " build it as `model` in agent.py, call model.load_weights(path) there, and name agent.py:model"
            )
        return file.attrs["model_config"]


def choose_backend() -> None:
    """Left alone, Keras imports TensorFlow whether or not that is installed."""
    if "keras" in sys.modules or os.environ.get("KERAS_BACKEND"):
        return
    wanted = filter(None, (_configured_backend(), *BACKENDS))
    installed = next((backend for backend in wanted if importlib.util.find_spec(backend)), None)
    if installed is None:
        raise AgentError("Keras needs a backend: pip install jax")
    os.environ["KERAS_BACKEND"] = installed


def _configured_backend() -> str | None:
    folder = Path(os.environ.get("KERAS_HOME", "~/.keras")).expanduser()
    with contextlib.suppress(OSError, ValueError, KeyError):
        return str(json.loads((folder / "keras.json").read_text())["backend"])
    return None
