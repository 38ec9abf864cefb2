"""Whole training runs, and their folders."""

import json
import shutil
import signal
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import Comparison, compare, grade, load_report, match, train
from c4oracle.rl_eval.agents.checkpoints import Checkpoint
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.solver import InputError
from tests.support import COMMAND, FIXTURES, wait_for

GAMES_TO_LEARN = {"tabular": 60_000, "dqn": 8000, "td": 3000, "alphazero": 400, "imitation": 200, "supervised": 1000}
INTERRUPTED = 130


def skip_if_uninstalled(learner):
    if learner != "tabular":
        pytest.importorskip("torch")


def slow(learner):
    return pytest.param(learner, marks=pytest.mark.slow)


def games_at_each_checkpoint(grades):
    return [report.training["games"] for report in grades.reports]


class Trained(NamedTuple):
    learner: str
    folder: Path
    grades: Comparison


@pytest.fixture(scope="module", params=[slow(learner) for learner in GAMES_TO_LEARN])
def trained(request, oracle_4x4, tmp_path_factory):
    """A run of each learner, just long enough to learn something."""
    learner = request.param
    skip_if_uninstalled(learner)
    folder = tmp_path_factory.mktemp(learner)
    grades = train(learner, folder, games=GAMES_TO_LEARN[learner], oracle=oracle_4x4)
    return Trained(learner, folder, grades)


def test_it_learns_beyond_chance(trained):
    """Paired with the untrained learner. Seconds of training are noisy, so any checkpoint may show it."""
    gains = [difference.metrics for difference in trained.grades.differences if difference.b == 0]
    assert any(gain[HEADLINE].low > 0 for gain in gains)
    assert any(gain["value_mse"].high < 0 for gain in gains)


def test_the_checkpoints_span_the_run(trained):
    games = games_at_each_checkpoint(trained.grades)
    assert games[0] == 0
    assert games[-1] >= GAMES_TO_LEARN[trained.learner]


def test_the_folder_holds_every_checkpoint_and_the_report(trained):
    checkpoints = len(trained.grades.reports)
    assert len(load_report(trained.folder / "report.json").reports) == checkpoints
    assert len(compare(trained.folder, "quick").reports) == checkpoints
    assert "Learning curve" in (trained.folder / "report.html").read_text()


def test_the_folder_is_an_agent_that_needs_no_options(trained):
    result = match(trained.folder, "random", 200, analyse=False)
    assert result.board == "4x4"
    assert result.wins > result.losses


def test_a_network_is_exported_as_onnx_that_grades_the_same(trained):
    last = trained.grades.reports[-1]
    onnx_path = Path(last.agent).with_suffix(".onnx")
    if trained.learner == "tabular":
        assert not onnx_path.exists()
    else:
        exported = grade(onnx_path, "quick")
        assert exported.metrics["value_mse"].estimate == pytest.approx(last.metrics["value_mse"].estimate, abs=1e-4)


