"""Running a user's Python files, and saying where their code failed."""

import contextlib
import importlib
import importlib.util
import sys
import sysconfig
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.text import quoted

_PACKAGE = Path(__file__).parent.parent


class WorkerError(Exception):
    """A user's code failed in a worker process. The message is a clause, such as "it raised ..."."""


class WorkerDiedError(WorkerError):
    """The process itself ended."""


def describe_exception(error: BaseException) -> str:
    """Its type and message, and the last line of the user's own code that it passed through."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not _is_ours(frame.filename)]
    frames = [frame for frame in frames if not _is_a_librarys(frame.filename)] or frames
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {str(error)[:500]}{place}"


def _is_a_librarys(filename: str) -> bool:
    return "site-packages" in filename or filename.startswith(sysconfig.get_path("stdlib"))


def _is_ours(filename: str) -> bool:
    return filename.startswith("<") or Path(filename).is_relative_to(_PACKAGE)


def import_first_from(folder: Path) -> None:
    """Put a folder at the front of the import path, ahead of any other that has modules of the same names."""
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def is_live(text: str) -> bool:
    """Whether `MODULE:NAME` is in a module that this process has imported, and may have changed since."""
    return text.rpartition(":")[0] in sys.modules


def import_source(source: str) -> ModuleType:
    """Import a file or a module as `python` would: with its folder, or the current one, on the path."""
    path = Path(source).expanduser().resolve()
    is_file = source.endswith(".py")
    if is_file and not path.is_file():
        raise AgentError(f"there is no file {source}")
    if is_file:
        import_first_from(path.parent)
    elif str(Path.cwd()) not in sys.path:
        import_first_from(Path.cwd())
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
            return _run_file(path) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise AgentError(f"importing {source} raised {describe_exception(error)}") from error


def _run_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"_c4oracle_agent_{len(sys.modules)}_{path.stem}", path)
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def resolve(text: str) -> Any:
    """What `FILE.py:NAME` or `MODULE:NAME` names. NAME may have dots."""
    source, _, names = text.rpartition(":")
    found: Any = import_source(source)
    for name in names.split("."):
        if not hasattr(found, name):
            known = [key for key, value in vars(found).items() if callable(value) and not key.startswith("_")]
            raise AgentError(f"{source} has no {quoted(name)}; it has {', '.join(known[-12:]) or 'nothing callable'}")
        found = getattr(found, name)
    return found


def construct(factory: Any, name: str) -> Any:
    """Call a user's class or function with no arguments."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
            return factory()
    except (Exception, SystemExit) as error:
        raise AgentError(f"calling {name} with no arguments raised {describe_exception(error)}") from error
