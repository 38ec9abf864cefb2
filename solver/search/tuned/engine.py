"""The memory and the threads that the compiled search runs on."""

import contextlib
import mmap
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, States
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.resources import MB
from c4oracle.solver.search.task import SearchTask
from c4oracle.solver.search.threads import run_in_threads
from c4oracle.solver.search.tuned import layout
from c4oracle.solver.search.tuned.cache import kernel
from c4oracle.solver.search.tuned.jobs import run_jobs
from c4oracle.solver.search.tuned.weights import ordering_weights

Jobs: TypeAlias = NDArray[np.void]
"""An array of `layout.JOB`."""

_HUGE_PAGE = 2 * MB
_INLINE_NODES = 5_000  # a search this short ends before a thread would have started
_NODES_FOR_ONE = 20_000  # about 3 ms, in which Ctrl-C goes unheard and other cores stay idle
_JOBS_BETWEEN_POLLS = 256
_KEYS_PER_BUCKET = 64  # few numbers are keys, so a small board has no use for more buckets than this gives

# Nodes near their deadline are many, cheap and soon of no use. Each thread keeps them in a small table of its
# own, which stays in the core's cache. A read of the shared table costs about as much as two whole nodes.
_CONTEXT_BYTES = 8192  # the small table comes after the context, on the same huge page
_NEAR_BUCKETS = 1 << 15
_NEAR_HORIZON = 16
_NEAR_HORIZON_IN_LONG_RUNS = 12  # in a database build, neighbours reuse more of each other's work
_BUCKETS_FOR_LONG_RUNS = 1 << 26

_ANY_SCORE = 64  # a range of this much either way clamps nothing
_NO_NODE_LIMIT = 1 << 62
_STOP_AT_ONCE = -1  # as a node limit


