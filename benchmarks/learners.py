"""The table and the plot of docs/learners.md, from the folders that `c4oracle train` made.

Each AGENT is a folder, a checkpoint or any other agent. It is graded on the standard suite, rated
on the ladder, and plays 1,000 games against each of three opponents, from both seats.
"""

from pathlib import Path

import click
import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval import grade, ladder, load_agent, match
from c4oracle.rl_eval.agents.loading import board_of
from c4oracle.rl_eval.render import plots
from c4oracle.solver.board import STANDARD

OPPONENTS = ("random", "lookahead:2", "lookahead:3")
BAND = 2  # plies to a point: wins are an odd number away and losses an even one


def curve(rows: list[dict]) -> tuple[list[float], list[float]]:
    """The value MSE in each band of distances."""
    distances, counts = (np.array([row[key] for row in rows]) for key in ("distance", "n"))
    errors, bands = np.array([row["metrics"]["value_mse"]["estimate"] for row in rows]), (distances - 1) // BAND
    members = [bands == band for band in np.unique(bands) if counts[bands == band].sum() >= 50]
    return tuple([np.average(each[rows], weights=counts[rows]) for rows in members] for each in (distances, errors))


@click.command(help=__doc__)
@click.argument("agents", nargs=-1, required=True)
@click.option("--plot", type=click.Path(path_type=Path), help="An SVG file for value error against distance.")
def main(agents: tuple[str, ...], plot: Path | None) -> None:
    axes, styles = plots.new_axes("Plies to the result"), iter(["o-", "s--", "^-.", "d:", "v-", "x--"] * 9)
    axes.figure.set_size_inches(7, 3.8)
    axes.set_ylabel("Value MSE")
    print(f"| Learner | Games | Minutes | Value MSE | Decisive good | Elo | {' | '.join(OPPONENTS)} |")
    for name in agents:
        oracle = Oracle(board=board_of([name]))
        agent = load_agent(name, oracle)
        report, elo = grade(agent, oracle=oracle, check_wiring=False), ladder(agent, oracle=oracle).elo
        found, trained = report.to_dict(), agent.training
        cells = [name, *([f"{trained['games']:,}", f"{trained['minutes']:.0f}"] if trained else ["", ""])]
        cells += [f"{found['value_mse']:.2f}", f"{found['decisive_good_move_rate']:.1%}"]
        cells += [f"{elo.estimate:,.0f} ± {(elo.high - elo.low) / 2:.0f}"]
        results = [match(agent, opponent, 1000, analyse=False, oracle=oracle) for opponent in OPPONENTS]
        cells += [f"{result.wins}-{result.draws}-{result.losses}" for result in results]
        print(f"| {' | '.join(cells)} |", flush=True)
        if oracle.board == STANDARD:
            axes.plot(*curve(report.data["by_distance"]), next(styles), markersize=3, label=name)
    if plot:
        plot.write_bytes(plots.svg(axes))


if __name__ == "__main__":
    main()
