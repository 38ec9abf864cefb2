"""Suites, verdicts and reports on boards other than Connect 4's."""

import csv
from functools import cache

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import compare, grade, load_report, load_suite, make_suite
from c4oracle.rl_eval.render.formatting import signs_on
from c4oracle.rl_eval.suites.all_positions import every_position
from c4oracle.solver import Position, game_for
from c4oracle.solver.common.errors import OutOfReachError

GOMOKU = "7x7:5:free"


@cache
def oracle_on(board):
    return Oracle(board=board)


def codes(report):
    return [diagnosis.code for diagnosis in report.diagnoses]


def untrained(seed, board):
    game = game_for(board)
    cells = game.board.cells
    rng = np.random.default_rng(seed)
    weights = rng.normal(size=(cells, 32)) * (0.3, 1, 3)[seed % 3] / np.sqrt(cells)
    biases = 0.3 * rng.normal(size=32)
    to_logits = rng.normal(size=(32, game.num_actions)) / 5
    to_value = rng.normal(size=32) / 5

    def network(boards):
        hidden = np.maximum(boards.reshape(-1, cells) @ weights + biases, 0)
        return {"logits": hidden @ to_logits, "value": np.tanh(hidden @ to_value)}

    return network


def labels_of(boards):
    return oracle_on("tictactoe").label(boards.reshape(-1, 3, 3))


def test_a_tiny_game_is_graded_on_every_position():
    report = grade("perfect", oracle=oracle_on("tictactoe"))
    assert report.suite.positions == 5478 - 958  # the published counts of positions, and of finished ones
    assert report.suite.coverage is None
    assert not any(each.is_broken for each in report.by_symmetry)
    assert codes(report) == []


@pytest.mark.parametrize("board", ["tictactoe", "2x2:2"])
@pytest.mark.parametrize("name", ["standard", "quick", "tactics", "hard", "all"])
def test_no_named_suite_of_a_tiny_game_is_empty(board, name):
    assert len(load_suite(name, oracle_on(board))) > 0


def test_a_suite_that_stands_in_for_another_says_so():
    assert load_suite("hard", oracle_on("2x2:2")).name.endswith("no position was found for hard")


def test_the_limit_of_all_is_in_positions():
    assert len(every_position(game_for("tictactoe"), 4520)) == 4520
    assert every_position(game_for("tictactoe"), 4519) is None


@pytest.mark.slow
def test_a_proved_suite_is_the_same_on_any_threads():
    again = make_suite("quick", Oracle(board=GOMOKU, threads=1))
    suite = load_suite("quick", oracle_on(GOMOKU))
    assert again.digest == suite.digest
    assert again.proofs == suite.proofs


@pytest.mark.parametrize("board", [GOMOKU, "9x7"])
@pytest.mark.slow
def test_a_proved_suite_has_true_labels(board):
    suite = load_suite("quick", oracle_on(board))
    assert len(np.unique(suite.games.canonical)) == len(suite)
    assert (suite.labels.values[suite.kinds == "force a win"] == 1).all()
    part = suite[:50]
    assert np.array_equal(oracle_on(board).label(part.games.moves()).move_scores, part.labels.move_scores)


@pytest.mark.slow
def test_every_form_of_a_report_says_what_was_proved(tmp_path):
    report = grade("centre", "quick", oracle=oracle_on(GOMOKU), mirror_pass=False)
    coverage = report.suite.coverage
    assert sum(coverage.kinds.values()) == report.suite.positions
    assert 0 < coverage.unproved <= coverage.candidates - report.suite.positions
    report.save_json(tmp_path / "grade.json")
    report.save_html(tmp_path / "grade.html")
    reopened = load_report(tmp_path / "grade.json")
    comparison = compare(["random", "centre"], "quick", oracle=oracle_on(GOMOKU), mirror_pass=False)
    page = (tmp_path / "grade.html").read_text(encoding="utf-8")
    for shown in (str(reopened), report._repr_html_(), page, str(comparison), comparison._repr_html_()):
        assert f"{coverage.unproved} could not be proved" in " ".join(shown.split())


def test_given_positions_that_are_not_proved_are_left_out_and_counted():
    oracle = Oracle(board=GOMOKU, max_nodes=20_000)
    late = load_suite("quick", oracle_on(GOMOKU)).games.moves_at(0)
    report = grade("random", ["d4", late], oracle=oracle)
    assert report.positions.moves == [late]
    assert report.suite.coverage.unproved == 1
    assert not any("finished" in note for note in report.notes)
    with pytest.raises(OutOfReachError, match="no position"):
        load_suite(["d4"], oracle)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 17])
