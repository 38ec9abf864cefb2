"""The learners' figures in docs/solving.md: three learners on tic-tac-toe, and a distilled table on 7x7 Gomoku.

Every run has one thread and is bounded by its games, so a seed repeats it. Its CPU seconds include the grades of its
checkpoints, but not the making of their suite. The runs are kept in FOLDER, which must not hold earlier ones.
"""

import time
from pathlib import Path

import click
import torch

from c4oracle.db import Oracle
from c4oracle.rl_eval import Estimate, exploit, grade, load_agent, load_suite, match, train

TICTACTOE_GAMES = {"tabular": 100_000, "dqn": 50_000, "alphazero": 4000}
TICTACTOE_OPPONENTS = ("random", "perfect:ties=centre", "perfect")
SEARCH = "+simulations=32"
GOMOKU_GAMES = 40_000
GOMOKU_TEMPERATURES = "0:0.1"
GOMOKU_OPPONENTS = ("random", "lookahead:1", "lookahead:2")
GAMES_PER_SEAT = 1000
MINUTES_THAT_NEVER_PASS = 1000


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_headings(*headings: str) -> None:
    print()
    print_row(*headings)
    print(f"{'|---' * len(headings)}|")


def percent(rate: Estimate) -> str:
    return f"{rate.estimate:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def timed_run(learner: str, folder: Path, games: int, oracle: Oracle, seed: int, **settings: str) -> list[str]:
    """Train, and return the cells for the games played and the CPU seconds."""
    if folder.exists():
        raise click.UsageError(f"{folder} exists, and a resumed run's time would mean nothing")
    load_suite("quick", oracle)
    began = time.process_time()
    train(learner, folder, MINUTES_THAT_NEVER_PASS, games=games, seed=seed, settings=settings, oracle=oracle)
    seconds = time.process_time() - began
    return [f"{load_agent(folder, oracle).training['games']:,}", f"{seconds:.0f}"]


def tally(agent: str, opponent: str, first: str, oracle: Oracle, seed: int) -> str:
    result = match(agent, opponent, GAMES_PER_SEAT, first=first, seed=seed, openings=0, analyse=False, oracle=oracle)
    return f"{result.wins}-{result.draws}-{result.losses}"


def tictactoe(folder: Path, seed: int) -> None:
    oracle = Oracle(board="tictactoe", threads=1)
    agents = {learner: str(folder / learner) for learner in TICTACTOE_GAMES}
    costs = {
        learner: timed_run(learner, folder / learner, games, oracle, seed) for learner, games in TICTACTOE_GAMES.items()
    }
    agents[f"alphazero{SEARCH}"] = agents["alphazero"] + SEARCH
    print_headings("Agent", "Games", "CPU seconds", "Seat", *TICTACTOE_OPPONENTS, "exploit")
    for name, agent in agents.items():
        searches = exploit(agent, seed=seed, oracle=oracle).seats
        for seat, first in (("first", "a"), ("second", "b")):
            tallies = [tally(agent, opponent, first, oracle, seed) for opponent in TICTACTOE_OPPONENTS]
            print_row(name, *costs.get(name, ["", ""]), seat, *tallies, searches[seat].summary)


def print_gomoku_row(cells: list[str], agent: Path, opponent: str, oracle: Oracle, seed: int) -> None:
    result = match(agent, opponent, 2 * GAMES_PER_SEAT, seed=seed, openings=0, analyse=False, oracle=oracle)
    print_row(*cells, opponent, f"{result.wins}-{result.draws}-{result.losses}", percent(result.rates["wins"]))


def gomoku(folder: Path, seed: int) -> None:
    oracle = Oracle(board="7x7:5:free", threads=1)
    table = folder / "table"
    network = folder / "network"
    costs = {
        table: timed_run("tabular", table, GOMOKU_GAMES, oracle, seed, temperatures=GOMOKU_TEMPERATURES),
        network: timed_run("distil", network, GOMOKU_GAMES, oracle, seed, teacher=str(table)),
    }
    print_headings("Agent", "Games", "CPU seconds", "Opponent", "Won-drawn-lost", "Won")
    for run, cost in costs.items():
        for opponent in GOMOKU_OPPONENTS:
            print_gomoku_row([run.name, "0", ""], run / "checkpoint-000.c4ckpt", opponent, oracle, seed)
            print_gomoku_row([run.name, *cost], run, opponent, oracle, seed)
    for run in costs:
        print(f"\n{grade(load_agent(run, oracle), 'quick', oracle=oracle)}", flush=True)


PARTS = {"tictactoe": tictactoe, "gomoku": gomoku}


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", type=click.Choice(list(PARTS)), help="Run just this part.")
@click.option("--seed", default=0, show_default=True)
def main(folder: Path, only: str | None, seed: int) -> None:
    torch.set_num_threads(1)
    for part in [only] if only else PARTS:
        PARTS[part](folder / part, seed)


if __name__ == "__main__":
    main()
