"""Tasks on local threads, and on a real Dask cluster on the loopback interface."""

import os
import signal
import socket

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db import pools, workers
from c4oracle.solver import Board, InputError, SearchTask, Solver
from c4oracle.solver.scores import MAX_SCORE
from c4oracle.solver.search.searcher import Searcher
from tests.db.support import EARLY_GAME, late_positions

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
