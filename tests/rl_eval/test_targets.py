"""The learners' arithmetic, on cases small enough to work by hand."""

from dataclasses import replace

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import AgentError, load_agent
from c4oracle.rl_eval.agents.puct import Searching, puct_scores
from c4oracle.rl_eval.agents.value_table import ValueTable
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.replay import Exploring, Steps, self_play
from c4oracle.rl_eval.learning.tabular import Tabular, discounted_returns
from c4oracle.solver import Board, Position

BOARD = Board()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def column(action):
    return load_agent(lambda boards: {"action": np.full(len(boards), action), "value": np.full(len(boards), 0.25)})


def blank(boards):
    return {"value": np.zeros(len(boards)), "logits": np.zeros((len(boards), boards.shape[-1]))}


@pytest.fixture
def steps(rng):
    """The games 1212121, and 2121212 after its first two moves."""
    return self_play(Games.of(BOARD, ["", "21"]), [column(0), column(1)], np.array([[0, 1], [1, 0]]), rng, 10)


def test_self_play_records_each_move_for_its_mover(steps):
    assert steps.game.tolist() == [10] * 7 + [11] * 5
    assert steps.action.tolist() == [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1]
    assert steps.left.tolist() == [6, 5, 4, 3, 2, 1, 0, 4, 3, 2, 1, 0]
    assert steps.result.tolist() == [1, -1, 1, -1, 1, -1, 1, 1, -1, 1, -1, 1]
    assert steps.key[8] == Position.from_moves("212").key and set(steps.value) == {0.25}
    assert (steps.policy.argmax(axis=1) == steps.action).all()


def test_a_drawn_game_is_worth_nothing(rng):
    oracle = Oracle(board="4x4")
    drawn = self_play(Games.start(oracle.board, 1), [load_agent("perfect", oracle)], np.zeros((1, 2), int), rng)
    assert drawn.result.tolist() == [0] * 16


def test_the_replay_drops_whole_games(steps):
    assert [len(steps.newest(capacity)) for capacity in (12, 11, 5, 4, 0)] == [12, 5, 5, 0, 0]


def test_mirroring_moves_the_action_and_policy_too(steps):
    mirrored = steps.mirrored(BOARD, np.arange(12) == 1)
    assert mirrored.key[1] == Position.from_moves("7").key and mirrored.key[2] == steps.key[2]
    assert mirrored.action[:3].tolist() == mirrored.policy[:3].argmax(axis=1).tolist() == [0, 5, 0]


def test_exploring_never_draws_a_full_column(rng):
    chances = Exploring(column(1), 0.6).reply(Games.of(BOARD, ["111111"]), rng).mixed_strategy
    assert chances[0] == pytest.approx([0, 0.5, 0.1, 0.1, 0.1, 0.1, 0.1])


def test_the_table_averages_discounted_returns(steps, rng):
    assert discounted_returns(steps[7:], 0.5).tolist() == [1 / 16, -1 / 8, 1 / 4, -1 / 2, 1]
    table, games = ValueTable(BOARD), Games.of(BOARD, ["1", "7", "4", "2"])
    table.average_in(games.states[:3], np.array([1.0, 0.5, -1.0]))
    table.average_in(games.states[:1], np.array([-0.75]))
    assert table.lookup(games).tolist() == [0.25, 0.25, -1, 0]
    reply = table.reply(Games.of(BOARD, ["", "121212"]), rng)
    assert reply.q.tolist() == [[-0.25, 0, 0, 1, 0, 0, -0.25], [1, 0, 0, 0, 0, 0, 0]]


def test_the_temperature_falls_in_stages():
    learner, seen = Tabular(Oracle(board="4x4"), 0), []
    for learner.games in (0, 49_999, 50_000, 10**7):
        seen.append(learner.players(1)[0][0].temperature)
    assert seen == [1, 1, 0.3, 0.08]


def test_q_targets_mask_full_columns():
    pytest.importorskip("torch")
    from c4oracle.rl_eval.learning.dqn import q_targets

    after = Games.of(BOARD, ["1212121", "111111", "4"])
    next_q = np.tile([0.9, -0.2, 0.4, 0, 0, 0, 0], (3, 1))
    assert q_targets(after, next_q, 0.5) == pytest.approx([1, -0.2, -0.45])
    drawn = Games.of(Board(4, 4), ["2222333314111444"])
    assert q_targets(drawn, np.ones((1, 4)), 0.5).tolist() == [0]


