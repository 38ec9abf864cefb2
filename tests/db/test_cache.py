"""A cache saves searches, and never changes an answer."""

import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.cache import Cache
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Board, InputError, Position, Solver, game_for
from c4oracle.solver.common.progress import watching
from c4oracle.solver.scores import MAX_SCORE
from tests.db.support import LATE_GAME, late_positions

SHORT_SEARCH = "574327135157317555"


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


def test_positions_that_are_quicker_to_search_are_not_kept(cache):
    plies = np.repeat([24, 25, 26, 27, 34], 20)
    games = random_games(game_for("7x6"), plies, np.random.default_rng(0))
    expected = Solver().score_states(games.states).tolist()
    with db.Oracle(cache=cache) as oracle:
        assert list(map(oracle.score, games.moves()[::2])) == expected[::2]
        assert oracle.score_states(games.states).tolist() == expected
    assert Cache(cache, games.board).table.plies == [24, 25]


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


@pytest.mark.parametrize("method", ["score", "value", "move_scores"])
def test_single_calls_are_found_again_also_as_mirror_images(cache, method):
    games = [position.to_moves() for position in late_positions(seed=4, count=10)]
    mirror_images = [moves.translate(str.maketrans("1234567", "7654321")) for moves in games]
    solver = Solver(threads=1)
    with db.Oracle(cache=cache, threads=1) as first:
        assert list(map(getattr(first, method), games)) == list(map(getattr(solver, method), games))
    with db.Oracle(cache=cache) as second:
        assert list(map(getattr(second, method), mirror_images)) == list(map(getattr(solver, method), mirror_images))
        assert second.nodes == 0


def test_a_single_call_takes_no_bare_result_for_a_score(cache):
    positions = late_positions(seed=5, count=20)
    with db.Oracle(cache=cache, threads=1) as oracle:
        list(map(oracle.value, positions))
        assert list(map(oracle.score, positions)) == list(map(Solver(threads=1).score, positions))


def test_a_short_search_needs_no_batch(cache, monkeypatch):
    with db.Oracle(cache=cache) as oracle:
        monkeypatch.setattr(oracle, "search", lambda _: pytest.fail("it made a batch"))
        assert oracle.score(SHORT_SEARCH) == Solver().score(SHORT_SEARCH)
    assert db.info(cache).positions == 1


def test_unsaved_results_count_from_the_start(cache):
    positions = late_positions(seed=6, count=40)
    with db.Oracle(cache=cache, threads=1) as oracle:
        oracle.cache._next_save = math.inf
        oracle.label(positions)
        oracle.searcher.release()
        oracle.label(positions)
        oracle.move_scores(positions[0])
        assert oracle.nodes == 0
        assert db.info(cache).positions == 0


def test_only_so_many_results_wait_in_memory(cache, monkeypatch):
    monkeypatch.setattr("c4oracle.db.cache.MOST_UNSAVED", 3)
    with db.Oracle(cache=cache) as oracle:
        oracle.cache._next_save = math.inf
        oracle.move_scores(LATE_GAME)
        assert db.info(cache).positions >= 3


def test_a_single_call_finds_what_another_oracle_has_saved(cache):
    with db.Oracle(cache=cache) as reader:
        with db.Oracle(cache=cache) as writer:
            score = writer.score(SHORT_SEARCH)
        assert reader.score(SHORT_SEARCH) == score
        assert reader.nodes == 0


def test_a_result_that_becomes_exact_during_a_save_is_saved_by_the_next(cache, monkeypatch):
    results = Cache(cache, Board())
    key = results.table.folded(Position.from_moves(SHORT_SEARCH).key)
    append = results.table.append

    def append_beside_a_search(block):
        results._next_save = math.inf
        results.add_one(key, -MAX_SCORE, MAX_SCORE, 4)
        append(block)

    monkeypatch.setattr(results.table, "append", append_beside_a_search)
    results.add_one(key, -1, 1, 1)
    results.save()
    assert Cache(cache, Board()).lookup_one(key, -MAX_SCORE, MAX_SCORE) == 4


@pytest.mark.slow
def test_threads_share_a_cache_whose_journal_keeps_filling(cache, monkeypatch):
    monkeypatch.setattr("c4oracle.db.cache.MOST_UNSAVED", 5)
    monkeypatch.setattr("c4oracle.db.format.journal_table.JOURNAL_POSITIONS", 20)
    positions = late_positions(seed=7, count=60)
    expected = list(map(Solver(threads=1).move_scores, positions))
    with db.Oracle(cache=cache, threads=1) as oracle, ThreadPoolExecutor(4) as pool:
        assert list(pool.map(oracle.move_scores, positions)) == expected
    with db.Oracle(cache=cache) as oracle:
        assert list(map(oracle.move_scores, positions)) == expected
        assert oracle.nodes == 0


def test_a_batch_is_saved_while_it_is_searched(cache):
    def stop_once_something_is_saved(_):
        if db.info(cache, outcomes=False).positions:
            raise KeyboardInterrupt

    with db.Oracle(use_db=False, cache=cache, threads=1) as oracle:
        states = oracle.game.uniform_states(12, 1000, np.random.default_rng(0))
        with pytest.raises(KeyboardInterrupt), watching(stop_once_something_is_saved):
            oracle.score_states(states)
    assert 0 < db.info(cache).positions < 500
