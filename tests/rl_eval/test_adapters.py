"""Our agents inside other frameworks."""

import numpy as np
import pytest

from c4oracle.rl_eval import encode, kaggle_agent, load_agent, openspiel_bot, pettingzoo_policy
from c4oracle.solver import Position

SECOND_PLAYER_WINS = [-1, 1]


@pytest.mark.slow
def test_whole_games_inside_pettingzoo():
    env = pytest.importorskip("pettingzoo.classic.connect_four_v3").env()
    policies = {"player_0": pettingzoo_policy("lookahead:4", seed=0), "player_1": pettingzoo_policy("random", seed=0)}
    for seed in range(5):
        env.reset(seed=seed)
        moves = ""
        while not Position.from_moves(moves).is_over:
            observation, *_ = env.last()
            assert np.array_equal(observation["observation"], encode([moves], "pettingzoo")[0])
            action = policies[env.agent_selection](observation)
            env.step(action)
            moves += str(action + 1)
        assert Position.from_moves(moves).winner == 1
        assert env.rewards["player_0"] == 1


@pytest.mark.parametrize(("encoding", "is_egocentric"), [("openspiel", False), ("openspiel-egocentric", True)])
def test_whole_games_inside_openspiel(encoding, is_egocentric):
    pyspiel = pytest.importorskip("pyspiel")
    game = pyspiel.load_game("connect_four", {"egocentric_obs_tensor": is_egocentric})
    bots = [openspiel_bot("random", seed=0), openspiel_bot("lookahead:4", seed=0)]
    for _ in range(3):
        state = game.new_initial_state()
        while not state.is_terminal():
            moves = "".join(str(action + 1) for action in state.history())
            assert state.observation_tensor() == encode([moves], encoding).ravel().tolist()
            state.apply_action(bots[state.current_player()].step(state))
        assert state.returns() == SECOND_PLAYER_WINS
    assert pyspiel.evaluate_bots(game.new_initial_state(), bots, 0) == SECOND_PLAYER_WINS


@pytest.mark.parametrize(("moves", "only_good_action"), [("226744515337", 3), ("12121", 0)])
def test_the_kaggle_function_plays_as_its_agent_does(oracle, moves, only_good_action):
    submission = kaggle_agent("perfect", oracle=oracle)
    assert load_agent(submission).move(moves) == only_good_action
