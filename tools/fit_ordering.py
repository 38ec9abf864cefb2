"""Refine `solver/search/ordering.txt` to lower the nodes that whole solves take.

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

from c4oracle.solver import game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Floats, Integers, States
from c4oracle.solver.common.outputs import write_text
from c4oracle.solver.search.tuned.engine import Engine, make_jobs
from c4oracle.solver.search.tuned.features import FEATURES
from c4oracle.solver.search.tuned.layout import SITUATIONS
from c4oracle.solver.search.tuned.weights import TERMS, WEIGHTS_FILE, format_weights, lay_out, parse_weights

TRIALS = 100  # for each estimate of the gradient
FEWEST_PLIES = 15  # the database has the plies before
MOST_PLIES = 22
FEWEST_NODES = 1_000  # a shorter solve says little about the ordering
MOST_NODES = 150_000
TABLE_BYTES = 1 << 19
SIZE_DISCOUNT = 0.7  # at 1 a trial would count by its relative change in nodes, and at 0 by its absolute change
ROLES = 4  # two players, each attacking or defending; the situations repeat them at each distance


def step_size(term: str) -> float:
    """How far a trial moves a term's weights. Counts of windows are large, so their steps are small."""
    if term not in FEATURES:
        return 110.0
    return 45.0 if "windows" in term else 170.0


STEP_SIZES = np.array([step_size(term) for term in TERMS])


def random_position(rng: np.random.Generator) -> States:
    """A batch of one, after random moves of which none allows a win in one."""
    game = game_for(STANDARD)
    states = game.start(1)
    for _ in range(rng.integers(FEWEST_PLIES, MOST_PLIES + 1)):
        children, legal = game.children(states)
        legal_children = children[legal]
        safe_children = legal_children[~game.can_win(legal_children)]
        if not len(safe_children):
            return random_position(rng)
        states = rng.choice(safe_children, 1)
    return states


def random_step(rng: np.random.Generator) -> Floats:
    """A change to the weights: a part shared by all situations, a part for each role, and a part for each alone."""
    shared = rng.normal(size=(1, len(TERMS)))
    by_role = rng.normal(size=(ROLES, len(TERMS)))
    by_situation = rng.normal(size=(SITUATIONS, len(TERMS)))
    return STEP_SIZES * (0.8 * shared + np.tile(by_role, (SITUATIONS // ROLES, 1)) + 0.6 * by_situation)


def rounded(weights: Floats) -> Integers:
    return weights.round().astype(np.int64)


def nodes_to_solve(engine: Engine, position: States, weights: Floats) -> int:
    """From an empty table, and up to about MOST_NODES."""
    engine.clear()
    engine.weights = lay_out(STANDARD, rounded(weights))
    engine.attempt(make_jobs(position), MOST_NODES)
    return engine.nodes


def gradient(weights: Floats, engine: Engine, rng: np.random.Generator) -> Floats:
    """An estimate of the direction in which solves take more nodes."""
    steps: list[Floats] = []
    changes = []
    while len(steps) < TRIALS:
        position = random_position(rng)
        step = random_step(rng)
        nodes_forward = nodes_to_solve(engine, position, weights + step)
        if nodes_forward <= FEWEST_NODES // 4:
            continue
        nodes_backward = nodes_to_solve(engine, position, weights - step)
        nodes_in_all = nodes_forward + nodes_backward
        if nodes_in_all > 2 * FEWEST_NODES:
            steps.append(step)
            changes.append((nodes_forward - nodes_backward) / nodes_in_all**SIZE_DISCOUNT)
    return np.tensordot(changes, steps, 1) / (TRIALS * np.std(changes))


@click.command(help=__doc__)
@click.option("--minutes", default=10.0)
@click.option("--threads", default=2)
@click.option("--rate", default=1.5, help="The first step size; it falls to 0.")
@click.option("--seed", default=0)
def main(minutes: float, threads: int, rate: float, seed: int) -> None:
    weights = parse_weights(WEIGHTS_FILE.read_text()).astype(np.float64)
    engines = [Engine(STANDARD, TABLE_BYTES) for _ in range(threads)]
    generators = np.random.default_rng(seed).spawn(threads)
    seconds = 60 * minutes
    deadline = time.monotonic() + seconds
    with ThreadPoolExecutor(threads) as pool:
        while time.monotonic() < deadline:
            share_left = (deadline - time.monotonic()) / seconds
            gradients = list(pool.map(partial(gradient, weights), engines, generators))
            weights -= rate * share_left * np.mean(gradients, axis=0)
            write_text(WEIGHTS_FILE, format_weights(rounded(weights)))


if __name__ == "__main__":
    main()
