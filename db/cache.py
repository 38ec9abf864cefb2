"""A user's own file of search results, shared by any number of processes."""

import logging
import os
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.db.format import storage
from c4oracle.db.format.blocks import BARE_WIN, EMPTY, Block, is_exact, most_exact
from c4oracle.db.format.manifest import CACHE, Manifest
from c4oracle.db.format.table import Table
from c4oracle.solver import Board, InputError, SearchTask
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE

MAX_POSITIONS = 200_000_000
_KEPT_BLOCKS = 32
_MOST_UNSAVED_BATCHES = 1000
_WORK_PER_SAVE = 10  # saving takes at most about a tenth of the time

_log = logging.getLogger("c4oracle")


class Cache:
    """Search results in a file. New ones wait in memory for a while, and count from the start.

    Args:
        path: The file. It is made if it is missing.
        board: The board that it serves.

    Raises:
        InputError: If the file is no cache, or is for another board.
    """

    def __init__(self, path: PathLike, board: Board) -> None:
        path = Path(path).expanduser().resolve()
        if not path.exists():
            storage.create(path, Manifest(CACHE, board))
        self.table = Table(path, CACHE, _KEPT_BLOCKS)
        if self.table.board != board:
            raise InputError(f"{path} is a cache for {self.table.board}, not {board}")
        self._unsaved: list[Block] = []
        self._next_save = 0.0
        self._make_lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.table.path, self.table.board)

    def _make_lock(self) -> None:
        self._saving = threading.Lock()
        self._lock_process = os.getpid()

    def lookup(self, task: SearchTask) -> Scores:
        """The task's clamped scores, and NO_SCORE where the cache cannot say."""
        scores = self._known_scores(task.states)
        win_is_enough = (scores == BARE_WIN) & (task.high <= 1)
        loss_is_enough = (scores == -BARE_WIN) & (task.low >= -1)
        is_answered = is_exact(scores) | win_is_enough | loss_is_enough
        return np.where(is_answered, np.clip(scores, task.low, task.high), NO_SCORE).astype(np.int8)

    def _known_scores(self, keys: Keys) -> Scores:
        """From the file, or from what waits to be saved."""
        scores = self.table.lookup(keys)
        unsaved = most_exact([EMPTY, *self._unsaved])
        if not len(unsaved.keys):
            return scores
        recent = unsaved.scores_of(keys)
        is_news = (recent != NO_SCORE) & ~is_exact(scores)
        return np.where(is_news, recent, scores)

    def add(self, task: SearchTask, scores: Scores) -> None:
        """Keep what a task's clamped scores prove: an exact score, or at least who wins."""
        exact = (task.low < scores) & (scores < task.high) & is_exact(scores)
        won = (scores == task.high) & (task.high > 0)
        lost = (scores == task.low) & (task.low < 0)
        stored = np.where(exact, scores, np.sign(scores) * BARE_WIN)
        self._unsaved.append(Block(task.states, stored).part(exact | won | lost))
        if time.monotonic() >= self._next_save or len(self._unsaved) >= _MOST_UNSAVED_BATCHES:
            self.save()

    def save(self) -> None:
        """Write what waits in memory."""
        if self._lock_process != os.getpid():  # a fork may have copied the lock while it was held
            self._make_lock()
        with self._saving:
            began = time.monotonic()
            batches = self._unsaved.copy()  # other threads may add more meanwhile
            if any(len(batch.keys) for batch in batches):
                self._write(most_exact(batches))
            del self._unsaved[: len(batches)]
            self._next_save = began + _WORK_PER_SAVE * (time.monotonic() - began)

    def _write(self, found: Block) -> None:
        if self.table.manifest.positions >= MAX_POSITIONS:
            _log.warning("%s holds its limit of %d positions; new results are not kept", self.table.path, MAX_POSITIONS)
            return
        plies = bitboards.plies(self.table.board, found.keys)
        with self.table.editing(len(found.keys)) as edit:
            for ply in np.unique(plies).tolist():
                edit.merge(ply, found.part(plies == ply))
