"""Databases, caches and labelling on network file systems, whose locks are mocked."""

import errno
import multiprocessing
import os

import pytest

from c4oracle import db
from c4oracle.db.format import storage
from c4oracle.rl_eval import label_file
from c4oracle.solver import InputError, Solver
from c4oracle.solver.common.locks import holding
from c4oracle.solver.common.outputs import sole_writer
from tests.db.support import LATE_GAME, digest, late_positions
from tests.support import names_in

fcntl = pytest.importorskip("fcntl")
real_flock = fcntl.flock


def flock_of_nfs(file, operation):
    """An exclusive lock needs a file that is open for writing, and a shared one a file that is open for reading."""
    access = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
    if (operation & fcntl.LOCK_EX and access == os.O_RDONLY) or (operation & fcntl.LOCK_SH and access == os.O_WRONLY):
        raise OSError(errno.EBADF, "Bad file descriptor")
    real_flock(file, operation)


def failing_with(code):
    def flock(*_):
        raise OSError(code, os.strerror(code))

    return flock


FLOCKS = {"nfs": flock_of_nfs, "no flock": failing_with(errno.ENOSYS), "no lock daemon": failing_with(errno.ENOLCK)}


@pytest.fixture(autouse=True, params=FLOCKS.values(), ids=FLOCKS)
def _network_file_system(request, monkeypatch):
    monkeypatch.setattr(fcntl, "flock", request.param)


def test_the_packaged_database_is_read():
    assert db.Oracle().score("4453") == -2


def test_a_database_is_built_and_extended(tmp_path, db_4x4):
    db.build(tmp_path / "db", 6, board="4x4")
    db.build(tmp_path / "db", 16)
    assert digest(tmp_path / "db") == digest(db_4x4)
    assert names_in(tmp_path) == ["db"]


def test_a_file_is_labelled(tmp_path):
    (tmp_path / "in.txt").write_text(LATE_GAME)
    label_file(tmp_path / "in.txt", tmp_path / "out.csv", moves=False)
    assert (tmp_path / "out.csv").read_text().split()[1].startswith(f"{LATE_GAME},0,")
    assert names_in(tmp_path) == ["in.txt", "out.csv"]


def test_a_second_writer_is_refused(tmp_path):
    with sole_writer(tmp_path / "db", "working"), pytest.raises(InputError, match="already building"):
        db.build(tmp_path / "db", 6, board="4x4")


def score_and_save_each(cache, positions):
    with db.Oracle(cache=cache) as oracle:
        for position in positions:
            oracle.score(position)
            oracle.cache.save()


def test_processes_that_save_at_once_lose_nothing(tmp_path):
    positions = late_positions(seed=5, count=45)
    expected = Solver().label(positions, moves=False).scores.tolist()
    fork = multiprocessing.get_context("fork")
    workers = [fork.Process(target=score_and_save_each, args=(tmp_path / "c", positions[i::3])) for i in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    with db.Oracle(cache=tmp_path / "c") as oracle:
        assert oracle.label(positions, moves=False).scores.tolist() == expected
        assert oracle.nodes == 0


def hold_and_die(marker):
    with holding(marker, 0):
        os._exit(0)


def test_a_killed_holders_marker_is_taken_over(tmp_path):
    holder = multiprocessing.get_context("fork").Process(target=hold_and_die, args=(tmp_path / ".db.building",))
    holder.start()
    holder.join()
    assert names_in(tmp_path) == [".db.building"]
    assert db.build(tmp_path / "db", 3, board="4x4").complete


def test_a_marker_that_stays_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "LONGEST_WAIT", 0)
    with holding(tmp_path / ".cache.lock", 0), pytest.raises(InputError, match=r"delete .*\.cache\.lock"):
        db.Oracle(cache=tmp_path / "cache")
