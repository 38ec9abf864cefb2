"""The tree search that a network guides."""

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, load_agent
from c4oracle.rl_eval.agents.puct import Searching, puct_scores
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import game_for

GAME = game_for("7x6")


def blank(boards):
    """A network with no opinion."""
    return {"value": np.zeros(len(boards)), "logits": np.zeros((len(boards), GAME.num_actions))}


def test_a_moves_score_is_its_mean_plus_its_bonus():
    scores = puct_scores(
        priors=np.array([[0.5, 0.25, 0.25]]),
        visits=np.array([[2, 1, 0]]),
        totals=np.array([[1, -1, 0]]),
        values=np.array([0.4]),
        exploration=2,
    )
    # The count is 4, and the node's mean (0.4 + 1 - 1) / 4. The bonus is 2 * prior * 2 / (1 + visits).
    assert scores[0] == pytest.approx([0.5 + 2 / 3, -1 + 0.5, 0.1 + 1])


@pytest.mark.slow
def test_search_finds_tactics_that_its_network_cannot_see():
    simulations = 600
    games = Games.of(GAME, ["121212", "12121", "4455", "111111"])
    win, block, fork, full_column = range(4)
    reply = load_agent(blank, simulations=simulations).reply(games, np.random.default_rng(0))
    assert reply.action[win] == 0
    assert reply.value[win] > 0.9
    assert reply.action[block] == 0
    assert reply.action[fork] in (2, 5)
    assert reply.logits[full_column, 0] == -np.inf
    assert np.exp(reply.logits).sum(axis=1) == pytest.approx([simulations] * len(games))


def root_logits(noise, seed):
    agent = Searching(load_agent(blank), simulations=50, noise=noise)
    return agent.reply(Games.start(GAME, 1), np.random.default_rng(seed)).logits.tolist()


def test_root_noise_follows_the_seed():
    assert root_logits(noise=0.25, seed=1) == root_logits(noise=0.25, seed=1)
    assert root_logits(noise=0.25, seed=1) != root_logits(noise=0.25, seed=2)


def test_without_noise_the_seed_makes_no_difference():
    assert root_logits(noise=0, seed=1) == root_logits(noise=0, seed=2)


def test_search_passes_histories_on():
    simulations = 20
    stones_added_by_last_move = []

    def network(planes):
        added = planes[:, 0] - planes[:, 1]
        stones_added_by_last_move.extend(added.sum(axis=(1, 2)).tolist())
        return blank(planes)

    load_agent(network, encoding="opponent,opponent@1", simulations=simulations).move("44")
    assert stones_added_by_last_move == [1] * (simulations + 1)


def test_search_needs_a_value():
    def policy_only(boards):
        return np.zeros((len(boards), GAME.num_actions))

    with pytest.raises(AgentError, match="cannot guide a search"):
        load_agent(policy_only, simulations=5).move("")
