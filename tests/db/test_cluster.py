"""Tasks on local threads, and on a real Dask cluster on the loopback interface."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db import cluster as pools
from c4oracle.db import cluster as workers
from c4oracle.solver import Board, InputError, SearchTask, Solver
from c4oracle.solver.common import resources
from c4oracle.solver.scores import MAX_SCORE
from c4oracle.solver.search import searcher as searcher_module
from c4oracle.solver.search.searcher import Searcher
from tests.db.support import EARLY_GAME, LATE_GAME, late_positions
from tests.support import COMMAND, wait_for

pytestmark = pytest.mark.slow


def test_a_task_that_runs_long_hands_in_its_results_so_far(oracle, monkeypatch):
    monkeypatch.setattr(pools, "LONGEST_TASK", 0)
    states = np.unique(oracle.game.uniform_states(12, 150, np.random.default_rng(0)))
    task = SearchTask(states, low=np.full(len(states), -MAX_SCORE), high=np.full(len(states), MAX_SCORE))
    local = workers.Workers(Searcher(Board(), threads=1))
    local.task_size = len(states)

    pieces = [solved for solved in local.run([task]) if solved]
    assert len(pieces) > 1
    solved_states = np.concatenate([piece.task.states for piece in pieces])
    assert sorted(solved_states.tolist()) == states.tolist()
    assert np.concatenate([piece.scores for piece in pieces]).tolist() == oracle.score_states(solved_states).tolist()


@pytest.fixture(scope="module")
def distributed():
    return pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(distributed):
    with distributed.LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


class KillMidway:
    """A progress callback that kills a process once, partway through one stage."""

    def __init__(self, process_id, stage):
        self.process_id = process_id
        self.stage = stage
        self.first_done = None
        self.has_killed = False

    def __call__(self, stage, done, total):
        if stage != self.stage or self.has_killed:
            return
        if self.first_done is None:
            self.first_done = done
        if self.first_done + 30 < done < total:
            os.kill(self.process_id, signal.SIGKILL)
            self.has_killed = True


def test_a_build_survives_a_killed_worker(distributed, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "MAX_TASK", 40)
    db.build(tmp_path / "local", 16, root=EARLY_GAME)
    with distributed.Client(cluster) as client:
        worker_ids = list(client.run(os.getpid).values())
    killer = KillMidway(worker_ids[0], "solving ply 16")

    built = db.build(tmp_path / "remote", 16, root=EARLY_GAME, scheduler=cluster.scheduler_address, progress=killer)
    assert killer.has_killed
    assert built.complete
    assert db.verify(tmp_path / "remote").digest == db.verify(tmp_path / "local", level="checksums").digest


def test_a_weak_build_on_the_cluster_equals_one_here(cluster, tmp_path):
    db.build(tmp_path / "local", 15, root=EARLY_GAME, weak=True)
    db.build(tmp_path / "remote", 15, root=EARLY_GAME, weak=True, scheduler=cluster.scheduler_address)
    assert db.verify(tmp_path / "remote").weak_digest == db.verify(tmp_path / "local", level="checksums").weak_digest


def test_labelling_on_the_cluster_searches_nothing_here(cluster):
    positions = late_positions(seed=3, count=30)
    with db.Oracle(scheduler=cluster.scheduler_address) as oracle:
        assert (oracle.label(positions).move_scores == Solver().label(positions).move_scores).all()
        assert oracle.nodes == 0


@pytest.mark.usefixtures("distributed")
def test_a_scheduler_that_is_not_there_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:  # bound and not listening, so connections are refused
        reserved.bind(("127.0.0.1", 0))
        _, port = reserved.getsockname()
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            db.build(tmp_path / "db", 13, root=EARLY_GAME, scheduler=f"tcp://127.0.0.1:{port}")


def test_the_threads_of_a_worker_share_one_table(monkeypatch):
    threads = 6
    all_started = threading.Barrier(threads)
    made = []
    make_engine = searcher_module._new_engine

    def slowly_make_engine(board, table_bytes, threads):
        made.append(table_bytes)
        time.sleep(0.2)
        return make_engine(board, table_bytes, threads)

    def work(_):
        all_started.wait()
        states = Solver().states_of([LATE_GAME])
        return pools._search_remotely(Board(), 5, SearchTask(states, np.array([-1]), np.array([1]))).scores.tolist()

    monkeypatch.setattr(searcher_module, "_new_engine", slowly_make_engine)
    with ThreadPoolExecutor(threads) as pool:
        assert list(pool.map(work, range(threads))) == [[0]] * threads
    assert made == [5 << 20]


def test_memory_is_checked_against_the_workers_and_not_the_client(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "usable_memory", lambda: 900 << 20)
    address = cluster.scheduler_address
    assert db.build(tmp_path / "db", 15, root=EARLY_GAME, memory="1GB", threads=1, scheduler=address).complete
    with pytest.raises(InputError, match=r"on a worker of .* is too much"):
        db.Oracle(memory="1TB", scheduler=address).label(late_positions(seed=3, count=30))


def test_a_lost_scheduler_is_one_line(distributed, tmp_path):
    dask = [sys.executable, "-m", "dask"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    file = tmp_path / "scheduler.json"
    serve = [*dask, "scheduler", "--host", "127.0.0.1", "--port", "0", "--no-dashboard", "--scheduler-file", file]
    with ExitStack() as stack:
        scheduler = stack.enter_context(subprocess.Popen([*serve, "--dashboard-address", "127.0.0.1:0"], **quiet))
        stack.callback(scheduler.kill)
        client = stack.enter_context(distributed.Client(scheduler_file=str(file), set_as_default=False))
        arguments = ["db", "build", tmp_path / "db", "--depth", "15", "--root", EARLY_GAME]
        build = subprocess.Popen(
            [*COMMAND, *arguments, "--scheduler", client.scheduler.address],
            env=os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "1s"},
            stderr=subprocess.PIPE,
            text=True,
        )
        stack.callback(build.kill)
        wait_for(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
        client.close()
        scheduler.kill()
        _, errors = build.communicate()
    assert build.returncode == 1
    assert errors.splitlines()[-1].startswith("Error: lost the Dask scheduler")
    assert [line for line in errors.splitlines()[:-1] if "solving ply" not in line] == []
