"""Refine `solver/ordering.txt` to lower the nodes that whole solves take.

    python tools/fit_ordering.py --minutes 10

An evolution strategy: each trial solves a fresh random position twice, with the weights moved one
way and the opposite way, and the weights drift toward the cheaper side. Counting whole solves
rewards what per-node labels miss: moves that lead back to positions already in the table.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import click
import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import STANDARD
from c4oracle.solver.games import bitboards
from c4oracle.solver.search.engine import Engine, make_jobs
from c4oracle.solver.search.kernel.layout import FEATURES, SITUATIONS
from c4oracle.solver.search.weights import WEIGHTS_FILE, lay_out

Weights = NDArray[np.float64]

HEADER = """Move-ordering weights, written by tools/fit_ordering.py. A row for each situation (see
kernel/ordering.py): 24 features, then 24 cells played and 24 cells threatened (see weights.py)."""
WINDOW_COUNTS = 9  # the first features; their values are larger, so their steps are smaller
SPREAD = np.concatenate([np.full(WINDOW_COUNTS, 45.0), np.full(FEATURES - WINDOW_COUNTS, 170.0), np.full(48, 110.0)])
TRIALS = 100
FEWEST_NODES, MOST_NODES = 1_000, 150_000


def random_position(rng: np.random.Generator) -> NDArray[np.int64]:
    """After 10 to 18 random moves, none of which allows a win in one."""
    key = np.array([STANDARD.bottom])
    for _ in range(rng.integers(10, 19)):
        after, legal = bitboards.children(STANDARD, key)
        after = after[legal & ~bitboards.can_win(STANDARD, after)]
        if not len(after):
            return random_position(rng)
        key = rng.choice(after, 1)
    return key


def cost(engine: Engine, key: NDArray[np.int64], weights: Weights, limit: int) -> int:
    engine.clear()
    engine.weights = lay_out(STANDARD, weights.round().astype(np.int64))
    engine.attempt(make_jobs(key), limit)
    return engine.nodes


def gradient(weights: Weights, engine: Engine, rng: np.random.Generator) -> Weights:
    steps, changes = [], []
    while len(steps) < TRIALS:
        key = random_position(rng)
        # A part shared by all situations, a part for each player and role, and a part for each alone.
        shared, role, own = (rng.normal(size=(rows, len(SPREAD))) for rows in (1, 4, SITUATIONS))
        step = SPREAD * (0.8 * shared + np.tile(role, (SITUATIONS // 4, 1)) + 0.6 * own)
        plus = cost(engine, key, weights + step, MOST_NODES)
        if plus > FEWEST_NODES // 4:
            minus = cost(engine, key, weights - step, MOST_NODES)
            if plus + minus > 2 * FEWEST_NODES:
                steps.append(step)
                changes.append((plus - minus) / (plus + minus) ** 0.7)
    return np.tensordot(changes, steps, 1) / (TRIALS * np.std(changes))


@click.command(help=__doc__)
@click.option("--minutes", default=10.0)
@click.option("--threads", default=2)
@click.option("--rate", default=1.5, help="The first step size; it falls to 0.")
@click.option("--seed", default=0)
def main(minutes: float, threads: int, rate: float, seed: int) -> None:
    weights = np.loadtxt(WEIGHTS_FILE)
    engines = [Engine(STANDARD, 1 << 19) for _ in range(threads)]
    generators = np.random.default_rng(seed).spawn(threads)
    deadline = time.monotonic() + 60 * minutes
    with ThreadPoolExecutor(threads) as pool:
        while (left := (deadline - time.monotonic()) / (60 * minutes)) > 0:
            weights -= rate * left * np.mean(list(pool.map(partial(gradient, weights), engines, generators)), axis=0)
            np.savetxt(WEIGHTS_FILE.with_suffix(".tmp"), weights.round(), "%d", header=HEADER)
            WEIGHTS_FILE.with_suffix(".tmp").replace(WEIGHTS_FILE)


if __name__ == "__main__":
    main()
