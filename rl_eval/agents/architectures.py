"""The `model` setting: from `FILE.py:NAME(ARGUMENTS)`, a class or a module to a new PyTorch module."""

import ast
import contextlib
import copy
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from c4oracle.rl_eval.agents.importing import construct, describe_exception, import_first_from, resolve
from c4oracle.rl_eval.agents.torch_models import is_module
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.text import quoted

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
