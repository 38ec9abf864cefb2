"""A report's plots, as SVG images that can be put inline."""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS
from c4oracle.rl_eval.grading.report import GroupGrade, PredictionTables, Report

BLUE = "#1d5fbf"
ORANGE = "#c96a10"
GREY = "#7a8494"
_RESULT_STYLES = {"win": ("#1b7f4b", "-"), "draw": (GREY, ":"), "loss": ("#c0392b", "--")}
_REPEATABLE_SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "c4oracle"}
_PAGE_PLOT_SIZE = (4.6, 3.4)  # in inches
_FEWEST_POSITIONS = 5  # a point from fewer is noise
_VALUE_TICKS = [-1, -0.5, 0, 0.5, 1]


class Plot(NamedTuple):
    title: str
    source: str
    """A data URL."""


class _Series(NamedTuple):
    when: str
    """What follows a player's name in the legend."""
    colour: str
    chance_style: str
    """Of the line of a random player on the same positions."""
    groups: dict[int, GroupGrade]
    """By their place on the x axis."""


def new_axes(x_label: str, percent: bool = False, y_label: str = "") -> Axes:
    figure = Figure(figsize=(4.6, 3.0))
    figure.subplots_adjust(left=0.16, bottom=0.16, right=0.97, top=0.96)
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e9ee")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return axes


def svg(axes: Axes) -> bytes:
    handles, _ = axes.get_legend_handles_labels()
    if handles:
        axes.legend(frameon=False, fontsize=9)
    return _figure_svg(_figure_of(axes))


def _figure_of(axes: Axes) -> Figure:
    figure = axes.figure
    assert isinstance(figure, Figure)
    return figure


def _figure_svg(figure: Figure) -> bytes:
    image = io.BytesIO()
    with matplotlib.rc_context(_REPEATABLE_SVG):
        figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return image.getvalue()


def figure_as_plot(title: str, figure: Figure) -> Plot:
    return Plot(title, "data:image/svg+xml;base64," + base64.b64encode(_figure_svg(figure)).decode())


def _finish(title: str, axes: Axes) -> Plot:
    """The legend goes below, where it covers no line."""
    figure = _figure_of(axes)
    figure.set_size_inches(_PAGE_PLOT_SIZE)
    figure.set_layout_engine("constrained")
    entries = len(axes.get_legend_handles_labels()[0])
    figure.legend(loc="outside lower center", frameon=False, ncols=2 if entries > 3 else 3, columnspacing=1)
    return figure_as_plot(title, figure)


def _draw_band(axes: Axes, points: list[tuple[float, Estimate]], label: str = "agent", colour: str = BLUE) -> None:
    places = [place for place, _ in points]
    lows = [point.low for _, point in points]
    highs = [point.high for _, point in points]
    estimates = [point.estimate for _, point in points]
    axes.fill_between(places, lows, highs, color=colour, alpha=0.15, linewidth=0)
    axes.plot(places, estimates, "o-" if colour == BLUE else "s-", color=colour, markersize=3, label=label)


def by_depth(report: Report) -> Iterator[Plot]:
    """The main metrics against the ply, and against the distance to the result."""
    for metric in (HEADLINE, "value_mse", "q_mse"):
        by_ply = {group.ply or 0: group for group in report.by_ply if _is_solid(group, metric)}
        if by_ply:
            yield _depth_plot(metric, "Ply", [_Series("", BLUE, "--", by_ply)])
        by_distance = {group.distance or 0: group for group in report.by_distance if _is_solid(group, metric)}
        if metric == "value_mse" and report.value_by_distance:
            yield from _value_error_plots(report.value_by_distance)
        elif by_distance:  # a win is an odd number of plies away, and one line through both would zigzag
            odd = {distance: group for distance, group in by_distance.items() if distance % 2 == 1}
            even = {distance: group for distance, group in by_distance.items() if distance % 2 == 0}
            series = [_Series(", winning", BLUE, "--", odd), _Series(", defending", ORANGE, ":", even)]
            yield _depth_plot(metric, "Plies to the result", [each for each in series if each.groups])


def _value_error_plots(by_result: dict[str, dict[str, Estimate]]) -> Iterator[Plot]:
    axes = new_axes("Plies to the result", y_label=METRICS["value_mse"].title)
    for (result, errors), colour in zip(by_result.items(), (BLUE, ORANGE), strict=False):
        points = [(float(plies), error) for plies, error in errors.items() if error.n >= _FEWEST_POSITIONS]
        if points:
            _draw_band(axes, points, f"true {result}", colour)
    if axes.lines:
        axes.set_ylim(bottom=0)
        yield _finish(f"{METRICS['value_mse'].title}, by plies to the result", axes)


def _is_solid(group: GroupGrade, metric: str) -> bool:
    return metric in group.metrics and group.metrics[metric].n >= _FEWEST_POSITIONS


def _depth_plot(metric: str, x_label: str, all_series: list[_Series]) -> Plot:
    axes = new_axes(x_label, METRICS[metric].is_rate, METRICS[metric].title)
    for series in all_series:
        points = [(float(place), group.metrics[metric]) for place, group in series.groups.items()]
        _draw_band(axes, points, f"agent{series.when}", series.colour)
        if metric == HEADLINE:
            chance = [group.random[metric].estimate for group in series.groups.values()]
            axes.plot(
                list(series.groups),
                chance,
                series.chance_style,
                color=series.colour,
                linewidth=1.3,
                label=f"random{series.when}",
            )
    axes.set_ylim(bottom=0)
    return _finish(f"{METRICS[metric].title}, by {x_label.lower()}", axes)


def predictions(tables: PredictionTables, noun: str) -> list[Plot]:
    """How an agent's values or Q-values compare with the true ones."""
    return [_calibration(tables, noun), _histograms(tables, noun)]


def _calibration(tables: PredictionTables, noun: str) -> Plot:
    axes = new_axes(f"Predicted {noun}", y_label=f"Mean true {noun}")
    axes.plot([-1, 1], [-1, 1], "--", color=GREY, label="calibrated")
    _draw_band(axes, [(row.predicted, row.true) for row in tables.calibration])
    axes.set_xticks(_VALUE_TICKS)
    axes.set_yticks(_VALUE_TICKS)
    return _finish(f"Calibration: the mean true {noun}", axes)


def _histograms(tables: PredictionTables, noun: str) -> Plot:
    axes = new_axes(f"Predicted {noun}", percent=True, y_label="Share of predictions")
    edges = tables.histograms["edges"]
    for result, (colour, style) in _RESULT_STYLES.items():
        counts = np.array(tables.histograms[result])
        if counts.any():
            shares = counts / counts.sum()
            axes.stairs(shares, edges, color=colour, linestyle=style, linewidth=1.6, label=f"true {result}")
    axes.set_xticks(_VALUE_TICKS)
    return _finish("Predictions by true result", axes)
