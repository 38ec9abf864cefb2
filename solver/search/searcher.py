"""The search's settings, and its engine once one is needed."""

import math
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.progress import poll
from c4oracle.solver.common.resources import DEFAULT_MEMORY, MB, memory_bytes, thread_count
from c4oracle.solver.games import game_for
from c4oracle.solver.games.in_a_row import InARow
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.task import SearchTask

if TYPE_CHECKING:
    from c4oracle.solver.search.plain.engine import PlainEngine
    from c4oracle.solver.search.tuned.engine import Engine

LEAST_MEMORY = 4 * MB

_making_engine: defaultdict[int, threading.Lock] = defaultdict(threading.Lock)
"""By process, since a fork may copy a lock while it is held."""


def _new_engine(board: Board, table_bytes: int, threads: int) -> "Engine | PlainEngine":
    game = game_for(board)
    if isinstance(game, InARow):
        from c4oracle.solver.search.plain.engine import PlainEngine

        return PlainEngine(game, table_bytes // threads)
    from c4oracle.solver.search.tuned.engine import Engine

    return Engine(board, table_bytes)


class Searcher:
    """Runs searches on one table. It imports Numba and takes its memory only at the first of them."""

    def __init__(self, board: Board, threads: int | None = None, memory: int | str = DEFAULT_MEMORY) -> None:
        self.board = board
        self.threads = thread_count(threads)
        self.table_bytes = memory_bytes(memory, LEAST_MEMORY)
        self._engine: Engine | PlainEngine | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_engine": None}

    @property
    def nodes(self) -> int:
        """Positions that the searches have expanded since the table was made."""
        return self._engine.nodes if self._engine else 0

    def prepare(self) -> "Engine | PlainEngine":
        """Compile the search and make its table, unless that is done."""
        engine = self._engine
        if engine is not None:
            return engine
        with _making_engine[os.getpid()]:  # threads that start at once must not each take a table
            engine = self._engine = self._engine or _new_engine(self.board, self.table_bytes, self.threads)
        return engine

    def release(self) -> None:
        """Free the table. A later search makes a new one."""
        self._engine = None

    def search_briefly(self, key: int, low: int, high: int) -> int:
        """The clamped score of one unfinished position, or NO_SCORE if it takes more than a few milliseconds."""
        return self.prepare().attempt_one(key, low, high)

    def search(self, task: SearchTask, seconds: float = math.inf) -> Scores:
        """The clamped scores. Once it has run for `seconds` and solved a position, it leaves the rest as NO_SCORE."""
        engine = self.prepare()
        jobs = engine.jobs_for(task)
        results = jobs["result"]
        deadline = time.monotonic() + seconds

        def go_on() -> bool:
            solved = np.count_nonzero(results != NO_SCORE)
            poll(solved / len(results))
            return time.monotonic() < deadline or not solved

        self.run(task, jobs, go_on)
        return results.astype(np.int8)

    def run(self, task: SearchTask, jobs: NDArray[np.void], go_on: Callable[[], bool]) -> None:
        """Fill in the results of the engine's jobs for a task, for as long as `go_on` says so."""
        if task.max_nodes is not None and self.board.is_tuned:
            cast("Engine", self.prepare()).run_within(jobs, task.max_nodes, task.may_fail, go_on)
        else:
            self.prepare().run(jobs, self.threads, go_on)

    def search_apart(self, task: SearchTask, groups: list[slice], nodes: int) -> Scores:
        """On a plain board: the clamped scores, where each group has so many nodes and a table of its own."""
        engine = cast("PlainEngine", self.prepare())
        jobs = engine.jobs_for(task)

        def go_on() -> bool:
            poll()
            return True

        engine.run_apart(jobs, groups, nodes, self.threads, go_on)
        return jobs["result"].astype(np.int8)
