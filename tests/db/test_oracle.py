import csv
import json
import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

from c4oracle import db
from c4oracle.solver import Board, InputError, Position, Solver
from c4oracle.solver.games import bitboards
from tests import naive
from tests.support import FIXTURES, run_python, shared

LATE = ["55466554422442623", "5546655442244262", "226744515337", "2267445153371"]


def test_the_opening(oracle):
    assert (oracle.score(""), oracle.move_scores(""), oracle.best_actions("")) == (1, [-2, -1, 0, 1, 0, -1, -2], [3])


def test_labels_from_arrays(oracle):
    positions = [Position.from_moves(moves) for moves in ("", "226744515337", "1212121")]
    labels = oracle.label(np.array([position.to_array() for position in positions]))
    assert labels.scores.tolist() == [1, 7, -18] and labels.values.tolist() == [1, 1, -1]
    assert labels.plies_to_end.tolist() == [41, 17, 0]
    assert labels.move_scores[1:].tolist() == [[-1, 0, -1, 7, 6, -2, 0], [-128] * 7]
    assert labels.legal.sum(axis=1).tolist() == [7, 7, 0]
    assert oracle.label(positions, weak=True).move_scores[1].tolist() == [-1, 0, -1, 1, 1, -1, 0]


def test_packaged_outcomes_equal_the_published_counts():
    found = db.info()
    published = list(csv.DictReader(shared("outcomes-by-ply.csv").read_text().splitlines()))[: found.depth + 1]
    assert found.complete and len(found.outcomes) == len(published)
    for row, expected in zip(found.outcomes, published, strict=True):
        assert all(getattr(row, name) == int(expected[name]) for name in ("ply", "won", "drawn", "lost", "finished"))


def test_kaggle_move_scores(oracle):
    rows = [json.loads(line) for line in shared("refmoves1k.jsonl").read_text().splitlines()[:40]]
    marks = np.array([row["board"] for row in rows]).reshape(-1, 6, 7)
    boards = ((marks == 1).astype(int) - (marks == 2)) * (-1) ** (marks > 0).sum(axis=(1, 2), keepdims=True)
    labels = oracle.label(boards)
    assert np.where(labels.legal, labels.move_scores, -99).tolist() == [row["move score"] for row in rows]


def test_choosing_the_database(db_4x4, monkeypatch):
    assert db.Oracle(board="5x4").score("") == 0
    with pytest.raises(InputError, match="for 4x4, not 7x6"):
        db.Oracle(db_4x4, board="7x6")
    with pytest.raises(InputError, match="no database at"):
        db.Oracle(db_4x4.with_name("absent"))
    monkeypatch.setenv("C4ORACLE_DB", str(db_4x4))
    assert (db.Oracle().board, db.Oracle(use_db=False).board, db.info().board) == (Board(4, 4), Board(), "4x4")


def score_all(oracle):
    return [oracle.score(moves) for moves in ("", "44", *LATE)]


def score_inherited(queue, oracle):
    oracle.close()
    queue.put(score_all(oracle) + score_all(db.Oracle()))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_fork_spawn_pickling_and_opening_twice():
    oracle = db.Oracle()
    expected = score_all(oracle)
    assert score_all(pickle.loads(pickle.dumps(oracle))) == expected
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(score_all, [db.Oracle()] * 4 + [db.Oracle() for _ in range(4)])) == [expected] * 8
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(score_all, oracle).result() == expected
    fork = multiprocessing.get_context("fork")
    queue = fork.Queue()
    child = fork.Process(target=score_inherited, args=(queue, oracle))
    child.start()
    assert queue.get(timeout=120) == expected * 2
    child.join()


def test_a_read_only_folder(tmp_path, db_4x4):
    shutil.copy(db_4x4, tmp_path / "db")
    (tmp_path / "db").chmod(0o444)
    tmp_path.chmod(0o555)
    # Root may write anywhere, so the test also looks for any trace of a write.
    before = (tmp_path / "db").stat().st_mtime_ns, tmp_path.stat().st_mtime_ns
    assert db.Oracle(tmp_path / "db").score("") == 0 and db.verify(tmp_path / "db").complete
    assert ((tmp_path / "db").stat().st_mtime_ns, tmp_path.stat().st_mtime_ns) == before
    tmp_path.chmod(0o755)


