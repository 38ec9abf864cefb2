"""One worker process, as its parent sees it: starting it, hearing from it, and stopping it."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Literal, Self

from c4oracle.rl_eval.agents.external.process import STDERR, Child, stop_all
from c4oracle.rl_eval.agents.function import Arguments
from c4oracle.rl_eval.agents.importing import WorkerDiedError
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.agents.traits import Traits
from c4oracle.rl_eval.core.agent import AgentError, Training
from c4oracle.solver import Board

# What passes between c4oracle and the worker process that runs a user's code.


@dataclass(frozen=True)
class Source:
    """What a worker is to load."""

    kind: Literal["object", "submission", "weights"]
    text: str
    """`FILE.py:NAME` or `MODULE:NAME` for an object, or else the path of a file."""
    name: str
    wiring: Wiring


@dataclass(frozen=True)
class Identity:
    """What an object that is an Agent already says of itself."""

    name: str
    board: Board
    training: Training | None
    wiring: Wiring | None
    """If the worker runs only its function: how that is called. None: the worker runs its `reply`."""
    sees_history: bool = True
    simulations: int = 0
    exploration: float | None = None
    """With `simulations`: those of the search that it has on top."""


@dataclass(frozen=True)
class Loaded:
    """What a worker found."""

    is_kaggle: bool
    identity: Identity | None
    notes: tuple[str, ...]
    digests: tuple[str, ...]
    """Of the files that were named, to tell if a later worker has loaded others."""
    traits: Traits


@dataclass(frozen=True)
class Call:
    """One question for a worker. It has a seed, so it does not matter which worker takes it."""

    arguments: Arguments
    seed: int
    is_watched: bool
    """Whether to tell if it draws from a global random generator, which takes longer than a quick call."""


@dataclass(frozen=True)
class Outcome:
    """The end of loading, or of one call."""

    value: Any = None
    error: Exception | None = None
    """Always of one of c4oracle's own classes."""
    has_drawn: bool = False
    """Whether a watched call drew from a global random generator."""


# The process.

MAX_NESTING = 3
"""How deep agents may load agents by name. A script that names itself would do so without end."""
_NESTING_VARIABLE = "C4ORACLE_WORKER_NESTING"
_GRACE_SECONDS = 2
_spares: ContextVar[list["Worker"] | None] = ContextVar("spares", default=None)
_START = "import sys; sys.path[:] = sys.argv[2:]; from c4oracle.rl_eval.agents.external.worker_main import main; main()"


@dataclass(frozen=True)
class Surroundings:
    """Where an agent was named. Each of its workers starts there, whatever the parent has changed since."""

    folder: str
    import_path: tuple[str, ...]
    variables: dict[str, str]

    @classmethod
    def here(cls) -> Self:
        """Those of this process."""
        nesting = int(os.environ.get(_NESTING_VARIABLE, "0")) + 1
        if nesting > MAX_NESTING:
            raise AgentError(
                f"agents load one another more than {MAX_NESTING} deep."
                ' A script that names its own file needs `if __name__ == "__main__":`'
            )
        return cls(os.getcwd(), tuple(map(str, sys.path)), {**os.environ, _NESTING_VARIABLE: str(nesting)})

    def on_one_core(self) -> Self:
        """For a worker beside others, whose libraries should not each take every core."""
        return replace(self, variables={"OMP_NUM_THREADS": "1", **self.variables})


class Worker(Child):
    """A fresh interpreter. It sends one Outcome when it has loaded its source, and one for each call."""

    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.is_reused = False
        self._channel, far_end = Pipe()
        with far_end:
            super().__init__(
                [sys.executable, "-u", "-c", _START, str(far_end.fileno()), *surroundings.import_path],
                _GRACE_SECONDS,
                stdin=subprocess.DEVNULL,
                stdout=STDERR,
                pass_fds=[far_end.fileno()],
                cwd=surroundings.folder,
                env=surroundings.variables,
            )
        self._scratch = Path(tempfile.mkdtemp(prefix="c4oracle-agent-"))
        self.load(source)

    def load(self, source: Source) -> None:
        """In the place of any that it has."""
        self.source = source
        self.is_loaded = False
        self.send((source, self._scratch))

    def fileno(self) -> int:
        """What is readable once it has an Outcome."""
        return self._channel.fileno()

    def send(self, message: Any) -> None:
        """Give it work. If it has died, `receive` says so."""
        self.begin_request()
        with contextlib.suppress(ConnectionError):
            self._channel.send(message)

    def receive(self) -> Outcome:
        """Its answer, once it is readable or has ended."""
        with contextlib.suppress(EOFError, OSError):
            if not self.has_ended or self._channel.poll():
                outcome: Outcome = self._channel.recv()
                self.is_busy = False
                return outcome
        ending = self.ending() or "closed its channel"
        self.stop()
        return Outcome(error=WorkerDiedError(f"its process {ending}"))

    def ask_to_end(self) -> bool:
        """An idle worker may run its exit handlers and flush its files."""
        if self.is_busy:
            return False
        self.send(None)
        return True

    def stop(self) -> None:
        try:
            super().stop()
        finally:
            if self.is_ours:
                self._channel.close()
                shutil.rmtree(self._scratch, ignore_errors=True)


@contextlib.contextmanager
def reusing_workers() -> Iterator[None]:
    """A block in which a worker goes on from one file of weights to the next, as importing PyTorch takes seconds."""
    spares: list[Worker] = []
    token = _spares.set(spares)
    try:
        yield
    finally:
        _spares.reset(token)
        stop_all(spares)


def keep_a_spare(workers: list[Worker]) -> None:
    """In a `reusing_workers` block, take over the first of them if it could load other weights."""
    spares = _spares.get()
    if spares is not None and workers and workers[0].source.kind == "weights" and not workers[0].is_busy:
        stop_all(spares)
        spares.append(workers.pop(0))


def worker_for(source: Source, surroundings: Surroundings) -> Worker:
    """The spare one if it has run the same model in the same surroundings, or else a new one."""
    spares = _spares.get() or []
    for spare in spares:
        has_same_model = source.kind == "weights" and spare.source.wiring.model == source.wiring.model
        if has_same_model and spare.surroundings == surroundings and spare.is_ours:
            spares.remove(spare)
            spare.is_reused = True
            spare.load(source)
            return spare
    stop_all(spares)  # it may hold memory that the new one needs, as on a GPU
    return Worker(source, surroundings)
