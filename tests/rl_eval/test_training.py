import json
import shutil
import signal
import subprocess

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import AgentError, compare, exploit, grade, load_agent, load_report, match, train
from c4oracle.rl_eval.agents.checkpoints import Checkpoint
from c4oracle.solver import InputError
from tests.support import COMMAND, FIXTURES, wait_for

HEADLINE = "decisive_good_move_rate"
GAMES = {"tabular": 60_000, "dqn": 8000, "td": 3000, "alphazero": 400, "supervised": 200}


@pytest.fixture(scope="module")
def small(db_4x4):
    return Oracle(db_4x4, threads=1)


def needs(learner):
    if learner != "tabular":
        pytest.importorskip("torch")


@pytest.mark.parametrize("learner", GAMES)
def test_it_learns_and_its_checkpoints_need_no_options(learner, small, tmp_path):
    needs(learner)
    result = train(learner, tmp_path, games=GAMES[learner], oracle=small)
    reports, gains = result.reports, [pair["metrics"] for pair in result.data["differences"] if pair["b"] == 0]
    # Paired with the untrained network, beyond chance. Seconds of training are noisy, so any checkpoint may show it.
    assert any(gain[HEADLINE]["low"] > 0 for gain in gains) and any(gain["value_mse"]["high"] < 0 for gain in gains)
    assert reports[0].data["training"]["games"] == 0 and reports[-1].data["training"]["games"] >= GAMES[learner]
    assert len(load_report(tmp_path / "report.json").reports) == len(reports) == len(compare(tmp_path, "quick").reports)
    assert "Learning curve" in (tmp_path / "report.html").read_text()
    result = match(tmp_path, "random", 200, analyse=False)
    assert result.wins > result.losses and result.data["size"] == "4x4"
    if learner != "tabular":
        exported = grade(reports[-1].agent.replace(".c4ckpt", ".onnx"), "quick")
        assert exported.to_dict()["value_mse"] == pytest.approx(reports[-1].to_dict()["value_mse"], abs=1e-4)


@pytest.mark.parametrize("learner", ["tabular", "td", "alphazero"])
def test_a_resumed_run_equals_an_unbroken_one(learner, small, tmp_path):
    needs(learner)

    def weights(name, *limits, seed=3):
        for games in limits:
            train(learner, tmp_path / name, games=games, seed=seed, oracle=small)
        return Checkpoint.load(tmp_path / name / "resume.npz").arrays

    whole, resumed = weights("whole", 48), weights("resumed", 16, 48)
    assert whole.keys() == resumed.keys()
    for name, array in whole.items():
        np.testing.assert_allclose(resumed[name], array, atol=1e-5, err_msg=name)
    if learner == "tabular":
        assert not np.array_equal(weights("other", 48, seed=4)["weights/values"], whole["weights/values"])


@pytest.mark.parametrize("learner", ["tabular", "dqn", "td", "alphazero"])
def test_only_supervised_keeps_the_oracle(learner):
    needs(learner)
    from importlib import import_module

    from c4oracle.rl_eval.learning.training import LEARNERS

    oracle = Oracle(board="4x4", threads=1)
    oracle._scores = lambda *_: pytest.fail("it asked the oracle")
    made = getattr(import_module(f"c4oracle.rl_eval.learning.{learner}"), LEARNERS[learner])(oracle, 0)
    made.status["lookahead"] = 2
    made.run_round()
    assert made.games == 16


def test_the_command_resumes_after_ctrl_c_and_refuses_a_second_run(run, tmp_path):
    arguments = ["train", "tabular", "-o", tmp_path, "--board", "4x4", "--threads", "1"]
    with subprocess.Popen([*COMMAND, *arguments, "--games", "3000000"], stderr=subprocess.PIPE, text=True) as process:
        wait_for((tmp_path / "checkpoint-001.c4ckpt").exists)
        assert "already training" in run(*arguments, status=2).stderr
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130
    resumed = run("train", "tabular", "-o", tmp_path, "--games", 310_000)
    assert "Resuming after" in resumed.stderr and "4x4" in resumed.stdout
    assert json.loads(run("match", tmp_path, "random", "--json", "-").stdout)["size"] == "4x4"
    assert "moving first" in run("exploit", tmp_path / "checkpoint-001.c4ckpt").stdout


