"""A module from `--model`, with the weights that fit it from a PyTorch checkpoint, which is never run."""

import ast
import contextlib
import copy
import re
import sys
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from c4oracle.rl_eval.agents.importing import construct, describe_exception, import_first_from, resolve
from c4oracle.rl_eval.agents.models.torch import is_module
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.checks import require_extra, require_version
from c4oracle.solver.common.text import quoted

SAFE_TORCH = "2.10"
"""Before it, a crafted file could corrupt memory even under `weights_only` (CVE-2026-24747)."""
MAX_NESTING = 4
MAX_CONTAINERS = 100_000
_USUAL_KEYS = ("state_dict", "model_state_dict", "net_state_dict", "model", "net")
_CONVENTIONAL_WORDS = {
    *("state", "dict", "weights", "params", "checkpoint", "module", "model", "net", "network"),
    *("agent", "actor", "policy", "online", "local", "q", "qnet", "qnetwork", "dqn"),
}
"""The name of the network that plays has only these words. Those of its target, average or opponent have others."""
_SKIPPED_TYPES = (
    "argparse.Namespace",
    "types.SimpleNamespace",
    "pathlib.PosixPath",
    "pathlib.WindowsPath",
    "pathlib._local.PosixPath",  # as Python 3.13 names them
    "pathlib._local.WindowsPath",
    "torch.torch_version.TorchVersion",
    "numpy.dtype",
    "numpy.ndarray",
    "numpy.core.multiarray.scalar",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray.scalar",
    "numpy._core.multiarray._reconstruct",
)
_COMPILED = "_orig_mod."
_COUNTERS = ("num_batches_tracked", "n_averaged")  # evaluation does not use them, and not every file has them

Weights = Mapping[str, Any]


class _Skipped:
    """Stands for a value beside the weights, so that none of NumPy's code sees the file's bytes."""

    def __init__(self, *arguments: Any) -> None:
        """Keeps none of them."""

    def __setstate__(self, state: Any) -> None:
        """Keeps none of it."""


def _torch() -> Any:
    return require_extra("torch", "train", "a PyTorch checkpoint")


def require_safe_torch(path: Path) -> None:
    """Refuse a file that `read_tensors` could not read safely."""
    require_version(_torch(), SAFE_TORCH, f"loading {path} with no risk of running code in it")


def read_tensors(file: Path | IO[bytes]) -> Any:
    """The tensors and plain values in `file`, never objects or code. Raises whatever PyTorch does."""
    torch = _torch()
    with torch.serialization.safe_globals([(_Skipped, name) for name in _SKIPPED_TYPES]):
        return torch.load(file, map_location="cpu", weights_only=True)


def read_checkpoint(path: Path) -> Any:
    """What `torch.save` wrote to `path`, or an AgentError that says how to save it instead."""
    require_safe_torch(path)
    if _is_torchscript(path):
        raise AgentError(
            f"{path} is a TorchScript archive, which holds code and is never loaded. If you trust it, write"
            " `net = torch.jit.load(path)` in agent.py, and name agent.py:net"
        )
    try:
        return read_tensors(path)
    except Exception as error:
        refused_type = re.search(r"GLOBAL ([\w.]{1,200})", str(error))
        cause = f" (it holds a {refused_type[1]})" if refused_type else ""
        raise AgentError(
            f"{path} is not a plain PyTorch state dict{cause}, and whole pickled models are never loaded."
            " Save it with torch.save(model.state_dict(), path), or export it to ONNX"
        ) from None


def _is_torchscript(path: Path) -> bool:
    with contextlib.suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return any(name.endswith("/constants.pkl") for name in archive.namelist())
    return False


def read_safetensors(path: Path) -> Any:
    """The tensors in the file `path`, by name."""
    _torch()
    try:
        from safetensors.torch import load_file
    except ModuleNotFoundError:
        raise AgentError(f"{path} needs the package safetensors: pip install safetensors") from None
    try:
        return load_file(path)
    except Exception as error:
        raise AgentError(f"{path} is not a safetensors file: {describe_exception(error)}") from None


