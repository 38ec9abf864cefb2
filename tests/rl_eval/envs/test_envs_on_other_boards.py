"""The environments on tic-tac-toe, Gomoku and ConnectX."""

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium")

# ruff: noqa: E402
from c4oracle.db import Oracle
from c4oracle.rl_eval import encode, load_agent
from c4oracle.rl_eval.envs.env import Connect4Env
from c4oracle.rl_eval.envs.vector import Connect4VectorEnv
from c4oracle.solver import InputError, Position, game_for
from c4oracle.solver.common.errors import OutOfReachError

BOARDS = ["tictactoe", "7x7:5:free", "9x7", "5x4:3"]


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("encoding", ["openspiel", "planes:bottom:transposed"])
def test_a_vector_environment_plays_as_single_ones_do(board, encoding):
    settings = {"board": board, "encoding": encoding, "start_plies": (0, 3), "illegal": "raise"}
    ours = Connect4VectorEnv(2, **settings)
    singles = gymnasium.vector.SyncVectorEnv([lambda: Connect4Env(**settings)] * 2)
    _, info = ours.reset(seed=0)
    singles.reset(seed=0)
    ours.action_space.seed(0)
    for _ in range(35):
        actions = ours.action_space.sample(info["action_mask"])
        observations, rewards, *_, info = ours.step(actions)
        single_observations, single_rewards, *_, single_info = singles.step(actions)
        assert observations in ours.observation_space
        assert np.array_equal(observations, encode(info["moves"], encoding, board))
        assert np.array_equal(observations, single_observations)
        assert np.array_equal(rewards, single_rewards)
        assert np.array_equal(info["action_mask"], single_info["action_mask"])


@pytest.mark.parametrize("board", BOARDS)
def test_version_0_plays_whole_games(board):
    envs = Connect4VectorEnv(3, board=board, illegal="raise")
    _, info = envs.reset(seed=0)
    endings = 0
    for _ in range(35):
        _, _, terminated, _, info = envs.step(info["action_mask"].argmax(axis=1))
        endings += terminated.sum()
    assert envs.single_action_space.n == game_for(board).num_actions
    assert endings >= 3


@pytest.mark.parametrize("encoding", ["canonical", "canonical:bottom", "canonical:transposed"])
def test_the_best_moves_of_the_info_draw_with_perfect_play_and_no_regret(encoding):
    env = Connect4Env(board="tictactoe", encoding=encoding, opponent="perfect", truth=True, reward="regret")
    for seed in range(4):
        observation, info = env.reset(seed=seed)
        is_over = False
        while not is_over:
            assert np.array_equal(info["action_mask"], observation.ravel() == 0)
            observation, reward, is_over, _, info = env.step(info["move_scores"].argmax())
            assert reward == 0


def test_a_game_starts_from_cells_and_is_drawn():
    env = Connect4Env("ansi", board="tictactoe", encoding="canonical:bottom")
    observation, _ = env.reset(options={"moves": "b2a1"})
    assert observation.tolist() == [[-1, 0, 0], [0, 1, 0], [0, 0, 0]]
    assert env.render() == str(Position.from_moves("b2a1", "tictactoe"))
    assert env.step(2.0)[-1]["moves"].startswith("b2a1c1")


def test_an_image_has_the_boards_shape():
    assert Connect4Env("rgb_array", board="4x3:3:free").render().shape == (3 * 48, 4 * 48, 3)


def test_a_regret_that_is_out_of_reach_moves_no_game():
    envs = Connect4VectorEnv(oracle=Oracle(board="7x7:5:free", max_nodes=1_000), reward="regret", seat="first")
    envs.reset(seed=0)
    with pytest.raises(OutOfReachError):
        envs.step([24])
    assert envs.action_masks().all()


def test_a_vector_environment_whose_constructor_failed_can_be_closed():
    envs = Connect4VectorEnv.__new__(Connect4VectorEnv)
    with pytest.raises(InputError):
        envs.__init__(board="1x1")
    envs.close()
    assert envs.closed


@pytest.mark.slow
def test_a_saved_sb3_model_plays_as_it_did_in_its_environment(tmp_path):
    maskable = pytest.importorskip("sb3_contrib")
    from c4oracle.rl_eval.sb3 import Connect4VecEnv

    settings = {"board": "4x3:3:free", "encoding": "planes:bottom", "illegal": "raise"}
    model = maskable.MaskablePPO("MlpPolicy", Connect4VecEnv(2, **settings), n_steps=8, batch_size=16, seed=0)
    model.learn(16).save(tmp_path / "model.zip")
    env = Connect4Env(**settings)
    observation, _ = env.reset(options={"moves": "b2a1"})
    action, _ = model.predict(observation, action_masks=env.action_masks(), deterministic=True)
    played = env.step(action)[-1]["moves"][4:6]
    for source in (model, tmp_path / "model.zip"):
        agent = load_agent(source, Oracle(board="4x3:3:free"), encoding="planes:bottom")
        assert game_for("4x3:3:free").action_names[agent.move("b2a1")] == played
