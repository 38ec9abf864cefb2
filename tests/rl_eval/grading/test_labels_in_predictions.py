"""A file that c4oracle labelled may come back as predictions. Its labels are never graded."""

import json

import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import AgentError, export_suite, grade, label_file, load_suite

SUITE = load_suite("quick")[:200]


def with_columns(path, **columns):
    rows = [json.loads(line) | columns for line in path.read_text().splitlines()]
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.fixture
def labelled(tmp_path):
    export_suite(SUITE, tmp_path / "suite.jsonl", labels=True)
    return tmp_path / "suite.jsonl"


@pytest.mark.parametrize("format", ["csv", "jsonl", "npz", "parquet"])
def test_a_grades_saved_rows_give_the_same_grade(tmp_path, format):
    pytest.importorskip("onnxruntime")
    report = grade("alphazero:2", SUITE, check_wiring=False)
    report.save_positions(tmp_path / f"rows.{format}")
    again = grade(None, SUITE, predictions=tmp_path / f"rows.{format}")
    for name in ("value_mse", "score_regret", "good_move_probability"):
        assert again.metrics[name].estimate == pytest.approx(report.metrics[name].estimate)


@pytest.mark.slow
def test_so_do_those_with_a_column_for_each_cell(tmp_path):
    oracle = Oracle(board="tictactoe")
    report = grade("lookahead:2", oracle=oracle)
    report.save_positions(tmp_path / "rows.csv")
    again = grade(predictions=tmp_path / "rows.csv", oracle=oracle)
    assert again.metrics["q_mse"] == report.metrics["q_mse"]


def test_only_the_added_action_is_graded(labelled):
    metrics = grade(None, SUITE, predictions=with_columns(labelled, action=3)).metrics
    assert "good_move_rate" in metrics
    assert "value_mse" not in metrics


@pytest.mark.parametrize("name", ["value", "agent_value"])
def test_a_value_of_the_agents_own_is_graded(labelled, name):
    report = grade(None, SUITE, predictions=with_columns(labelled, **{name: 0}))
    assert report.metrics["value_mse"].estimate == (SUITE.labels.values**2).mean()


def test_so_is_one_that_label_has_renamed(tmp_path):
    export_suite(SUITE, tmp_path / "own.jsonl")
    label_file(with_columns(tmp_path / "own.jsonl", value=0), tmp_path / "both.csv", weak=True)
    assert grade(None, SUITE, predictions=tmp_path / "both.csv").metrics["value_mse"].estimate > 0.5


def test_labels_alone_are_refused(labelled):
    with pytest.raises(AgentError, match="no output but c4oracle's own labels"):
        grade(None, SUITE, predictions=labelled)


def test_two_columns_for_one_output_are_refused(labelled):
    with pytest.raises(AgentError, match="has both action and agent_column"):
        grade(None, SUITE, predictions=with_columns(labelled, action=3, agent_column=1))


def test_labels_that_are_only_partly_overwritten_are_refused(labelled):
    labelled.write_text(labelled.read_text().replace('"value": 1', '"value": 0.5', 5))
    with pytest.raises(AgentError, match="still our label in 195 of 200 rows"):
        grade(None, SUITE, predictions=labelled)
