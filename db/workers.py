"""Searches cut into short tasks, run by local threads or a Dask cluster through one code path."""

import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.errors import C4OracleError, InputError
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.resources import MB
from c4oracle.solver.common.text import quoted
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.searcher import Searcher
from c4oracle.solver.search.task import SearchTask as Task

TASK_SECONDS = 2.0  # a cluster cannot cancel a running task, and repeats a lost one
LONGEST_TASK = 10.0  # a task that meets harder positions hands in what it has, so that a kill loses little
MAX_TASK = 1 << 15
_ATTEMPTS = 4
_CONNECT_SECONDS = 10


class ClusterError(C4OracleError):
    """A cluster stopped answering."""


@lru_cache(maxsize=1)
def _process_solver(board: Board, table_bytes: int) -> Searcher:
    """One table for all the threads of a cluster's worker, kept from task to task."""
    return Searcher(board, threads=1, memory=f"{table_bytes // MB}MB")


def _timed_search(solver: Searcher, task: Task) -> tuple[Scores, float]:
    began = time.monotonic()
    return solver.search(task, LONGEST_TASK), time.monotonic() - began


def _search_remotely(board: Board, table_bytes: int, task: Task) -> tuple[Scores, float]:
    return _timed_search(_process_solver(board, table_bytes), task)


class Workers:
    """Runs `solver`'s searches on its own threads, or on the cluster at `scheduler`."""

    def __init__(self, solver: Searcher, scheduler: str | None = None) -> None:
        self.solver, self.scheduler = solver, scheduler
        self.remote_seconds = 0.0
        """Time that a cluster's threads spent searching."""
        self._task_size = 2 * solver.threads

    def run(self, batches: Iterable[Task]) -> Generator[tuple[Task, Scores] | None]:
        """Yield pieces of the batches with their scores, in any order, and None several times a second.

        Closing the iterator stops the work.
        """
        tasks, running = self._cut(batches), dict[Future[Any], tuple[Task, int]]()
        with self._pool() as (submit, slots):
            while True:
                while len(running) < slots() and (task := next(tasks, None)) is not None:
                    running[submit(task)] = task, 1
                if not running:
                    return
                for future in wait(running, 0.1, FIRST_COMPLETED).done:
                    task, attempt = running.pop(future)
                    try:
                        scores, seconds = future.result()
                    except (Exception, CancelledError) as error:
                        if self.scheduler is None:
                            raise
                        if attempt == _ATTEMPTS:
                            raise ClusterError(
                                f"a task failed {attempt} times on {self.scheduler}: {error!r}"
                            ) from None
                        running[submit(task)] = task, attempt + 1
                        continue
                    done = scores != NO_SCORE
                    self._learn(int(done.sum()), seconds)
                    if not done.all():
                        rest = task.part(~done)
                        running[submit(rest)] = rest, 1
                    yield task.part(done), scores[done]
                yield None

    def _cut(self, batches: Iterable[Task]) -> Iterator[Task]:
        for batch in batches:
            start = 0
            while start < len(batch.states):
                run = slice(start, start + self._task_size)
                yield batch.part(run)
                start = run.stop

    def _learn(self, positions: int, seconds: float) -> None:
        self.remote_seconds += seconds if self.scheduler else 0
        fitting = int(positions * TASK_SECONDS / max(seconds, 1e-4))
        self._task_size = max(1, min(fitting, 3 * self._task_size, MAX_TASK))

    @contextmanager
    def _pool(self) -> Iterator[tuple[Any, Any]]:
        """A function that submits a task, and one that says how many to have under way."""
        if self.scheduler is not None:
            with _connect(self.scheduler) as (executor, slots):
                settings = self.solver.board, self.solver.table_bytes
                yield (lambda task: executor.submit(_search_remotely, *settings, task)), slots
            return
        stop = threading.Event()

        def check(_: float | None) -> None:
            if stop.is_set():
                raise CancelledError

        def search(task: Task) -> tuple[Scores, float]:
            with watching(check):
                return _timed_search(self.solver, task)

        self.solver.prepare()  # compile here, where Ctrl-C is heard
        with ThreadPoolExecutor(1) as local:  # a task uses all the solver's threads, and the next one waits behind it
            try:
                yield (lambda task: local.submit(search, task)), lambda: 2
            finally:
                stop.set()


@contextmanager
def _connect(address: str) -> Iterator[tuple[Executor, Any]]:
    distributed = require_extra("distributed", "cluster", "--scheduler")
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {quoted(address)}: {error}") from None
        counted, threads = 0.0, 0

        def slots() -> int:
            nonlocal counted, threads
            if client.status != "running":
                raise ClusterError(f"lost the Dask scheduler at {address}; run the same command again to resume")
            if time.monotonic() > counted + 2:
                try:
                    counted, threads = time.monotonic(), sum(client.nthreads().values())
                except OSError as error:
                    raise ClusterError(f"lost the Dask scheduler at {address}: {error}") from None
            return max(2, 2 * threads)

        yield client.get_executor(pure=False), slots
