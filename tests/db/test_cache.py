"""A cache saves searches, and never changes an answer."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest

from c4oracle import db
from c4oracle.solver import InputError, Solver
from tests.db.support import late_positions


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.mark.parametrize("weak", [False, True])
def test_a_second_labelling_costs_only_look_ups(cache, weak):
    positions = late_positions(seed=1, count=30)
    expected = Solver().label(positions, weak=weak).move_scores
    with db.Oracle(cache=cache) as first:
        assert (first.label(positions, weak=weak).move_scores == expected).all()
        assert first.nodes > 0
    with db.Oracle(cache=cache) as second:
        assert (second.label(positions, weak=weak).move_scores == expected).all()
        assert second.nodes == 0
    assert db.verify(cache).searched > 50


def test_a_bare_result_is_never_taken_for_a_score(cache):
    positions = late_positions(seed=2, count=25)
    solver = Solver()
    with db.Oracle(cache=cache) as oracle:
        oracle.label(positions, weak=True)
        assert list(map(oracle.best_actions, positions)) == list(map(solver.best_actions, positions))
        oracle.close()
        assert (oracle.label(positions).move_scores == solver.label(positions).move_scores).all()


def test_a_cache_serves_one_board(cache):
    db.Oracle(cache=cache).close()
    with pytest.raises(InputError, match="cache for 7x6"):
        db.Oracle(board="5x4", cache=cache)


def test_a_cache_is_no_database(cache):
    db.Oracle(cache=cache).close()
    with pytest.raises(InputError, match="cache, not a database"):
        db.Oracle(cache)


def label_and_save_one_by_one(cache, positions):
    oracle = db.Oracle(cache=cache, threads=1)
    for position in positions:
        oracle.move_scores(position)
        oracle.close()


@pytest.mark.slow
def test_processes_share_a_cache(cache, monkeypatch):
    shares = [late_positions(seed, count=15) for seed in range(3)]
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(label_and_save_one_by_one, [cache] * 3, shares))
    with db.Oracle(cache=cache) as oracle:
        monkeypatch.setattr(oracle.searcher, "prepare", lambda: pytest.fail("the cache lacks a position"))
        oracle.label([position for share in shares for position in share])