def load_weights(module: Any, saved: Any, path: Path) -> None:
    """Give `module` the weights that fit it in `saved`, which was read from `path`."""
    try:
        module.load_state_dict(_in_usual_place(saved))
    except Exception as error:
        fitting = dict(_fitting_weights(saved, module.state_dict(), path))
        if not fitting:
            raise AgentError(f"the weights in {path} do not fit the model: {_misfit(module, saved, error)}") from None
        module.load_state_dict(_chosen(fitting, path), strict=False)  # only counters can be missing


def _in_usual_place(saved: Any) -> Any:
    if isinstance(saved, Mapping):
        for key in _USUAL_KEYS:
            if isinstance(saved.get(key), Mapping):
                return saved[key]
    return saved


def _misfit(module: Any, saved: Any, error: Exception) -> str:
    """Why the first nested state dict with the module's keys does not fit; or else `error`."""
    wanted = module.state_dict().keys()
    nested = saved.values() if isinstance(saved, Mapping) else ()
    for state in nested:
        if isinstance(state, Mapping) and state.keys() == wanted:
            try:
                module.load_state_dict(state)
            except Exception as nested_error:
                return describe_exception(nested_error)
    return describe_exception(error)


def _state_dicts(saved: Any, path: Path) -> Iterator[tuple[str, Weights]]:
    """The tensors of each dict in a checkpoint, with the keys that lead to it."""
    is_tensor = _torch().is_tensor
    containers: list[tuple[tuple[str, ...], Any]] = [((), saved)] if isinstance(saved, Mapping | list | tuple) else []
    for keys, container in containers:  # grows as it is read
        items = list(container.items() if isinstance(container, Mapping) else enumerate(container))
        tensors = {key: item for key, item in items if isinstance(key, str) and is_tensor(item)}
        if tensors:
            yield "/".join(keys), tensors
        if len(keys) < MAX_NESTING:
            containers += [((*keys, str(key)), item) for key, item in items if _may_hold_weights(item)]
        if len(containers) > MAX_CONTAINERS:
            raise AgentError(f"{path} holds over {MAX_CONTAINERS:,} dicts and lists. Save the state dict alone")


def _may_hold_weights(item: Any) -> bool:
    is_list_of_dicts = isinstance(item, list | tuple) and bool(item) and isinstance(item[0], Mapping)
    return is_list_of_dicts or isinstance(item, Mapping)


def _fitting_weights(saved: Any, own_state: Weights, path: Path) -> Iterator[tuple[str, Weights]]:
    """Each set of tensors that has exactly the module's names and shapes after some prefix, with its place."""
    own_keys = {_bare(key): key for key in own_state if not key.endswith(_COUNTERS)}
    if not own_keys:
        return
    is_lazy = _torch().nn.parameter.is_lazy
    first_key = next(iter(own_keys))
    for place, tensors in _state_dicts(saved, path):
        tensors = {_bare(key): tensor for key, tensor in tensors.items() if not key.endswith(_COUNTERS)}
        prefixes = [key.removesuffix(first_key) for key in tensors if f".{key}".endswith(f".{first_key}")]
        for prefix in prefixes:
            found = {key.removeprefix(prefix): tensor for key, tensor in tensors.items() if key.startswith(prefix)}
            if found.keys() != own_keys.keys():
                continue
            weights = {own_keys[key]: tensor for key, tensor in found.items()}
            if all(is_lazy(own_state[key]) or tensor.shape == own_state[key].shape for key, tensor in weights.items()):
                yield f"{place}/{prefix}".strip("/."), weights


def _bare(key: str) -> str:
    """Without what `torch.compile` and `DataParallel` add."""
    return key.replace(_COMPILED, "").removeprefix("module.")