def test_the_lmdb_format_does_not_follow_the_environment(tmp_path):
    run_python(
        f"from c4oracle import db; db.build({str(tmp_path / 'db')!r}, 16, board='4x4')", LMDB_DEFAULT_LIB_VERSION="1"
    )
    assert (tmp_path / "db").read_bytes()[16:24] == bytes.fromhex("dec0efbe01000000")


def late_positions(seed, count):
    rng = np.random.default_rng(seed)
    return [naive.random_position(Board(), 18, rng) for _ in range(count)]


@pytest.mark.parametrize("weak", [False, True])
def test_a_second_labelling_costs_only_look_ups(tmp_path, weak):
    positions = late_positions(1, 30)
    expected = Solver().label(positions, weak=weak).move_scores
    for searches in (True, False):
        with db.Oracle(cache=tmp_path / "cache") as oracle:
            assert (oracle.label(positions, weak=weak).move_scores == expected).all()
            assert (oracle.nodes > 0) == searches
    assert db.verify(tmp_path / "cache").searched > 50


def test_a_cached_result_is_never_taken_for_a_score(tmp_path):
    positions, solver = late_positions(2, 25), Solver()
    with db.Oracle(cache=tmp_path / "cache") as oracle:
        oracle.label(positions, weak=True)
        assert [oracle.best_actions(p) for p in positions] == [solver.best_actions(p) for p in positions]
        oracle.close()
        assert (oracle.label(positions).move_scores == solver.label(positions).move_scores).all()
    with pytest.raises(InputError, match="cache for 7x6"):
        db.Oracle(board="5x4", cache=tmp_path / "cache")
    with pytest.raises(InputError, match="cache, not a database"):
        db.Oracle(tmp_path / "cache")


def label_one_by_one(path, seed):
    oracle = db.Oracle(cache=path, threads=1)
    for position in late_positions(seed, 15):
        oracle.move_scores(position)
        oracle.close()


def test_processes_share_a_cache(tmp_path):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(label_one_by_one, [tmp_path / "cache"] * 3, range(3)))
    with db.Oracle(cache=tmp_path / "cache") as oracle:
        oracle.label([position for seed in range(3) for position in late_positions(seed, 15)])
        assert oracle._engine is None


@pytest.mark.parametrize("extension", ["csv", "jsonl", "npz"])
def test_export(tmp_path, db_4x4, extension):
    path, board = tmp_path / f"out.{extension}", Board(4, 4)
    count = db.export(path, db_4x4, max_ply=9)
    if extension == "npz":
        with np.load(path) as arrays:
            keys, scores = Solver(board).states_of(arrays["boards"]), arrays["scores"]
    else:
        lines = path.read_text().splitlines()
        rows = list(csv.DictReader(lines) if extension == "csv" else map(json.loads, lines))
        keys, scores = Solver(board).states_of([row["moves"] for row in rows]), [int(row["score"]) for row in rows]
    every_key, move_scores = naive.whole_4x4()
    wanted = (every_key == bitboards.folded(board, every_key)) & (bitboards.plies(board, every_key) <= 9)
    assert count == len(keys) == wanted.sum()
    assert dict(zip(keys, scores, strict=True)) == dict(
        zip(every_key[wanted], move_scores.max(axis=1)[wanted], strict=True)
    )


def test_format_1_files_still_open(tmp_path):
    digest = "b7b744f9c3cc494f57309564eb46be3c1a39f5cb7b03a4f475997b334efe10d3"
    assert db.verify(FIXTURES / "database-format-1.c4db").digest == digest
    shutil.copy(FIXTURES / "partial-format-1.c4db", tmp_path / "db")
    assert db.build(tmp_path / "db", 7).complete and db.verify(tmp_path / "db").digest == digest
    shutil.copy(FIXTURES / "cache-format-1.c4db", tmp_path / "cache")
    with db.Oracle(use_db=False, cache=tmp_path / "cache") as oracle:
        assert (oracle.move_scores(LATE[0]), oracle.value(LATE[2]), oracle.nodes) == ([-4, 0, -4, -4, 0, -7, -12], 1, 0)
