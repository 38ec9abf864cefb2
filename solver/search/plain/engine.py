"""The memory and the threads of the plain search. Threads share a batch, but each has its own table."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from c4oracle.solver.common.arrays import slices
from c4oracle.solver.games.in_a_row import InARow
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.plain.jobs import solve_jobs
from c4oracle.solver.search.plain.layout import CONTEXT, ENTRY, JOB, Jobs, rules_of
from c4oracle.solver.search.task import SearchTask
from c4oracle.solver.search.threads import run_in_threads
from c4oracle.solver.search.tuned.cache import kernel_for_any_board

_NO_NODE_LIMIT = 1 << 61
_INLINE_NODES = 5_000  # a search this short ends before a thread would have started
_PARTS_PER_THREAD = 16
_LARGEST_PART = 1024
_ENTRIES_FOR_ONE_GROUP = 1 << 14


class _Worker:
    """What one thread searches with."""

    def __init__(self, entries: int) -> None:
        self.context = np.zeros(1, CONTEXT)[0]
        self.table = np.zeros(entries, ENTRY)


class PlainEngine:
    """Fills in jobs, as the tuned `Engine` does. Any number of threads may call.

    Args:
        game: The rules.
        table_bytes: The most that one thread's table may take.
    """

    def __init__(self, game: InARow, table_bytes: int) -> None:
        self.nodes = 0
        self._game = game
        self._rules = rules_of(game.grid)
        entries = min(table_bytes // ENTRY.itemsize, 3**game.board.cells)
        self._entries = 1 << max(entries.bit_length() - 1, 1)
        self._idle_workers: list[_Worker] = []
        example = _Worker(2)
        self._solve = kernel_for_any_board(
            solve_jobs, "plain solver", self._rules, example.context, example.table, np.empty(0, JOB), 0
        )

    def clear(self) -> None:
        """Forget all that the searches so far have found, and their count of nodes."""
        self._idle_workers.clear()
        self.nodes = 0

    def jobs_for(self, task: SearchTask) -> Jobs:
        """A job's `result` will be the clamped score. It stays NO_SCORE if the job runs out of nodes."""
        stones = self._game.stones(task.states)
        jobs = np.empty(len(task.states), JOB)
        jobs["mover"] = stones.mover.view(np.int64)
        jobs["opponent"] = stones.opponent.view(np.int64)
        jobs["low"], jobs["high"] = task.window
        jobs["max_nodes"] = _NO_NODE_LIMIT if task.max_nodes is None else task.max_nodes
        jobs["may_fail"] = task.may_fail
        jobs["result"] = NO_SCORE
        return jobs

    def attempt_one(self, key: int, low: int, high: int) -> int:
        """The result of a job for this position, in this thread; NO_SCORE if it is long."""
        jobs = self.jobs_for(SearchTask(self._game.state_of(key), np.array([low]), np.array([high])))
        worker = self._take_worker()
        self._work(worker, jobs, _INLINE_NODES)
        self._idle_workers.append(worker)
        return int(jobs["result"][0])

    def run(self, jobs: Jobs, threads: int, go_on: Callable[[], bool]) -> None:
        """Fill in the results. It stops if `go_on` says no, or a job that may not fail runs out of nodes."""
        first = self._take_worker()
        if self._work(first, jobs, _INLINE_NODES):
            self._idle_workers.append(first)
            return
        workers = [first, *(self._take_worker() for _ in range(min(threads, len(jobs)) - 1))]
        part_size = min(len(jobs) // (threads * _PARTS_PER_THREAD) + 1, _LARGEST_PART)
        _share_out(slices(len(jobs), part_size), workers, lambda worker, part: self._work(worker, jobs[part]), go_on)
        self._idle_workers += reversed(workers)

    def run_apart(self, jobs: Jobs, groups: list[slice], nodes: int, threads: int, go_on: Callable[[], bool]) -> None:
        """Give each group of jobs so many nodes and an empty table. Its results then depend on nothing else."""

        def work_afresh(worker: _Worker, group: slice) -> bool:
            worker.table.view(np.uint8).fill(0)
            self._work(worker, jobs[group], nodes)
            return True

        _share_out(groups, [_Worker(_ENTRIES_FOR_ONE_GROUP) for _ in range(threads)], work_afresh, go_on)

    def _take_worker(self) -> _Worker:
        try:
            worker = self._idle_workers.pop()
        except IndexError:
            return _Worker(self._entries)
        worker.context["is_stopped"] = False
        return worker

    def _work(self, worker: _Worker, jobs: Jobs, nodes: int = _NO_NODE_LIMIT) -> bool:
        worker.context["nodes"] = 0
        may_go_on: bool = self._solve(self._rules, worker.context, worker.table, jobs, nodes)
        self.nodes += int(worker.context["nodes"])
        return may_go_on


def _share_out(
    parts: list[slice], workers: Sequence[_Worker], work: Callable[[_Worker, slice], bool], go_on: Callable[[], bool]
) -> None:
    """A thread for each worker takes parts until one returns false. This thread waits, so that Ctrl-C is heard."""
    untaken = iter(parts)

    def stop_all() -> None:
        for worker in workers:
            worker.context["is_stopped"] = True

    def take_parts(worker: _Worker) -> None:
        for part in untaken:
            if worker.context["is_stopped"] or not work(worker, part):
                stop_all()
                return

    run_in_threads([partial(take_parts, worker) for worker in workers], stop_all, go_on)
