"""A build that is stopped in any way leaves a usable file, and resumes to the same content."""

import signal
import subprocess
import sys

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db.building import builder, listing
from c4oracle.db.format import editing
from c4oracle.db.format.table import Table
from c4oracle.solver import Board, InputError, Solver
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE
from tests.db.support import EARLY_GAME, digest
from tests.support import COMMAND, INTERRUPTED, little_disk, names_in, posix_only, run_after, wait_for

DEPTH = 17

SLOWED_COMMAND = """
import time
from c4oracle.cli.main import main
from c4oracle.db import cluster
from c4oracle.db import cluster
from c4oracle.db.building import solving

search = cluster._timed_search

def slow_search(*arguments):
    time.sleep(0.5)
    return search(*arguments)

cluster._timed_search = slow_search
cluster.MAX_TASK = 50
solving.SAVE_SECONDS = 0.05
main()
"""


@pytest.fixture(scope="module")
def uninterrupted_digest(tmp_path_factory):
    path = tmp_path_factory.mktemp("uninterrupted") / "db"
    db.build(path, DEPTH, root=EARLY_GAME)
    return digest(path)


def count_searched(path):
    """The saved scores of the deepest ply that took a search."""
    if not path.exists():
        return 0
    blocks = [block.solved() for block in Table(path).scan(DEPTH)]
    return sum(np.count_nonzero(~bitboards.can_win(Board(), block.keys)) for block in blocks)


@pytest.fixture
def running_build(tmp_path):
    """A process midway through building `tmp_path / "db"`. It saves often, and is too slow to finish."""
    arguments = ["db", "build", str(tmp_path / "db"), "--depth", str(DEPTH), "--root", EARLY_GAME, "--threads", "1"]
    with subprocess.Popen([sys.executable, "-c", SLOWED_COMMAND, *arguments], stderr=subprocess.PIPE, text=True) as run:
        try:
            wait_for(lambda: count_searched(tmp_path / "db") > 5)
            yield run
        finally:
            run.kill()


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["kill", *(pytest.param(name, marks=posix_only) for name in ("SIGINT", "SIGTERM"))])
def test_a_stopped_build_resumes_to_the_same_content(tmp_path, uninterrupted_digest, running_build, stop):
    if stop == "kill":
        running_build.kill()
    else:
        running_build.send_signal(signal.Signals[stop])
    _, errors = running_build.communicate()
    assert "Traceback" not in errors
    assert (running_build.returncode == INTERRUPTED) == (stop != "kill")
    assert not db.verify(tmp_path / "db").complete

    assert db.build(tmp_path / "db", DEPTH, root=EARLY_GAME).complete
    assert digest(tmp_path / "db") == uninterrupted_digest
    assert names_in(tmp_path) == ["db"]


@pytest.mark.slow
def test_a_second_builder_is_refused(tmp_path, running_build):
    with pytest.raises(InputError, match="already building"):
        db.build(tmp_path / "db", DEPTH, root=EARLY_GAME)


@pytest.mark.slow
def test_a_reader_sees_new_and_right_scores_during_a_build(tmp_path, running_build):
    table = Table(tmp_path / "db")
    keys = next(table.scan(DEPTH)).keys

    def count_solved():
        return np.count_nonzero(table.lookup(keys) != NO_SCORE)

    before = count_solved()
    wait_for(lambda: count_solved() > before + 20)
    scores = table.lookup(keys)
    is_solved = scores != NO_SCORE
    assert (scores[is_solved] == Solver().score_states(keys[is_solved])).all()


@posix_only
@pytest.mark.slow
def test_a_full_disk_loses_nothing_saved(tmp_path, db_4x4):
    arguments = ["db", "build", str(tmp_path / "db"), "--depth", "16", "--board", "4x4"]
    failed = run_after(little_disk(50_000), *arguments)
    assert failed.returncode == 1
    assert "cannot write" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert db.info(tmp_path / "db").unsolved > 0

    resumed = subprocess.run([*COMMAND, *arguments], capture_output=True)
    assert resumed.returncode == 0
    assert digest(tmp_path / "db") == digest(db_4x4)


class StopError(Exception):
    pass


@pytest.mark.slow
def test_stopping_at_every_step_in_little_memory_gives_the_same_content(tmp_path, db_4x4, monkeypatch):
    def list_in_little_memory(table, index, _capacity, progress):
        listing.list_region(table, index, 3000, progress)

    monkeypatch.setattr(builder, "list_region", list_in_little_memory)
    monkeypatch.setattr(editing, "BLOCK_SIZE", 1000)
    listed = 0
    stops = 0

    def stop_when_more_is_listed(stage, done, _total):
        if stage.startswith("listing") and done > listed:
            raise StopError

    while True:
        try:
            db.build(tmp_path / "db", 16, board="4x4", progress=stop_when_more_is_listed)
            break
        except StopError:
            stops += 1
            listed = Table(tmp_path / "db").manifest.positions
    assert stops > 25
    assert digest(tmp_path / "db") == digest(db_4x4)


def test_a_time_limit_leaves_a_usable_database(tmp_path):
    assert not db.build(tmp_path / "db", 8, board="4x4", time_limit=0).complete
    assert db.Oracle(tmp_path / "db").score("") == 0