def test_an_untrained_network_that_is_lucky_gets_no_diagnosis(seed):
    assert codes(grade(untrained(seed, "tictactoe"), oracle=oracle_on("tictactoe"))) == []


def test_every_tactic_of_a_small_game_matters():
    labels = load_suite("tactics", oracle_on("5x4:3")).labels
    assert (labels.good != labels.legal).any(axis=1).all()


@pytest.mark.parametrize("board", ["tictactoe", GOMOKU, "9x7"])
def test_a_short_search_gets_no_diagnosis(board):
    assert codes(grade("lookahead:1", "quick", oracle=oracle_on(board), mirror_pass=False)) == []


def test_fixed_preferences_are_blind_though_no_two_positions_have_the_same_moves():
    def fixed(boards):
        return {"logits": np.tile(np.arange(49.0), (len(boards), 1))}

    assert codes(grade(fixed, "quick", oracle=oracle_on(GOMOKU), check_wiring=False)) == ["ignores_input"]


def test_a_real_miswiring_is_still_found():
    def backwards(boards):
        return {"value": -labels_of(boards).values.astype(float)}

    def upside_down(boards):
        return {"logits": labels_of(boards).best.reshape(-1, 3, 3)[:, ::-1].reshape(-1, 9).astype(float)}

    assert "for the other side" in grade(backwards, oracle=oracle_on("tictactoe")).wiring_warnings[0].message
    assert "miswired" in codes(grade(upside_down, oracle=oracle_on("tictactoe")))


def test_a_grade_names_the_symmetries_that_are_broken():
    def counts_its_middle_row(boards):
        first_free = (boards.reshape(-1, 9) == 0).argmax(axis=1)
        return {"value": boards.reshape(-1, 3, 3)[:, 1].sum(axis=1) / 3, "action": first_free}

    report = grade(counts_its_middle_row, oracle=oracle_on("tictactoe"), check_wiring=False)
    kept = [each.symmetry for each in report.by_symmetry if each.metrics["symmetry_value_gap"].estimate == 0]
    assert kept == ["mirror", "flip", "half turn"]
    assert report.metrics["mirror_value_gap"].estimate == 0
    assert report.metrics["symmetry_value_gap"].estimate > 0.1


def test_a_diagnosis_names_each_symmetry_that_fails():
    def knows_one_way_round(boards):
        grids = boards.reshape(-1, 3, 3)
        is_known = np.abs(grids[:, 1]).sum(axis=1) >= np.abs(grids[:, :, 1]).sum(axis=1)
        return {"value": labels_of(boards).values * np.where(is_known, 1, -0.3)}

    report = grade(knows_one_way_round, oracle=oracle_on("tictactoe"), check_wiring=False)
    (text,) = [diagnosis.text for diagnosis in report.diagnoses if diagnosis.code == "asymmetric"]
    assert "its quarter turn image" in text
    assert text.endswith("three-quarter turn, diagonal flip and antidiagonal flip.")


def test_predictions_may_have_a_column_for_each_of_many_moves(tmp_path):
    suite = load_suite("quick", oracle_on(GOMOKU))
    path = tmp_path / "predictions.csv"
    np.savetxt(path, suite.labels.best, "%d", ",", header=",".join(f"q_{n}" for n in range(1, 50)), comments="")
    report = grade(predictions=path, suite=suite, oracle=oracle_on(GOMOKU))
    assert report.metrics["perfect_move_rate"].estimate == 1


def test_saved_positions_name_the_cell_played(tmp_path):
    grade("centre", [""], oracle=oracle_on("tictactoe")).save_positions(tmp_path / "positions.csv")
    (row,) = csv.DictReader((tmp_path / "positions.csv").read_text().splitlines())
    assert (row["agent_column"], row["agent_move"]) == ("5", "b2")


def test_signs_go_on_the_cells_that_the_moves_fill():
    assert signs_on(Position.from_moves("b2", "tictactoe"), [1], 6) == {(0, 0): "✓", (1, 2): "✗"}
    assert signs_on(Position.from_moves("4"), [4], 1) == {(4, 3): "✓", (5, 0): "✗"}


def test_notebooks_name_the_cells():
    assert ">c</text>" in Position.from_moves("b2", "tictactoe")._repr_html_()
    assert ">c1<" in oracle_on("tictactoe").label(["b2"])._repr_html_()