def test_it_never_takes_over_another_folder(small, tmp_path):
    (tmp_path / "report.json").write_text("mine")
    with pytest.raises(InputError, match=r"holds report\.json"):
        train("tabular", tmp_path, oracle=small)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    train("tabular", tmp_path / "run", games=1, oracle=small)
    for change, message in (({"seed": 1}, "seed 0, not 1"), ({"oracle": Oracle()}, "board 4x4, not 7x6")):
        with pytest.raises(InputError, match=message):
            train("tabular", tmp_path / "run", **change)
    with pytest.raises(InputError, match="time in minutes"):
        train("tabular", tmp_path / "run", float("nan"))


def test_damaged_checkpoints_are_refused_or_right(tmp_path):
    source, path, rng = (
        FIXTURES / "run-format-1" / "checkpoint-001.c4ckpt",
        tmp_path / "x.c4ckpt",
        np.random.default_rng(0),
    )
    data, expected, refused = source.read_bytes(), load_agent(source).values.tolist(), 0
    for place in rng.integers(len(data), size=150).tolist():
        path.write_bytes(data[:place] + (bytes([data[place] ^ 1 << place % 8]) + data[place + 1 :]) * (place % 5 > 0))
        try:
            assert load_agent(path).values.tolist() == expected
        except AgentError:
            refused += 1
    assert refused > 100
    facts, arrays = Checkpoint.load(source)
    for change, message in (({"format": 2}, "upgrade it"), ({"games": "many"}, "damaged")):
        Checkpoint(facts | change, arrays).save(path)
        with pytest.raises(AgentError, match=message):
            load_agent(path)
    Checkpoint(facts, arrays | {"weights/keys": np.array([{}], object)}).save(path)
    with pytest.raises(AgentError, match="damaged"):
        load_agent(path)


def test_a_folder_may_have_a_built_ins_name(tmp_path, monkeypatch):
    shutil.copytree(FIXTURES / "run-format-1", tmp_path / "alphazero")
    monkeypatch.chdir(tmp_path)
    assert load_agent("alphazero").training["games"] == 16


def test_a_format_1_run_goes_on(tmp_path):
    shutil.copytree(FIXTURES / "run-format-1", tmp_path / "run")
    assert [report.data["training"]["games"] for report in train("tabular", tmp_path / "run", games=40).reports] == [
        0,
        16,
        48,
    ]


@pytest.mark.parametrize("model", ["shallow", "convolutional", "residual"])
def test_format_1_networks_give_their_stored_outputs(model):
    pytest.importorskip("torch")
    from c4oracle.rl_eval.core.games import Games

    path = FIXTURES / f"{model}-format-1.c4ckpt"
    agent = load_agent(path)
    reply = agent.reply(Games.of(agent.board, ["1223"]), np.random.default_rng(0))
    assert [*reply.preference[0], *reply.value] == pytest.approx(
        Checkpoint.load(path).facts["outputs_after_1223"], abs=1e-4
    )


def test_the_packaged_generations_rise_and_search_helps():
    names = [*(f"alphazero:{number}" for number in range(1, 5)), "alphazero:4+simulations=30"]
    rates = [report.metrics[HEADLINE].estimate for report in compare(names, "quick").reports]
    assert rates == sorted(rates) and rates[3] > 0.75
    assert exploit("alphazero:1", seat="first", lines=1).lines
    with pytest.raises(InputError, match="from 1 to 4"):
        load_agent("alphazero:5")