def _word_numbers(record: np.dtype[np.void], *fields: str) -> list[int]:
    assert record.fields
    return [record.fields[field][1] // layout.WORD.itemsize for field in fields]


_NODES, _NODE_LIMIT = _word_numbers(layout.CONTEXT, "nodes", "node_limit")
_WEIGHTS_ADDRESS, _MARKS_ADDRESS = _word_numbers(layout.CONTEXT, "weights_address", "marks_address")
_KEY, _LOW, _HIGH, _RESULT = _word_numbers(layout.JOB, "key", "low", "high", "result")
_CURSOR = layout.JOB.itemsize // layout.WORD.itemsize


def make_jobs(keys: States, low: ArrayLike = -_ANY_SCORE, high: ArrayLike = _ANY_SCORE) -> Jobs:
    """A job for each unfinished position. Its `result` will be the score, clamped to [low, high]."""
    jobs = np.empty(len(keys), layout.JOB)
    jobs["key"] = keys
    jobs["low"] = low
    jobs["high"] = high
    jobs["result"] = layout.UNSOLVED
    return jobs


def _allocate(size: int) -> Integers:
    """`size` bytes of zeros, on huge pages where the OS has them: they save a page walk on most table reads."""
    try:
        if hasattr(mmap, "MAP_PRIVATE"):
            memory = mmap.mmap(-1, size + _HUGE_PAGE, flags=mmap.MAP_PRIVATE)
        else:
            memory = mmap.mmap(-1, size + _HUGE_PAGE)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot allocate a {size // MB:,} MB search table ({error}); ask for less memory") from None
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    octets = np.frombuffer(memory, np.uint8)
    page_start = -octets.ctypes.data % _HUGE_PAGE
    return octets[page_start : page_start + size].view(np.int64)


def _is_exact(board: Board, buckets: int) -> bool:
    """Whether no two codes of a bucket can share a tag (see `kernel.table`)."""
    mean_run = (1 << board.bits) // buckets
    bits_ignored_in_choice = max(board.bits - layout.BUCKET_CHOICE_BITS, 0)
    longest_run = mean_run + (1 << bits_ignored_in_choice)
    return longest_run <= (1 << layout.TAG_BITS)


def _table_record(table: Integers) -> tuple[int, int]:
    """The fields of a `layout.TABLE`."""
    return table.ctypes.data, table.nbytes // layout.BUCKET.itemsize


class _Context:
    """One thread's `layout.CONTEXT`, and its own table for nodes near their deadline."""

    def __init__(self, shared_table: Integers, near_buckets: int) -> None:
        memory = _allocate(_CONTEXT_BYTES + near_buckets * layout.BUCKET.itemsize)
        near_table = memory[_CONTEXT_BYTES // memory.itemsize :]
        is_long_run = _table_record(shared_table)[1] >= _BUCKETS_FOR_LONG_RUNS
        near_horizon = _NEAR_HORIZON_IN_LONG_RUNS if is_long_run else _NEAR_HORIZON
        self.address = memory.ctypes.data
        record: NDArray[np.void] = np.ndarray((), layout.CONTEXT, buffer=memory.data)
        record["tables"] = _table_record(shared_table)
        record["tables"][: near_horizon + 1] = _table_record(near_table)
        self._words = memory.data  # Python writes a memoryview ten times as fast as a record's field

        self._own_job = np.zeros(_CURSOR + 1, np.int64).data  # and a cursor after it
        self._own_job_address = np.asarray(self._own_job).ctypes.data

    @property
    def nodes(self) -> int:
        """Positions expanded since `prepare`."""
        return self._words[_NODES]

    def prepare(self, weights_address: int, node_limit: int, marks_address: int) -> None:
        """Set it up for a call of the kernel."""
        words = self._words
        words[_NODES] = 0
        words[_NODE_LIMIT] = node_limit
        words[_WEIGHTS_ADDRESS] = weights_address
        words[_MARKS_ADDRESS] = marks_address

    def solve(self, run_jobs: Callable[..., None], key: int, low: int, high: int) -> int:
        """The result of one job, with no array made for it."""
        job = self._own_job
        job[_KEY] = key
        job[_LOW] = low
        job[_HIGH] = high
        job[_RESULT] = layout.UNSOLVED
        job[_CURSOR] = 0
        run_jobs(self.address, self._own_job_address, 1, self._own_job_address + layout.JOB.itemsize)
        return job[_RESULT]

    def stop(self) -> None:
        """Make the kernel that is running on it return soon."""
        self._words[_NODE_LIMIT] = _STOP_AT_ONCE


class Engine:
    """One transposition table, and calls that fill in jobs from it. Any number of threads may call.

    Args:
        board: The board size.
        table_bytes: The size of the table. A small board takes less.

    Raises:
        InputError: If the table is too small to be exact, or too large to allocate.
    """

    def __init__(self, board: Board, table_bytes: int) -> None:
        self.board = board
        self.weights = ordering_weights(board)
        self.nodes = 0
        self._run_jobs = kernel(run_jobs, board, "solver", 0, 0, 0, 0)
        self._idle_contexts: list[_Context] = []
        self._marks = np.zeros(layout.MARK_SLOTS, np.int64)

        useful_buckets = (1 << board.bits) // _KEYS_PER_BUCKET
        buckets = min(table_bytes // layout.BUCKET.itemsize, useful_buckets)
        enough_for_long_keys = ((1 << board.bits) >> layout.TAG_BITS) * 3 // 2
        self._near_buckets = min(buckets, max(_NEAR_BUCKETS, enough_for_long_keys))
        if not _is_exact(board, self._near_buckets):
            raise InputError(f"a table of {table_bytes:,} bytes is too small to be exact on {board}")
        self.table = _allocate(buckets * layout.BUCKET.itemsize)

    @property
    def weights(self) -> NDArray[np.void]:
        """Those of the move ordering. They may be set between searches."""
        return self._weights

    @weights.setter
    def weights(self, weights: NDArray[np.void]) -> None:
        self._weights = weights
        self._weights_address = weights.ctypes.data

    def clear(self) -> None:
        """Forget all that the searches so far have found, and their count of nodes."""
        self.table[:] = 0
        self._idle_contexts.clear()
        self.nodes = 0

    def jobs_for(self, task: SearchTask) -> Jobs:
        """They do not hold its budget, which `run_within` takes."""
        return make_jobs(task.states, *task.window)

    def attempt(self, jobs: Jobs, node_limit: int) -> bool:
        """Work on the jobs in this thread, giving up after about this many nodes. Returns whether all are done."""
        context = self._take_context(node_limit, layout.NO_MARKS)
        self._work(context, jobs, cursor=np.zeros(1, np.int64))
        is_done = context.nodes <= node_limit
        self._release([context])
        return is_done

    def attempt_one(self, key: int, low: int, high: int) -> int:
        """The result of a job for this position, in this thread; UNSOLVED if it is long enough to share out."""
        context = self._take_context(_NODES_FOR_ONE, layout.NO_MARKS)
        result = context.solve(self._run_jobs, key, low, high)
        self.nodes += context.nodes
        self._idle_contexts.append(context)
        return result

    def run(self, jobs: Jobs, threads: int, go_on: Callable[[], bool]) -> None:
        """Fill in the result of each job.

        A kernel cannot see Ctrl-C, so long searches run in other threads while this one waits and
        asks `go_on`. They stop if it says no, or if anything is raised here; the results so far stay in `jobs`.
        """
        if len(jobs) <= _INLINE_NODES and self.attempt(jobs, _INLINE_NODES):
            return
        self._run_in_threads(jobs, threads, _NO_NODE_LIMIT, go_on)

    def run_within(self, jobs: Jobs, max_nodes: int, may_fail: bool, go_on: Callable[[], bool]) -> None:
        """As `run`, with so many nodes for each job. It takes one thread, so that the machine decides nothing."""
        for row in reversed(range(len(jobs))):
            job = jobs[row : row + 1]
            if not self.attempt(job, min(max_nodes, _INLINE_NODES)) and max_nodes > _INLINE_NODES:
                self._run_in_threads(job, 1, max_nodes, go_on)
            has_failed = job["result"][0] == layout.UNSOLVED and not may_fail
            if has_failed or (row % _JOBS_BETWEEN_POLLS == 0 and not go_on()):
                return

    def _run_in_threads(self, jobs: Jobs, threads: int, node_limit: int, go_on: Callable[[], bool]) -> None:
        marks_address = self._marks.ctypes.data if threads > 1 else layout.NO_MARKS
        contexts = [self._take_context(node_limit, marks_address) for _ in range(threads)]
        cursor = np.zeros(1, np.int64)

        def stop_all() -> None:
            for context in contexts:
                context.stop()

        run_in_threads([partial(self._work, context, jobs, cursor) for context in contexts], stop_all, go_on)
        self._release(contexts)

    def _work(self, context: _Context, jobs: Jobs, cursor: Integers) -> None:
        self._run_jobs(context.address, jobs.ctypes.data, len(jobs), cursor.ctypes.data)

    def _take_context(self, node_limit: int, marks_address: int) -> _Context:
        try:
            context = self._idle_contexts.pop()
        except IndexError:
            context = _Context(self.table, self._near_buckets)
        context.prepare(self._weights_address, node_limit, marks_address)
        return context

    def _release(self, contexts: list[_Context]) -> None:
        """Keep contexts for the next call: their ordering hints are still good."""
        self.nodes += sum(context.nodes for context in contexts)
        self._idle_contexts += reversed(contexts)
