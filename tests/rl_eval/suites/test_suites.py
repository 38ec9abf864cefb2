"""The packaged suites are what they say, and can be made again."""

import numpy as np
import pytest

from c4oracle.rl_eval import grade, load_suite
from c4oracle.solver.scores import plies_to_end


def assert_labels_are_true(suite, oracle):
    assert oracle.label_states(suite.games.states).move_scores.tolist() == suite.labels.move_scores.tolist()


@pytest.mark.parametrize("name", ["standard-v1", "quick-v1", "tactics-v1", "hard-v1"])
def test_no_position_or_twin_is_repeated(name):
    suite = load_suite(name)
    assert len(np.unique(suite.games.canonical)) == len(suite)


@pytest.mark.parametrize("name", ["standard-v1", "quick-v1"])
def test_phases_and_values_are_balanced(name):
    suite = load_suite(name)
    phases = suite.games.plies // 14
    assert np.bincount(3 * phases + suite.labels.values + 1).tolist() == [len(suite) // 9] * 9


@pytest.mark.slow
@pytest.mark.parametrize("name", ["standard-v1", "quick-v1"])
def test_the_labels_that_are_cheap_to_check(name, oracle):
    suite = load_suite(name)
    assert_labels_are_true(suite[(suite.games.plies < 12) | (suite.games.plies >= 20)], oracle)


@pytest.mark.slow
def test_the_labels_of_the_late_tactics(oracle):
    suite = load_suite("tactics-v1")
    assert_labels_are_true(suite[suite.games.plies >= 16], oracle)


def test_every_tactic_is_decisive():
    assert grade("random", "tactics-v1").metrics["decisive_good_move_rate"].n == 1200


def test_the_wins_to_take_are_those_with_a_win_in_one():
    suite = load_suite("tactics-v1")
    assert suite.games.threats().wins.any(axis=1).tolist() == (suite.kinds == "take a win").tolist()


@pytest.mark.slow
def test_making_the_quick_suite_gives_the_packaged_one(run, tmp_path):
    run("suite", "quick", "--make", "-o", tmp_path / "quick.npz")
    packaged = load_suite("quick")
    with np.load(tmp_path / "quick.npz") as made:
        assert made["actions"].tolist() == packaged.games.histories.tolist()
        assert made["move_scores"].tolist() == packaged.labels.move_scores.tolist()
        assert made["kinds"].tolist() == packaged.kinds.tolist()


def test_a_hard_position_has_one_right_move_and_no_near_tactic():
    labels = load_suite("hard-v1").labels
    is_lost = labels.values < 0
    lengths = plies_to_end(labels.board, labels.plies[:, None], labels.move_scores)
    assert set(labels.good[~is_lost].sum(axis=1)) == {1}
    assert set(labels.best[is_lost].sum(axis=1)) == {1}
    assert lengths[labels.legal].min() > 8
    assert np.bincount(labels.values + 1).tolist() == [600] * 3


def test_neither_the_centre_nor_a_short_search_helps_on_the_hard_suite():
    report = grade("lookahead:8", "hard")
    assert report.suite.digest == "e3821e207a4c00cb"
    assert report.baselines["centre"]["perfect_move_rate"].estimate == 0
    assert report.metrics["good_move_rate"] == report.baselines["random"]["good_move_rate"]


@pytest.mark.slow
def test_the_labels_of_the_late_hard_positions(oracle):
    suite = load_suite("hard-v1")
    assert_labels_are_true(suite[suite.games.plies >= 18], oracle)


def test_own_positions(oracle_6x4):
    def leftmost(boards):
        return {"action": (boards[:, 0] == 0).argmax(axis=1)}

    assert grade(leftmost, "own", oracle=oracle_6x4).suite.positions > 100
