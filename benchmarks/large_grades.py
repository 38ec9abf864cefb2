"""Peak memory of whole `grade` and `suite` commands on large suites. With no names, it runs every measurement.

An agent in a Python file runs in a worker process, which is not counted.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

from benchmarks.costs import GAME, run_command
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.common.tables import open_writer

DISTINCT_POSITIONS = 100_000
POSITIONS_IN_A_GAME = 10
NETWORK = """\
import numpy as np

WEIGHTS = np.random.default_rng(0).normal(size=(42, 15)) / 4

def f(boards):
    outputs = np.tanh(boards.reshape(-1, 42) @ WEIGHTS)
    return {'logits': outputs[:, :7], 'q': outputs[:, 7:14], 'value': outputs[:, 14]}
"""

Arguments = list[object]


def late_positions(rows: int) -> Iterator[Games]:
    """Late ones are quick to label. They repeat, which saves a grade no memory."""
    rng = np.random.default_rng(0)
    games = random_games(GAME, rng.integers(28, 38, min(rows, DISTINCT_POSITIONS)), rng)
    games = games[~games.finished]
    for part in slices(rows, DISTINCT_POSITIONS):
        yield games[rng.integers(len(games), size=part.stop - part.start)]


def suite_file(folder: Path, rows: int) -> Path:
    path = folder / "suite.csv"
    if not path.exists():
        with open_writer(path, "csv") as write:
            for index, games in enumerate(late_positions(rows)):
                numbers = index * DISTINCT_POSITIONS + np.arange(len(games))
                write({"moves": games.moves(), "game": numbers // POSITIONS_IN_A_GAME})
    return path


def whole_board(folder: Path, rows: int) -> Arguments:
    return ["grade", "random", "--board", "5x4", "--suite", "all"]


def network(folder: Path, rows: int) -> Arguments:
    """Logits, Q-values and a value, with every kind of output."""
    (folder / "net.py").write_text(NETWORK)
    outputs = ["--json", folder / "out.json", "--html", folder / "out.html"]
    outputs += ["--save-positions", folder / "positions.npz", "--save-mistakes", folder / "mistakes.npz"]
    return ["grade", folder / "net.py:f", "--suite", suite_file(folder, rows), *outputs]


def comparison(folder: Path, rows: int) -> Arguments:
    return ["grade", "random", "centre", "lookahead:1", "--suite", suite_file(folder, rows)]


def predictions(folder: Path, rows: int) -> Arguments:
    rng = np.random.default_rng(0)
    with open_writer(folder / "predictions.csv", "csv") as write:
        for games in late_positions(rows):
            names = ["value", *(f"q_{move + 1}" for move in range(GAME.num_actions))]
            write({"moves": games.moves()} | {name: rng.uniform(-1, 1, len(games)).round(4) for name in names})
    return ["grade", "--predictions", folder / "predictions.csv", "--suite", suite_file(folder, rows)]


def export(folder: Path, rows: int) -> Arguments:
    return ["suite", suite_file(folder, rows), "-o", folder / "export.npz", "--encoding", "planes", "--labels"]


COMMANDS = {command.__name__: command for command in (whole_board, network, comparison, predictions, export)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(COMMANDS)))
@click.option("--rows", default=5_000_000, show_default=True, help="In the suite file. The default is its limit.")
def main(names: tuple[str, ...], rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or COMMANDS:
            cost = run_command(*COMMANDS[name](Path(folder), rows))
            print(f"{name}: {cost.seconds:.0f} s, {cost.peak_megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
