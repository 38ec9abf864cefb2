"""Grades against training steps: a tidy table, and the mean and spread over seeds. See docs/grading.md."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.core.results import Displayed, as_figure, as_text
from c4oracle.rl_eval.core.stats import Z, student
from c4oracle.rl_eval.grading.metrics import METRICS, Metrics
from c4oracle.rl_eval.grading.runs.grouping import Place
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns, Kinds, note_kinds, open_writer, output_format
from c4oracle.solver.common.text import counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Point(NamedTuple):
    """One agent's grade, and its place."""

    agent: str
    place: Place
    metrics: Metrics


class Row(NamedTuple):
    """A row of `Curves.table`."""

    run: str
    step: int | None
    metric: str
    estimate: float
    low: float
    high: float
    n: int
    group: str
    seed: int | None
    unit: str | None
    agent: str


class Mean(NamedTuple):
    """A row of `Curves.means`."""

    group: str
    step: int | None
    metric: str
    mean: float
    std: float | None
    min: float
    max: float
    seeds: int
    interpolated: int
    """How many of the seeds have no checkpoint at this step."""
    unit: str | None
    low: float
    high: float
    """With `low`: the mean's 95% interval, over both the seeds and the positions."""


@dataclass(frozen=True)
class Line:
    """The runs of one configuration: one run, or several that differ only by their seeds."""

    group: str
    unit: str | None
    """None if they have no steps. Each run is then one point."""
    runs: list[list[Point]]
    """Each by step."""

    def having(self, metric: str) -> list[list[Point]]:
        """Its runs, cut to the points that have this metric."""
        runs = [[point for point in run if metric in point.metrics] for run in self.runs]
        return [run for run in runs if run]

    def means(self, metric: str) -> list[Mean]:
        """At each step that all the runs span, so that no mean moves because a seed has dropped out."""
        runs = self.having(metric)
        if not runs:
            return []
        steps = [[point.place.step or 0 for point in run] for run in runs]
        first = max(own[0] for own in steps)
        last = min(own[-1] for own in steps)
        shared = sorted({step for own in steps for step in own if first <= step <= last})

        def at_shared_steps(field: str) -> Floats:
            found = [[getattr(point.metrics[metric], field) for point in run] for run in runs]
            return np.array([np.interp(shared, own, each) for own, each in zip(steps, found, strict=True)])

        values = at_shared_steps("estimate")
        lows, highs = _interval(metric, values, at_shared_steps("low"), at_shared_steps("high"))
        missing = np.sum([np.isin(shared, own, invert=True) for own in steps], axis=0)
        return [
            Mean(
                group=self.group,
                step=step if self.unit else None,
                metric=metric,
                mean=float(column.mean()),
                std=float(column.std(ddof=1)) if len(runs) > 1 else None,
                min=float(column.min()),
                max=float(column.max()),
                seeds=len(runs),
                interpolated=int(count),
                unit=self.unit,
                low=float(low),
                high=float(high),
            )
            for step, column, count, low, high in zip(shared, values.T, missing, lows, highs, strict=True)
        ]

    def caveats(self) -> Iterator[str]:
        """What its mean leaves out or fills in."""
        steps = [[point.place.step or 0 for point in run] for run in self.runs]
        first = max(own[0] for own in steps)
        last = min(own[-1] for own in steps)
        within = {tuple(step for step in own if first <= step <= last) for own in steps}
        if first > last:
            yield f"The seeds of {self.group} share no stretch of training, so they have no mean."
            return
        if any(own[0] < first or own[-1] > last for own in steps):
            yield f"The mean of {self.group} covers only what all its seeds do: {self.unit} {first:,} to {last:,}."
        if len(within) > 1:
            yield f"The seeds of {self.group} were saved at different {self.unit}s, so their mean interpolates each."


