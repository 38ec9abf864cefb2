"""Blocking work for the server: each piece has a thread, which can be cancelled or left behind."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import TypeVar

import anyio
from anyio import from_thread, to_thread

from c4oracle.solver.common.progress import watching

Result = TypeVar("Result")


async def in_thread(work: Callable[[], Result]) -> Result:
    """Await `work`. Cancelling returns at once: the work stops at its next poll, or else is left behind."""

    def watched_work() -> Result:
        with watching(lambda _: from_thread.check_cancelled()):
            return work()

    # A limiter of its own keeps it out of the queue for anyio's 40 shared threads.
    return await to_thread.run_sync(watched_work, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))


class Turns:
    """Runs work as `in_thread` does, one piece at a time. Work that is waiting for its turn has no thread.

    A lock held by the caller would not do: it would be let go when the work is left behind, still running.
    """

    def __init__(self) -> None:
        self._turn = anyio.Semaphore(1)

    async def run(self, work: Callable[[], Result]) -> Result:
        """Await a turn, and then `work`."""
        await self._turn.acquire()
        # The thread ends the turn, unless cancelling comes before it has started. The first to claim this does it.
        duty = threading.Lock()

        def work_then_end_turn() -> Result:
            if not duty.acquire(blocking=False):
                raise CancelledError
            try:
                return work()
            finally:
                from_thread.run_sync(self._turn.release)

        try:
            return await in_thread(work_then_end_turn)
        finally:
            if duty.acquire(blocking=False):
                self._turn.release()
