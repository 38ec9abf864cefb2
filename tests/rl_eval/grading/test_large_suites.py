"""A large suite is graded in parts, from a file. With the sizes made small, that is held against the plain way."""

import json
import pickle

import numpy as np
import pytest

from c4oracle.rl_eval import AgentError, compare, export_suite, grade, load_suite
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core import storage
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.core.stats import count_games, totals_by_game
from c4oracle.rl_eval.core.storage import Store, StoredArray, StoredReply
from c4oracle.rl_eval.grading import grade as calls
from c4oracle.rl_eval.grading.predictions import read_predictions
from c4oracle.rl_eval.grading.report import GradeInterrupted
from c4oracle.rl_eval.suites import export, parts
from c4oracle.solver.common.tables import open_writer
from tests.support import little_disk, posix_only, run_after

SAMPLE = 300
WEIGHTS = np.random.default_rng(0).integers(-8, 9, size=(16, 9)) / 16  # sums of these are exact in any batch
OF_EVERY_POSITION = ("suite", "metrics", "baselines", "sight", "by_ply", "by_distance", "value", "worst")


def network(boards):
    outputs = boards.reshape(-1, 16) @ WEIGHTS
    return {"logits": outputs[:, :4], "q": outputs[:, 4:8] / 4, "value": np.clip(outputs[:, 8], -1, 1)}


@pytest.fixture(scope="module")
def moves(oracle_4x4):
    """Some are finished games."""
    rng = np.random.default_rng(0)
    moves = random_games(oracle_4x4.game, rng.integers(1, 14, 900), rng).moves()
    moves[5::40] = ["1212121"] * len(moves[5::40])
    return moves


@pytest.fixture(scope="module")
def suite(moves, oracle_4x4, tmp_path_factory):
    path = tmp_path_factory.mktemp("large") / "suite.csv"
    path.write_text("moves,game\n" + "".join(f"{each},{row // 3}\n" for row, each in enumerate(moves)))
    return load_suite(path, oracle_4x4)


@pytest.fixture
def make_large(monkeypatch):
    def make():
        monkeypatch.setattr(parts, "MOST_HELD", 400)
        monkeypatch.setattr(parts, "SAMPLE_SIZE", SAMPLE)
        monkeypatch.setattr(parts, "ROWS_AT_ONCE", 250)
        monkeypatch.setattr(storage, "_BLOCK_ROWS", 96)

    return make


def rounded(data):
    """A correlation is summed in another order."""
    return json.loads(json.dumps(data), parse_float=lambda text: round(float(text), 9))


def figures(report):
    return rounded({key: report.data.get(key) for key in OF_EVERY_POSITION})


def saved_by(save, path):
    save(path)
    return path.read_text()


@pytest.mark.slow
def test_a_comparison_has_the_same_figures_and_rows(suite, oracle_4x4, make_large, tmp_path):
    def run():
        agents = [network, "lookahead:1", "centre+guard=2"]
        return compare(agents, suite, oracle=oracle_4x4, discount=0.9, check_wiring=False)

    plain = run()
    make_large()
    large = run()
    assert isinstance(large.reports[0].positions.reply, StoredReply)
    assert {"q_correlation", "mirror_value_gap"} <= set(large.reports[0].metrics)
    assert list(map(figures, large.reports)) == list(map(figures, plain.reports))
    assert large.differences == plain.differences
    assert large.findings == plain.findings
    assert large.reports[1].findings == plain.reports[1].findings
    assert saved_by(large.save_positions, tmp_path / "a.csv") == saved_by(plain.save_positions, tmp_path / "b.csv")
    assert saved_by(large.save_mistakes, tmp_path / "c.csv") == saved_by(plain.save_mistakes, tmp_path / "d.csv")
    assert pickle.loads(pickle.dumps(large.reports[0])).mistakes.moves == plain.reports[0].mistakes.moves


def test_grades_that_are_put_away_stay_the_same(suite, oracle_4x4, monkeypatch):
    plain = compare([network, "random"], suite, oracle=oracle_4x4, check_wiring=False)
    monkeypatch.setattr(calls, "_MOST_ANSWERS_HELD", len(suite))
    put_away = compare([network, "random"], suite, oracle=oracle_4x4, check_wiring=False)
    assert isinstance(put_away.reports[1].positions.reply, StoredReply)
    assert put_away.data == plain.data
    assert put_away.reports[1].mistakes.moves == plain.reports[1].mistakes.moves


def test_what_is_from_the_sample_says_so(suite, oracle_4x4, make_large):
    make_large()
    report = grade(lambda boards: {"value": np.zeros(len(boards))}, suite, oracle=oracle_4x4, check_wiring=False)
    assert f"in all {SAMPLE} sampled positions" in report.diagnoses[0].text
    assert f"from a random {SAMPLE} of them" in report.notes[-1]
    assert report.metrics["value_mse"].n == len(suite)


def test_a_remedy_counts_only_the_sample(suite, oracle_4x4, make_large):
    make_large()
    remedies = grade("lookahead:1", suite, oracle=oracle_4x4).remedies
    assert remedies
    assert max(remedy.gain.n for remedy in remedies) <= SAMPLE


def test_illegal_moves_are_counted_in_every_position(suite, oracle_4x4, make_large):
    def careless(boards):
        return {"action": network(boards)["logits"].argmax(axis=1)}

    def texts():
        report = grade(careless, suite, oracle=oracle_4x4, check_wiring=False)
        return [each.text for each in report.diagnoses if each.code == "illegal_moves"]

    plain = texts()
    make_large()
    assert f"of {len(suite)} positions" in plain[0]
    assert texts() == plain


