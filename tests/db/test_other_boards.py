"""Databases, caches, resuming and clusters on the boards of the plain engine."""

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db import cluster as pools
from c4oracle.db.building.budget import most_positions
from c4oracle.db.building.regions import follows
from c4oracle.db.cluster import Workers
from c4oracle.db.resuming import resumable
from c4oracle.solver import Board, InputError, OutOfReachError, Position, SearchTask, Solver, game_for
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE
from c4oracle.solver.search.searcher import Searcher

LARGE = "7x6:5"


def states_by_ply(board, depth):
    game = game_for(board)
    plies = [game.start(1)]
    for _ in range(depth):
        plies.append(game.successors(plies[-1]))
    return plies


def easy_and_hopeless(count):
    """Canonical states of LARGE that need a search, and which of them are far beyond 2,000 nodes."""
    game = game_for(LARGE)
    late = game.uniform_states(37, count, np.random.default_rng(0))
    states = np.unique(game.canonical(np.append(late[~game.can_win(late)], states_by_ply(LARGE, 2)[2])))
    return states, game.plies(states) == 2


def test_tic_tac_toe_has_the_published_counts(tmp_path, run):
    path = tmp_path / "whole.c4db"
    db.build(path, 9, board="tictactoe")
    summary = db.info(path)
    by_ply = [row.won + row.drawn + row.lost for row in summary.outcomes]
    assert by_ply == [1, 9, 72, 252, 756, 1260, 1520, 1140, 390, 78]
    assert sum(row.finished for row in summary.outcomes) == 958
    assert (summary.up_to_symmetry, summary.positions) == (765, 765 - 138)
    assert db.verify(path).negamax_checked == 627
    assert "In all 5,478 positions, or 765 up to symmetry." in run("db", "info", str(path)).output


@pytest.mark.parametrize(("board", "depth"), [("5x4:3", 6), ("4x3:3:free", 4), ("3x3:2", 9)])
def test_a_database_holds_what_the_search_finds(tmp_path, board, depth):
    path = tmp_path / "part.c4db"
    db.build(path, depth - 2, board=board)
    assert db.build(path, depth).complete
    db.verify(path, seed=0)
    states = np.concatenate(states_by_ply(board, depth))
    stored = db.Oracle(path).stored_scores(game_for(board).canonical(states))
    assert stored.tolist() == Solver(board).score_states(states).tolist()


def test_an_export_names_the_cells(tmp_path):
    db.build(tmp_path / "part.c4db", 2, board="tictactoe", root="4", zero_based=True)
    db.export(tmp_path / "out.csv", tmp_path / "part.c4db")
    assert sorted((tmp_path / "out.csv").read_text().split()[1:]) == ["b2,1,0", "b2a3,2,0", "b2b3,2,2"]


@pytest.mark.parametrize(
    ("moves", "root", "expected"),
    [("a1b2c1", "c3", True), ("a1b2c1", "b2", False), ("a1b2", "a1b2c1", False), ("a1b1", "c3c2", True)],
)
def test_a_root_is_followed_under_any_symmetry(moves, root, expected):
    assert follows(Position.from_moves(moves, "tictactoe"), Position.from_moves(root, "tictactoe")) == expected


@pytest.mark.parametrize("root", ["", "a1", "a1b1"])
def test_the_size_estimate_is_close_without_gravity(tmp_path, root):
    start = Position.from_moves(root, "4x4:3:free")
    built = db.build(tmp_path / "part.c4db", start.ply + 3, board="4x4:3:free", root=root)
    assert most_positions(start, start.ply + 3) == pytest.approx(built.positions, rel=0.2)


@pytest.mark.parametrize("board", ["9x7", "7x7:5:free"])
def test_a_board_without_keys_is_refused(tmp_path, board):
    path = tmp_path / "none.c4db"
    with pytest.raises(InputError, match="too large for a database"):
        db.build(path, 1, board=board)
    for name, setting in {"database": "path", "cache": "cache", "cluster": "scheduler"}.items():
        with pytest.raises(InputError, match=f"too large for a {name}"):
            db.Oracle(board=board, **{setting: str(path)})
    assert not list(tmp_path.iterdir())


def test_a_cache_answers_for_every_twin(tmp_path):
    with db.Oracle(board="4x4:3:free", cache=tmp_path / "cache") as first:
        score = first.score("a1b1")
    with db.Oracle(board="4x4:3:free", cache=tmp_path / "cache") as second:
        assert (second.score("d4d3"), second.nodes) == (score, 0)


def test_a_cache_keeps_no_search_that_ran_out(tmp_path):
    states, is_hopeless = easy_and_hopeless(40)
    with db.Oracle(board=LARGE, cache=tmp_path / "cache", max_nodes=2000) as oracle:
        assert ((oracle.try_score_states(states) == NO_SCORE) == is_hopeless).all()
    assert db.verify(tmp_path / "cache").positions == np.count_nonzero(~is_hopeless)


def test_work_resumes_from_a_file_with_no_colon_in_its_name(tmp_path):
    states = states_by_ply("tictactoe", 2)[2]
    with pytest.raises(KeyboardInterrupt), resumable(db.Oracle(board="tictactoe"), tmp_path / "out.csv") as truth:
        truth.prove_moves(states, 1)
        raise KeyboardInterrupt
    assert [path.name for path in tmp_path.iterdir()] == [".out.csv.3x3-3-free.resume"]
    oracle = db.Oracle(board="tictactoe")
    with resumable(oracle, tmp_path / "out.csv") as truth:
        truth.label_states(states)
    assert oracle.nodes == 0


@pytest.mark.parametrize("longest_task", [0, 10])
def test_tasks_hand_in_what_their_budget_reaches(monkeypatch, longest_task):
    monkeypatch.setattr(pools, "LONGEST_TASK", longest_task)
    monkeypatch.setattr(pools, "_NODES_AT_ONCE", 6000)
    states, is_hopeless = easy_and_hopeless(40)
    limits = np.full(len(states), MAX_SCORE)
    task = SearchTask(states, -limits, limits, max_nodes=2000, may_fail=True)
    pieces = [piece for piece in Workers(Searcher(Board.parse(LARGE), threads=1)).run([task]) if piece]
    assert sorted(np.concatenate([piece.task.states for piece in pieces])) == states[~is_hopeless].tolist()


@pytest.mark.slow
def test_a_cluster_builds_and_keeps_to_a_budget(tmp_path):
    distributed = pytest.importorskip("distributed")
    states, is_hopeless = easy_and_hopeless(200)
    settings = {"threads_per_worker": 2, "processes": False, "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(1, host="127.0.0.1", **settings) as cluster:
        db.build(tmp_path / "there.c4db", 3, board="4x3:3:free", scheduler=cluster.scheduler_address)
        oracle = db.Oracle(board=LARGE, scheduler=cluster.scheduler_address, max_nodes=2000)
        assert ((oracle.try_score_states(states) == NO_SCORE) == is_hopeless).all()
        with pytest.raises(OutOfReachError):
            oracle.score_states(states)
    assert oracle.nodes == 0
    db.build(tmp_path / "here.c4db", 3, board="4x3:3:free")
    assert db.verify(tmp_path / "there.c4db").digest == db.verify(tmp_path / "here.c4db").digest
