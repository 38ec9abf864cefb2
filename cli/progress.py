"""Progress on stderr: a bar on a terminal, and a plain line now and then off one.

This module decides when anything is shown. `meters` shows it, and imports rich, so a command that
ends soon never imports that.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

from c4oracle.cli.interrupts import raise_dropped_interrupt
from c4oracle.solver.common.progress import Progress

if TYPE_CHECKING:
    from c4oracle.cli.meters import Meter


class _Pace(NamedTuple):
    quiet_seconds: float
    """Before the meter starts."""
    update_seconds: float
    """The least time between two of its readings."""


_BAR_PACE = _Pace(quiet_seconds=0.5, update_seconds=0.2)
_LINE_PACE = _Pace(quiet_seconds=5.0, update_seconds=1.0)


@contextmanager
def showing_progress(
    unit: str = "positions",
    *,
    with_rate: bool = True,
    early_line: bool = False,
    clock: Callable[[], float] = time.monotonic,
) -> Iterator[Progress]:
    """A callback for the work inside the block. `unit` is what that counts.

    With `early_line`, a log gets its first line as soon as the work has proved slow.
    """
    reporter = _Reporter(unit, with_rate, early_line, clock)
    try:
        yield reporter.report
    finally:
        reporter.close()


class _Reporter:
    """Passes some of the reports on to a Meter, which it makes when the first is due."""

    def __init__(self, unit: str, with_rate: bool, early_line: bool, clock: Callable[[], float]) -> None:
        self._unit = unit
        self._with_rate = with_rate
        self._early_line = early_line
        self._clock = clock
        self._on_terminal = sys.stderr.isatty()
        self._pace = _BAR_PACE if self._on_terminal else _LINE_PACE
        self._started = clock()
        self._next_update = self._started + self._pace.quiet_seconds
        self._meter: Meter | None = None

    def report(self, stage: str, done: int, total: int | None) -> None:
        raise_dropped_interrupt()
        now = self._clock()
        if now < self._next_update:
            return
        self._next_update = now + self._pace.update_seconds
        if self._meter is None:
            self._meter = self._make_meter()
        self._meter.show(stage, done, total)

    def close(self) -> None:
        if self._meter:
            self._meter.close()

    def _make_meter(self) -> "Meter":
        from c4oracle.cli.meters import LINE_SECONDS, Bar, Figures, Lines

        figures = Figures(self._unit, self._with_rate)
        if self._on_terminal:
            return Bar(figures, self._clock)
        head_start = LINE_SECONDS if self._early_line else 0
        return Lines(figures, self._clock, self._started - head_start)
