"""Searches cut into short tasks, run by local threads or a Dask cluster through one code path."""

import logging
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager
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

# The two places where a search task can run: this process, or a Dask cluster.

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


# The tasks.

TASK_SECONDS = 2.0  # a cluster cannot cancel a running task, and repeats a lost one
MAX_TASK = 1 << 15
_FIRST_STATES_PER_THREAD = 2
_MOST_GROWTH = 3  # from one task's size to the next
_SHORTEST_SECONDS = 1e-4
_WAIT_SECONDS = 0.1
_ATTEMPTS = 4


class Solved(NamedTuple):
    """A piece of a batch, with all its scores."""

    task: SearchTask
    scores: Scores


class _Attempt(NamedTuple):
    task: SearchTask
    number: int


class _Running:
    """The tasks that are under way in a pool."""

    def __init__(self, pool: Pool) -> None:
        self.attempts: dict[Future[Searched], _Attempt] = {}
        self.has_failed = False
        """Whether a search that may not fail has run out of nodes."""
        self._pool = pool

    def start(self, task: SearchTask, attempt: int = 1) -> None:
        self.attempts[self._pool.submit(task)] = _Attempt(task, attempt)

    def top_up(self, tasks: Iterator[SearchTask]) -> None:
        while len(self.attempts) < self._pool.capacity():
            task = next(tasks, None)
            if task is None:
                return
            self.start(task)


class Workers:
    """Runs a searcher's work in tasks of about TASK_SECONDS each.

    Args:
        searcher: It does the work on its own threads, unless there is a cluster.
        cluster: Where the work is to be done instead.
    """

    def __init__(self, searcher: Searcher, cluster: Cluster | None = None) -> None:
        self.searcher = searcher
        self.cluster = cluster
        self.task_size = _FIRST_STATES_PER_THREAD * searcher.threads
        """The states in the next task. It follows the time that the tasks take."""
        self.remote_seconds = 0.0
        """Time that a cluster's threads spent searching."""

    def run(self, batches: Iterable[SearchTask]) -> Generator[Solved | None]:
        """Yield pieces of the batches as they are solved, in any order, and None several times a second.

        Closing the iterator stops the work. A state that runs out of nodes is in no piece. Unless its batch
        `may_fail`, that ends the run.

        Raises:
            InputError: If the scheduler cannot be reached, or a worker cannot have the memory.
            ClusterError: If it is lost, or a task keeps failing there.
        """
        tasks = self._cut(batches)
        with self._open_pool() as pool:
            running = _Running(pool)
            running.top_up(tasks)
            while running.attempts:
                for future in wait(running.attempts, _WAIT_SECONDS, FIRST_COMPLETED).done:
                    solved = self._collect(future, running)
                    if solved:
                        yield solved
                if running.has_failed:
                    return
                yield None
                running.top_up(tasks)

    def _open_pool(self) -> AbstractContextManager[Pool]:
        if self.cluster is None:
            return local_pool(self.searcher)
        return cluster_pool(self.searcher.board, self.cluster)

    def _cut(self, batches: Iterable[SearchTask]) -> Iterator[SearchTask]:
        for batch in batches:
            start = 0
            while start < len(batch.states):
                stop = start + self.task_size
                yield batch.part(slice(start, stop))
                start = stop

    def _collect(self, future: Future[Searched], running: _Running) -> Solved | None:
        """What a task that has ended solved. What it left, or all of it if a cluster lost it, starts again."""
        task, attempt = running.attempts.pop(future)
        try:
            scores, seconds, tried = future.result()
        except Exception as error:
            if self.cluster is None:
                raise
            if isinstance(error, InputError):
                raise InputError(f"on a worker of {self.cluster.address}: {error}") from None
            if attempt == _ATTEMPTS:
                raise ClusterError(f"a task failed {attempt} times on {self.cluster.address}: {error!r}") from None
            running.start(task, attempt + 1)
            return None
        is_solved = scores != NO_SCORE
        is_settled = is_solved.copy()
        is_settled[:tried] = True
        self._note_pace(int(is_settled.sum()), seconds)
        if not task.may_fail and not is_solved[:tried].all():
            running.has_failed = True
        elif not is_settled.all():
            running.start(task.part(~is_settled))
        return Solved(task.part(is_solved), scores[is_solved])

    def _note_pace(self, solved: int, seconds: float) -> None:
        if self.cluster is not None:
            self.remote_seconds += seconds
        fitting_size = int(solved * TASK_SECONDS / max(seconds, _SHORTEST_SECONDS))
        largest_size = min(_MOST_GROWTH * self.task_size, MAX_TASK)
        self.task_size = max(1, min(fitting_size, largest_size))
