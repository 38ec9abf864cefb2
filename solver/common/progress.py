"""How long work reports its progress, and how it is cancelled.

A long function takes a `Progress` callback, and calls it through a `Stage`. To cancel, the callback
raises. Code that is far from any callback, such as a search, calls `poll` now and then instead,
which reaches whoever is `watching` in that thread: a Stage, or a time limit.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, int, int | None], None]
"""Takes the stage's name, the amount done, and the total if it is known. It stops the work by raising."""
Watcher: TypeAlias = Callable[[float | None], None]
"""Takes the share of the current batch that is done, if that is known. It stops the work by raising."""

_watchers: ContextVar[tuple[Watcher, ...]] = ContextVar("watchers", default=())


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Have this thread's work call `watcher`. A search does so some 20 times a second."""
    token = _watchers.set((*_watchers.get(), watcher))
    try:
        yield
    finally:
        _watchers.reset(token)


def poll(share_done: float | None = None) -> None:
    """Call this thread's watchers, any of which may raise."""
    for watcher in _watchers.get():
        watcher(share_done)


class Stage:
    """One named part of a long job, which counts toward a total.

    >>> stage = Stage(print, "labelling", total=10)
    >>> with stage.batch(4):
    ...     poll(0.5)
    labelling 2 10
    labelling 4 10
    """

    def __init__(self, progress: Progress | None, name: str, total: int | None = None) -> None:
        self.progress = progress
        self.name = name
        self.total = total
        self.done = 0

    def reach(self, done: int) -> None:
        """Report that this much is done in all."""
        self.done = done
        self._report(done)

    def advance(self, amount: int) -> None:
        """Report that this much more is done."""
        self.reach(self.done + amount)

    @contextmanager
    def batch(self, size: int) -> Iterator[None]:
        """Report on the searches inside the block, and count `size` more as done only when it ends."""

        def watcher(share_done: float | None) -> None:
            part = int((share_done or 0) * size)
            self._report(self.done + min(part, max(size - 1, 0)))

        with watching(watcher):
            yield
        self.advance(size)

    def _report(self, done: int) -> None:
        if self.progress:
            self.progress(self.name, done, self.total)
