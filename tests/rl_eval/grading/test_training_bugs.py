"""A grade names the marks that usual bugs in training leave."""

import numpy as np
import pytest

from c4oracle.rl_eval import compare, grade, load_agent, load_suite
from c4oracle.rl_eval.core.lines import lines_of, playable
from c4oracle.solver import InputError
from c4oracle.solver.board import STANDARD

LINES = lines_of(STANDARD)


@pytest.fixture(scope="module")
def suite():
    return load_suite("standard")


def codes(report):
    return [diagnosis.code for diagnosis in report.diagnoses]


def tactician(seen):
    """It takes and blocks the wins along the lines that it sees, and otherwise plays near the centre."""

    def agent(boards):
        urgency = (10 * LINES.open_to(boards, 1) + LINES.open_to(boards, -1)) * seen
        by_cell = np.einsum("nl,lhw->nhw", urgency, LINES.cells) * playable(boards, STANDARD)
        return {"logits": by_cell.max(axis=1) - 0.01 * np.abs(np.arange(7) - 3)}

    return agent


@pytest.mark.parametrize("words", [*LINES.groups(), "along either diagonal"])
def test_a_blind_spot_is_named(suite, words):
    blind = LINES.groups().get(words, np.char.endswith(LINES.directions, "diagonal"))
    report = grade(tactician(~blind), suite, encoding="canonical", check_wiring=False)
    assert codes(report)[0] == "blind_spot"
    assert f"blind spot {words}:" in report.diagnoses[0].text
    assert "asymmetric" not in codes(report)


def test_an_agent_that_sees_every_line_has_none(suite):
    assert codes(grade(tactician(True), suite, encoding="canonical", check_wiring=False)) == []


def test_the_losers_reward_names_both_the_sign_and_the_wiring(suite):
    noise = np.random.default_rng(0).normal(size=suite.labels.legal.shape)
    report = grade(predictions={"logits": noise - np.sign(suite.labels.move_scores)}, suite=suite)
    assert codes(report) == ["plays_to_lose", "miswired"]


def test_a_search_that_shuns_wins_plays_to_lose(suite):
    noise = np.random.default_rng(0).normal(size=suite.labels.legal.shape)
    logits = np.where(suite.labels.legal, noise - 9 * suite.games.threats().wins, -np.inf)
    assert codes(grade(predictions={"action": logits.argmax(axis=1)}, suite=suite)) == ["plays_to_lose"]


def test_a_value_from_the_wrong_side_may_be_a_bug(suite):
    (found,) = grade(predictions={"value": -suite.labels.values}, suite=suite).diagnoses
    assert "--value-side opponent" in found.text
    assert "would only hide the bug" in found.text


@pytest.mark.parametrize(
    ("side", "result"), [("first", "a win for the first player"), ("mover", "a loss for the mover")]
)
def test_a_draw_with_a_winner_is_no_fault_of_scale(suite, side, result):
    values = np.where(suite.labels.values == 0, suite.games.sides if side == "first" else -1, suite.labels.values)
    report = grade(predictions={"value": values}, suite=suite)
    assert codes(report) == ["draw_value"]
    assert result in report.diagnoses[0].text


@pytest.mark.slow
def test_untrained_networks_have_none_of_these(suite):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        hidden, last = rng.normal(size=(42, 16)) / 4, rng.normal(size=(16, 8)) / 2
        boards = suite.games.cells().reshape(-1, 42)
        outputs = np.maximum(boards @ hidden, 0) @ last if seed % 2 else boards @ hidden @ last
        report = grade(predictions={"logits": outputs[:, :7], "value": np.tanh(outputs[:, 7])}, suite=suite)
        assert {"plays_to_lose", "blind_spot", "draw_value"}.isdisjoint(codes(report)), seed


@pytest.mark.parametrize("mode", ["dropout", "batch statistics", "evaluation"])
def test_training_mode_shows_when_it_is_asked_twice(mode):
    weights = np.random.default_rng(0).normal(size=(42, 7))

    def agent(boards):
        inputs = boards.reshape(-1, 42)
        if mode == "dropout":
            inputs = inputs * (np.random.random(inputs.shape) < 0.8)
        return {"logits": (inputs - inputs.mean(axis=0) * (mode == "batch statistics")) @ weights}

    findings = grade(agent, "quick", encoding="canonical").findings
    assert any("change when it is asked twice" in finding for finding in findings) == (mode != "evaluation")


def test_wins_that_are_passed_up_at_no_cost_are_a_finding():
    assert any("wins in one at no cost" in finding for finding in grade("perfect:ties=value").findings)


def test_value_error_is_split_by_result_and_distance(suite):
    labels = suite.labels
    numbers = grade(predictions={"value": np.where(labels.values > 0, 0.5, labels.values)}, suite=suite).to_dict()
    assert [numbers[f"value_mse_{part}"] for part in ("win", "win_near", "win_far", "win_in_3")] == [0.25] * 4
    assert [numbers[f"value_mse_{part}"] for part in ("draw", "loss", "loss_mid", "loss_in_4")] == [0] * 4


def test_the_band_over_seeds_holds_the_sampling_error():
    comparison = compare([f"lookahead:2+name=run/seed{seed}/step_1" for seed in range(3)], "quick")
    own = comparison.reports[0].metrics["decisive_good_move_rate"]
    (mean,) = comparison.curves().lines[0].means("decisive_good_move_rate")
    assert (mean.std, mean.low, mean.high) == pytest.approx((0, own.low, own.high))


def test_the_exploration_constant_is_applied_or_refused():
    pytest.importorskip("onnxruntime")
    options = {"suite": "quick", "limit": 60, "check_wiring": False, "simulations": 8}
    usual, same, greedy = (grade("alphazero:1", **options, exploration=weight) for weight in (None, 2, 0.01))
    assert usual.metrics == same.metrics != greedy.metrics
    assert (greedy.agent, greedy.settings.exploration) == ("alphazero:1+simulations=8+exploration=0.01", 0.01)
    with pytest.raises(InputError, match="it is for a tree search"):
        load_agent("alphazero:1", exploration=1)
