import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import AgentError, grade, load_agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Board, InputError
from tests import naive

A = "226744515337"  # move scores -1 0 -1 7 6 -2 0


def limited(board, columns, depth):
    """Move scores by minimax to a depth, with 0 for anything beyond it."""
    ply, scores = sum(map(len, columns)), []
    for action in range(board.width):
        after = naive.drop(columns, action)
        if len(after[action]) > board.height:
            scores.append(None)
        elif depth and naive.makes_four(after, action):
            scores.append((board.cells + 1 - ply) // 2)
        else:
            scores.append(-naive.best(limited(board, after, depth - 1)) if depth > 1 and ply + 1 < board.cells else 0)
    return scores


@pytest.mark.parametrize("size", ["7x6", "5x5"])
@pytest.mark.parametrize("depth", range(6))
def test_lookahead_equals_limited_minimax(size, depth):
    board, rng = Board.parse(size), np.random.default_rng(depth)
    games = random_games(board, rng.integers(6, board.cells, 12 if depth == 5 else 40), rng)
    reply = load_agent(f"lookahead:{depth}", Oracle(board=board)).reply(games, rng)
    for row, actions in enumerate(games.histories):
        scores = limited(board, naive.columns_of(board, actions[actions >= 0].tolist()), depth)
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
    agent, rng, games = load_agent(name, oracle), np.random.default_rng(0), Games.of(Board(), [moves] * 2000)
    assert agent.reply(games[:1], rng).mixed_strategy[0] == pytest.approx(odds, abs=0.005)
    assert np.bincount(agent.act(games, rng), minlength=7) / 2000 == pytest.approx(odds, abs=0.04)


def test_perfect_gets_a_perfect_grade(db_4x4):
    report = grade("perfect", "all", oracle=Oracle(db_4x4))
    flat = report.to_dict()
    assert report.data["suite"]["positions"] == len(naive.whole_4x4()[0])
    assert flat["perfect_move_rate"] == flat["decisive_good_move_rate"] == flat["value_correlation"] == 1
    assert flat["value_mse"] == flat["q_mse"] == flat["score_regret"] == flat["mirror_move_gap"] == 0


def test_mcts_takes_and_blocks_wins_and_is_seeded():
    games = Games.of(Board(), ["121212", "12121", "44"] * 300)
    replies = [load_agent("mcts:400", Oracle(threads=n)).reply(games, np.random.default_rng(1)) for n in (1, 2)]
    assert (replies[0].action[::3] == 0).all() and (replies[0].action[1::3] == 0).mean() > 0.95
    assert (replies[0].value[::3] == 1).all() and np.exp(replies[0].logits).sum(axis=1) == pytest.approx(400)
    assert (replies[0].q == replies[1].q).all()


@pytest.mark.parametrize(
    "name",
    ["lookahead", "lookahead:x", "lookahead:-1", "mcts:0", "perfect:epsilon=2", "perfect:speed=1", "random:3", "bob"],
)
def test_bad_names(name):
    with pytest.raises(InputError):
        load_agent(name)


def test_a_temperature_needs_a_policy():
    agent = load_agent(
        lambda boards: {"logits": np.tile(np.log([1, 1, 1, 1, 1, 1, 4.0]), (len(boards), 1))}, temperature=2
    )
    assert agent.reply(Games.start(Board(), 1), None).mixed_strategy[0] == pytest.approx([1 / 8] * 6 + [1 / 4])
    with pytest.raises(AgentError, match="no temperature"):
        load_agent(lambda boards: {"action": [0]}, temperature=1).move("")
