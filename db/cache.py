"""A user's own file of search results, shared by any number of processes."""

import logging
import os
import signal
import sys
import threading
import time
import weakref
from collections.abc import Callable
from itertools import repeat
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np

from c4oracle.db.errors import DatabaseWriteError
from c4oracle.db.format import storage
from c4oracle.db.format.blocks import BARE_WIN, Block, is_exact, more_exact
from c4oracle.db.format.journal_table import JournalTable
from c4oracle.db.format.manifest import CACHE, Manifest
from c4oracle.db.keys import require_keys
from c4oracle.solver import Board, InputError, SearchTask
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.text import printable
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

# Last words for a worker of `multiprocessing`, such as a DataLoader's, which ends without running `atexit`.

_methods: list[weakref.WeakMethod[Callable[[], None]]] = []
_prepared_process: int | None = None


def call_at_exit(method: Callable[[], None]) -> bool:
    """If this process is such a worker, call a method when it ends or is terminated. Returns whether it is one."""
    global _prepared_process
    multiprocessing = sys.modules.get("multiprocessing")  # a worker has imported it
    if multiprocessing is None or multiprocessing.parent_process() is None:
        return False
    if _prepared_process != os.getpid():
        _prepared_process = os.getpid()
        _methods.clear()
        _prepare()
    _methods[:] = [reference for reference in _methods if reference() is not None]
    _methods.append(weakref.WeakMethod(method))
    return True


def _prepare() -> None:
    from multiprocessing.util import Finalize

    Finalize(None, _call_all, exitpriority=0)
    can_set_handlers = sys.platform != "win32" and threading.current_thread() is threading.main_thread()
    if can_set_handlers and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        _listen_for_terminate()  # leaving `with Pool()` sends it


