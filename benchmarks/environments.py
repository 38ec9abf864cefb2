"""Steps a second of the environments against `random`, beside PettingZoo's `connect_four_v3`.

A step of ours is two moves, the learner's and the reply, and a step of PettingZoo's is one. Both rates are printed.
Every learner draws its moves with `action_space.sample(mask)`, and resets are in the time. The environments take
turns, and the figure is the median round by CPU time. It fails if one v1 environment makes fewer steps than PettingZoo.
"""

import statistics
import time
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import click
import gymnasium
import numpy as np
from pettingzoo.classic import connect_four_v3

ID = "c4oracle.rl_eval.envs:c4oracle/Connect4-v1"
BATCH = 256
OURS = "Connect4-v1"
THEIRS = "connect_four_v3"


class Work(NamedTuple):
    """What one call of `step` did."""

    steps: int
    moves: int


class Rates(NamedTuple):
    steps: float
    moves: float


def single_steps() -> Iterator[Work]:
    env = gymnasium.make(ID, opponent="random")
    env.action_space.seed(0)
    _, info = env.reset(seed=0)
    while True:
        plies_before = len(info["moves"])
        action = env.action_space.sample(info["action_mask"].view(np.int8))
        _, _, terminated, _, info = env.step(action)
        yield Work(1, len(info["moves"]) - plies_before)
        if terminated:
            _, info = env.reset()


def pettingzoo_steps() -> Iterator[Work]:
    """A finished game is reset at once, which spares it the steps that only remove its players."""
    env = connect_four_v3.env()
    env.reset(seed=0)
    action_space = env.action_space(env.agent_selection)
    action_space.seed(0)
    while True:
        observation, _, terminated, _, _ = env.last()
        if terminated:
            env.reset()
        else:
            env.step(action_space.sample(observation["action_mask"]))
            yield Work(1, 1)


def vector_steps() -> Iterator[Work]:
    """This learner draws for the whole batch at once, as a network would."""
    envs = gymnasium.make_vec(ID, BATCH, opponent="random", autoreset_mode="SameStep")
    rng = np.random.default_rng(0)
    _, info = envs.reset(seed=0)
    while True:
        mask = info["action_mask"]
        _, rewards, _, _, info = envs.step((rng.random(mask.shape) * mask).argmax(axis=1))
        unanswered = int((rewards > 0).sum())
        yield Work(BATCH, 2 * BATCH - unanswered)


def timed(steps: Iterator[Work], calls: int) -> Rates:
    began = time.process_time()
    done = list(islice(steps, calls))
    seconds = time.process_time() - began
    return Rates(sum(work.steps for work in done) / seconds, sum(work.moves for work in done) / seconds)


@click.command(help=__doc__)
@click.option("--rounds", default=15, show_default=True, help="The turns that each environment takes.")
def main(rounds: int) -> None:
    entrants = {
        THEIRS: (pettingzoo_steps(), 1000),
        OURS: (single_steps(), 1000),
        f"{OURS}, {BATCH} at once": (vector_steps(), 20),
    }
    results: dict[str, list[Rates]] = {name: [] for name in entrants}
    for _ in range(rounds):
        for name, (steps, calls) in entrants.items():
            results[name].append(timed(steps, calls))
    medians = {name: Rates(*map(statistics.median, zip(*rates, strict=True))) for name, rates in results.items()}
    for name, rates in medians.items():
        click.echo(f"{name:26}{rates.steps:9,.0f} steps/s{rates.moves:9,.0f} moves/s")
    if medians[OURS].steps < medians[THEIRS].steps:
        raise click.ClickException(f"{OURS} makes fewer steps a second than {THEIRS}")


if __name__ == "__main__":
    main()
