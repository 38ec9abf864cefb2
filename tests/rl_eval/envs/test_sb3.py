"""The VecEnv and the grading callback for Stable-Baselines3, and the example that uses them."""

import csv
import runpy

import numpy as np
import pytest

from c4oracle.rl_eval import grade, load_report, load_suite
from c4oracle.solver import InputError
from tests.support import ROOT

sb3_contrib = pytest.importorskip("sb3_contrib")

import gymnasium  # noqa: E402
from stable_baselines3.common.logger import configure  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize  # noqa: E402

from c4oracle.rl_eval.sb3 import Connect4VecEnv, GradeCallback  # noqa: E402

ID = "c4oracle.rl_eval.envs:c4oracle/Connect4-v1"
GAMES = 4
ROLLOUT_STEPS = 16
SUITE = load_suite("quick")[::10]
HEADLINE = "decisive_good_move_rate"


def small_model(envs):
    n_steps = ROLLOUT_STEPS // envs.num_envs
    return sb3_contrib.MaskablePPO("MlpPolicy", envs, n_steps=n_steps, batch_size=ROLLOUT_STEPS, n_epochs=1, seed=0)


def test_it_agrees_with_dummy_vec_env():
    settings = {"opponent": ["random", "centre"], "start_plies": (0, 20), "max_episode_steps": 4}
    ours = Connect4VecEnv(GAMES, **settings)
    theirs = DummyVecEnv([lambda: gymnasium.make(ID, **settings)] * GAMES)
    for envs in (ours, theirs):
        envs.seed(3)
        envs.set_options([{}, {"moves": "121212"}, {}, {}])
    np.testing.assert_equal(ours.reset(), theirs.reset())
    truncations = set()
    for _ in range(20):
        masks = ours.env_method("action_masks")
        np.testing.assert_equal(masks, theirs.env_method("action_masks"))
        actions = np.argmax(masks, axis=1)
        results = ours.step(actions)
        np.testing.assert_equal(results, theirs.step(actions))
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
        truncations |= {info["TimeLimit.truncated"] for info in results[-1] if "terminal_observation" in info}
    assert truncations == {True, False}


def test_a_seed_is_used_once():
    envs = Connect4VecEnv(GAMES, start_plies=10)
    envs.seed(0)
    assert not np.array_equal(envs.reset(), envs.reset())


def test_an_unknown_option_is_refused():
    envs = Connect4VecEnv(GAMES)
    envs.set_options({"move": "4"})
    with pytest.raises(InputError, match="no option 'move'"):
        envs.reset()


def test_vec_monitor_sees_the_episodes():
    envs = VecMonitor(Connect4VecEnv(1, starts=["121212"]))
    envs.reset()
    *_, (info,) = envs.step(np.array([0]))
    assert (info["episode"]["r"], info["episode"]["l"]) == (1, 1)


@pytest.mark.slow
def test_the_callback_keeps_logs_and_saves_its_reports(tmp_path):
    model = small_model(VecMonitor(Connect4VecEnv(GAMES, encoding="pettingzoo", illegal="raise")))
    model.set_logger(configure(str(tmp_path), ["csv", "log"]))
    callback = GradeCallback(2 * ROLLOUT_STEPS, SUITE, save_to=tmp_path / "grades")
    model.learn(3 * ROLLOUT_STEPS, callback)
    model.logger.close()
    with (tmp_path / "progress.csv").open() as file:
        logged = [float(row[f"grade/{HEADLINE}"]) for row in csv.DictReader(file) if row[f"grade/{HEADLINE}"]]
    assert list(callback.reports) == [0, 32, 48]
    assert callback.reports[48].metrics == grade(model, SUITE, encoding="pettingzoo", check_wiring=False).metrics
    assert logged == [report.to_dict()[HEADLINE] for report in callback.reports.values()]
    assert load_report(tmp_path / "grades" / "step-48.json").agent == "step-48"


@pytest.mark.slow
def test_the_callback_normalises_as_training_does():
    envs = VecNormalize(Connect4VecEnv(GAMES, start_plies=(0, 20)))
    model = small_model(envs)
    callback = GradeCallback(suite=SUITE)
    model.learn(ROLLOUT_STEPS, callback)

    def moves(observations):
        inputs, _ = model.policy.obs_to_tensor(envs.normalize_obs(observations))
        return {"logits": model.policy.get_distribution(inputs).distribution.logits.detach()}

    assert callback.reports[ROLLOUT_STEPS].metrics == grade(moves, SUITE, encoding="planes", check_wiring=False).metrics


@pytest.mark.slow
def test_the_callback_follows_the_board_of_single_environments():
    model = small_model(DummyVecEnv([lambda: gymnasium.make(ID, board="5x4")]))
    callback = GradeCallback(suite=["12", "33", "451"])
    model.learn(ROLLOUT_STEPS, callback)
    assert callback.reports[0].suite.board == "5x4"


@pytest.mark.slow
def test_the_callback_counts_on_over_calls_of_learn_and_refuses_another_run():
    model = small_model(Connect4VecEnv(GAMES))
    callback = GradeCallback(suite=SUITE)
    model.learn(ROLLOUT_STEPS, callback)
    model.learn(ROLLOUT_STEPS, callback)
    assert list(callback.reports) == [0, 16, 32]
    with pytest.raises(InputError, match="one for each run"):
        small_model(Connect4VecEnv(GAMES)).learn(ROLLOUT_STEPS, callback)


@pytest.mark.slow
def test_the_callback_follows_a_wrapper_that_flattens():
    model = small_model(DummyVecEnv([lambda: gymnasium.wrappers.FlattenObservation(gymnasium.make(ID))]))
    callback = GradeCallback(suite=SUITE)
    model.learn(ROLLOUT_STEPS, callback)
    expected = grade(model, SUITE, encoding="planes:flat", check_wiring=False)
    assert callback.reports[ROLLOUT_STEPS].metrics == expected.metrics


def test_the_callback_does_not_guess_at_another_wrapper():
    envs = DummyVecEnv([lambda: gymnasium.wrappers.ReshapeObservation(gymnasium.make(ID), (12, 7))])
    with pytest.raises(InputError, match="the encoding that the policy sees"):
        small_model(envs).learn(ROLLOUT_STEPS, GradeCallback(suite=SUITE))


def test_in_another_environment_the_callback_needs_the_encoding():
    model = small_model(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]))
    with pytest.raises(InputError, match="give GradeCallback its encoding"):
        model.learn(ROLLOUT_STEPS, GradeCallback())


@pytest.mark.slow
def test_a_short_form_of_the_example_runs(capsys, tmp_path):
    suite = tmp_path / "few.txt"
    suite.write_text("\n".join(SUITE.games.moves()[-10:]))
    main = runpy.run_path(str(ROOT / "examples" / "ppo.py"))["main"]
    main(["--steps", "1", "--games", "4", "--suite", str(suite)], standalone_mode=False)
    assert "MaskablePPO on" in capsys.readouterr().out
