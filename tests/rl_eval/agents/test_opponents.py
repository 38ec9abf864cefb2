import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import AgentError, grade, load_agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import InputError, game_for
from tests import naive

GAME = game_for("7x6")
A = "226744515337"  # move scores -1 0 -1 7 6 -2 0


def limited_minimax(board, columns, depth):
    """Move scores by minimax to a depth, with 0 for anything beyond it."""
    ply = sum(map(len, columns))
    scores = []
    for action in range(board.width):
        after = naive.drop(columns, action)
        if len(after[action]) > board.height:
            scores.append(None)
        elif depth > 0 and naive.makes_four(after, action):
            scores.append((board.cells + 1 - ply) // 2)
        elif depth > 1 and ply + 1 < board.cells:
            scores.append(-naive.best(limited_minimax(board, after, depth - 1)))
        else:
            scores.append(0)
    return scores


@pytest.mark.parametrize("size", ["7x6", "5x5"])
@pytest.mark.parametrize("depth", [0, 1, 2, 3, *(pytest.param(depth, marks=pytest.mark.slow) for depth in (4, 5))])
def test_lookahead_equals_limited_minimax(size, depth):
    game = game_for(size)
    rng = np.random.default_rng(depth)
    games = random_games(game, rng.integers(6, game.max_plies, 12 if depth == 5 else 40), rng)
    reply = load_agent(f"lookahead:{depth}", Oracle(board=size)).reply(games, rng)
    for row, actions in enumerate(games.histories):
        scores = limited_minimax(game.board, naive.columns_of(game.board, actions[actions >= 0].tolist()), depth)
        assert reply.value[row] == np.sign(naive.best(scores))
        assert (reply.mixed_strategy[row] > 0).tolist() == [score == naive.best(scores) for score in scores]


@pytest.mark.parametrize(
    ("name", "moves", "odds"),
    [
        ("perfect", A, [0, 0, 0, 1, 0, 0, 0]),
        ("perfect", "55466554422442623", [0, 0.5, 0, 0, 0.5, 0, 0]),
        ("perfect:ties=centre", "55466554422442623", [0, 0, 0, 0, 1, 0, 0]),
        ("perfect:ties=value", A, [0, 0, 0, 0.5, 0.5, 0, 0]),
        ("perfect:epsilon=0.7", A, [0.1, 0.1, 0.1, 0.4, 0.1, 0.1, 0.1]),
        ("perfect:temperature=1", A, [0, 0, 0, 0.73, 0.27, 0, 0]),
        ("random", "111111", [0, *[1 / 6] * 6]),
    ],
)
def test_moves_follow_the_stated_odds(oracle, name, moves, odds):
    agent = load_agent(name, oracle)
    rng = np.random.default_rng(0)
    games = Games.of(GAME, [moves])[[0] * 2000]
    assert agent.reply(games[:1], rng).mixed_strategy[0] == pytest.approx(odds, abs=0.005)
    assert np.bincount(agent.act(games, rng), minlength=7) / 2000 == pytest.approx(odds, abs=0.04)


@pytest.mark.slow
def test_perfect_gets_a_perfect_grade(oracle_4x4):
    report = grade("perfect", "all", oracle=oracle_4x4)
    assert report.suite.positions == len(naive.whole_4x4()[0])
    for name in ("perfect_move_rate", "decisive_good_move_rate", "value_correlation"):
        assert report.metrics[name].estimate == 1
    for name in ("value_mse", "q_mse", "score_regret", "mirror_move_gap"):
        assert report.metrics[name].estimate == 0


def mcts_reply(moves, threads=1):
    agent = load_agent("mcts:400", Oracle(threads=threads))
    return agent.reply(Games.of(GAME, [moves] * 300), np.random.default_rng(1))


def test_mcts_takes_a_win():
    reply = mcts_reply("121212")
    assert set(reply.action) == {0}
    assert set(reply.value) == {1}


def test_mcts_blocks_a_win():
    assert (mcts_reply("12121").action == 0).mean() > 0.95


def test_the_policy_of_mcts_is_its_visits():
    assert np.exp(mcts_reply("44").logits).sum(axis=1) == pytest.approx(400)


def test_mcts_is_the_same_on_any_number_of_threads():
    assert mcts_reply("44", threads=1).q.tolist() == mcts_reply("44", threads=2).q.tolist()


@pytest.mark.parametrize(
    "name",
    ["lookahead", "lookahead:x", "lookahead:-1", "mcts:0", "perfect:epsilon=2", "perfect:speed=1", "random:3", "bob"],
)
def test_bad_names(name):
    with pytest.raises(InputError):
        load_agent(name)


def test_a_temperature_flattens_a_policy():
    agent = load_agent(lambda boards: {"logits": np.log([[1, 1, 1, 1, 1, 1, 4]])}, temperature=2)
    assert agent.reply(Games.start(GAME, 1), None).mixed_strategy[0] == pytest.approx([1 / 8] * 6 + [1 / 4])


def test_a_temperature_needs_a_policy():
    with pytest.raises(AgentError, match="no temperature"):
        load_agent(lambda boards: {"action": [0]}, temperature=1).move("")