@pytest.mark.parametrize("answered", [100, 500])
def test_an_interrupted_grade_has_the_same_figures(suite, oracle_4x4, make_large, monkeypatch, answered):
    monkeypatch.setattr("c4oracle.rl_eval.grading.asking.chunk_size", lambda *_: 64)

    def stop(stage, done, total):
        if done >= answered:
            raise KeyboardInterrupt

    def so_far():
        with pytest.raises(GradeInterrupted) as caught:
            grade(network, suite, oracle=oracle_4x4, progress=stop, encoding="canonical")
        return figures(caught.value.result)

    plain = so_far()
    make_large()
    assert so_far() == plain


@pytest.mark.slow
@posix_only
def test_a_full_temporary_disk_is_named_in_one_line(tmp_path):
    prelude = f"""
import tempfile
from c4oracle.rl_eval.suites import parts
tempfile.tempdir = {str(tmp_path)!r}
parts.MOST_HELD = 100
{little_disk(2000)}
"""
    failed = run_after(prelude, "grade", "random", "--suite", "quick")
    assert failed.returncode == 1
    assert failed.stderr == f"Error: cannot write a temporary file in {tmp_path}: File too large\n"
    assert not list(tmp_path.iterdir())


def write_predictions(path, columns):
    with open_writer(path, path.suffix[1:]) as write:
        write(columns)
    return path


@pytest.mark.parametrize("format", ["csv", "jsonl", "npz", "parquet"])
def test_predictions_with_rows_for_finished_games(suite, moves, make_large, tmp_path, format):
    if format == "parquet":
        pytest.importorskip("pyarrow")
    outputs = np.random.default_rng(0).uniform(-1, 1, (len(moves), 5))
    columns = {"moves": moves, "value": outputs[:, 0], "q": outputs[:, 1:]}
    path = write_predictions(tmp_path / f"predictions.{format}", columns)
    make_large()
    reply = read_predictions(path, suite, Wiring())
    assert len(suite) < len(moves)
    assert np.array_equal(np.column_stack([reply.value, reply.q]), outputs[suite.unfinished_rows])


def test_a_limit_takes_the_same_part_of_predictions(suite, oracle_4x4, make_large, tmp_path):
    path = write_predictions(tmp_path / "values.csv", {"value": np.linspace(-1, 1, len(suite))})
    plain = grade(predictions=path, suite=suite, oracle=oracle_4x4, limit=600)
    make_large()
    assert figures(grade(predictions=path, suite=suite, oracle=oracle_4x4, limit=600)) == figures(plain)


def test_predictions_that_are_a_row_out_are_still_noticed(suite, oracle_4x4, make_large, tmp_path):
    shifted = np.roll(suite.labels.move_scores.argmax(axis=1), 1)
    path = write_predictions(tmp_path / "shifted.csv", {"action": shifted})
    plain = grade(predictions=path, suite=suite, oracle=oracle_4x4)
    make_large()
    large = grade(predictions=path, suite=suite, oracle=oracle_4x4)
    assert figures(large) == figures(plain)
    assert "neighbouring position" in large.wiring_warnings[0].message


@pytest.mark.parametrize("format", ["csv", "jsonl", "npz"])
def test_a_late_fault_in_predictions_is_named_by_its_place(suite, make_large, tmp_path, format):
    values = np.where(np.arange(len(suite)) == 700, 5.0, 0.0)
    path = write_predictions(tmp_path / f"predictions.{format}", {"value": values})
    place = {"csv": "line 702", "jsonl": "line 701", "npz": "row 701"}[format]
    make_large()
    with pytest.raises(AgentError, match=f"{place}: its value is 5"):
        read_predictions(path, suite, Wiring())


def test_the_moves_of_predictions_are_numbered_alike_in_every_part(suite, make_large, tmp_path):
    moves = suite.games.moves()
    moves[250:] = [each.translate(str.maketrans("1234", "0123")) for each in moves[250:]]
    path = write_predictions(tmp_path / "predictions.csv", {"moves": moves, "value": np.zeros(len(suite))})
    make_large()
    with pytest.raises(AgentError, match="line 252: the moves are"):
        read_predictions(path, suite, Wiring())


def test_an_export_in_parts_is_the_same(suite, monkeypatch, tmp_path):
    export_suite(suite, tmp_path / "whole.npz", encoding="planes", labels=True)
    monkeypatch.setattr(export, "_WRITTEN_AT_ONCE", 100)
    export_suite(suite, tmp_path / "parts.npz", encoding="planes", labels=True)
    with np.load(tmp_path / "whole.npz") as whole, np.load(tmp_path / "parts.npz") as in_parts:
        np.testing.assert_equal(dict(in_parts), dict(whole))


@pytest.mark.parametrize(
    "rows",
    [
        slice(None),
        slice(0),
        slice(95, 97),
        slice(300, 300),
        slice(None, None, -7),
        [299, 0, -1, 96],
        np.arange(300) > 9,
    ],
)
def test_a_stored_array_gives_the_rows_that_an_array_does(make_large, rows):
    make_large()
    array = np.arange(600.0).reshape(300, 2)
    stored = StoredArray(Store(), array)
    stored.append(array[:101])
    stored.append(array[101:])
    assert np.array_equal(stored[rows], array[rows])


@pytest.mark.parametrize("games", [[5, 0, 5, 2], [10**12, -3, 10**12, 7]])
def test_games_may_have_any_numbers(games):
    assert totals_by_game(np.array([1.0, 0, 4, 8]), np.array(games)).tolist() == [0, 8, 5]
    assert count_games(np.array(games)) == 3
