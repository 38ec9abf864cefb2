"""Progress on stderr: a bar on a terminal, and a plain line now and then off one."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_QUIET_SECONDS, _LINE_SECONDS, _RATE_SECONDS = 0.5, 30.0, 600.0


def clock(seconds: float) -> str:
    return f"{int(seconds // 3600)}:{int(seconds // 60 % 60):02}:{int(seconds % 60):02}"


class _Meter:
    def __init__(self, unit: str, rate: bool, stack: ExitStack) -> None:
        self.unit, self.rate, self.stack, self.stage = unit, rate, stack, ""
        self.samples: deque[tuple[float, int]] = deque()
        self.next_output = time.monotonic() + (_QUIET_SECONDS if sys.stderr.isatty() else _LINE_SECONDS)
        self.bar: Any = None

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if stage != self.stage:
            self.stage, self.samples = stage, deque([(now, done)])
        if now < self.next_output:
            return
        self.samples.append((now, done))
        while len(self.samples) > 2 and self.samples[0][0] < now - _RATE_SECONDS:
            self.samples.popleft()
        rate = (done - self.samples[0][1]) / max(now - self.samples[0][0], 1e-3)
        text = f"{done:,}" + (f" of {total:,}" if total else "") + f" {self.unit}"
        if self.rate and rate > 0:
            text += f", {rate:,.{int(rate < 10)}f}/s" + (f", {clock((total - done) / rate)} left" if total else "")
        if sys.stderr.isatty():
            self._draw(stage, done, total, text)
            self.next_output = now + 0.2
        else:
            print(f"{stage}: {text}", file=sys.stderr, flush=True)
            self.next_output = now + _LINE_SECONDS

    def _draw(self, stage: str, done: int, total: int | None, text: str) -> None:
        if self.bar is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn

            columns = TextColumn("{task.description}", markup=False), BarColumn(24), TextColumn("{task.fields[text]}")
            bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
            self.bar = self.stack.enter_context(bar)
            self.bar.add_task(stage, total=total, text=text)
        self.bar.update(self.bar.task_ids[0], description=stage, completed=done, total=total, text=text)


@contextmanager
def progress(unit: str = "positions", rate: bool = True) -> Iterator[Callable[[str, int, int | None], None]]:
    """A callback that takes the stage, the amount done, and the total if it is known."""
    with ExitStack() as stack:
        yield _Meter(unit, rate, stack)