def saved_arrays(folder):
    return Checkpoint.load(folder / "resume.npz").arrays


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "settings"),
    [
        ("tabular", {"discount": 0.5}),
        ("td", {"method": "sarsa", "rarity_exploration": 1}),
        ("alphazero", {"oracle_weight": 1, "simulations": 8}),
        ("supervised", {"tree_budget": 500, "tree_rounds": 1}),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(learner, settings, oracle_4x4, tmp_path):
    skip_if_uninstalled(learner)
    train(learner, tmp_path / "whole", games=48, seed=3, settings=settings, oracle=oracle_4x4)
    train(learner, tmp_path / "resumed", games=16, seed=3, settings=settings, oracle=oracle_4x4)
    train(learner, tmp_path / "resumed", games=48, oracle=oracle_4x4)
    whole = saved_arrays(tmp_path / "whole")
    resumed = saved_arrays(tmp_path / "resumed")
    assert whole.keys() == resumed.keys()
    for name, array in whole.items():
        np.testing.assert_allclose(resumed[name], array, atol=1e-5, err_msg=name)


@pytest.mark.slow
def test_another_seed_gives_other_weights(oracle_4x4, tmp_path):
    def values_learned(seed):
        folder = tmp_path / str(seed)
        train("tabular", folder, games=48, seed=seed, oracle=oracle_4x4)
        return saved_arrays(folder)["weights/values"]

    assert not np.array_equal(values_learned(seed=3), values_learned(seed=4))


@pytest.mark.slow
def test_a_supervised_run_on_alphazeros_network_goes_on_as_it_began(oracle_4x4, tmp_path):
    skip_if_uninstalled("supervised")
    settings = {"epsilon": 0.5}
    train("imitation", tmp_path / "whole", games=48, settings=settings, oracle=oracle_4x4)
    train("imitation", tmp_path / "old", games=16, settings=settings, oracle=oracle_4x4)
    saved = Checkpoint.load(tmp_path / "old" / "resume.npz")
    Checkpoint(saved.facts | {"learner": "supervised"}, saved.arrays).save(tmp_path / "old" / "resume.npz")
    for games in (17, 48):
        train("supervised", tmp_path / "old", games=games, settings=settings, oracle=oracle_4x4)
    resumed = saved_arrays(tmp_path / "old")
    for name, array in saved_arrays(tmp_path / "whole").items():
        np.testing.assert_allclose(resumed[name], array, atol=1e-5, err_msg=name)


class SilentOracle(Oracle):
    def known_scores(self, states):
        pytest.fail("it asked the oracle")


@pytest.mark.parametrize("name", ["tabular", slow("dqn"), slow("td"), slow("alphazero")])
def test_by_default_those_that_learn_by_play_never_ask_the_oracle(name):
    skip_if_uninstalled(name)
    learner = make_learner(name, SilentOracle(board="4x4", threads=1), seed=0)
    learner.status["lookahead"] = 2  # so that td's opponent searches
    learner.run_round()
    assert learner.games_played == 16


@pytest.mark.slow
def test_the_command_resumes_after_ctrl_c_and_refuses_a_second_run(run, tmp_path):
    arguments = ["train", "tabular", "-o", tmp_path, "--board", "4x4", "--threads", "1"]
    checkpoint = tmp_path / "checkpoint-001.c4ckpt"
    with subprocess.Popen([*COMMAND, *arguments, "--games", "3000000"], stderr=subprocess.PIPE, text=True) as process:
        wait_for(checkpoint.exists)
        second_run = run(*arguments, status=2)
        process.send_signal(signal.SIGINT)
        _, stderr = process.communicate(timeout=60)
    assert "already training" in second_run.stderr
    assert "Traceback" not in stderr
    assert process.returncode == INTERRUPTED

    resumed = run("train", "tabular", "-o", tmp_path, "--games", 310_000)
    assert "Resuming after" in resumed.stderr
    assert "4x4" in resumed.stdout

    played = json.loads(run("match", tmp_path, "random", "--json", "-").stdout)
    assert played["board"] == "4x4"
    assert "moving first" in run("exploit", checkpoint).stdout


def test_it_never_takes_over_a_folder_with_anothers_report(oracle_4x4, tmp_path):
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(InputError, match=r"holds report\.json"):
        train("tabular", tmp_path, oracle=oracle_4x4)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
def test_a_run_goes_on_only_with_its_own_seed_and_board(oracle, oracle_4x4, tmp_path):
    folder = tmp_path / "run"
    train("tabular", folder, games=1, oracle=oracle_4x4)
    with pytest.raises(InputError, match="seed 0, not 1"):
        train("tabular", folder, seed=1)
    with pytest.raises(InputError, match="board 4x4, not 7x6"):
        train("tabular", folder, oracle=oracle)


def test_the_time_must_be_a_number(tmp_path):
    with pytest.raises(InputError, match="time in minutes"):
        train("tabular", tmp_path, minutes=float("nan"))


@pytest.mark.slow
def test_a_format_1_run_goes_on(tmp_path):
    folder = shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    grades = train("tabular", folder, games=40)
    assert games_at_each_checkpoint(grades) == [0, 16, 48]


@pytest.mark.slow
def test_a_stored_run_of_supervised_goes_on(tmp_path):
    pytest.importorskip("torch")
    folder = shutil.copytree(FIXTURES / "run-of-supervised", tmp_path / "run")
    grades = train("supervised", folder, games=40)
    assert games_at_each_checkpoint(grades) == [16, 48]
