"""Time and memory of grading, labelling and building. With no names, it runs every measurement."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np

from benchmarks.solver import peak_megabytes
from c4oracle.db.building.listing import most_positions
from c4oracle.rl_eval import grade
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Position, Solver
from c4oracle.solver.board import STANDARD
from c4oracle.solver.games.uniform import uniform_keys


def command(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a c4oracle process."""
    began, peak = time.perf_counter(), 0.0
    line = [sys.executable, "-m", "c4oracle.cli", *map(str, arguments)]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, peak_megabytes(process.pid) or 0)
            time.sleep(0.01)
    if process.returncode:
        raise click.ClickException(f"{' '.join(line)} failed")
    return time.perf_counter() - began, peak


def grading(folder: Path) -> None:
    """The agent is a random linear map, so nearly all the time is the grader's."""
    weights, own = np.random.default_rng(0).normal(size=(42, 8)), []

    def agent(boards: np.ndarray) -> dict[str, np.ndarray]:
        began, outputs = time.perf_counter(), boards.reshape(-1, 42) @ weights
        own.append(time.perf_counter() - began)
        return {"logits": outputs[:, :7], "value": np.tanh(outputs[:, 7])}

    began = time.perf_counter()
    grade(agent, "standard")
    print(f"grade() on the standard suite: {time.perf_counter() - began - sum(own):.2f} s beyond the agent's own time")
    (folder / "agent.py").write_text("def f(boards):\n    return {'logits': boards[:, 5], 'value': boards[:, 5, 3]}\n")
    print(f"the grade command, whole process: {command('grade', folder / 'agent.py:f')[0]:.2f} s")


def labelling(folder: Path) -> None:
    """Half the rows are in the database, and half are late positions that are searched."""
    rng = np.random.default_rng(0)
    for rows in (100_000, 1_000_000):
        games = random_games(STANDARD, rng.choice([*range(4, 12), *range(28, 36)], rows), rng)
        (folder / "in.csv").write_text("moves,id\n" + "".join(f"{m},{n}\n" for n, m in enumerate(games.moves())))
        seconds, peak = command("label", folder / "in.csv", "-o", folder / "out.csv")
        print(f"label, {rows:,} rows: {seconds:.0f} s, {peak:.0f} MB")


def building(folder: Path) -> None:
    for depth, memory in ((12, 400), (12, 1000), (16, 400)):
        arguments = "--depth", depth, "--memory", memory, "--time-limit", 40
        peak = command("db", "build", folder / f"{depth}-{memory}.c4db", *arguments)[1]
        print(f"db build --depth {depth} --memory {memory}MB, its first 40 s: {peak:.0f} MB")


def depths(_: Path) -> None:
    """Uniform samples, each searched on one thread with no help from neighbours."""
    rng, root = np.random.default_rng(0), Position.from_moves("")
    for ply in range(12, 17):
        solver, keys = Solver(threads=1), uniform_keys(STANDARD, ply, 1000, rng)
        solver.searcher.prepare().clear()
        began = time.process_time()
        solver.score_states(keys)
        each, count = (
            (time.process_time() - began) / len(keys),
            most_positions(root, ply) - most_positions(root, ply - 1),
        )
        print(
            f"ply {ply}: {1000 * each:.2f} ms each, at most {count:,} positions, {each * count / 3600:.0f} core-hours"
        )


MEASUREMENTS = {measure.__name__: measure for measure in (grading, labelling, building, depths)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
def main(names: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in names or MEASUREMENTS:
            MEASUREMENTS[name](Path(folder))


if __name__ == "__main__":
    main()
