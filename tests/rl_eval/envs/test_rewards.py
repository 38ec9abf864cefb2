"""Rewards, illegal moves and restarts."""

import numpy as np
import pytest

from c4oracle.solver import InputError, Position, PositionError

gymnasium = pytest.importorskip("gymnasium")
env_checker = pytest.importorskip("gymnasium.utils.env_checker")

ID = "c4oracle.rl_eval.envs:c4oracle/Connect4-v1"
OFF_THE_BOARD = 7
AGAINST_PERFECT_WITH_REGRET = {"board": "5x4", "opponent": "perfect", "truth": True, "reward": "regret"}


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"encoding": "pgx", "opponent": {"random": 3, "lookahead:2": 1}, "seat": "second"},
        {"encoding": "kaggle", "board": "4x4", "truth": True, "reward": "regret", "start_plies": (0, 6)},
    ],
)
def test_it_passes_gymnasiums_own_check(settings):
    env_checker.check_env(gymnasium.make(ID, **settings).unwrapped)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_misspelt_setting_is_refused(make):
    with pytest.raises(TypeError, match="oponent"):
        make(ID, oponent="perfect")


def test_it_renders_the_board_as_text():
    env = gymnasium.make(ID, render_mode="ansi", start_plies=5)
    _, info = env.reset(seed=0)
    assert env.render() == str(Position.from_moves(info["moves"]))


def test_following_the_truth_wins_every_won_start():
    envs = gymnasium.make_vec(ID, 16, start_plies=(3, 10), start_value=1, **AGAINST_PERFECT_WITH_REGRET)
    _, info = envs.reset(seed=0)
    assert set(info["value"]) == {1}
    assert set(info["seat"]) == {1, 2}
    games_won = 0
    for _ in range(30):
        best_actions = info["move_scores"].argmax(axis=1)
        _, rewards, ended, _, info = envs.step(best_actions)
        assert rewards.tolist() == np.where(ended, 1, 0).tolist()
        games_won += ended.sum()
    assert games_won > 32


def test_regret_is_paid_at_the_blunder():
    env = gymnasium.make(ID, start_plies=4, start_value=0, **AGAINST_PERFECT_WITH_REGRET)
    for seed in range(10):
        _, info = env.reset(seed=seed)
        worst_action = np.where(info["action_mask"], info["move_scores"], np.inf).argmin()
        value_after = np.sign(info["move_scores"][worst_action])
        _, reward, ended, _, _ = env.step(worst_action)
        result = -1 if ended else 0
        assert reward == result + value_after / 2


def test_an_illegal_move_forfeits_with_a_warning(caplog):
    env = gymnasium.make(ID).unwrapped
    env.reset(seed=0)
    _, reward, ended, _, info = env.step(OFF_THE_BOARD)
    assert reward == -1
    assert ended
    assert info["illegal_action"]
    assert "forfeited" in caplog.text


def test_an_illegal_move_raises_on_request():
    env = gymnasium.make(ID, illegal="raise").unwrapped
    env.reset(seed=0)
    with pytest.raises(PositionError, match="action 7 is illegal"):
        env.step(OFF_THE_BOARD)


def test_settings_that_allow_no_start_are_refused():
    wants_a_drawn_start_won = gymnasium.make(ID, board="4x4", seat="first", start_value=1)
    with pytest.raises(InputError, match="no start"):
        wants_a_drawn_start_won.reset()


def observations_of_a_dozen_steps(vectorization_mode):
    envs = gymnasium.make_vec(ID, 2, vectorization_mode, opponent="lookahead:2")
    observations, _ = envs.reset(seed=1)
    seen = [observations]
    for _ in range(12):
        first_legal_actions = np.argmax(envs.call("action_masks"), axis=1)
        observations, *_ = envs.step(first_legal_actions)
        seen.append(observations)
    envs.close()
    return np.array(seen)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*fork")
def test_subprocess_workers_play_the_same_games():
    assert np.array_equal(observations_of_a_dozen_steps("async"), observations_of_a_dozen_steps("sync"))


def test_the_vector_form_can_restart_in_the_same_step():
    def last_column(boards):
        return np.full(len(boards), 6)

    envs = gymnasium.make_vec(ID, 2, opponent=last_column, seat="first", autoreset_mode="SameStep")
    envs.reset(seed=0)
    # In the first game the learner stacks four; in the second it lets the opponent do so.
    for actions in ([0, 1], [0, 2], [0, 1], [0, 2]):
        observations, rewards, ended, _, info = envs.step(np.array(actions))
    final_stones = np.stack(info["final_obs"]).sum(axis=(1, 2, 3))
    assert rewards.tolist() == [1, -1]
    assert ended.all()
    assert final_stones.tolist() == [7, 8]
    assert not observations.any()
    assert envs.action_masks().all()
