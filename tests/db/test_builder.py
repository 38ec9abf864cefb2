import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db import workers
from c4oracle.db.building import builder, listing
from c4oracle.db.format.table import Table
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Board, InputError, Position, Solver
from c4oracle.solver.games import bitboards
from tests import naive
from tests.support import COMMAND, run_python, wait_for

ROOT = "55466554422442623"
SLOW_ROOT = "226744515337"


def digest(path):
    return db.verify(path, level="negamax").digest


def test_the_whole_4x4_game_equals_minimax(db_4x4):
    keys, move_scores = naive.whole_4x4()
    assert (Table(db_4x4).lookup(bitboards.folded(Board(4, 4), keys)) == move_scores.max(axis=1)).all()
    found = db.info(db_4x4)
    assert found.complete and found.positions == len(set(bitboards.folded(Board(4, 4), keys).tolist()))
    assert sum(row.won + row.drawn + row.lost for row in found.outcomes) == 161_029


def test_the_whole_5x4_game(tmp_path):
    db.build(tmp_path / "db", 99, board="5x4")
    found = db.info(tmp_path / "db")
    assert (found.depth, sum(row.won + row.drawn + row.lost for row in found.outcomes)) == (20, 3_945_711)
    with db.Oracle(tmp_path / "db") as oracle:
        assert (oracle.move_scores(""), oracle.nodes) == (Solver("5x4").move_scores(""), 0)


def test_a_subtree_holds_what_follows_its_root(tmp_path):
    built = db.build(tmp_path / "db", 20, root=ROOT)
    layers = [bitboards.folded(Board(), np.array([Position.from_moves(ROOT).key]))]
    for _ in range(3):
        layers.append(bitboards.successors(Board(), layers[-1]))
    keys = np.concatenate(layers)
    assert (built.positions, built.root, built.depth) == (len(keys), ROOT, 20)
    assert (Table(tmp_path / "db").lookup(keys) == Solver().score_states(keys)).all()
    with db.Oracle(tmp_path / "db") as oracle:
        assert (oracle.move_scores(ROOT), oracle.nodes) == ([-4, 0, -4, -4, 0, -7, -12], 0)
        assert oracle.score(SLOW_ROOT) == 7


@pytest.fixture(scope="module")
def slow_digest(tmp_path_factory):
    path = tmp_path_factory.mktemp("slow") / "db"
    db.build(path, 17, root=SLOW_ROOT)
    return digest(path)


def start_slow_build(path):
    """A build that saves often and never ends its last ply, so that a test can catch it midway."""
    code = """
import time
from c4oracle.cli.main import main
from c4oracle.db.building import builder
from c4oracle.db import workers
builder.SAVE_SECONDS, workers.MAX_TASK, search = 0.05, 50, workers._timed_search
workers._timed_search = lambda *arguments: time.sleep(0.5) or search(*arguments)
main()"""
    arguments = ["db", "build", str(path), "--depth", "17", "--root", SLOW_ROOT, "--threads", "1"]
    process = subprocess.Popen([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE, text=True)

    def searched():
        blocks = list(Table(path).scan(17)) if path.exists() else []
        return sum(((b.scores != -128) & ~bitboards.can_win(Board(), b.keys)).sum() for b in blocks)

    wait_for(lambda: searched() > 5)
    return process


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130), (signal.SIGTERM, 130)])
def test_a_stopped_build_resumes_to_the_same_content(tmp_path, slow_digest, stop, status):
    with start_slow_build(tmp_path / "db") as process:
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode == status and not db.verify(tmp_path / "db").complete
    assert db.build(tmp_path / "db", 17, root=SLOW_ROOT).complete
    assert digest(tmp_path / "db") == slow_digest
    assert [path.name for path in tmp_path.iterdir()] == ["db"]


def test_beside_a_running_build(tmp_path):
    with start_slow_build(tmp_path / "db") as process:
        try:
            with pytest.raises(InputError, match="already building"):
                db.build(tmp_path / "db", 17, root=SLOW_ROOT)
            table = Table(tmp_path / "db")
            keys = next(table.scan(17)).keys
            before = (table.lookup(keys) != -128).sum()
            wait_for(lambda: (table.lookup(keys) != -128).sum() > before + 20)
            scores = table.lookup(keys)
            assert (scores[scores != -128] == Solver().score_states(keys[scores != -128])).all()
        finally:
            process.kill()


