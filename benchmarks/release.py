"""How many times as fast this checkout is as another version. With no names, it runs every measurement.

Install the other first: `pip install --no-deps --target FOLDER WHEEL`. Each run is a new process on one thread, and
the two versions take turns. Their results must be equal.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from benchmarks.costs import GAME, LinearAgent
from benchmarks.workloads import workload
from c4oracle.db import Oracle
from c4oracle.rl_eval import grade
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Position, Solver

ROOT = Path(__file__).parents[1]
CHECKPOINTS = 12
NET = """\
import torch

def Net():
    return torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(42, 64), torch.nn.ReLU(), torch.nn.Linear(64, 7))
"""


class Run(NamedTuple):
    seconds: float
    digest: int = 0
    """Of its results."""


def timed(work: Callable[[], bytes]) -> Run:
    began = time.perf_counter()
    results = work()
    return Run(time.perf_counter() - began, zlib.crc32(results))


def games_in(name: str) -> list[str]:
    return Path(f"{name}.txt").read_text().splitlines()


def warm_oracle() -> Oracle:
    oracle = Oracle(threads=1)
    oracle.searcher.prepare()
    return oracle


def self_play(weak: bool, count: int | None = None) -> Run:
    oracle = warm_oracle()
    boards = GAME.cells(oracle.states_of(games_in("selfplay")[:count]))
    return timed(lambda: oracle.label(boards, weak=weak).move_scores.tobytes())


def steady_self_play() -> Run:
    """As in a training run, whose first batches have decoded most of the database."""
    oracle = warm_oracle()
    earlier, later = np.array_split(GAME.cells(oracle.states_of(games_in("long-selfplay"))), 2)
    oracle.label(earlier, weak=True)
    return timed(lambda: oracle.label(later, weak=True).move_scores.tobytes())


def search(name: str) -> Run:
    solver = Solver(threads=1)
    solver.searcher.prepare()
    states = solver.states_of(games_in(name))
    return timed(lambda: solver.score_states(states).tobytes())


def single_calls(plies: range) -> Run:
    oracle = warm_oracle()
    positions = [Position.from_moves(game) for game in games_in("selfplay") if len(game) in plies]
    list(map(oracle.score, positions))
    return timed(lambda: repr(list(map(oracle.score, 200 * positions))).encode())


def grading() -> Run:
    agent = LinearAgent()
    began = time.perf_counter()
    grade(agent.evaluate, "standard")
    return Run(time.perf_counter() - began - agent.seconds)


def command(*arguments: str) -> Run:
    whole = [sys.executable, "-m", "c4oracle.cli", *arguments]
    return Run(timed(partial(subprocess.check_output, whole, stderr=subprocess.DEVNULL)).seconds)


MEASUREMENTS: dict[str, tuple[Callable[[], Run], float]] = {
    "selfplay-weak": (partial(self_play, weak=True), 2.3),
    "selfplay-steady": (steady_self_play, 2.3),
    "selfplay-exact": (partial(self_play, weak=False), 1.25),
    "first-batch": (partial(self_play, weak=True, count=256), 1.0),
    "ply16": (partial(search, "ply16"), 1.1),
    "L1_R2": (partial(search, "L1_R2"), 1.1),
    "L1_R3": (partial(search, "L1_R3"), 1.1),
    "checkpoints": (partial(command, "grade", "run", "--model", "net.py:Net", "--encoding", "canonical"), 3.0),
    "label": (partial(command, "label", "rows.csv", "-o", "labelled.csv", "--threads", "1"), 2.0),
    "grade": (grading, 2.0),
    "analyze": (partial(command, "analyze", "4453"), 1.0),
    "stored-calls": (partial(single_calls, range(13)), 1.0),
    "late-calls": (partial(single_calls, range(30, 42)), 1.0),
}
"""Each with its target."""


def write_inputs(folder: Path, pons: Path) -> None:
    import torch

    from benchmarks.oracle import self_play_positions

    rng = np.random.default_rng(0)
    for name, count in (("selfplay", 100), ("long-selfplay", 1000)):
        (folder / f"{name}.txt").write_text("\n".join(rng.permutation(self_play_positions(count).moves())) + "\n")
    for name in ("ply16", "L1_R2", "L1_R3"):
        (folder / f"{name}.txt").write_text("\n".join(workload(name, pons).games))
    games = random_games(GAME, rng.choice([*range(4, 12), *range(28, 36)], 1_000_000), rng)
    (folder / "rows.csv").write_text("moves,id\n" + "".join(f"{game},{n}\n" for n, game in enumerate(games.moves())))
    (folder / "net.py").write_text(NET)
    (folder / "run").mkdir()
    for step in range(CHECKPOINTS):
        layers = torch.nn.Flatten(), torch.nn.Linear(42, 64), torch.nn.ReLU(), torch.nn.Linear(64, 7)
        torch.save(torch.nn.Sequential(*layers).state_dict(), folder / "run" / f"step_{step}.pt")


def run_in_a_new_process(name: str, folder: Path, import_path: list[Path]) -> Run:
    code = f"import json, benchmarks.release as r; print(json.dumps(r.MEASUREMENTS[{name!r}][0]()))"
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, import_path)), "OMP_NUM_THREADS": "1"}
    return Run(*json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=folder, env=variables)))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(MEASUREMENTS)))
@click.option("--against", required=True, type=click.Path(exists=True, path_type=Path), help="The other's folder.")
@click.option("--pons", required=True, type=click.Path(exists=True, path_type=Path), help="Of Pons's test sets.")
@click.option("--rounds", default=5, help="The median of this many is shown.")
def main(names: tuple[str, ...], against: Path, pons: Path, rounds: int) -> None:
    print(f"{'work':16}{'other, s':>10}{'this, s':>10}{'ratio':>8}{'target':>8}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        write_inputs(folder, pons)
        paths = [against.resolve(), ROOT], [ROOT]
        for name in names or MEASUREMENTS:
            pairs = [[run_in_a_new_process(name, folder, path) for path in paths] for _ in range(rounds)]
            if len({run.digest for pair in pairs for run in pair}) > 1:
                raise click.ClickException(f"the two versions disagree on {name}")
            theirs, ours = (statistics.median(run.seconds for run in runs) for runs in zip(*pairs, strict=True))
            ratio = statistics.median(other.seconds / this.seconds for other, this in pairs)
            print(f"{name:16}{theirs:10.3f}{ours:10.3f}{ratio:8.2f}{MEASUREMENTS[name][1]:8.2f}", flush=True)


if __name__ == "__main__":
    main()
