"""When work has gone on long enough to ask how long it will take, and how to say the answer."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.text import counted

QUIET_SECONDS = 3.0
"""Work that ends within this time pays for no forecast."""
_SECONDS_IN_UNIT = {"year": 365 * 86400, "day": 86400, "hour": 3600, "minute": 60}


def is_large(board: Board) -> bool:
    """Whether one position can take more than seconds. On the standard board, even the empty one does not.

    The plain engine's searches have a limit on their nodes instead of a forecast.
    """
    return board.is_tuned and board.cells > STANDARD.cells


@contextmanager
def once_slow(action: Callable[[float], None], clock: Callable[[], float] = time.monotonic) -> Iterator[None]:
    """Call `action` once, if the searches in the block go on for QUIET_SECONDS.

    Compiling does not count. It gets the share of the current batch that is done, and may raise to stop the work.
    """
    due: float | None = None

    def watcher(share_done: float | None) -> None:
        nonlocal due
        now = clock()
        if due is None:
            due = now + QUIET_SECONDS
        if now >= due:
            due = math.inf
            action(share_done or 0.0)

    with watching(watcher):
        yield


def in_words(seconds: float) -> str:
    """A length of time, to one significant figure.

    >>> in_words(20), in_words(1300), in_words(4000)
    ('under a minute', 'about 20 minutes', 'about 1 hour')
    """
    for unit, length in _SECONDS_IN_UNIT.items():
        if seconds >= length:
            count = int(float(f"{seconds / length:.1g}"))
            return f"about {counted(count, unit)}"
    return "under a minute"
