"""Grades, matches and data sets know a game only through Game and Truth, so they work on one that they never met."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import exploit, grade, match, sample
from tests.free_game import TicTacToeTruth

TRUTH = TicTacToeTruth()


def first_free_cell(boards):
    return {"action": (boards.reshape(-1, 9) == 0).argmax(axis=1)}


def count_of_stones(boards):
    return {"value": np.count_nonzero(boards, axis=(1, 2)) / 9}


def test_perfect_play_gets_a_perfect_grade():
    report = grade("perfect", "all", oracle=TRUTH)
    assert report.suite.positions == 4520  # the published count of unfinished positions
    assert report.metrics["perfect_move_rate"].estimate == 1
    assert report.metrics["value_mse"].estimate == 0
    assert report.metrics["mirror_move_gap"].estimate == pytest.approx(0)


def test_a_grade_sees_every_symmetry():
    def mirror_symmetric(boards):
        return {"value": boards[:, 0].mean(axis=1)}

    assert grade(count_of_stones, "all", oracle=TRUTH).metrics["mirror_value_gap"].estimate == 0
    assert grade(mirror_symmetric, "all", oracle=TRUTH).metrics["symmetry_value_gap"].estimate > 0.1


def test_perfect_players_draw():
    assert match("perfect", "perfect:ties=centre", 20, openings=0, oracle=TRUTH).draws == 20


def test_a_match_finds_the_blunders():
    result = match("perfect", first_free_cell, 20, openings=0, oracle=TRUTH)
    assert result.losses == 0
    assert result.sides["a"].first_blunder_ply is None
    assert result.sides["b"].games_with_a_blunder == result.wins > 0


def test_exploit_proves_perfect_play_and_beats_the_rest():
    assert all(seat.proven for seat in exploit("perfect", oracle=TRUTH).seats.values())
    assert exploit(first_free_cell, oracle=TRUTH).lines


def test_a_sample_holds_whole_families_of_images(tmp_path):
    sample(tmp_path / "set.jsonl", 3, min_ply=1, max_ply=1, mirror=True, oracle=TRUTH)
    rows = [json.loads(line) for line in (tmp_path / "set.jsonl").read_text().splitlines()]
    assert sorted(row["moves"] for row in rows) == sorted(TRUTH.game.action_names)
