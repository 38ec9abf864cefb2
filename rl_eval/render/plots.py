"""A report's plots, as SVG images that can be put inline."""

import base64
import io
from collections.abc import Iterator
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS

BLUE, ORANGE, GREY = "#1d5fbf", "#c96a10", "#7a8494"
_RESULTS = {"win": ("#1b7f4b", "-"), "draw": (GREY, ":"), "loss": ("#c0392b", "--")}
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "c4oracle"}
_FEWEST = 5  # a point from fewer positions is noise
_AXES = {"ply": "Ply", "distance": "Plies to the result"}


class Plot(NamedTuple):
    title: str
    source: str


def new_axes(x_label: str, percent: bool = False) -> Any:
    figure = Figure(figsize=(4.6, 3.0))
    figure.subplots_adjust(0.13, 0.16, 0.97, 0.96)
    axes = figure.add_subplot(xlabel=x_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e6e9ee")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if percent:
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return axes


def svg(axes: Any) -> bytes:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False, fontsize=9)
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        axes.figure.savefig(image, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return image.getvalue()


def _finish(title: str, axes: Any) -> Plot:
    return Plot(title, "data:image/svg+xml;base64," + base64.b64encode(svg(axes)).decode())


def _band(axes: Any, points: list[tuple[float, dict[str, Any]]], label: str = "agent", colour: str = BLUE) -> None:
    x = [place for place, _ in points]
    low, middle, high = ([found[part] for _, found in points] for part in ("low", "estimate", "high"))
    axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
    axes.plot(x, middle, "o-" if colour == BLUE else "s-", color=colour, markersize=3, label=label)


def by_depth(data: dict[str, Any]) -> Iterator[Plot]:
    for name in (HEADLINE, "value_mse", "q_mse"):
        for key, label in _AXES.items():
            rows = [row for row in data[f"by_{key}"] if row["metrics"].get(name, {"n": 0})["n"] >= _FEWEST]
            if rows:
                axes = new_axes(label, METRICS[name].is_rate)
                series = [("agent", BLUE, rows)]
                if key == "distance":  # a win is an odd number of plies away, and one line through both would zigzag
                    odd, even = ([row for row in rows if row[key] % 2 == parity] for parity in (1, 0))
                    series = [("when winning", BLUE, odd), ("when defending", ORANGE, even)]
                for index, (who, colour, members) in enumerate(series):
                    _band(axes, [(row[key], row["metrics"][name]) for row in members], who, colour)
                    if name == HEADLINE:
                        chance = [row["random"][name]["estimate"] for row in members]
                        legend = "random" if index == len(series) - 1 else None
                        axes.plot([row[key] for row in members], chance, "--", color=GREY, label=legend)
                axes.set_ylim(bottom=0)
                yield _finish(f"{METRICS[name].title}, by {label.lower()}", axes)


def predictions(tables: dict[str, Any], noun: str) -> Iterator[Plot]:
    axes = new_axes(f"Predicted {noun}")
    axes.plot([-1, 1], [-1, 1], "--", color=GREY, label="calibrated")
    _band(axes, [(row["predicted"], row["true"]) for row in tables["calibration"]])
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    axes.set_yticks([-1, -0.5, 0, 0.5, 1])
    yield _finish(f"Calibration: the mean true {noun}", axes)
    axes = new_axes(f"Predicted {noun}", percent=True)
    for result, (colour, style) in _RESULTS.items():
        counts = np.array(tables["histograms"][result])
        if counts.any():
            edges = tables["histograms"]["edges"]
            axes.stairs(
                counts / counts.sum(), edges, color=colour, linestyle=style, linewidth=1.6, label=f"true {result}"
            )
    axes.set_xticks([-1, -0.5, 0, 0.5, 1])
    yield _finish("Predictions by true result", axes)


def learning_curves(data: dict[str, Any]) -> Iterator[Plot]:
    """Against the games played, for a training run's checkpoints; otherwise against each agent's number."""
    agents = data["agents"]
    trained = all("training" in agent for agent in agents)
    places = [agent["training"]["minutes"] for agent in agents] if trained else list(range(1, len(agents) + 1))
    for name in (HEADLINE, "perfect_move_rate", "value_mse", "q_mse"):
        points = [
            (place, agent["metrics"][name])
            for place, agent in zip(places, agents, strict=True)
            if name in agent["metrics"]
        ]
        if points:
            axes = new_axes("Minutes of training" if trained else "Agent", METRICS[name].is_rate)
            _band(axes, points)
            shown = ("random", "lookahead:4") if METRICS[name].is_rate else ("constant",)
            for baseline, style in zip(shown, ("--", ":"), strict=False):
                axes.axhline(
                    agents[0]["baselines"][baseline][name]["estimate"], linestyle=style, color=GREY, label=baseline
                )
            yield _finish(METRICS[name].title, axes)
