"""Searches cut into short tasks, run by local threads or a Dask cluster through one code path."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from typing import NamedTuple

from c4oracle.db.errors import ClusterError
from c4oracle.db.pools import Cluster, Pool, Searched, cluster_pool, local_pool
from c4oracle.solver import InputError, SearchTask
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.searcher import Searcher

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
