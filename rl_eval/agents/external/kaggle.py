"""A Kaggle ConnectX submission as an agent. See docs/agents.md."""

import re
import shutil
import sys
import tarfile
import time
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.function import Arguments, CallableAgent
from c4oracle.rl_eval.agents.importing import describe_exception
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.text import quoted

# Unpacking a Kaggle `submission.tar.gz`.

MAX_BYTES = 1 << 30
MAX_ENTRIES = 10_000
_SUFFIXES = (".tar.gz", ".tgz")
_MAIN = "main.py"
_OWNER_ONLY = 0o700
_READ_AND_WRITE = 0o600


def is_archive(path: Path) -> bool:
    """Whether it is named as a packed submission is."""
    return path.name.lower().endswith(_SUFFIXES)


def unpack(path: Path, folder: Path) -> Path:
    """Write the files of the archive at `path` under `folder`, and return its `main.py`."""
    try:
        with tarfile.open(path) as archive:
            for entry in _checked_entries(archive, path):
                _write(archive, entry, folder / entry.name)
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise AgentError(f"{path} cannot be unpacked as a tar.gz archive: {quoted(str(error))}") from None
    if not (folder / _MAIN).is_file():
        raise AgentError(f"{path} has no {_MAIN} at its top level, which is what Kaggle runs")
    return folder / _MAIN


def _checked_entries(archive: tarfile.TarFile, path: Path) -> list[tarfile.TarInfo]:
    entries: list[tarfile.TarInfo] = []
    size = 0
    for entry in archive:
        name = PurePosixPath(entry.name)
        if name.is_absolute() or ".." in name.parts:
            raise AgentError(f"{path} holds {quoted(entry.name)}, which is outside the archive's folder")
        if not (entry.isfile() or entry.isdir()):
            raise AgentError(f"{path} holds {quoted(entry.name)}, which is a link or a device; pack plain files")
        entries.append(entry)
        size += entry.size
        if size > MAX_BYTES or len(entries) > MAX_ENTRIES:
            raise AgentError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes or {MAX_ENTRIES:,} files")
    return entries


def _write(archive: tarfile.TarFile, entry: tarfile.TarInfo, target: Path) -> None:
    content = archive.extractfile(entry)
    if content is None:
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with content, target.open("wb") as file:
        shutil.copyfileobj(content, file)
    target.chmod((entry.mode & _OWNER_ONLY) | _READ_AND_WRITE)  # a submission may bring a program to run


# How `kaggle_environments` loads a ConnectX submission, calls it, and judges what it returns.

FORFEIT = -1
_LARGEST_ACTION = 1 << 30  # past any board, and within an array's integers
OVERAGE_SECONDS = 60
_MOVE_SECONDS = 2
_MOST_MOVES = 32
_FIND_FILES = 'Find its files in os.path.dirname(configuration["__raw_path__"]), which works both there and here'
_INSTALLED_FIRST = "As on Kaggle, an installed package comes before a file of the same name beside it"
_HINTS = {
    "/kaggle_simulations": f"/kaggle_simulations/agent exists only on Kaggle. {_FIND_FILES}",
    "'__file__'": f"Kaggle defines no __file__ either, so it would forfeit there. {_FIND_FILES}",
    "'__raw_path__'": 'It would forfeit on Kaggle too, which gives that only as configuration["__raw_path__"]',
    "U+FEFF": "It would forfeit on Kaggle too. Save it as UTF-8 with no byte-order mark",
    "ModuleNotFoundError": "As on Kaggle, a file beside it can be imported only while it loads, and not in a move",
    "AttributeError: module": _INSTALLED_FIRST,
    "cannot import name": _INSTALLED_FIRST,
}
_REMOVED_ALIASES = {"int": int, "float": float, "object": object, "str": str, "complex": complex}
_USE_OF_AN_ALIAS = re.compile(rf"\b(?:np|numpy)\.({'|'.join(_REMOVED_ALIASES)})\b")


class Struct(dict[str, Any]):
    """Kaggle's observations and configurations allow both `x["name"]` and `x.name`."""

    def __init__(self, **entries: Any) -> None:
        super().__init__(entries)
        vars(self).update(entries)

    def __setattr__(self, name: str, value: Any) -> None:
        vars(self)[name] = value
        self[name] = value


@dataclass(frozen=True)
class Ruling:
    """What the host makes of a reply."""

    action: int
    note: str | None = None
    """Why, if that would surprise the author."""


def ruling_on(returned: Any) -> Ruling:
    """Only a Python int is a move, and None stands for the first column.

    >>> [ruling_on(reply).action for reply in (3, None, np.int64(3), 3.0, True)]
    [3, 0, -1, -1, -1]
    """
    if returned is None:
        return Ruling(0, "It returned None, which Kaggle plays as the first column.")
    if isinstance(returned, int) and not isinstance(returned, bool):
        return Ruling(int(returned) if 0 <= returned <= _LARGEST_ACTION else FORFEIT)
    kind = f"{type(returned).__module__}.{type(returned).__name__}".removeprefix("builtins.")
    return Ruling(
        FORFEIT,
        f"It returned a {kind}, and Kaggle takes only a Python int as a move."
        " Such replies count as illegal moves; return int(column).",
    )


