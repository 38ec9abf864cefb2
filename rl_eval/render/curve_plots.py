"""Learning curves. A line joins only the steps of one run, or the means of its seeds."""

import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS
from c4oracle.rl_eval.grading.runs.curves import Curves, Line, Point
from c4oracle.rl_eval.render.plots import BLUE, GREY, ORANGE, Plot, figure_as_plot
from c4oracle.solver.common.text import printable

MAIN_METRICS = (HEADLINE, "score_regret", "value_mse", "q_mse")
MAX_LINES = 20
MAX_DOTS = 30

_COLOURS = (BLUE, ORANGE, "#1b7f4b", "#9b3fb5", "#c0392b", "#0e8a96", "#7a5c2e")
_MARKERS = "osD^v"
_COLUMNS = 2
_ROUND_TICKS = (1, 2, 5, 10)
_PANEL_WIDTH = 4.8
_PANEL_HEIGHT = 2.9
_TEXT_LINE_HEIGHT = 0.2
_LEAST_DOTS_HEIGHT = 0.9
_LONGEST_LABEL = 32
_BAND: dict[str, Any] = {"alpha": 0.16, "linewidth": 0}


class NotebookFigure(Figure):
    """It shows in a notebook though pyplot does not know of it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


class _Panel(NamedTuple):
    metric: str
    unit: str | None
    """None for the agents that have no step, which get a dot each."""
    lines: list[Line]

    @property
    def height(self) -> float:
        """In inches, with its legend."""
        if self.unit is None:
            return _LEAST_DOTS_HEIGHT + 2 * _TEXT_LINE_HEIGHT + 1.3 * _TEXT_LINE_HEIGHT * min(len(self.lines), MAX_DOTS)
        return _PANEL_HEIGHT + _TEXT_LINE_HEIGHT * (min(len(self.lines), MAX_LINES) + 2)


def curves_figure(curves: Curves, metrics: list[str]) -> Figure:
    """Two panels a row, of one unit."""
    panels = _panels(curves, metrics or list(MAIN_METRICS))
    by_unit = [list(group) for _, group in itertools.groupby(panels, lambda panel: panel.unit)]
    rows = [group[start : start + _COLUMNS] for group in by_unit for start in range(0, len(group), _COLUMNS)]
    columns = max(map(len, rows))
    heights = [row[0].height for row in rows]
    figure = NotebookFigure(figsize=(_PANEL_WIDTH * columns, sum(heights)), layout="constrained")
    cells = figure.subfigures(len(rows), columns, squeeze=False, height_ratios=heights)
    for row_cells, row in zip(cells, rows, strict=True):
        for cell, panel in zip(row_cells, row, strict=False):
            _draw(cell.add_subplot(), panel, curves)
    return figure


def curve_plots(curves: Curves, metrics: tuple[str, ...] = MAIN_METRICS) -> Iterator[Plot]:
    """Each panel as an image of its own."""
    for panel in _panels(curves, list(metrics)):
        figure = Figure(figsize=(_PANEL_WIDTH, panel.height), layout="constrained")
        _draw(figure.add_subplot(), panel, curves)
        yield figure_as_plot(f"{METRICS[panel.metric].title}, by {panel.unit or 'agent'}", figure)


def _panels(curves: Curves, metrics: list[str]) -> list[_Panel]:
    """Steps and epochs do not share an axis. The agents with no step come last."""
    lines = curves.lines
    units = sorted(dict.fromkeys(line.unit for line in lines), key=lambda unit: unit is None)
    panels = [
        _Panel(metric, unit, [line for line in lines if line.unit == unit]) for unit in units for metric in metrics
    ]
    return [panel for panel in panels if any(line.having(panel.metric) for line in panel.lines)]


def _draw(axes: Axes, panel: _Panel, curves: Curves) -> None:
    metric = METRICS[panel.metric]
    is_dots = panel.unit is None
    keys = _draw_dots(axes, panel) if is_dots else _draw_curves(axes, panel)
    keys += _draw_baselines(axes, panel, curves)
    metric_axis = axes.xaxis if is_dots else axes.yaxis
    metric_axis.set_label_text(metric.title)
    metric_axis.grid(color="#e6e9ee")
    if metric.is_rate:
        metric_axis.set_major_formatter(PercentFormatter(1))
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    owner = axes.figure
    legend = owner.legend(handles=keys, loc="outside lower left", frameon=False, fontsize=8.5, ncols=1 + is_dots)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _label(name: str) -> str:
    """Its end tells most. Matplotlib hides a label that starts with an underscore."""
    name = printable(name if len(name) <= _LONGEST_LABEL else f"…{name[-_LONGEST_LABEL:]}")
    return f" {name}" if name.startswith("_") else name


def _key(label: str, **style: Any) -> Artist:
    return Line2D([], [], label=label, **style)


def _left_out(count: int) -> list[Artist]:
    return [_key(f"{count:,} more are in the table only", linestyle="")] if count > 0 else []


def _draw_curves(axes: Axes, panel: _Panel) -> list[Artist]:
    keys = []
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    for line, (colour, marker) in zip(panel.lines[:MAX_LINES], styles, strict=False):
        runs = line.having(panel.metric)
        style = {"color": colour, "marker": marker, "markersize": 3.5}
        if len(runs) == 1:
            _draw_run(axes, runs[0], panel.metric, style)
            keys.append(_key(f"{_label(runs[0][0].place.run)}: one run, with its 95% interval", **style))
        elif runs:
            _draw_seeds(axes, line, panel.metric, style)
            keys.append(
                _key(f"{_label(line.group)}: mean of {len(runs)} seeds (thin lines), with its 95% interval", **style)
            )
    axes.set_xlabel("Checkpoint number" if panel.unit == "checkpoint" else f"Training {panel.unit}s")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=_ROUND_TICKS))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return keys + _left_out(len(panel.lines) - MAX_LINES)


def _steps(run: list[Point]) -> list[int]:
    return [point.place.step or 0 for point in run]


def _draw_band(axes: Axes, steps: list[int], lows: list[float], highs: list[float], colour: str) -> None:
    if len(steps) == 1:
        axes.vlines(steps, lows, highs, color=colour, alpha=0.4, linewidth=3)
    else:
        axes.fill_between(steps, lows, highs, color=colour, **_BAND)


def _draw_run(axes: Axes, run: list[Point], metric: str, style: dict[str, Any]) -> None:
    found = [point.metrics[metric] for point in run]
    _draw_band(axes, _steps(run), [each.low for each in found], [each.high for each in found], style["color"])
    axes.plot(_steps(run), [each.estimate for each in found], **style)


def _draw_seeds(axes: Axes, line: Line, metric: str, style: dict[str, Any]) -> None:
    """A mean has a marker only where every seed has a checkpoint."""
    for run in line.having(metric):
        estimates = [point.metrics[metric].estimate for point in run]
        axes.plot(_steps(run), estimates, ".-", color=style["color"], linewidth=0.6, markersize=2.5, alpha=0.55)
    means = line.means(metric)
    steps = [each.step or 0 for each in means]
    _draw_band(axes, steps, [each.low for each in means], [each.high for each in means], style["color"])
    is_measured = [not each.interpolated for each in means]
    axes.plot(steps, [each.mean for each in means], linewidth=2, markevery=is_measured or None, **style)


def _draw_dots(axes: Axes, panel: _Panel) -> list[Artist]:
    lines = [line for line in panel.lines if line.having(panel.metric)]
    shown = lines[:MAX_DOTS]
    labels = [line.runs[0][0].place.run for line in shown]
    keys = {}
    for row, line in enumerate(shown):
        found = [run[0].metrics[panel.metric] for run in line.having(panel.metric)]
        if len(found) == 1:
            axes.hlines(row, found[0].low, found[0].high, color=BLUE)
            axes.plot(found[0].estimate, row, "o", color=BLUE, markersize=4)
            keys["one"] = _key("95% interval", color=BLUE, marker="o", markersize=4)
            continue
        (mean,) = line.means(panel.metric)
        axes.errorbar(
            mean.mean, row, xerr=[[mean.mean - mean.low], [mean.high - mean.mean]], fmt="D", color=ORANGE, markersize=4
        )
        axes.plot([each.estimate for each in found], [row] * len(found), "|", color=ORANGE, alpha=0.6)
        keys["seeds"] = _key("mean of seeds (ticks), 95% interval", color=ORANGE, marker="D", markersize=4)
        labels[row] = f"{line.group}, {len(found)} seeds"
    axes.set_yticks(range(len(shown)), [_label(label) for label in labels], fontsize=8.5, parse_math=False)
    axes.set_ylim(len(shown) - 0.5, -0.5)
    axes.set_ylabel("Agent")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=_ROUND_TICKS))
    return [*keys.values(), *_left_out(len(lines) - MAX_DOTS)]


def _draw_baselines(axes: Axes, panel: _Panel, curves: Curves) -> list[Artist]:
    floor = "centre" if "centre" in curves.baselines else "random"
    is_of_moves = panel.metric in curves.baselines.get(floor, {})
    styles = {floor: "--", "lookahead:4": ":"} if is_of_moves else {"constant": "--"}
    draw_line = axes.axvline if panel.unit is None else axes.axhline
    keys: list[Artist] = []
    for name, style in styles.items():
        found = curves.baselines.get(name, {}).get(panel.metric)
        if found:
            keys.append(draw_line(found.estimate, linestyle=style, linewidth=1, color=GREY, label=name))
    axes.autoscale(axis="x" if panel.unit is None else "y")  # or a baseline may lie on the frame
    return keys
