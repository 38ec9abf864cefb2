"""The forecast of a search's CPU time, beside the time that it then takes on one thread."""

import time

import click
import numpy as np

from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Solver
from c4oracle.solver.scores import MAX_SCORE


@click.command(help=__doc__)
@click.argument("plies", nargs=-1, type=int)
@click.option("--board", default="8x6", show_default=True)
@click.option("--positions", default=20, show_default=True, help="From random games, for each ply.")
@click.option("--weak", is_flag=True, help="Find only who wins.")
def main(plies: tuple[int, ...], board: str, positions: int, weak: bool) -> None:
    solver = Solver(board, threads=1)
    limit = 1 if weak else MAX_SCORE
    for ply in plies or (12, 10, 8, 6):
        states = random_games(solver.game, np.full(positions, ply), np.random.default_rng(ply)).states
        forecast = solver.forecast_seconds(states, -limit, limit)
        solver.searcher.prepare().clear()
        began = time.process_time()
        solver.score_states(states, -limit, limit)
        print(f"{board}, ply {ply}: forecast {forecast:.1f} s, took {time.process_time() - began:.1f} s", flush=True)


if __name__ == "__main__":
    main()
