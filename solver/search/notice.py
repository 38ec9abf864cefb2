"""One notice for each board whose early positions have proved slow to search."""

import logging
import math
from collections import defaultdict
from contextlib import AbstractContextManager, nullcontext
from time import monotonic

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.progress import watching
from c4oracle.solver.game import Game
from c4oracle.solver.search.task import SearchTask

QUIET_SECONDS = 8.0
_LEAST_EARLY_DEPTH = 38
_NOTICE = (
    "Early positions on %s are slow to search, and more may follow. The search goes on, and Ctrl-C stops it."
    " Positions with more stones are quicker, and so is a smaller board."
)

_log = logging.getLogger("c4oracle")
_seconds_so_far: defaultdict[Board, float] = defaultdict(float)


def notice_if_slow(game: Game, task: SearchTask) -> AbstractContextManager[None]:
    """A block for the task's search. Its time adds to the board's, if it has an early position. Compiling does not."""
    board = game.board
    if not board.is_large or task.may_fail or not _has_early_position(game, task):
        return nullcontext()
    last_poll: float | None = None

    def add_time(_: float | None) -> None:
        nonlocal last_poll
        now = monotonic()
        _seconds_so_far[board] += now - (last_poll or now)
        last_poll = now
        if _seconds_so_far[board] >= QUIET_SECONDS:
            _seconds_so_far[board] = -math.inf
            _log.warning(_NOTICE, board)

    return watching(add_time)


def _has_early_position(game: Game, task: SearchTask) -> bool:
    """Each point of score that a range is from a draw brings the search's deadline two plies nearer."""
    empty = game.max_plies - game.plies(task.states)
    distance_from_draw = np.maximum(task.low, -task.high).clip(min=0)
    return bool((empty - 2 * distance_from_draw).max() >= _LEAST_EARLY_DEPTH)