def test_lambda_returns_follow_each_players_own_turns(steps):
    pytest.importorskip("torch")
    from c4oracle.rl_eval.learning.td import lambda_returns

    best_q = np.array([9] * 7 + [9, 9, 0.2, -0.4, 0.6])
    # Third move: 0.5 * (0.75 * 0.6 + 0.25 * 1) = 0.35. First: 0.5 * (0.75 * 0.2 + 0.25 * 0.35).
    assert lambda_returns(steps, best_q, 0.5, 0.25)[7:] == pytest.approx([0.11875, -0.275, 0.35, -1, 1])
    assert lambda_returns(steps, best_q, 1, 1).tolist() == steps.result.tolist()


def test_td_climbs_when_it_wins_and_never_trains_on_held_out_games(rng):
    pytest.importorskip("torch")
    from c4oracle.rl_eval.learning.td import Td

    learner, fitted = Td(Oracle(), 0), []
    learner.games_per_round, learner.fit = 4, lambda steps, _: fitted.append(set(steps.game))
    won = self_play(Games.of(BOARD, ["121212", "3121212"] * 2), [column(0)], np.zeros((4, 2), int), rng)
    learner.learn(replace(won, result=-won.result), won, rng)
    assert (learner.status["score"], learner.status["lookahead"]) == (0, 0)
    learner.learn(won, won, rng)
    assert (learner.status["score"], learner.players(2)[0][1].name) == (1, "lookahead:1")
    assert fitted[0] == {2, 3}


def test_value_targets(steps):
    pytest.importorskip("torch")
    from c4oracle.rl_eval.learning.alphazero import AlphaZero
    from c4oracle.rl_eval.learning.supervised import Supervised

    assert AlphaZero(Oracle(), 0).targets(steps).value[:2].tolist() == [0.625, -0.375]
    learner = Supervised(Oracle(), 0)
    keys = np.array([Position.from_moves("226744515337").key, learner.graded_on[0]])
    labelled = learner.targets(Steps(**vars(steps[:2]) | {"key": keys}))
    assert labelled.value.tolist() == [1] and labelled.policy.tolist() == [[0, 0, 0, 1, 0, 0, 0]]


def test_puct_scores():
    priors, visits, totals = np.array([[0.5, 0.25, 0.25]]), np.array([[2, 1, 0]]), np.array([[1, -1, 0]])
    # The count is 4, and the node's mean (0.4 + 1 - 1) / 4. The bonus is 2 * prior * 2 / (1 + visits).
    assert puct_scores(priors, visits, totals, np.array([0.4]))[0] == pytest.approx([0.5 + 2 / 3, -1 + 0.5, 0.1 + 1])


def test_search_finds_tactics_that_its_network_cannot_see(rng):
    games = Games.of(BOARD, ["121212", "12121", "4455", "111111"])
    reply = load_agent(blank, simulations=600).reply(games, rng)
    assert reply.action[:2].tolist() == [0, 0] and reply.action[2] in (2, 5)
    assert np.exp(reply.logits).sum(axis=1) == pytest.approx([600] * 4) and reply.logits[3, 0] == -np.inf
    assert reply.value[0] > 0.9


def test_root_noise_is_seeded_and_only_on_request():
    def visits(noise, seed):
        agent = Searching(load_agent(blank), 50, noise)
        return agent.reply(Games.start(BOARD, 1), np.random.default_rng(seed)).logits.tolist()

    assert visits(0.25, 1) == visits(0.25, 1) != visits(0.25, 2) and visits(0, 1) == visits(0, 2)


def test_search_passes_histories_on_and_needs_a_value():
    seen = []

    def last_move(planes):
        seen.extend((planes[:, 0] - planes[:, 1]).sum(axis=(1, 2)).tolist())
        return blank(planes)

    load_agent(last_move, encoding="opponent,opponent@1", simulations=20).move("44")
    assert seen == [1] * 21
    with pytest.raises(AgentError, match="cannot guide a search"):
        load_agent(lambda boards: np.zeros((len(boards), 7)), simulations=5).move("")
