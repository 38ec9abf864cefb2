"""The two places where a search task can run: this process, or a Dask cluster."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

import numpy as np

from c4oracle.db.errors import ClusterError
from c4oracle.solver import Board, InputError, SearchTask
from c4oracle.solver.common.arrays import Scores, slices
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.resources import MB
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.searcher import LEAST_MEMORY, Searcher

LONGEST_TASK = 10.0  # seconds; a task that meets harder positions hands in what it has, so that a kill loses little
_NODES_AT_ONCE = 15_000_000  # about as long, in the plain engine
_TASKS_PER_SLOT = 2  # one runs, and the next waits behind it
_CONNECT_SECONDS = 10
_RECOUNT_SECONDS = 2

_choosing_searcher = threading.Lock()


class Cluster(NamedTuple):
    """Where to search, and with how much memory."""

    address: str
    """Of its Dask scheduler."""
    table_megabytes: int
    """Of each worker process's table, or of its threads' tables together."""


class Searched(NamedTuple):
    """What came of a task."""

    scores: Scores
    """NO_SCORE for the states that it had no time for, or that ran out of nodes."""
    seconds: float
    tried: int = 0
    """So many of the first states need no other try: any of them that has no score ran out of nodes."""


class Pool(Protocol):
    """Somewhere to run tasks."""

    def submit(self, task: SearchTask) -> Future[Searched]:
        """Start a task, or queue it."""

    def capacity(self) -> int:
        """How many tasks to have under way."""


def _timed_search(searcher: Searcher, task: SearchTask) -> Searched:
    if task.max_nodes is not None:
        return _budgeted_search(searcher, task, task.max_nodes)
    began = time.monotonic()
    scores = searcher.search(task, LONGEST_TASK)
    return Searched(scores, time.monotonic() - began)


def _budgeted_search(searcher: Searcher, task: SearchTask, max_nodes: int) -> Searched:
    """The clock is read only between searches, so that a lack of time is never taken for a lack of nodes."""
    began = time.monotonic()
    scores = np.full(len(task.states), NO_SCORE, np.int8)
    tried = 0
    for rows in slices(len(scores), max(_NODES_AT_ONCE // max(max_nodes, 1), 1)):
        scores[rows] = searcher.search(task.part(rows))
        tried = rows.stop
        has_failed = not task.may_fail and (scores[rows] == NO_SCORE).any()
        if has_failed or time.monotonic() - began > LONGEST_TASK:
            break
    return Searched(scores, time.monotonic() - began, tried)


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
def cluster_pool(board: Board, cluster: Cluster) -> Iterator[Pool]:
    """Runs a task on each thread of a Dask cluster.

    Raises InputError if the scheduler cannot be reached, and ClusterError if it is lost later.
    """
    distributed = require_extra("distributed", "cluster", "--scheduler")
    address = cluster.address
    with ExitStack() as stack:
        stack.enter_context(_without_dasks_errors())
        try:
            client = stack.enter_context(distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {quoted(address)}: {error}") from None
        yield _ClusterPool(board, cluster, client)


@contextmanager
def _without_dasks_errors() -> Iterator[None]:
    """Its client logs several, with tracebacks, when it loses the scheduler. A ClusterError says that once."""

    def is_no_error(record: logging.LogRecord) -> bool:
        return record.levelno < logging.ERROR

    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_no_error)
    try:
        yield
    finally:
        logger.removeFilter(is_no_error)


class _ClusterPool:
    def __init__(self, board: Board, cluster: Cluster, client: Any) -> None:
        self._board = board
        self._table_megabytes = cluster.table_megabytes
        self._client = client
        self._address = cluster.address
        self._executor: Executor = client.get_executor(pure=False)
        self._threads = 0
        self._next_count = 0.0

    def submit(self, task: SearchTask) -> Future[Searched]:
        return self._executor.submit(_search_remotely, self._board, self._table_megabytes, task)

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


def _search_remotely(board: Board, table_megabytes: int, task: SearchTask) -> Searched:
    with _choosing_searcher:  # a worker starts all its threads at once, and each would make a searcher of its own
        searcher = _process_searcher(board, table_megabytes)
    return _timed_search(searcher, task)


@lru_cache(maxsize=1)
def _process_searcher(board: Board, table_megabytes: int) -> Searcher:
    """One for all the threads of a cluster's worker, kept from task to task."""
    if not board.is_tuned:  # the plain engine gives each thread a table of its own
        threads = require_extra("distributed", "cluster", "--scheduler").get_worker().state.nthreads
        table_megabytes = max(table_megabytes // threads, LEAST_MEMORY // MB)
    return Searcher(board, threads=1, memory=f"{table_megabytes}MB")