def _chosen(fitting: Mapping[str, Weights], path: Path) -> Weights:
    conventional = [weights for place, weights in fitting.items() if _is_conventional(place)]
    first, *others = conventional or fitting.values()
    if not all(_are_equal(first, other) for other in others):
        raise AgentError(
            f"{path} holds several sets of weights that fit the model: {', '.join(list(fitting)[:12])}."
            " Save the one to grade with torch.save(weights, path)"
        )
    return first


def _is_conventional(place: str) -> bool:
    return set(re.findall(r"[^\W_]+", place.lower())) <= _CONVENTIONAL_WORDS


def _are_equal(first: Weights, second: Weights) -> bool:
    return all(tensor.equal(second[key]) for key, tensor in first.items())


# The `model` setting: from `FILE.py:NAME(ARGUMENTS)`, a class or a module to a new PyTorch module.

MAX_MODEL_TEXT = 10_000
_NAME_AND_ARGUMENTS = re.compile(r"(?P<source>.+?):(?P<name>[\w.]+)\s*(?P<arguments>\(.*)?", re.DOTALL)
_RELATIVE_IMPORT = re.compile(rb"^from\s+\.", re.MULTILINE)
_EXAMPLE = "such as net.py:Net or 'net.py:ResNet(8, channels=128)'"


class Arguments(NamedTuple):
    positional: list[Any]
    keywords: dict[str, Any]


def new_module(model: Any) -> Any:
    """A module of its own from `model`: a module, what makes one, or the text that names either."""
    module = _from_text(model) if isinstance(model, str) else _from_pattern(model, str(model))
    if not is_module(module):
        raise AgentError(f"the model {quoted(model)} is not a PyTorch module")
    return module


def _from_pattern(pattern: Any, name: str) -> Any:
    return copy.deepcopy(pattern) if is_module(pattern) else construct(pattern, name)


def _from_text(text: str) -> Any:
    if len(text) > MAX_MODEL_TEXT:
        raise AgentError(f"the text of --model has at most {MAX_MODEL_TEXT:,} characters")
    parts = _NAME_AND_ARGUMENTS.fullmatch(text.strip())
    if parts is None:
        raise AgentError(f"the model is FILE.py:NAME or MODULE:NAME, {_EXAMPLE}; not {quoted(text)}")
    arguments = _literal_arguments(parts["arguments"]) if parts["arguments"] else None
    pattern = resolve(f"{_importable(parts['source'])}:{parts['name']}")
    if arguments is None:
        return _from_pattern(pattern, text)
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
            return pattern(*arguments.positional, **arguments.keywords)
    except (Exception, SystemExit) as error:
        raise AgentError(f"calling {text} raised {describe_exception(error)}") from error


def _literal_arguments(bracketed: str) -> Arguments:
    """Nothing in the text is run."""
    refusal = AgentError(
        f"the model's arguments are numbers, quoted text, lists and other literals, {_EXAMPLE}; not {quoted(bracketed)}"
    )
    try:
        call = ast.parse(f"model{bracketed}", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise refusal
        positional = [ast.literal_eval(argument) for argument in call.args]
        keywords = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords if keyword.arg}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        raise refusal from None
    if len(keywords) < len(call.keywords):
        raise refusal
    return Arguments(positional, keywords)


def _importable(source: str) -> str:
    """Let a file inside a package import that package. One with relative imports goes by its module's name."""
    path = Path(source).expanduser().resolve()
    if not source.endswith(".py") or not path.is_file():
        return source
    root = next(folder for folder in path.parents if not (folder / "__init__.py").is_file())
    if root == path.parent:
        return source
    import_first_from(root)
    if not _RELATIVE_IMPORT.search(path.read_bytes()):
        return source
    module_name = ".".join(path.relative_to(root).with_suffix("").parts)
    imported = resolve(f"{module_name}:__file__")
    if Path(imported).resolve() != path:
        raise AgentError(f"{source} cannot be imported, since {imported} already goes by the name {module_name}")
    return module_name
