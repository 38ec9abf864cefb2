"""A user's own file of search results, shared by any number of processes."""

import logging
import os
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.db.format import storage
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.manifest import CACHE, Manifest
from c4oracle.db.format.table import Table, most_exact
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

BARE_WIN = 100
"""Stored for a win whose length was not searched; its negative for such a loss."""
MAX_POSITIONS = 200_000_000
_MOST_UNSAVED = 1000  # batches
_PATIENCE = 10  # saving takes at most about a tenth of the time

_NOTHING = Block(np.empty(0, np.int64), np.empty(0, np.int8))
_log = logging.getLogger("c4oracle")


class Cache:
    def __init__(self, path: str | os.PathLike[str], board: Board) -> None:
        path = Path(path).expanduser().resolve()
        if not path.exists():
            storage.create(path, Manifest(CACHE, board))
        self.table = Table(path, CACHE, kept_blocks=32)
        if self.table.board != board:
            raise InputError(f"{path} is a cache for {self.table.board}, not {board}")
        self._unsaved: list[Block] = []
        self._next_save = 0.0
        self._process, self._saving = os.getpid(), threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.table.path, self.table.board)

    def lookup(self, keys: Keys, low: Keys, high: Keys) -> Scores:
        """Scores clamped to [low, high], and NO_SCORE where the cache cannot say."""
        scores, unsaved = self.table.lookup(keys), most_exact(self._unsaved[:] or [_NOTHING])
        if len(unsaved.keys):
            places = unsaved.keys[:-1].searchsorted(keys)
            newer = (unsaved.keys[places] == keys) & (np.abs(scores.astype(np.int16)) >= BARE_WIN)
            scores[newer] = unsaved.scores[places[newer]]
        answered = np.where(scores == BARE_WIN, high <= 1, np.where(scores == -BARE_WIN, low >= -1, scores != NO_SCORE))
        return np.where(answered, np.clip(scores, low, high), NO_SCORE).astype(np.int8)

    def add(self, keys: Keys, low: Keys, high: Keys, scores: Scores) -> None:
        """Keep what clamped scores prove: an exact score, or at least who wins."""
        exact = (low < scores) & (scores < high) & (np.abs(scores) < MAX_SCORE)
        won, lost = (scores == high) & (high > 0), (scores == low) & (low < 0)
        proven = exact | won | lost
        self._unsaved.append(Block(keys[proven], np.where(exact, scores, np.sign(scores) * BARE_WIN)[proven]))
        if time.monotonic() >= self._next_save or len(self._unsaved) >= _MOST_UNSAVED:
            self.save()

    def save(self) -> None:
        if self._process != os.getpid():  # a fork may have copied the lock while it was held
            self._process, self._saving = os.getpid(), threading.Lock()
        with self._saving:
            began, parts = time.monotonic(), self._unsaved[:]
            if any(len(part.keys) for part in parts):
                self._write(most_exact(parts))
            del self._unsaved[: len(parts)]
            self._next_save = began + _PATIENCE * (time.monotonic() - began)

    def _write(self, found: Block) -> None:
        if self.table.manifest.positions >= MAX_POSITIONS:
            _log.warning("%s holds its limit of %d positions; new results are not kept", self.table.path, MAX_POSITIONS)
            return
        plies = bitboards.plies(self.table.board, found.keys)
        with self.table.editing(len(found.keys)) as edit:
            for ply in np.unique(plies).tolist():
                edit.merge(ply, found.keys[plies == ply], found.scores[plies == ply])
