"""From a grade to a better agent. docs/tutorial.md goes through it step by step.

python examples/tutorial.py           # the whole of it
python examples/tutorial.py --short   # a small part of the training
"""

import argparse
import copy
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium
import numpy as np
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

from c4oracle.db import Oracle
from c4oracle.rl_eval import Answers, compare, grade, load_agent, match, mine_mistakes

ENVIRONMENT = "c4oracle.rl_eval.envs:c4oracle/Connect4-v1"
ENCODING = "planes"
CHANNELS = 32
GAMES_AT_ONCE = 64
ENTROPY_BONUS = 0.1
BATCH_SIZE = 256
OPENING_PLIES = 4
ILLEGAL_LOGIT = -1e9


@dataclass(frozen=True)
class Effort:
    updates_against_random: int = 300
    mining_rounds: int = 3
    mistakes_per_round: int = 10_000
    epochs_per_round: int = 4
    min_ply: int = 0
    """Openings are the slowest positions to label."""
    suite: str = "standard"
    match_games: int = 1000


SHORT = Effort(10, mining_rounds=1, mistakes_per_round=3000, min_ply=16, suite="quick", match_games=100)


class Network(nn.Module):
    """Three convolutions, a policy and a value."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(2, CHANNELS, 5, padding=2),
            nn.ReLU(),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.policy = nn.Linear(CHANNELS * 6 * 7, 7)
        self.value = nn.Linear(CHANNELS * 6 * 7, 1)

    def forward(self, planes: Tensor) -> dict[str, Tensor]:
        features = self.body(planes)
        return {"logits": self.policy(features), "value": self.value(features).tanh().squeeze(1)}


class Moves(NamedTuple):
    """The network's moves in a batch of games, a row for each."""

    planes: Tensor
    legal: Tensor
    actions: Tensor
    games: Tensor


def policy_of(logits: Tensor, legal: Tensor) -> Categorical:
    return Categorical(logits=logits.masked_fill(~legal, ILLEGAL_LOGIT))


@torch.no_grad()
def play_games(network: Network, envs: gymnasium.vector.VectorEnv) -> tuple[Moves, Tensor]:
    """One game in each environment: the moves, and each game's result."""
    observations, info = envs.reset()
    is_playing = np.ones(envs.num_envs, bool)
    results = np.zeros(envs.num_envs, np.float32)
    steps = []
    while is_playing.any():
        planes = torch.as_tensor(observations)
        legal = torch.as_tensor(info["action_mask"]).bool()
        actions = policy_of(network(planes)["logits"], legal).sample()
        games = torch.as_tensor(np.flatnonzero(is_playing))
        steps.append(Moves(planes[games], legal[games], actions[games], games))
        observations, rewards, is_over, _, info = envs.step(actions.numpy())
        results += rewards * is_playing
        is_playing &= ~is_over
    return Moves(*map(torch.cat, zip(*steps, strict=True))), torch.as_tensor(results)


def train_against_random(network: Network, updates: int, seed: int) -> None:
    """REINFORCE, with the value as its baseline."""
    envs = gymnasium.make_vec(ENVIRONMENT, GAMES_AT_ONCE, opponent="random", encoding=ENCODING)
    envs.reset(seed=seed * GAMES_AT_ONCE)
    optimiser = torch.optim.Adam(network.parameters(), lr=1e-3)
    for _ in range(updates):
        moves, results = play_games(network, envs)
        outputs = network(moves.planes)
        policy = policy_of(outputs["logits"], moves.legal)
        advantages = results[moves.games] - outputs["value"]
        policy_loss = -advantages.detach() * policy.log_prob(moves.actions) - ENTROPY_BONUS * policy.entropy()
        take_step(optimiser, (policy_loss + advantages**2).mean())


def train_on(network: Network, mined: list[Answers], epochs: int) -> None:
    """Move the policy onto the good moves, and the value onto the truth."""
    planes = torch.as_tensor(np.concatenate([answers.observations() for answers in mined]))
    legal = torch.as_tensor(np.concatenate([answers.labels.legal for answers in mined]))
    good = torch.as_tensor(np.concatenate([answers.labels.good for answers in mined]))
    values = torch.as_tensor(np.concatenate([answers.labels.values for answers in mined])).float()

    # A mirror image has the same labels, in the other order.
    planes, legal, good = (torch.cat([each, each.flip(-1)]) for each in (planes, legal, good))
    values = values.repeat(2)

    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(planes)).split(BATCH_SIZE)]
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, max_lr=3e-3, total_steps=len(batches))
    for rows in batches:
        outputs = network(planes[rows])
        log_policy = policy_of(outputs["logits"], legal[rows]).logits
        policy_loss = -log_policy.masked_fill(~good[rows], ILLEGAL_LOGIT).logsumexp(dim=1).mean()
        value_loss = nn.functional.mse_loss(outputs["value"], values[rows])
        take_step(optimiser, policy_loss + value_loss)
        schedule.step()


def take_step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def main(effort: Effort, seed: int) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # the results then do not depend on the number of cores
    oracle = Oracle()
    network = Network()

    print("1. Train a small network against random play\n")
    train_against_random(network, effort.updates_against_random, seed)
    before = load_agent(copy.deepcopy(network), oracle, encoding=ENCODING, name="before")
    against_random = match(before, "random", effort.match_games, openings=0, analyse=False, oracle=oracle)
    print(f"It wins {against_random.wins} of {effort.match_games} games.")

    print("\n2. Grade it\n")
    print(grade(before, effort.suite, oracle=oracle))

    print("\n3. Mine its mistakes, and train on them\n")
    after = load_agent(network, oracle, encoding=ENCODING, name="after")  # it follows the network as that learns
    size = effort.mistakes_per_round
    mined = []
    for number in range(effort.mining_rounds):
        round_seed = seed * effort.mining_rounds + number
        fresh = mine_mistakes(
            after, size, others=size, min_ply=effort.min_ply, weak=True, seed=round_seed, oracle=oracle
        )
        mined.append(fresh)
        train_on(network, mined, effort.epochs_per_round)
        print(f"Round {number + 1}: trained on {sum(map(len, mined)):,} positions.")

    print("\n4. Grade it again\n")
    comparison = compare([before, after], effort.suite, oracle=oracle)
    print(comparison.reports[1])
    gain = comparison.differences[0].metrics["decisive_good_move_rate"]
    print(f"\nGain: {100 * gain.estimate:.1f} points ({100 * gain.low:.1f} to {100 * gain.high:.1f}).")

    print("\n5. Play it against its old self\n")
    print(match(after, before, effort.match_games, openings=OPENING_PLIES, analyse=False, oracle=oracle))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--short", action="store_true", help="Check that it runs, in some seconds.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    main(SHORT if arguments.short else Effort(), arguments.seed)
