"""Time and memory of grading, labelling and building. With no names, it runs every measurement."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.solver import peak_megabytes
from c4oracle.db.building.budget import most_positions
from c4oracle.rl_eval import grade
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Position, Solver, game_for
from c4oracle.solver.common.arrays import Cells, Floats

GAME = game_for("7x6")
SECONDS_PER_HOUR = 3600
TRIVIAL_AGENT = """\
def f(boards):
    return {'logits': boards[:, 5], 'value': boards[:, 5, 3]}
"""


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float


def run_command(*arguments: object) -> Cost:
    """What a c4oracle process takes."""
    command = [sys.executable, "-m", "c4oracle.cli", *map(str, arguments)]
    began = time.perf_counter()
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid))
            time.sleep(0.01)
    if process.returncode:
        raise click.ClickException(f"{' '.join(command)} failed")
    return Cost(time.perf_counter() - began, peak)


class LinearAgent:
    """A random linear map, which counts its own time."""

    def __init__(self) -> None:
        self.weights = np.random.default_rng(0).normal(size=(GAME.board.cells, GAME.num_actions + 1))
        self.seconds = 0.0

    def evaluate(self, boards: Cells) -> dict[str, Floats]:
        began = time.perf_counter()
        outputs = boards.reshape(-1, GAME.board.cells) @ self.weights
        self.seconds += time.perf_counter() - began
        return {"logits": outputs[:, :-1], "value": np.tanh(outputs[:, -1])}


def grading(folder: Path) -> None:
    """The agents are trivial, so nearly all the time is the grader's."""
    agent = LinearAgent()
    began = time.perf_counter()
    grade(agent.evaluate, "standard")
    graders_seconds = time.perf_counter() - began - agent.seconds
    print(f"grade() on the standard suite: {graders_seconds:.2f} s beyond the agent's own time")

    (folder / "agent.py").write_text(TRIVIAL_AGENT)
    cost = run_command("grade", folder / "agent.py:f")
    print(f"the grade command, whole process: {cost.seconds:.2f} s")


def labelling(folder: Path) -> None:
    """Half the rows are in the database, and half are late positions that are searched."""
    rng = np.random.default_rng(0)
    plies = [*range(4, 12), *range(28, 36)]
    for rows in (100_000, 1_000_000):
        games = random_games(GAME, rng.choice(plies, rows), rng)
        lines = [f"{moves},{number}\n" for number, moves in enumerate(games.moves())]
        (folder / "in.csv").write_text("moves,id\n" + "".join(lines))
        cost = run_command("label", folder / "in.csv", "-o", folder / "out.csv")
        print(f"label, {rows:,} rows: {cost.seconds:.0f} s, {cost.peak_megabytes:.0f} MB")


def auditing(folder: Path) -> None:
    rng = np.random.default_rng(0)
    games = random_games(GAME, rng.integers(30, size=100_000), rng)
    np.savez(folder / "buffer.npz", board=games.cells(), pi=games.legal, z=rng.uniform(-1, 1, len(games)))
    cost = run_command("audit", folder / "buffer.npz", "--threads", 1)
    print(f"audit, {len(games):,} rows on one thread: {cost.seconds:.1f} s, {cost.peak_megabytes:.0f} MB")


def proving(_: Path) -> None:
    cost = run_command("exploit", "perfect:ties=centre", "--seat", "first", "--budget", 0)
    print(f"the whole winning tree of perfect:ties=centre: {cost.seconds:.0f} s, {cost.peak_megabytes:.0f} MB")


def building(folder: Path) -> None:
    """How closely a build keeps to `--memory`."""
    seconds = 40
    for depth, memory in ((12, 400), (12, 1000), (16, 400)):
        path = folder / f"{depth}-{memory}.c4db"
        cost = run_command("db", "build", path, "--depth", depth, "--memory", memory, "--time-limit", seconds)
        print(f"db build --depth {depth} --memory {memory}MB, its first {seconds} s: {cost.peak_megabytes:.0f} MB")


def depths(_: Path) -> None:
    """Uniform samples, each searched on one thread with no help from neighbours."""
    rng = np.random.default_rng(0)
    root = Position.from_moves("")
    for ply in range(14, 17):
        states = GAME.uniform_states(ply, 1000, rng)
        solver = Solver(threads=1)
        solver.searcher.prepare().clear()
        began = time.process_time()
        solver.score_states(states)
        seconds_each = (time.process_time() - began) / len(states)
        count = most_positions(root, ply) - most_positions(root, ply - 1)
        hours = seconds_each * count / SECONDS_PER_HOUR
        print(f"ply {ply}: {1000 * seconds_each:.2f} ms each, at most {count:,} positions, {hours:.0f} core-hours")


MEASUREMENTS = {measure.__name__: measure for measure in (grading, labelling, auditing, proving, building, depths)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
def main(names: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or MEASUREMENTS:
            MEASUREMENTS[name](Path(folder))


if __name__ == "__main__":
    main()
