"""A grade's positions and mistakes, as rows."""

import csv
import json
import pickle

import numpy as np
import pytest

from c4oracle.rl_eval import compare, encode, grade, label_file, load_report
from c4oracle.rl_eval.suites.answers import warn_of_training
from c4oracle.solver import InputError
from tests.support import BAD_INPUT, WON_IN_17, WON_IN_17_MOVE_SCORES

FORMATS = ["csv", "tsv", "jsonl", "npz", "parquet", "csv.gz"]
FULL_FIRST_COLUMN = "111111"


def third_column(planes):
    return {"logits": np.tile([0, 0, np.log(4), 0, 0, 0, 0], (len(planes), 1)), "value": np.full(len(planes), 0.25)}


def first_column(boards):
    return {"action": np.zeros(len(boards), int)}


@pytest.fixture(scope="module")
def report():
    return grade(third_column, "quick", encoding="planes", check_wiring=False)


@pytest.fixture(autouse=True)
def _not_warned_yet():
    warn_of_training.cache_clear()


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_row_holds_the_truth_and_the_reply(tmp_path):
    grade(third_column, [WON_IN_17], encoding="planes", check_wiring=False).save_positions(tmp_path / "rows.jsonl")
    (row,) = rows_of(tmp_path / "rows.jsonl")
    assert row.pop("agent_policy") == pytest.approx([0.1, 0.1, 0.4, 0.1, 0.1, 0.1, 0.1])
    assert row == {
        "moves": WON_IN_17,
        "ply": 12,
        "score": 7,
        "value": 1,
        "plies_to_end": 17,
        "move_scores": WON_IN_17_MOVE_SCORES,
        "best_columns": [4],
        "agent": "third_column",
        "agent_column": 3,
        "value_after": -1,
        "regret": 8,
        "mistake": True,
        "good_move_chance": 0,
        "agent_value": 0.25,
    }


@pytest.mark.parametrize("agent", [third_column, first_column], ids=["legal", "sometimes illegal"])
def test_the_rows_add_up_to_the_metrics(agent):
    report = grade(agent, "quick", check_wiring=False)
    columns = report.positions.columns
    assert 1 - columns["mistake"].mean() == pytest.approx(report.metrics["good_move_rate"].estimate)
    assert columns["regret"].mean() == pytest.approx(report.metrics["score_regret"].estimate)


def test_an_illegal_move_is_a_mistake_with_no_column():
    columns = grade(first_column, [FULL_FIRST_COLUMN], check_wiring=False).mistakes.columns
    assert columns["agent_column"].tolist() == [0]
    assert columns["value_after"].tolist() == [-1]


def test_a_move_by_chance_is_drawn_and_its_odds_are_given():
    report = grade("random", "quick")
    columns = report.positions.columns
    good_rate = report.metrics["good_move_rate"]
    assert columns["good_move_chance"].mean() == pytest.approx(good_rate.estimate)
    assert 1 - columns["mistake"].mean() == pytest.approx(good_rate.estimate, abs=0.04)
    assert len(set(columns["agent_column"])) == 7


def test_the_mistakes_are_the_rows_that_gave_away_value(report):
    columns = report.positions.columns
    assert report.mistakes.moves == columns["moves"][columns["value_after"] < columns["value"]].tolist()


@pytest.mark.parametrize("format", FORMATS)
def test_label_reads_the_rows_and_agrees_with_them(report, tmp_path, format, oracle):
    late = report.mistakes[report.mistakes.games.plies > 20]
    late.save(tmp_path / f"rows.{format}")
    label_file(tmp_path / f"rows.{format}", tmp_path / "again.jsonl", oracle=oracle, moves=False)
    again = rows_of(tmp_path / "again.jsonl")
    assert [row["moves"] for row in again] == late.moves
    assert [row["score"] for row in again] == late.labels.scores.tolist()


@pytest.mark.parametrize("format", FORMATS)
def test_a_perfect_agent_has_a_file_with_no_rows(tmp_path, format):
    mistakes = grade("perfect", [WON_IN_17]).mistakes
    mistakes.save(tmp_path / f"none.{format}")
    assert len(mistakes) == 0
    assert (tmp_path / f"none.{format}").exists()


def test_an_npz_is_a_training_set_in_the_agents_own_encoding(report, tmp_path):
    report.save_mistakes(tmp_path / "set.npz")
    with np.load(tmp_path / "set.npz") as saved:
        assert np.array_equal(saved["observations"], encode(saved["moves"].tolist(), "planes"))
        assert not saved["best"][np.arange(len(saved["best"])), saved["agent_action"]].any()


def test_pandas_reads_the_same_table_from_memory_and_from_a_file(report, tmp_path):
    pandas = pytest.importorskip("pandas")
    report.save_positions(tmp_path / "rows.csv")
    from_file = pandas.read_csv(tmp_path / "rows.csv", dtype={"moves": str}).fillna({"moves": ""})
    pandas.testing.assert_frame_equal(from_file, pandas.DataFrame(report.positions.columns), check_dtype=False)


def test_several_agents_share_a_file_though_their_outputs_differ(tmp_path):
    comparison = compare([first_column, third_column], [WON_IN_17], check_wiring=False)
    comparison.save_positions(tmp_path / "rows.csv")
    with (tmp_path / "rows.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["agent"] for row in rows] == ["first_column", "third_column"]
    assert [row["agent_value"] for row in rows] == ["nan", "0.25"]


def test_an_agents_name_stays_text_in_a_spreadsheet(tmp_path):
    grade("random", [WON_IN_17], name="=1+1").save_positions(tmp_path / "rows.csv")
    assert ",'=1+1," in (tmp_path / "rows.csv").read_text()


def test_saving_warns_once_against_training_on_the_suite(report, tmp_path, caplog):
    report.save_mistakes(tmp_path / "a.csv")
    report.save_positions(tmp_path / "b.csv")
    (message,) = caplog.messages
    assert "Do not train" in message
    assert "mine" in message


def test_a_report_from_json_says_that_it_has_no_positions(report, tmp_path):
    report.save_json(tmp_path / "report.json")
    with pytest.raises(InputError, match="does not hold its positions"):
        load_report(tmp_path / "report.json").save_positions(tmp_path / "rows.csv")


def test_a_report_keeps_its_positions_between_processes(report):
    assert pickle.loads(pickle.dumps(report)).mistakes.moves == report.mistakes.moves


def test_the_command_saves_both_files(run, tmp_path):
    paths = tmp_path / "all.jsonl", tmp_path / "bad.jsonl"
    result = run("grade", "centre", "--suite", "quick", "--save-positions", paths[0], "--save-mistakes", paths[1])
    everything, mistakes = map(rows_of, paths)
    assert len(everything) == 999
    assert mistakes == [row for row in everything if row["mistake"]]
    assert "c4oracle mine" in result.stderr


def test_the_command_refuses_an_unknown_format_before_it_grades(run, tmp_path):
    result = run("grade", "centre", "--save-mistakes", tmp_path / "bad.xlsx", status=BAD_INPUT)
    assert result.stdout == ""


def test_predictions_without_moves_have_no_mistakes_but_keep_their_grade(run, tmp_path):
    (tmp_path / "suite.txt").write_text(f"{WON_IN_17}\n121212\n")
    (tmp_path / "values.csv").write_text("value\n0.5\n0.25\n")
    options = ["--suite", tmp_path / "suite.txt", "--predictions", tmp_path / "values.csv"]
    result = run("grade", *options, "--save-mistakes", tmp_path / "bad.csv", status=BAD_INPUT)
    assert "makes no moves" in result.stderr
    assert "value_mse" in result.stdout
