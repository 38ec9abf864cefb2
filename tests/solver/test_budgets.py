"""Budgets of nodes, and the notice that searches are slow."""

import itertools

import numpy as np
import pytest

from c4oracle.db import Oracle
from c4oracle.solver import OutOfReachError, Solver
from c4oracle.solver.common.progress import poll
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search import notice


@pytest.mark.parametrize(
    ("max_nodes", "share", "expected"),
    [
        (600, {"among": 30}, 20),
        (600, {"among": 30, "least": 50}, 50),
        (600, {"among": 30, "least": 5000}, 600),
        (600, {"among": 5000}, 1),
        (600, {"most": 70}, 70),
        (0, {"among": 30}, None),
        (0, {"among": 30, "most": 70}, 70),
    ],
)
def test_a_share_of_the_budget(max_nodes, share, expected):
    whole = Solver("9x7", max_nodes=max_nodes)
    assert whole.with_budget(**share).max_nodes == expected
    assert whole.max_nodes == (max_nodes or None)


@pytest.mark.parametrize("has_cache", [False, True])
def test_the_tuned_search_leaves_a_gap_past_its_budget_and_is_right_within_it(has_cache, tmp_path):
    oracle = Oracle(use_db=False, max_nodes=20_000, cache=tmp_path / "cache" if has_cache else None)
    later = oracle.game.uniform_states(24, 40, np.random.default_rng(0))
    states = np.append(later, oracle.game.start(1))
    assert oracle.try_score_states(states).tolist() == [*Solver().score_states(later).tolist(), NO_SCORE]
    with pytest.raises(OutOfReachError, match="20,000 nodes"):
        oracle.score("")


class OneSecondEach(Solver):
    def search(self, task):
        poll()
        poll()
        return np.zeros(len(task.states), np.int8)


@pytest.mark.parametrize(
    ("board", "early", "late", "notices"),
    [("8x6", "44", "1234567812345678", 1), ("7x7:5:free", "d4", "a1a2a3a4a5a6a7c1c2c3c4c5", 1), ("7x6", "", "4", 0)],
)
def test_searches_of_early_positions_add_up_to_one_notice(monkeypatch, caplog, board, early, late, notices):
    truth = OneSecondEach(board)
    monkeypatch.setitem(notice._seconds_so_far, truth.board, 0.0)
    monkeypatch.setattr(notice, "monotonic", itertools.count(1).__next__)
    for moves in [late] * 20 + [early] * 7:
        truth.score_states(truth.states_of([moves]))
    assert caplog.messages == []
    for _ in range(20):
        truth.score_states(truth.states_of([early]))
    assert len(caplog.messages) == notices
