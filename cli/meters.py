"""The two ways to show progress. Both have rich work out the rate and the time left."""

import sys
from collections.abc import Callable

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task, TextColumn
from rich.text import Text

from c4oracle.solver.common.text import hours_minutes_seconds

RATE_SECONDS = 600.0
"""The rate is taken over this long, or over the last 1,000 readings: rich keeps no more."""
LINE_SECONDS = 30.0
_BAR_WIDTH = 24


class Figures(ProgressColumn):
    """A task's numbers, such as `1,200 of 5,000 games, 40/s, 0:01:35 left`."""

    def __init__(self, unit: str, with_rate: bool) -> None:
        super().__init__()
        self._unit = unit
        self._with_rate = with_rate

    def render(self, task: Task) -> Text:
        out_of = f" of {task.total:,}" if task.total else ""
        parts = [f"{task.completed:,}{out_of} {self._unit}"]
        rate = task.speed or 0
        if self._with_rate and rate > 0:
            decimals = 1 if rate < 10 else 0
            parts.append(f"{rate:,.{decimals}f}/s")
            if task.time_remaining is not None:
                parts.append(f"{hours_minutes_seconds(task.time_remaining)} left")
        return Text(", ".join(parts))


class Meter:
    """Holds the current stage as the one task of a rich Progress."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def show(self, stage: str, done: int, total: int | None) -> None:
        """Take a reading."""
        if not self._is_under_way(stage, total):
            for task_id in self._progress.task_ids:
                self._progress.remove_task(task_id)
            self._progress.add_task(stage, completed=done, total=total or None)
        # Unlike `update`, `advance` counts a reading that shows no gain, so a stall lowers the rate.
        self._progress.advance(self._task.id, done - self._task.completed)

    def close(self) -> None:
        """Clear away what should not outlast the work."""

    @property
    def _task(self) -> Task:
        return self._progress.tasks[0]

    def _is_under_way(self, stage: str, total: int | None) -> bool:
        if not self._progress.tasks or self._task.finished:
            return False
        return self._task.description == stage and self._task.total == (total or None)


class Bar(Meter):
    """A bar on the terminal, which vanishes at the end."""

    def __init__(self, figures: Figures, clock: Callable[[], float]) -> None:
        progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(_BAR_WIDTH),
            figures,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            speed_estimate_period=RATE_SECONDS,
            get_time=clock,
        )
        super().__init__(progress)

    def show(self, stage: str, done: int, total: int | None) -> None:
        super().show(stage, done, total)
        self._progress.start()

    def close(self) -> None:
        self._progress.stop()


class Lines(Meter):
    """A plain line every `LINE_SECONDS` from the time `started`, for a log."""

    def __init__(self, figures: Figures, clock: Callable[[], float], started: float) -> None:
        super().__init__(Progress(disable=True, speed_estimate_period=RATE_SECONDS, get_time=clock))
        self._figures = figures
        self._clock = clock
        self._next_line = started + LINE_SECONDS

    def show(self, stage: str, done: int, total: int | None) -> None:
        super().show(stage, done, total)
        now = self._clock()
        if now >= self._next_line:
            print(f"{stage}: {self._figures.render(self._task)}", file=sys.stderr, flush=True)
            self._next_line = now + LINE_SECONDS