def _listen_for_terminate() -> None:
    """A thread hears the signal, through the pipe to which Python writes each signal's number as it comes.

    A handler alone would not do: it waits for the main thread, which may be asleep on the lock of a pool's queue.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)

    def on_terminate(number: int, _: FrameType | None) -> None:
        os.write(writer, bytes([number]))  # in case asyncio has since taken the pipe's place

    def undo() -> None:
        if signal.getsignal(signal.SIGTERM) is on_terminate:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def listen() -> None:
        while os.read(reader, 1)[0] != signal.SIGTERM or signal.getsignal(signal.SIGTERM) is not on_terminate:
            pass
        _call_all_and_end()

    signal.set_wakeup_fd(writer)
    signal.signal(signal.SIGTERM, on_terminate)
    os.register_at_fork(after_in_child=undo)  # a fork has no such thread, and its signals are its own
    threading.Thread(target=listen, daemon=True).start()


def _call_all() -> None:
    for reference in _methods.copy():
        method = reference()
        if method is not None:
            method()


def _call_all_and_end() -> None:
    import ctypes

    ctypes.pythonapi.PyOS_setsig(signal.SIGTERM, None)  # the default; `signal.signal` serves only the main thread
    try:
        _call_all()
    finally:
        if _is_data_loader_worker():
            os._exit(0)  # as PyTorch's own handler would: its loader takes any other end for a crash
        os.kill(os.getpid(), signal.SIGTERM)


def _is_data_loader_worker() -> bool:
    torch_data = sys.modules.get("torch.utils.data")
    return torch_data is not None and torch_data.get_worker_info() is not None


# The cache.

MAX_POSITIONS = 200_000_000
MOST_UNSAVED = 1 << 16
_KEPT_BLOCKS = 336  # 11 million positions, in 99 MB
_FEW = 64  # up to this many keys are quicker to look up one by one
_WORK_PER_SAVE = 50  # saving takes about 2% of the time
_WORK_PER_LOOK = 300  # and single calls' looks for what others have saved, about 0.3%
_LONGEST_PAUSE = 10.0  # seconds between two of either, however long the last one waited for a lock

_log = logging.getLogger("c4oracle")


def _next_turn(began: float, work_per_turn: int) -> float:
    """When to repeat a chore that has just ended."""
    now = time.monotonic()
    return now + min(work_per_turn * (now - began), _LONGEST_PAUSE)


class Cache:
    """Search results in a file. New ones wait in memory for a while, and count from the start.

    A file that cannot be written, as on a full disk, costs a warning and never an answer.

    Args:
        path: The file. It is made if it is missing.
        board: The board that it serves.

    Raises:
        InputError: If the file is no cache or is for another board, or the board has no keys.
    """

    def __init__(self, path: PathLike, board: Board) -> None:
        require_keys(board, "a cache")
        path = Path(path).expanduser().resolve()
        if not path.exists():
            storage.create(path, Manifest(CACHE, board))
        self.table = JournalTable(path, CACHE, _KEPT_BLOCKS)
        if self.table.board != board:
            raise InputError(f"{path} is a cache for {self.table.board}, not {board}")
        self._unsaved: dict[int, int] = {}
        self._next_save = 0.0
        self._next_look = 0.0
        self._has_warned = False
        self._saving = threading.Lock()
        self._process = os.getpid()
        self._saves_at_once = False
        call_at_exit(self.save)

    def __reduce__(self) -> tuple[Any, ...]:
        return Cache, (self.table.path, self.table.board)

    def _notice_a_fork(self) -> None:
        if self._process == os.getpid():
            return
        self._saving = threading.Lock()  # the fork may have copied it while it was held
        self._process = os.getpid()
        self._saves_at_once = not call_at_exit(self.save)  # a bare fork may end with no warning

    def lookup(self, task: SearchTask) -> Scores:
        """The task's clamped scores, and NO_SCORE where the cache cannot say."""
        scores = self._known_scores(task.states)
        win_is_enough = (scores == BARE_WIN) & (task.high <= 1)
        loss_is_enough = (scores == -BARE_WIN) & (task.low >= -1)
        is_answered = is_exact(scores) | win_is_enough | loss_is_enough
        return np.where(is_answered, np.clip(scores, task.low, task.high), NO_SCORE).astype(np.int8)

    def lookup_one(self, key: int, low: int, high: int) -> int:
        """`lookup` for one folded key. What another process has only just saved may be missed."""
        now = time.monotonic()
        if now >= self._next_look:
            self.table.refresh()
            self._next_look = _next_turn(now, _WORK_PER_LOOK)
        score = self._known_score(key)
        if score == NO_SCORE or (score == BARE_WIN and high > 1) or (score == -BARE_WIN and low < -1):
            return NO_SCORE
        return min(max(score, low), high)

    def _known_scores(self, keys: Keys) -> Scores:
        """From what waits to be saved, or from the file. In that order, none is missed during a save."""
        if len(keys) <= _FEW:
            self.table.refresh()
            return np.array([self._known_score(key) for key in keys.tolist()], np.int8)
        unsaved = np.fromiter(map(self._unsaved.get, keys.data, repeat(NO_SCORE)), np.int8, len(keys))
        return more_exact(unsaved, self.table.lookup(keys))

    def _known_score(self, key: int) -> int:
        unsaved = self._unsaved.get(key, NO_SCORE)
        if -MAX_SCORE < unsaved < MAX_SCORE:
            return unsaved
        saved = self.table.score_of_folded(key)
        return unsaved if saved == NO_SCORE else saved

    def add(self, task: SearchTask, scores: Scores) -> None:
        """Keep what a task's clamped scores prove: an exact score, or at least who wins."""
        exact = (task.low < scores) & (scores < task.high) & is_exact(scores)
        was_open = task.low < task.high  # a range of one score proves nothing
        won = (scores == task.high) & (task.high > 0) & was_open
        lost = (scores == task.low) & (task.low < 0) & was_open
        self._unsaved.update(zip(task.states[exact].tolist(), scores[exact].tolist(), strict=True))
        for key in task.states[won].tolist():
            self._unsaved.setdefault(key, BARE_WIN)
        for key in task.states[lost].tolist():
            self._unsaved.setdefault(key, -BARE_WIN)
        self._save_if_due()

    def add_one(self, key: int, low: int, high: int, score: int) -> None:
        """`add` for one folded key."""
        if low < score < high:
            self._unsaved[key] = score
        elif score == high > 0:
            self._unsaved.setdefault(key, BARE_WIN)
        elif score == low < 0:
            self._unsaved.setdefault(key, -BARE_WIN)
        self._save_if_due()

    def _save_if_due(self) -> None:
        self._notice_a_fork()
        if self._saves_at_once or time.monotonic() >= self._next_save or len(self._unsaved) >= MOST_UNSAVED:
            self.save()

    def save(self) -> None:
        """Write what waits in memory."""
        self._notice_a_fork()
        with self._saving:
            began = time.monotonic()
            results = self._unsaved.copy()  # other threads may add more meanwhile
            if not results:
                return
            try:
                self._write(results)
                self._stop_waiting(results)
                self._next_save = _next_turn(began, _WORK_PER_SAVE)
                self.table.empty_full_journal()  # rare and long, so it does not put off the next save
            except DatabaseWriteError as error:
                self._go_on_unsaved(str(error))

    def discard_unsaved(self) -> None:
        """Drop what waits in memory."""
        self._unsaved = {}

    def _go_on_unsaved(self, reason: str) -> None:
        """The results wait for the next try, as long as they are few."""
        self._warn_once(f"{reason}. The work goes on, but its searches are not being kept.")
        self._next_save = time.monotonic() + _LONGEST_PAUSE
        if len(self._unsaved) >= MOST_UNSAVED:
            self.discard_unsaved()

    def _warn_once(self, message: str) -> None:
        if not self._has_warned:
            _log.warning("Warning: %s", printable(message))
        self._has_warned = True

    def _write(self, results: dict[int, int]) -> None:
        if self.table.manifest.positions >= MAX_POSITIONS:
            self._warn_once(f"{self.table.path} holds its limit of {MAX_POSITIONS} positions; new results are not kept")
            return
        keys = np.fromiter(results, np.int64, len(results))
        scores = np.fromiter(results.values(), np.int8, len(results))
        self.table.append(Block(keys, scores).part(np.argsort(keys)))

    def _stop_waiting(self, saved: dict[int, int]) -> None:
        """A bare result that another thread has made exact during the save goes on waiting."""
        for key, saved_score in saved.items():
            score = self._unsaved.pop(key, saved_score)
            if score != saved_score:
                self._unsaved[key] = score
