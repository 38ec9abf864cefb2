"""The tables and the plot of docs/training.md. Give AGENTS, such as the folders of `c4oracle train`, or --variants.

Each AGENT is a folder, a checkpoint or any other agent. It is graded on the standard suite, rated
on the ladder, and plays 1,000 games against each of three opponents, from both seats.

--variants trains `td` and `alphazero` on one thread, plain and with each option, for equal games on three seeds.
"""

import itertools
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks import variants
from c4oracle.rl_eval import Agent, Report, grade, ladder, load_agent, match
from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.render import plots
from c4oracle.solver import Truth
from c4oracle.solver.board import STANDARD

OPPONENTS = ("random", "lookahead:2", "lookahead:3")
GAMES_PER_OPPONENT = 1000
HEADINGS = ["Learner", "Games", "Minutes", "Value MSE", "Decisive good", "Elo", *OPPONENTS]
PLIES_PER_POINT = 2  # wins are an odd number of plies away, and losses an even one
FEWEST_POSITIONS_PER_POINT = 50
LINE_STYLES = ("o-", "s--", "^-.", "d:", "v-", "x--")
PLOT_INCHES = (7, 3.8)


class Curve(NamedTuple):
    distances: list[float]
    errors: list[float]


def value_error_by_distance(report: Report) -> Curve:
    """The value MSE in each band of distances that has enough positions."""
    groups = report.by_distance
    distances = np.array([group.distance for group in groups])
    positions = np.array([group.n for group in groups])
    errors = np.array([group.metrics["value_mse"].estimate for group in groups])
    bands = (distances - 1) // PLIES_PER_POINT
    curve = Curve([], [])
    for band in np.unique(bands):
        in_band = bands == band
        weights = positions[in_band]
        if weights.sum() >= FEWEST_POSITIONS_PER_POINT:
            curve.distances.append(np.average(distances[in_band], weights=weights))
            curve.errors.append(np.average(errors[in_band], weights=weights))
    return curve


def save_plot(path: Path, curves: dict[str, Curve]) -> None:
    axes = plots.new_axes("Plies to the result")
    axes.figure.set_size_inches(*PLOT_INCHES)
    axes.set_ylabel("Value MSE")
    styles = itertools.cycle(LINE_STYLES)
    for name, curve in curves.items():
        axes.plot(curve.distances, curve.errors, next(styles), markersize=3, label=name)
    path.write_bytes(plots.svg(axes))


def training_cells(agent: Agent) -> list[str]:
    """Its games and minutes, if it is a checkpoint."""
    if agent.training is None:
        return ["", ""]
    return [f"{agent.training['games']:,}", f"{agent.training['minutes']:.0f}"]


def grade_cells(report: Report) -> list[str]:
    return [f"{report.metrics['value_mse'].estimate:.2f}", f"{report.metrics[HEADLINE].estimate:.1%}"]


def playing_cells(agent: Agent, truth: Truth) -> list[str]:
    """Its Elo, and its wins, draws and losses against each opponent."""
    elo = ladder(agent, oracle=truth).elo
    margin = (elo.high - elo.low) / 2
    cells = [f"{elo.estimate:,.0f} ± {margin:.0f}"]
    for opponent in OPPONENTS:
        result = match(agent, opponent, GAMES_PER_OPPONENT, openings=0, analyse=False, oracle=truth)
        cells.append(f"{result.wins}-{result.draws}-{result.losses}")
    return cells


def print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


@click.command(help=__doc__)
@click.argument("agents", nargs=-1)
@click.option("--plot", type=click.Path(path_type=Path), help="An SVG file for value error against distance.")
@click.option("--variants", "with_variants", is_flag=True, help="Measure each option against its plain learner.")
@click.option("--scale", default=1.0, show_default=True, help="Multiplies the games of --variants.")
def main(agents: tuple[str, ...], plot: Path | None, with_variants: bool, scale: float) -> None:
    if not agents and not with_variants:
        raise click.UsageError("give AGENTS or --variants")
    if agents:
        print_agents(agents, plot)
    if with_variants:
        for row in variants.rows(scale):
            print_row(row)


def print_agents(agents: tuple[str, ...], plot: Path | None) -> None:
    print_row(HEADINGS)
    curves = {}
    for name in agents:
        truth = truth_for(None, [name])
        agent = load_agent(name, truth)
        report = grade(agent, oracle=truth, check_wiring=False)
        print_row([name, *training_cells(agent), *grade_cells(report), *playing_cells(agent, truth)])
        if truth.board == STANDARD:
            curves[name] = value_error_by_distance(report)
    if plot:
        save_plot(plot, curves)


if __name__ == "__main__":
    main()
