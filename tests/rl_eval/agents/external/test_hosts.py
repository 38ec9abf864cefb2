"""Tic-tac-toe, m,n,k games and ConnectX, against the packages that have them."""

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import encode, kaggle_agent, load_agent, openspiel_bot, pettingzoo_policy
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, game_for

RETURNS = {0: [0, 0], 1: [1, -1], 2: [-1, 1]}
OPENSPIEL = {
    "tictactoe": "tic_tac_toe",
    "4x3:3:free": "mnk(m=4,n=3,k=3)",
    "3x5:3:free": "mnk(m=3,n=5,k=3)",
    "7x7:5:free": "mnk(m=7,n=7,k=5)",
    "5x4:3": "connect_four(columns=5,rows=4,x_in_row=3)",
    "9x7": "connect_four(columns=9,rows=7)",
    "7x6:5": "connect_four(x_in_row=5)",
}


@pytest.mark.parametrize("board", OPENSPIEL)
def test_whole_games_agree_with_openspiel(board):
    host = pytest.importorskip("pyspiel").load_game(OPENSPIEL[board])
    bot = openspiel_bot("random", seed=0)
    encoding = Encoding.parse("openspiel")
    assert encoding.numbering(Board.parse(board)).actions is None
    for _ in range(4):
        state = host.new_initial_state()
        games = Games.start(game_for(board), 1)
        while not state.is_terminal():
            observation = np.reshape(state.observation_tensor(), (1, *host.observation_tensor_shape()))
            assert np.array_equal(encoding.encode(games), observation)
            assert np.array_equal(encoding.decode(observation, games.board)[0], games.cells())
            assert games.legal[0].tolist() == state.legal_actions_mask()
            action = bot.step(state)
            state.apply_action(action)
            games = games.play(np.array([action]))
        assert games.finished[0]
        assert state.returns() == RETURNS[games.winners[0]]


def test_whole_games_agree_with_pettingzoo():
    env = pytest.importorskip("pettingzoo.classic.tictactoe_v3").env()
    policy = pettingzoo_policy("random", seed=0)
    for seed in range(20):
        env.reset(seed=seed)
        games = Games.start(game_for("tictactoe"), 1)
        while not any(env.terminations.values()):
            observation, *_ = env.last()
            assert np.array_equal(observation["observation"], encode(games.moves(), "pettingzoo", "tictactoe")[0])
            assert np.array_equal(observation["action_mask"], games.legal[0])
            action = policy(observation)
            env.step(action)
            games = games.play(np.array([action]))
        assert games.finished[0]
        assert list(env.rewards.values()) == RETURNS[games.winners[0]]


def test_an_openspiel_bot_finds_the_win_on_a_board_that_is_not_square():
    state = pytest.importorskip("pyspiel").load_game("mnk(m=4,n=3,k=3)").new_initial_state()
    for action in (1, 0, 6, 4):
        state.apply_action(action)
    assert openspiel_bot("lookahead:1").step(state) == 11


def test_a_kaggle_function_plays_the_hosts_line():
    observation = {"board": [0] * 10 + [2, 2, 0, 0, 0, 1, 1, 0, 0, 0], "mark": 1}
    assert kaggle_agent("lookahead:1")(observation, {"rows": 4, "columns": 5, "inarow": 3}) == 2


@pytest.mark.slow
def test_a_kaggle_agent_is_asked_just_as_kaggle_asks():
    env = pytest.importorskip("kaggle_environments").make("connectx", {"rows": 4, "columns": 5, "inarow": 3})
    asked = []

    def leftmost(observation, configuration):
        asked.append(
            (observation.board, observation.mark, [configuration[key] for key in ("rows", "columns", "inarow")])
        )
        return observation.board.index(0)

    last_step = env.run([leftmost, leftmost])[-1]
    by_kaggle = asked.copy()
    asked.clear()
    agent = load_agent(leftmost, Oracle(board="5x4:3"))
    games = Games.start(game_for("5x4:3"), 1)
    while not games.finished[0]:
        games = games.play(agent.act(games, np.random.default_rng(0)))
    assert asked == by_kaggle
    assert [player.reward for player in last_step] == RETURNS[games.winners[0]]


def test_a_kaggle_agent_is_refused_where_a_move_is_a_cell():
    with pytest.raises(AgentError, match="a move on 3x3:3:free is a cell"):
        load_agent(lambda observation, configuration: 0, Oracle(board="tictactoe"))
