"""A listed remedy can be applied, and then gives the gain that was listed."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import compare, grade, load_agent, load_suite, match
from c4oracle.solver import InputError
from tests.rl_eval.planting import ENCODING, FAULTS, healthy

PART = load_suite("standard")[:3000]


def options(report):
    return [remedy.option.partition("=")[0] for remedy in report.remedies]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("alphazero:2", {"guard", "mirror", "calibrate", "simulations"}),
        ("alphazero:2+guard=2+temperature=0.5", {"guard", "mirror", "calibrate", "simulations"}),
        ("lookahead:1", {"guard", "calibrate"}),
    ],
)
def test_each_remedy_gives_its_gain_when_applied(agent, expected):
    report = grade(agent, PART, try_simulations=8, check_wiring=False)
    assert set(options(report)) == expected
    for remedy in report.remedies:
        (applied,) = compare([agent, f"{agent}+{remedy.option}"], PART, check_wiring=False).differences
        tolerance = 0.002 if remedy.option.startswith("calibrate") else 1e-9  # its gain is that of held-out lines
        assert applied.metrics[remedy.metric].estimate == pytest.approx(remedy.gain.estimate, abs=tolerance)
        assert remedy.gain.sign != 0


@pytest.mark.slow
def test_the_best_remedy_comes_first():
    remedies = grade("alphazero:2", check_wiring=False).remedies
    gains = [(remedy.option, round(remedy.gain.estimate, 3)) for remedy in remedies[:3]]
    assert gains == [("guard=4", 0.107), ("guard=2", 0.091), ("mirror=true", 0.015)]


def test_what_cannot_help_is_not_listed():
    assert grade("lookahead:4", "quick").remedies == []


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "cure"), [("prefers the left", "mirror"), ("plays full columns", "guard")])
def test_an_agent_with_broken_moves_is_offered_only_the_cure(fault, cure):
    assert set(options(grade(FAULTS[fault][1], "quick", encoding=ENCODING))) == {cure}


@pytest.mark.slow
def test_a_recalibration_cures_a_wrong_scale():
    tiny = FAULTS["has a tiny value"][1]
    (line,) = (each.option for each in grade(tiny, "quick", encoding=ENCODING).remedies if "calibrate" in each.option)
    cured = grade(tiny, PART, encoding=ENCODING, calibrate=line.removeprefix("calibrate="))
    assert cured.diagnoses == []
    assert cured.metrics["value_mse"].estimate < 0.36


def test_a_guard_takes_and_blocks_wins_and_otherwise_leaves_the_move():
    guarded = load_agent(lambda boards: np.full(len(boards), 6), guard=2)
    assert [guarded.move(moves) for moves in ("121213", "12121", "44")] == [0, 0, 6]


def test_a_guard_holds_at_any_temperature():
    assert {load_agent("alphazero:1+guard=2", temperature=100).move("12121", seed) for seed in range(10)} == {0}


def test_a_guard_can_be_put_on_a_loaded_agent():
    assert load_agent(load_agent("centre"), guard=2).move("12121") == 0


def test_mirror_averaging_makes_a_network_symmetric():
    metrics = grade(healthy, PART[:200], encoding=ENCODING, mirror=True, check_wiring=False).metrics
    assert metrics["mirror_value_gap"].estimate == pytest.approx(0, abs=1e-6)
    assert metrics["mirror_move_gap"].estimate == 0


def test_a_guard_wins_games():
    assert match("alphazero:1+guard=4", "alphazero:1", 100, openings=4, analyse=False).score.low > 0.5


def test_a_remedy_applies_to_a_predictions_file(run, tmp_path):
    path = tmp_path / "predictions.jsonl"
    path.write_text('{"action": 3}\n' * 1200)
    report = json.loads(run("grade", "--predictions", path, "--suite", "tactics", "--guard", 2, "--json", "-").stdout)
    assert report["metrics"]["missed_block_rate"]["estimate"] == 0


@pytest.mark.parametrize("option", ["guard=-1", "guard=deep", "mirror=perhaps", "calibrate=2", "calibrate=nan,0"])
def test_bad_options(option):
    with pytest.raises(InputError):
        load_agent(f"random+{option}")


def test_a_users_own_module_may_be_called_centre(tmp_path, monkeypatch):
    (tmp_path / "centre.py").write_text("def policy(boards): return {'action': [6]}")
    monkeypatch.chdir(tmp_path)
    assert load_agent("centre:policy").move("") == 6
    assert load_agent("centre").move("") == 3
