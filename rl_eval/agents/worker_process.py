"""One worker process, as its parent sees it: starting it, hearing from it, and stopping it."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import weakref
from collections.abc import Iterator
from contextvars import ContextVar
from dataclasses import dataclass, replace
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Self

from c4oracle.rl_eval.agents.importing import WorkerDiedError
from c4oracle.rl_eval.agents.process_group import ProcessGroup
from c4oracle.rl_eval.agents.worker_messages import Outcome, Source
from c4oracle.rl_eval.core.agent import AgentError

MAX_NESTING = 3
"""How deep agents may load agents by name. A script that names itself would do so without end."""
_NESTING_VARIABLE = "C4ORACLE_WORKER_NESTING"
_GRACE_SECONDS = 2
_STDERR = 2
_spares: ContextVar[list["Worker"] | None] = ContextVar("spares", default=None)
_START = "import sys; sys.path[:] = sys.argv[2:]; from c4oracle.rl_eval.agents.worker_main import main; main()"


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


class Worker:
    """A fresh interpreter. It sends one Outcome when it has loaded its source, and one for each call."""

    def __init__(self, source: Source, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.is_reused = False
        self.is_busy = True
        self.busy_since = time.monotonic()
        self._parent = os.getpid()
        self._channel, far_end = Pipe()
        self._group = ProcessGroup()
        with far_end:
            self._process = subprocess.Popen(
                [sys.executable, "-u", "-c", _START, str(far_end.fileno()), *surroundings.import_path],
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,
                pass_fds=[far_end.fileno()],
                cwd=surroundings.folder,
                env=surroundings.variables,
                process_group=self._group.id,
            )
        self._scratch = Path(tempfile.mkdtemp(prefix="c4oracle-agent-"))
        self.load(source)

    def load(self, source: Source) -> None:
        """In the place of any that it has."""
        self.source = source
        self.is_loaded = False
        self.send((source, self._scratch))

    @property
    def is_ours(self) -> bool:
        """False in a fork of the parent, which must neither use it nor stop it."""
        return os.getpid() == self._parent

    @property
    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def fileno(self) -> int:
        """What is readable once it has an Outcome."""
        return self._channel.fileno()

    def send(self, message: Any) -> None:
        """Give it work. If it has died, `receive` says so."""
        self.is_busy = True
        self.busy_since = time.monotonic()
        with contextlib.suppress(ConnectionError):
            self._channel.send(message)

    def receive(self) -> Outcome:
        """Its answer, once it is readable or has ended."""
        with contextlib.suppress(EOFError, OSError):
            if not self.has_ended or self._channel.poll():
                outcome: Outcome = self._channel.recv()
                self.is_busy = False
                return outcome
        self._wait_briefly()
        self._kill()
        return Outcome(error=WorkerDiedError(f"its process {_ending(self._process.returncode)}"))

    def stop(self) -> None:
        """An idle worker has a moment to run its exit handlers and flush its files. A busy one is killed."""
        if not self.is_ours:
            return
        try:
            if not self.is_busy:
                self.send(None)
                self._wait_briefly()
        finally:
            self._kill()
            self._channel.close()
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _wait_briefly(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)

    def _kill(self) -> None:
        self._group.kill()
        self._process.kill()  # it may have left the group
        self._process.wait()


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


def stop_with(owner: object, workers: list[Worker]) -> None:
    """Stop whichever workers the list then holds, when `owner` is collected or Python exits."""
    weakref.finalize(owner, stop_all, workers)


def stop_all(workers: list[Worker]) -> None:
    """Stop them, and empty the list."""
    while workers:
        workers.pop().stop()


def _ending(status: int) -> str:
    if status >= 0:
        return f"ended with exit status {status}"
    return f"was killed by signal {-status} ({signal.strsignal(-status)})"
