"""The table first, the search after it."""

import os
import weakref
from contextlib import closing
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.db.cache import Cache
from c4oracle.db.locate import PACKAGED, chosen_path
from c4oracle.db.manifest import DATABASE
from c4oracle.db.table import Table
from c4oracle.solver import keys as rules
from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.errors import InputError
from c4oracle.solver.keys import KeyArray, Mask, ScoreArray
from c4oracle.solver.scores import NO_SCORE, immediate_scores
from c4oracle.solver.solver import DEFAULT_MEMORY, Solver, poll
from c4oracle.solver.validation import keys_of

_FEW = 64  # up to this many searches are not worth cutting into tasks


class Oracle(Solver):
    """Exact answers for every legal position: from the database where it can, by search elsewhere.

    It has all the methods of `Solver`. It may be shared by threads, inherited by a fork, pickled,
    and opened any number of times, also while the database is being built. A damaged file raises
    DatabaseError, and never gives a wrong score.

    - `path`: a database. The default is `C4ORACLE_DB`, or else the packaged one if the board is 7x6.
    - `board`: defaults to the database's.
    - `use_db=False` searches only.
    - `cache`: a file, made if missing, that keeps search results for later runs and other processes.
    - `scheduler`: the address of a Dask scheduler, to search batches on its cluster.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        board: Board | str | None = None,
        use_db: bool = True,
        threads: int | None = None,
        memory: int | str = DEFAULT_MEMORY,
        cache: str | os.PathLike[str] | None = None,
        scheduler: str | None = None,
    ) -> None:
        size = None if board is None else Board.parse(board)
        chosen = chosen_path(path) or (PACKAGED if size in (None, STANDARD) else None)
        self._table = Table(chosen, DATABASE) if use_db and chosen else None
        if self._table and size not in (None, self._table.board):
            raise InputError(f"{self._table.path} is a database for {self._table.board}, not {size}")
        super().__init__(self._table.board if self._table else size or STANDARD, threads=threads, memory=memory)
        self._scheduler = scheduler
        self._cache = None if cache is None else Cache(cache, self.board)
        self._save_at_exit()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._save_at_exit()

    def _save_at_exit(self) -> None:
        if self._cache:
            weakref.finalize(self, self._cache.save)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        self.close()

    def close(self) -> None:
        """Save the cache and free the memory. A later call starts afresh."""
        self._engine = None
        if self._table:
            self._table.forget()
        if self._cache:
            self._cache.save()

    def _read_array(self, boards: ArrayLike) -> tuple[KeyArray, ScoreArray | None]:
        if (table := self._table) is None:
            return super()._read_array(boards)
        found: list[ScoreArray] = []

        def is_stored(keys: KeyArray) -> Mask:
            found.append(table.lookup(rules.folded(self.board, keys)))
            return np.asarray(found[0] != NO_SCORE)

        return keys_of(self.board, boards, is_stored), found[0]

    def _known(self, keys: KeyArray) -> ScoreArray:
        if self._table is None:
            return immediate_scores(self.board, keys)
        scores = self._table.lookup(keys)
        absent = np.flatnonzero(scores == NO_SCORE)
        if len(absent):
            scores[absent] = immediate_scores(self.board, keys[absent])
        return scores

    def _search(self, keys: KeyArray, low: KeyArray, high: KeyArray) -> ScoreArray:
        if self._cache is None and self._scheduler is None:
            return super()._search(keys, low, high)
        from c4oracle.db.workers import Task, Workers

        scores = self._cache.lookup(keys, low, high) if self._cache else np.full(len(keys), NO_SCORE, np.int8)
        rest = Task(keys, low, high).part(scores == NO_SCORE)

        def record(task: Task, found: ScoreArray) -> None:
            scores[keys.searchsorted(task.keys)] = found
            if self._cache:
                self._cache.add(*task, found)

        if len(rest.keys) > _FEW:
            with closing(Workers(self, self._scheduler).run([rest])) as results:
                for result in results:
                    if result:
                        record(*result)
                    poll(lambda: float(np.mean(scores != NO_SCORE)))
        elif len(rest.keys):
            record(rest, super()._search(*rest))
        return scores
