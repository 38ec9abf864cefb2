"""The memory and the threads that the compiled search runs on."""

import contextlib
import mmap
import threading
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.search.kernel import layout
from c4oracle.solver.search.kernel.cache import kernel
from c4oracle.solver.search.kernel.jobs import run_jobs
from c4oracle.solver.search.weights import ordering_weights

HUGE_PAGE = 2 << 20
INLINE_NODES = 5_000  # a search this short ends before a thread would have started
POLL_SECONDS = 0.05
# Positions with few empty cells are many, cheap and soon of no use. Each thread keeps them in 2 MB
# of its own, after its context. That stays in the core's cache, and the costly ones stay in the table.
LATE_EMPTY = 16
_CONTEXT_ROOM = 4096
_NO_LIMIT = 1 << 62
_NODES, _LIMIT, _BUSY = layout.NODES // 8, layout.NODE_LIMIT // 8, layout.BUSY // 8


Jobs: TypeAlias = NDArray[np.int64]


def make_jobs(keys: NDArray[np.int64], low: ArrayLike = -64, high: ArrayLike = 64) -> Jobs:
    """A row for each unfinished position. Its last column will be the score, clamped to [low, high]."""
    jobs = np.empty((len(keys), layout.JOB_BYTES // 8), np.int64)
    jobs[:, 0], jobs[:, 1], jobs[:, 2], jobs[:, 3] = keys, low, high, layout.UNSOLVED
    return jobs


def _allocate(size: int) -> NDArray[np.int64]:
    """Zeroed memory, on huge pages where the OS has them: they save a page walk on most table reads."""
    try:
        if hasattr(mmap, "MAP_PRIVATE"):
            memory = mmap.mmap(-1, size + HUGE_PAGE, flags=mmap.MAP_PRIVATE)
        else:
            memory = mmap.mmap(-1, size + HUGE_PAGE)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot allocate a {size >> 20:,} MB search table ({error}); ask for less memory") from None
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    words = np.frombuffer(memory, np.int64)
    return words[-words.ctypes.data % HUGE_PAGE // 8 :][: size // 8]


class Engine:
    """One transposition table, and calls that fill in jobs from it. Any number of threads may call."""

    def __init__(self, board: Board, table_bytes: int) -> None:
        self.board = board
        self.weights = ordering_weights(board)
        self.nodes = 0
        self._run = kernel(run_jobs, board, "solver", 0, 0, 0, 0)
        self._idle: list[NDArray[np.int64]] = []
        self._busy = np.zeros(layout.BUSY_SLOTS, np.int64)

        buckets = min(table_bytes // layout.BUCKET_BYTES, 1 << board.bits - 6)
        self._late_buckets = min(buckets, (HUGE_PAGE - _CONTEXT_ROOM) // layout.BUCKET_BYTES)
        if (1 << board.bits) // self._late_buckets + (1 << max(board.bits - 31, 0)) > 1 << layout.TAG_BITS:
            raise InputError(f"a table of {table_bytes:,} bytes is too small to be exact on {board}")
        self.table = _allocate(buckets * layout.BUCKET_BYTES)

    def clear(self) -> None:
        self.table[:] = 0
        self._idle.clear()
        self.nodes = 0

    def attempt(self, jobs: Jobs, nodes: int) -> bool:
        """Work on the jobs in this thread, giving up after about this many nodes. Returns whether all are done."""
        context = self._context()
        context[_LIMIT], context[_BUSY] = nodes, 0
        self._call(context, jobs, np.zeros(1, np.int64))
        done = bool(context[_NODES] <= nodes)
        self._release([context])
        return done

    def run(self, jobs: Jobs, threads: int, go_on: Callable[[], bool]) -> None:
        """Fill in the result of each job.

        A kernel cannot see Ctrl-C, so long searches run in other threads while this one waits and
        asks `go_on`. They stop if it says no, or if anything is raised here; the results so far stay in `jobs`.
        """
        if len(jobs) <= INLINE_NODES and self.attempt(jobs, INLINE_NODES):
            return
        contexts, cursor, workers = [self._context() for _ in range(threads)], np.zeros(1, np.int64), []
        try:
            for context in contexts:
                context[_LIMIT], context[_BUSY] = _NO_LIMIT, self._busy.ctypes.data if threads > 1 else 0
                worker = threading.Thread(target=self._call, args=(context, jobs, cursor), daemon=True)
                worker.start()
                workers.append(worker)
            for worker in workers:
                while worker.is_alive() and go_on():
                    worker.join(POLL_SECONDS)
        finally:
            for context in contexts:
                context[_LIMIT] = -1
            for worker in workers:
                worker.join()
        self._release(contexts)

    def _call(self, context: NDArray[np.int64], jobs: Jobs, cursor: NDArray[np.int64]) -> None:
        self._run(context.ctypes.data, jobs.ctypes.data, len(jobs), cursor.ctypes.data)

    def _context(self) -> NDArray[np.int64]:
        try:
            context = self._idle.pop()
        except IndexError:
            context = _allocate(_CONTEXT_ROOM + self._late_buckets * layout.BUCKET_BYTES)
            tables = context[layout.TABLES // 8 : layout.KILLERS // 8].reshape(-1, 2)
            tables[:] = self.table.ctypes.data, self.table.nbytes // layout.BUCKET_BYTES
            tables[: LATE_EMPTY + 1] = context.ctypes.data + _CONTEXT_ROOM, self._late_buckets
        context[_NODES], context[layout.WEIGHTS // 8] = 0, self.weights.ctypes.data
        return context

    def _release(self, contexts: list[NDArray[np.int64]]) -> None:
        """Keep contexts for the next call: their ordering hints are still good."""
        self.nodes += sum(int(context[_NODES]) for context in contexts)
        self._idle += contexts[::-1]