def _interval(metric: str, values: Floats, lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Of the mean of each column's seeds. They share their positions, so that error does not shrink with more seeds."""
    seeds = len(values)
    mean = values.mean(axis=0)
    between_seeds = student(Z, seeds - 1) * values.std(axis=0, ddof=1) / np.sqrt(seeds) if seeds > 1 else 0.0
    least, most = METRICS[metric].bounds or (0.0, 1.0)
    low = mean - np.hypot(between_seeds, mean - lows.mean(axis=0))
    high = mean + np.hypot(between_seeds, highs.mean(axis=0) - mean)
    return np.maximum(low, np.minimum(least, lows.min(axis=0))), np.minimum(high, np.maximum(most, highs.max(axis=0)))


@dataclass(frozen=True, eq=False, repr=False)
class Curves(Displayed):
    """Grades by run and step. `curves` and `Comparison.curves` make them.

    >>> from c4oracle.rl_eval import compare
    >>> found = compare(["random+name=seed0/step_0", "lookahead:2+name=seed0/step_5k"], "tactics").curves()
    >>> found
    <Curves of 2 agents: 1 run in 1 group>
    >>> sorted(set(found.table["step"]))
    [0, 5000]
    """

    points: list[Point]
    """In the order of the agents."""
    baselines: dict[str, Metrics]
    """Empty unless all the grades are on the same positions."""
    doubts: list[str]
    """What was unclear in the names or the grades."""

    def __repr__(self) -> str:
        runs = counted(len({point.place.run for point in self.points}), "run")
        groups = counted(len({point.place.group for point in self.points}), "group")
        return f"<Curves of {counted(len(self.points), 'agent')}: {runs} in {groups}>"

    def __str__(self) -> str:
        return as_text(self)

    @property
    def lines(self) -> list[Line]:
        """One for each configuration, and one for each agent that belongs to none."""
        groups: dict[tuple[str, str | None, int], dict[str, list[Point]]] = defaultdict(lambda: defaultdict(list))
        repeats: dict[str, int] = defaultdict(int)
        for point in self.points:
            place = point.place
            repeats[place.run] += place.step is None
            repeat = repeats[place.run] if place.step is None else 0
            groups[place.group, place.unit, repeat][place.run].append(point)
        return [
            Line(group, unit, [sorted(run, key=lambda point: point.place.step or 0) for run in runs.values()])
            for (group, unit, _), runs in groups.items()
        ]

    @property
    def notes(self) -> list[str]:
        """What was unclear, and what the means leave out or fill in."""
        return [*self.doubts, *(caveat for line in self.lines for caveat in line.caveats())]

    @property
    def metrics(self) -> list[str]:
        """The names of those that any of the agents has."""
        return [name for name in METRICS if any(name in point.metrics for point in self.points)]

    @property
    def table(self) -> Columns:
        """A row for each agent and metric, as a dict of lists for `pandas.DataFrame`.

        The columns are `run`, `step`, `metric`, `estimate`, `low` and `high` (its 95% interval), `n`, `group`,
        `seed`, `unit` and `agent`. An unknown step or seed is None.
        """
        points = [point for line in self.lines for run in line.runs for point in run]
        return _as_columns(Row, [_row(point, metric) for point in points for metric in point.metrics])

    @property
    def means(self) -> Columns:
        """A row for each group, step and metric, over its seeds, as a dict of lists for `pandas.DataFrame`.

        The columns are `group`, `step`, `metric`, `mean`, `std`, `min`, `max`, `seeds`, `interpolated`, `unit`,
        and `low` and `high`, the 95% interval of the mean over both seeds and positions.
        """
        metrics = self.metrics
        return _as_columns(Mean, [mean for line in self.lines for metric in metrics for mean in line.means(metric)])

    def save_table(self, path: PathLike, *, format: str | None = None) -> None:
        """Write `table` to a file, whole or not at all.

        Args:
            path: The file. `-` is stdout.
            format: `"csv"`, `"tsv"`, `"jsonl"`, `"npz"` or `"parquet"`. By default the extension says.

        Raises:
            InputError: If the format is unknown, or the path cannot be written.
        """
        table = self.table
        kinds: Kinds = {"step": {int}, "seed": {int}, "unit": {str}}
        note_kinds(kinds, table)
        with open_writer(path, output_format(path, format), kinds) as write:
            write(table)

    def figure(self, *metrics: str) -> "Figure":
        """A Matplotlib figure, with a panel for each metric. It needs no pyplot and no screen.

        Args:
            *metrics: Their names. The default is the main ones.

        Raises:
            InputError: For a metric that none of the agents has.
        """
        figure: Figure = as_figure(self, [one_of("metric", metric, self.metrics) for metric in metrics])
        return figure


def _row(point: Point, metric: str) -> Row:
    place = point.place
    found = point.metrics[metric]
    figures = (found.estimate, found.low, found.high, found.n)
    return Row(place.run, place.step, metric, *figures, place.group, place.seed, place.unit, point.agent)


def _as_columns(kind: type[Row | Mean], rows: list[Any]) -> Columns:
    return {name: [getattr(row, name) for row in rows] for name in kind._fields}
