"""`label`, `sample` and `review`."""

import csv
import json

import numpy as np
import pytest

from tests.support import BAD_INPUT, WON_IN_17, WON_IN_17_MOVE_SCORES


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def label_stdin(run, text, *options):
    return run("label", "-", "-o", "-", *options, input=text)


@pytest.fixture
def bad_on_line_3(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text(f"id;Moves\n7;{WON_IN_17}\n8;1111111\n9;4\n")
    return path


def test_a_bad_row_is_named_and_nothing_is_written(run, bad_on_line_3, tmp_path):
    output = tmp_path / "out.jsonl"
    assert "line 3" in run("label", bad_on_line_3, "-o", output, status=BAD_INPUT).stderr
    assert not output.exists()


def test_a_bad_row_can_be_skipped(run, bad_on_line_3, tmp_path):
    output = tmp_path / "out.jsonl"
    assert "skipped 1" in run("label", bad_on_line_3, "-o", output, "--skip-invalid").stderr
    first, second = json_lines(output.read_text())
    assert first["id"] == "7"
    assert first["score"] == 7
    assert first["move_scores"] == WON_IN_17_MOVE_SCORES
    assert second["id"] == "9"
    assert second["value"] == -1


def test_weak_labels_without_moves_are_only_the_value(run):
    output = label_stdin(run, f"{WON_IN_17}\n", "--format", "csv", "--weak", "--score-only").stdout
    assert list(csv.DictReader(output.splitlines())) == [{"moves": WON_IN_17, "value": "1"}]


def test_the_empty_board_may_be_spelled_out(run):
    output = label_stdin(run, "(empty) | 1 | a\n4 | -1 | b\n", "--format", "jsonl").stdout
    assert [row["score"] for row in json_lines(output)] == [1, -1]


def test_a_blank_cell_is_pointed_out_once(run):
    notes = label_stdin(run, "id,moves\n1,4\n2,\n3,\n", "--format", "csv").stderr
    assert notes.count("empty board") == 1
    assert "line 3 has no moves" in notes


def test_a_players_name_is_one_however_it_is_spaced_or_composed(run):
    games = "first,second,moves\nZo\u00e9,B,44\nB, Zoe\u0301 ,44\n"
    review = json.loads(run("review", "-", "--json", "-", input=games).stdout)
    assert [player["games"] for player in review["players"]] == [2, 2]


@pytest.fixture
def sampled(run, tmp_path):
    """The arrays of the train and validation parts of a balanced sample of 60."""
    options = ["-n", 60, "--min-ply", 24, "--balance", "--split", "2,1", "--encoding", "planes"]
    run("sample", "-o", tmp_path / "set.npz", *options)
    with np.load(tmp_path / "set.train.npz") as train, np.load(tmp_path / "set.validation.npz") as validation:
        return {"train": dict(train), "validation": dict(validation)}


def test_a_balanced_sample_has_equal_losses_draws_and_wins(sampled):
    values = np.append(sampled["train"]["values"], sampled["validation"]["values"])
    assert np.bincount(values + 1).tolist() == [20, 20, 20]


def test_labelling_a_samples_observations_gives_its_scores(run, sampled, tmp_path):
    planes = tmp_path / "planes.npy"
    output = tmp_path / "again.jsonl"
    np.save(planes, sampled["train"]["observations"])
    run("label", planes, "-o", output)
    scores = [row["score"] for row in json_lines(output.read_text())]
    assert scores == sampled["train"]["scores"].tolist()


@pytest.mark.slow
def test_a_saved_match_is_reviewed(run, tmp_path):
    games = tmp_path / "games.csv"
    page = tmp_path / "review.html"
    options = "--games", 4, "--first", "a", "--openings", 0
    match = run("match", "perfect", "random", *options, "--save", games, "--json", "-")
    assert json.loads(match.stdout)["wins"] == 4

    review = run("review", games, "--json", "-", "--html", page)
    winner = json.loads(review.stdout)["players"][0]
    assert winner["name"] == "perfect"
    assert winner["best"] == winner["moves"]
    assert "won by force from the start" in page.read_text()


def test_a_review_names_the_move_that_lost(run):
    assert "Move 6 lost it" in run("review", "1212131").stdout
