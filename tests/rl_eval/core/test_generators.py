"""A seed covers the chance that an agent draws itself, and the caller's generators are left alone."""

import random

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import grade, load_agent, load_suite, match, mine_mistakes

SUITE = load_suite("quick")[:300]
AGENTS = """
import random
import time
import numpy as np

def by_numpy(boards):
    return {"logits": np.random.rand(len(boards), 7), "value": np.random.rand(len(boards))}

def by_python(observation, configuration):
    time.sleep(0.003)  # slow enough to be given a second worker
    return random.choice([column for column in range(7) if not observation.board[column]])
"""
TORCH_AGENT = """
import torch

layer = torch.nn.Linear(42, 7)

def by_torch(boards):
    return {"logits": layer(torch.as_tensor(boards).flatten(1)) + torch.rand(len(boards), 7)}
"""


def by_every_generator(boards):
    return {"logits": np.random.rand(len(boards), 7) + np.arange(7) * random.random()}


def metrics(agent, seed, threads=2):
    return grade(agent, SUITE, seed=seed, check_wiring=False, oracle=Oracle(threads=threads)).metrics


@pytest.mark.slow
@pytest.mark.parametrize("name", ["by_numpy", "by_python", "by_torch"])
def test_a_seed_repeats_an_agent_in_any_number_of_workers(tmp_path, name):
    if name == "by_torch":
        pytest.importorskip("torch")
    (tmp_path / "agent.py").write_text(TORCH_AGENT if name == "by_torch" else AGENTS)
    agent = f"{tmp_path / 'agent.py'}:{name}"
    assert metrics(agent, seed=1) == metrics(agent, seed=1, threads=1) != metrics(agent, seed=2)


CALLS = {
    "grade": lambda seed: metrics(by_every_generator, seed),
    "match": lambda seed: match(by_every_generator, "centre", 10, seed=seed, openings=0, analyse=False).records,
    "mine": lambda seed: mine_mistakes(by_every_generator, 5, min_ply=20, seed=seed).moves,
    "move": lambda seed: [load_agent(by_every_generator).move("", 10 * seed + turn) for turn in range(10)],
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_seed_repeats_an_agent_in_this_process(call):
    assert call(1) == call(1) != call(2)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_the_callers_generators_are_left_as_they_were(call):
    def draws_after(work):
        random.seed(5)
        np.random.seed(5)
        work()
        return random.random(), np.random.rand()

    assert draws_after(lambda: call(1)) == draws_after(lambda: None)
