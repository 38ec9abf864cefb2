"""The public calls, with the keywords, attributes and names of agents that the manual shows."""

import json
import pickle
from importlib.metadata import version

import numpy as np
import pytest

from c4oracle import rl_eval
from c4oracle.db import Oracle
from c4oracle.solver import Board, Position
from tests.support import run_python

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
UNNAMED = AGENT_SETTINGS | {"name": None}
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
    comparison = rl_eval.compare([blank_network] * 2, positions, oracle=small, **options, **UNNAMED)
    estimate = report.metrics["value_mse"]
    assert report.agent == "mine"
    assert report.wiring_warnings == []
    assert report.findings == report.data["findings"]
    assert estimate.to_dict() == {"estimate": float(estimate), "low": estimate.low, "high": estimate.high, "n": 1}
    assert comparison.reports[0].to_dict() == report.to_dict()


def test_a_report_is_changed_by_its_fields(small, tmp_path):
    report = rl_eval.grade("random", ["12"], oracle=small)
    report.agent = "step 7"
    report.findings.append("Mine.")
    report.save_json(tmp_path / "report.json")
    assert rl_eval.load_report(tmp_path / "report.json") == report
    assert pickle.loads(pickle.dumps(report)).positions.agent == "step 7"


def test_one_name_cannot_stand_for_two_agents(small):
    with pytest.raises(rl_eval.AgentError, match="cannot stand for 2 agents"):
        rl_eval.match("random", "centre", oracle=small, name="mine")
    with pytest.raises(rl_eval.AgentError, match="cannot stand for 2 agents"):
        rl_eval.compare(["random", "centre"], ["12"], oracle=small, name="mine")


def test_the_first_names_are_at_the_top_and_cost_nothing_until_used():
    code = """
import sys, c4oracle
assert "numpy" not in sys.modules
from c4oracle import Oracle, Position, grade, label, match
print(c4oracle.__version__, Oracle().score(Position.from_moves("4")), label(["4"]).values[0], grade.__name__)
"""
    assert run_python(code).stdout.split() == [version("c4oracle"), "-1", "-1", "grade"]


def test_an_agent_can_be_written_with_the_public_names(small):
    class Leftmost(rl_eval.Agent):
        name = "leftmost"
        board = small.board

        def reply(self, games: rl_eval.Games, rng):
            return rl_eval.Reply(action=games.legal.argmax(axis=1))

    assert rl_eval.match(Leftmost(), Leftmost(), 1, openings=0, oracle=small).records[0].moves[:5] == "11112"


def test_match(small, tmp_path):
    result = rl_eval.match(blank_network, blank_network, 4, oracle=small, **UNNAMED)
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
    assert result.lines[0].seat == result.data["lines"][0]["seat"] == "first"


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