@dataclass(frozen=True)
class HostedFunction:
    """Takes an observation and a configuration as dicts, and gives the Ruling on a user's reply to them.

    A game's moves share some spare seconds. Positions come from no one game, so its latest moves stand for the game's.
    """

    function: Callable[..., Any]
    argument_count: int = 2
    path: Path | None = None
    notes: tuple[str, ...] = ()
    _overruns: deque[float] = field(default_factory=lambda: deque(maxlen=_MOST_MOVES))

    def __call__(self, observation: dict[str, Any], configuration: dict[str, Any]) -> Ruling:
        earlier_moves = observation["step"] // 2
        spare = max(OVERAGE_SECONDS - sum(islice(self._overruns, earlier_moves)), 0)
        arguments = [Struct(**observation, remainingOverageTime=spare), Struct(**configuration)]
        if self.path is not None:
            arguments[1]["__raw_path__"] = str(self.path)
        began = time.perf_counter()
        returned = self.function(*arguments[: self.argument_count])
        overrun = max(time.perf_counter() - began - configuration["actTimeout"], 0)
        self._overruns.appendleft(overrun)
        if overrun > spare:
            return Ruling(
                FORFEIT,
                f"It ran out of time: Kaggle allows {configuration['actTimeout']:g} s a move, and {OVERAGE_SECONDS} s"
                " more in a game. Such replies count as illegal moves; --move-time allows more.",
            )
        return ruling_on(returned)


def longest_move(wiring: Wiring) -> float:
    """The seconds after which any move is too late."""
    return (wiring.move_time or _MOVE_SECONDS) + OVERAGE_SECONDS


def hint_for(fault: str) -> str | None:
    """For a failure that a submission would meet on Kaggle too, or only here: the cause."""
    return next((hint for sign, hint in _HINTS.items() if sign in fault), None)


def load_submission(path: Path, scratch: Path) -> HostedFunction:
    """The last callable of the file or archive at `path`. An archive is unpacked in the folder `scratch`.

    It changes NumPy and the import path for the whole process.
    """
    script = unpack(path, scratch) if is_archive(path) else path.resolve()
    notes = _restore_numpy_aliases(script.read_text("utf-8", errors="replace"))
    callables = {name: value for name, value in _run(script, path).items() if callable(value)}
    if not callables:
        raise AgentError(f"{path} defines no function; name the agent in it as {path}:NAME")
    name, function = list(callables.items())[-1]
    if callables.get("agent", function) is not function:
        notes.append(f"Kaggle runs a file's last callable, so this is `{name}` and not `agent`.")
    argument_count = function.__code__.co_argcount if hasattr(function, "__code__") else 2
    return HostedFunction(function, argument_count, script, tuple(notes))


def _restore_numpy_aliases(text: str) -> list[str]:
    """Most ConnectX submissions were written for a host whose NumPy had them. Returns a note for each."""
    aliases = sorted(set(_USE_OF_AN_ALIAS.findall(text)))
    for alias in aliases:
        setattr(np, alias, _REMOVED_ALIASES[alias])
    return [
        f"It uses np.{alias}, which was put back for it. A host with NumPy 1.24 or later would fail on that."
        for alias in aliases
    ]


def _run(script: Path, named: Path) -> dict[str, Any]:
    """Its folder is last on the import path, and only while it loads."""
    folder = script.parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    sys.path.append(str(folder))
    namespace: dict[str, Any] = {}
    try:
        exec(compile(script.read_text("utf-8"), str(script), "exec"), namespace)
    except (Exception, SystemExit) as error:
        fault = f"importing {named} raised {describe_exception(error)}"
        hint = hint_for(fault)
        raise AgentError(f"{fault}. {hint}" if hint else fault) from error
    sys.path.pop()
    return namespace


# The agent.

_HOST_SETTINGS = {"episodeSteps": 1000, "agentTimeout": OVERAGE_SECONDS, "runTimeout": 1200}


class KaggleAgent(CallableAgent):
    """Calls a HostedFunction, here or in workers, for one position at a time."""

    SETTINGS = frozenset({"encoding", "batch_size", "single", "move_time"})

    def __init__(self, function: Callable[..., Any], name: str, board: Board, wiring: Wiring) -> None:
        if not board.gravity:
            raise AgentError(
                f"{name} is a Kaggle ConnectX agent, which plays columns, but a move on {board} is a cell."
                " For a function of a batch of observations, write FILE.py:NAME, and add --mask bool if it takes the"
                " legal moves too"
            )
        as_hosted = replace(wiring, encoding=Encoding.parse("kaggle"), single=True, mask=None, auto=False)
        super().__init__(function, name, board, as_hosted)
        self.reader.names = ("action",)
        self._has_moved = False
        seconds = float(wiring.move_time or _MOVE_SECONDS)
        move_time = int(seconds) if seconds.is_integer() else seconds
        self._configuration = {
            **_HOST_SETTINGS,
            "inarow": board.line,
            "rows": board.height,
            "columns": board.width,
            "actTimeout": move_time,
            "timeout": move_time,
        }

    def _arguments(self, observations: Array, legal: Array) -> Arguments:
        step = int(np.count_nonzero(observations))
        observation = {
            "step": step,
            "board": observations.tolist(),
            "mark": 1 + step % 2,
        }
        return observation, self._configuration

    def _read(self, games: Games, returned: Ruling) -> list[Array]:
        self._has_moved = True
        if returned.note is not None and returned.note not in self.notes:
            self.notes.append(returned.note)
        return [np.array([[returned.action]])]

    def _hint(self, observations: Array, fault: str) -> str:
        if self._has_moved:
            return hint_for(fault) or "On Kaggle, that loses the game"
        return (
            hint_for(fault)
            or "It was called as a Kaggle agent; for a function of a batch of observations, write FILE.py:NAME,"
            " and add --mask bool if it takes the legal moves too"
        )
