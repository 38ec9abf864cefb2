"""The two places where a search task can run: this process, or a Dask cluster."""

import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from c4oracle.db.errors import ClusterError
from c4oracle.solver import Board, InputError, SearchTask
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.resources import MB
from c4oracle.solver.common.text import quoted
from c4oracle.solver.search.searcher import Searcher

LONGEST_TASK = 10.0  # seconds; a task that meets harder positions hands in what it has, so that a kill loses little
_TASKS_PER_SLOT = 2  # one runs, and the next waits behind it
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2


class Searched(NamedTuple):
    """What came of a task."""

    scores: Scores
    """NO_SCORE for the states that it had no time for."""
    seconds: float


class Pool(Protocol):
    """Somewhere to run tasks."""

    def submit(self, task: SearchTask) -> Future[Searched]:
        """Start a task, or queue it."""

    def capacity(self) -> int:
        """How many tasks to have under way."""


def _timed_search(searcher: Searcher, task: SearchTask) -> Searched:
    began = time.monotonic()
    scores = searcher.search(task, LONGEST_TASK)
    return Searched(scores, time.monotonic() - began)


@contextmanager
def local_pool(searcher: Searcher) -> Iterator[Pool]:
    """Runs one task at a time, on all the searcher's threads. Leaving the block stops the search."""
    searcher.prepare()  # compile here, where Ctrl-C is heard
    with ThreadPoolExecutor(1) as executor:
        pool = _LocalPool(searcher, executor)
        try:
            yield pool
        finally:
            pool.stopped.set()


class _LocalPool:
    def __init__(self, searcher: Searcher, executor: ThreadPoolExecutor) -> None:
        self.stopped = threading.Event()
        self._searcher = searcher
        self._executor = executor

    def submit(self, task: SearchTask) -> Future[Searched]:
        return self._executor.submit(self._search, task)

    def capacity(self) -> int:
        return _TASKS_PER_SLOT

    def _search(self, task: SearchTask) -> Searched:
        with watching(self._check_stopped):
            return _timed_search(self._searcher, task)

    def _check_stopped(self, _: float | None) -> None:
        if self.stopped.is_set():
            raise CancelledError


@contextmanager
def cluster_pool(searcher: Searcher, address: str) -> Iterator[Pool]:
    """Runs a task on each thread of a Dask cluster, with the searcher's board and size of table.

    Raises InputError if the scheduler cannot be reached, and ClusterError if it is lost later.
    """
    distributed = require_extra("distributed", "cluster", "--scheduler")
    with ExitStack() as stack:
        try:
            client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {quoted(address)}: {error}") from None
        yield _ClusterPool(searcher, client, address)


class _ClusterPool:
    def __init__(self, searcher: Searcher, client: Any, address: str) -> None:
        self._searcher = searcher
        self._client = client
        self._address = address
        self._executor: Executor = client.get_executor(pure=False)
        self._threads = 0
        self._next_count = 0.0

    def submit(self, task: SearchTask) -> Future[Searched]:
        return self._executor.submit(_search_remotely, self._searcher.board, self._searcher.table_bytes, task)

    def capacity(self) -> int:
        """It follows the workers as they come and go."""
        if self._client.status != "running":
            raise ClusterError(f"lost the Dask scheduler at {self._address}; run the same command again to resume")
        if time.monotonic() > self._next_count:
            self._next_count = time.monotonic() + _RECOUNT_SECONDS
            self._threads = self._count_threads()
        return _TASKS_PER_SLOT * max(1, self._threads)

    def _count_threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except OSError as error:
            raise ClusterError(f"lost the Dask scheduler at {self._address}: {error}") from None


def _search_remotely(board: Board, table_bytes: int, task: SearchTask) -> Searched:
    return _timed_search(_process_searcher(board, table_bytes), task)


@lru_cache(maxsize=1)
def _process_searcher(board: Board, table_bytes: int) -> Searcher:
    """One table for all the threads of a cluster's worker, kept from task to task."""
    return Searcher(board, threads=1, memory=table_bytes // MB)
