"""What a release's signatures do not show: keywords, results' attributes, names of agents, the environment."""

import json
import pickle

import gymnasium
import numpy as np
import pytest

from c4oracle import rl_eval
from c4oracle.db import Oracle
from c4oracle.solver import Board, Position

AGENT_SETTINGS = {
    "name": "mine",
    "encoding": "planes",
    "output": "logits,value",
    "value_range": (-1, 1),
    "value_side": "mover",
    "clip": True,
    "batch_size": 64,
    "single": False,
    "model": None,
    "temperature": 0.5,
    "simulations": 0,
}
READING_OPTIONS = {"column": "moves", "encoding": None, "zero_based": True, "layout": "table", "real_zeros": True}


@pytest.fixture(scope="module")
def small(db_4x4):
    return Oracle(db_4x4)


def blank_network(planes):
    return np.zeros((len(planes), planes.shape[-1])), np.zeros(len(planes))


def test_grade_and_compare(small, tmp_path):
    positions = tmp_path / "positions.csv"
    positions.write_text("moves\n01\n")
    options = {"discount": 0.9, "seed": 1, "check_wiring": False, "reading": READING_OPTIONS, "progress": None}
    report = rl_eval.grade(blank_network, positions, oracle=small, **options, **AGENT_SETTINGS)
    comparison = rl_eval.compare([blank_network] * 2, positions, oracle=small, **options, **AGENT_SETTINGS)
    estimate = report.metrics["value_mse"]
    assert report.agent == "mine"
    assert report.warnings == []
    assert report.findings == report.data["findings"]
    assert estimate.to_dict() == {"estimate": float(estimate), "low": estimate.low, "high": estimate.high, "n": 1}
    assert comparison.reports[0].to_dict() == report.to_dict()


def test_reports_open_from_their_data(small):
    comparison = rl_eval.compare(["random", "lookahead:2"], ["12", "23"], oracle=small)
    report = comparison.reports[1]
    assert rl_eval.Report(report.data).metrics == report.metrics
    assert str(rl_eval.Report(data=report.data)) == str(report)
    assert str(rl_eval.Comparison(comparison.data)) == str(comparison)


def test_what_a_user_adds_to_the_data_is_saved(small, tmp_path):
    report = rl_eval.grade("random", ["12"], oracle=small)
    report.data["step"] = 7
    report.save_json(tmp_path / "report.json")
    assert rl_eval.load_report(tmp_path / "report.json").data["step"] == 7


def test_match(small, tmp_path):
    result = rl_eval.match(blank_network, blank_network, 4, oracle=small, **AGENT_SETTINGS)
    result.save_games(tmp_path / "games.jsonl")
    result.save_json(tmp_path / "match.json")
    assert result.wins + result.draws + result.losses == 4
    assert json.loads((tmp_path / "match.json").read_text()) == result.data
    assert len((tmp_path / "games.jsonl").read_text().splitlines()) == 4


@pytest.mark.slow
def test_ladder(small):
    result = rl_eval.ladder(blank_network, 2, oracle=small, **AGENT_SETTINGS)
    assert result.elo.to_dict() == result.data["elo"]


def test_exploit(small):
    result = rl_eval.exploit(blank_network, oracle=small, **AGENT_SETTINGS)
    assert result.lines[0]["seat"] == "first"
    assert json.loads(json.dumps(result.lines)) == result.data["lines"]


def test_label_file_and_review(small, tmp_path):
    games = tmp_path / "games.csv"
    games.write_text("moves\n01\n")
    labelled = rl_eval.label_file(games, tmp_path / "labelled.csv", oracle=small, **READING_OPTIONS)
    review = rl_eval.review(games, oracle=small, **READING_OPTIONS)
    review.save_html(tmp_path / "review.html")
    assert (labelled.rows, labelled.skipped) == (1, 0)
    assert review.data["games"][0]["moves"] == "12"


@pytest.mark.parametrize("function", ["load_agent", "pettingzoo_policy", "kaggle_agent", "openspiel_bot"])
def test_agent_settings(function, small):
    assert getattr(rl_eval, function)(blank_network, oracle=small, **AGENT_SETTINGS) is not None


@pytest.mark.parametrize(
    "name",
    [
        "random",
        "lookahead:3",
        "mcts:20",
        "mcts:20,temperature=1",
        "perfect",
        "perfect:ties=center",
        "perfect:ties=value,epsilon=0.1",
        "perfect:temperature=2",
        "alphazero:1",
        "alphazero:2+temperature=0.5",
        "alphazero:3+batch-size=8",
        "alphazero:4+simulations=4",
    ],
)
def test_agent_names(name, oracle):
    agent = rl_eval.load_agent(name, oracle)
    assert (agent.name, agent.board, agent.training) == (name, Board(7, 6), None)
    assert agent.move("4453", seed=0) in range(7)


@pytest.mark.parametrize(
    ("name", "digest"),
    [("standard", "901330d82a610784"), ("quick", "69f5397e3ff739c5"), ("tactics", "85020ff59bb487ff")],
)
def test_suite_names(name, digest):
    for spelling in (name, f"{name}-v1"):
        assert rl_eval.grade("random", spelling).data["suite"]["digest"] == digest


def test_a_seeded_episode_of_the_environment(small):
    settings = {
        "opponent": {"random": 1, "lookahead:2": 1},
        "encoding": "planes",
        "seat": "random",
        "start_plies": (2, 4),
        "start_value": 0,
        "truth": True,
        "reward": "regret",
        "illegal": "forfeit",
    }
    env = gymnasium.make("c4oracle.rl_eval.envs:c4oracle/Connect4-v0", oracle=small, **settings)
    _, info = env.reset(seed=3)
    ended = False
    while not ended:
        _, reward, ended, _, info = env.step(info["action_mask"].argmax())
    keys = {"action_mask", "opponent", "seat", "value", "score", "move_scores", "moves", "illegal_action"}
    assert set(info) == keys
    assert (info["moves"], reward) == ("4311121322243344", 0)


def test_a_pickled_position_opens():
    """Users keep Positions in their replay buffers, so the class stays where pickle looks for it."""
    pickled = (
        b"ccopy_reg\n_reconstructor\n(cc4oracle.solver.position\nPosition\nc__builtin__\nobject\nNtR(dVboard\n"
        b"ccopy_reg\n_reconstructor\n(cc4oracle.solver.board\nBoard\nc__builtin__\nobject\nNtR(dVwidth\nI7\n"
        b"sVheight\nI6\nsVbottom\nL4432676798593L\nsVarea\nL279258638311359L\nsbsVkey\nL4433222074497L\nsb."
    )
    position = pickle.loads(pickled)
    assert position == Position.from_moves("4453")
    assert position.play(0).to_moves() == Position.from_moves("44531").to_moves()