def test_a_full_disk_loses_nothing_saved(tmp_path, db_4x4):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))"
    code = f"{limit}; from c4oracle.cli.main import main; main()"
    arguments = ["db", "build", str(tmp_path / "db"), "--depth", "16", "--board", "4x4"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert done.returncode == 1 and "cannot write" in done.stderr and "Traceback" not in done.stderr
    assert db.info(tmp_path / "db").unsolved > 0
    assert subprocess.run([*COMMAND, *arguments], capture_output=True).returncode == 0
    assert digest(tmp_path / "db") == digest(db_4x4)


def test_stopping_at_every_step_in_little_memory_gives_the_same_content(tmp_path, db_4x4, monkeypatch):
    monkeypatch.setattr(builder, "list_region", lambda table, index, _: listing.list_region(table, index, 3000))
    monkeypatch.setattr("c4oracle.db.format.table.BLOCK_SIZE", 1000)

    class Stop(Exception):
        pass

    def stop_when_more_is_listed(stage, done, total):
        if total is None and done > listed:
            raise Stop

    stops = listed = 0
    while True:
        try:
            db.build(tmp_path / "db", 16, board="4x4", progress=stop_when_more_is_listed)
            break
        except Stop:
            stops, listed = stops + 1, Table(tmp_path / "db").manifest.positions
    assert stops > 25 and digest(tmp_path / "db") == digest(db_4x4)


def test_a_time_limit_leaves_a_usable_database(tmp_path):
    assert not db.build(tmp_path / "db", 8, board="4x4", time_limit=0).complete
    assert db.Oracle(tmp_path / "db").score("") == 0


def test_extending(tmp_path, db_4x4):
    path = tmp_path / "db"
    shallow = db.build(path, 5, board="4x4")
    rooted = db.build(path, 10, root="123")
    assert rooted.regions == [{"root": "", "depth": 5}, {"root": "123", "depth": 10}] and rooted.depth == 5
    assert rooted.positions > shallow.positions and db.verify(path).complete
    with db.Oracle(path) as oracle:
        oracle.label(["1231234", "4324321"])
        assert oracle.nodes == 0
    before = path.read_bytes()
    db.build(path, 4)
    db.build(path, 9, root="4321")
    assert path.read_bytes() == before
    assert db.build(path, 16).regions == [{"root": "", "depth": 16}]
    assert digest(path) == digest(db_4x4)


def test_other_files_are_never_overwritten(tmp_path, db_4x4):
    shutil.copy(db_4x4, tmp_path / "4x4")
    db.build(tmp_path / "rooted", 18, root=ROOT)
    db.Oracle(cache=tmp_path / "cache").close()
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "empty").touch()
    (tmp_path / "folder").mkdir()
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}
    for path in before:
        with pytest.raises(InputError, match=r"different database|not a"):
            db.build(path, 13, board="7x6", root=SLOW_ROOT)
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"depth": 30}, r"cannot fit.* estimated [0-9,]+ MB"),
        ({"depth": 2, "root": "445"}, "at least 3"),
        ({"depth": 9, "root": "1212121"}, "finished game"),
        ({"depth": 9, "root": "19"}, "the root '19': move 2"),
        ({"depth": 2, "memory": "100MB", "threads": 2}, "at least 388MB"),
        ({"depth": 2, "time_limit": -1}, "time limit"),
    ],
)
def test_refused_up_front(tmp_path, settings, reason):
    with pytest.raises(InputError, match=reason):
        db.build(tmp_path / "db", **settings)
    assert not list(tmp_path.iterdir())


def test_the_estimate_is_an_upper_bound_near_the_truth():
    assert 9_188_816 < listing.most_positions(Position.from_moves(""), 12) < 1.5 * 9_188_816


def test_a_look_up_does_not_import_numba():
    run_python(
        "import sys; from c4oracle.cli.main import cli; cli(['solve', '', '445'], standalone_mode=False);"
        "assert 'numba' not in sys.modules"
    )


def test_a_task_that_runs_long_hands_in_its_results_so_far(monkeypatch):
    monkeypatch.setattr(workers, "LONGEST_TASK", 0)
    solver = Solver(threads=1)
    keys = np.unique(random_games(solver.board, np.full(150, 12), np.random.default_rng(0)).keys)
    pool = workers.Workers(solver)
    pool._task_size = len(keys)
    parts = list(filter(None, pool.run([workers.Task(keys, np.full(len(keys), -32), np.full(len(keys), 32))])))
    assert len(parts) > 1 and np.concatenate([task.keys for task, _ in parts]).tolist() == keys.tolist()
    assert np.concatenate([scores for _, scores in parts]).tolist() == db.Oracle().score_states(keys).tolist()
