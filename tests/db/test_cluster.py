"""The same build and labelling on a real Dask cluster, on the loopback interface."""

import os
import signal
import socket

import numpy as np
import pytest

from c4oracle import db
from c4oracle.db import workers
from c4oracle.solver import Board, InputError, Solver
from tests import naive

distributed = pytest.importorskip("distributed")
ROOT = "226744515337"


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as running:
        yield running


def test_a_build_survives_a_killed_worker(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "MAX_TASK", 40)
    db.build(tmp_path / "local", 16, root=ROOT)
    with distributed.Client(cluster) as client:
        victims, counts = list(client.run(os.getpid).values())[:1], []

    def kill_midway(stage, done, total):
        counts.extend([done] if stage == "solving ply 16" else [])
        if victims and counts and counts[0] + 30 < done < total:
            os.kill(victims.pop(), signal.SIGKILL)

    built = db.build(tmp_path / "remote", 16, root=ROOT, scheduler=cluster.scheduler_address, progress=kill_midway)
    assert built.complete and not victims
    assert db.verify(tmp_path / "remote").digest == db.verify(tmp_path / "local", level="checksums").digest


def test_labelling_on_the_cluster(cluster):
    rng = np.random.default_rng(3)
    positions = [naive.random_position(Board(), 18, rng) for _ in range(30)]
    with db.Oracle(scheduler=cluster.scheduler_address) as oracle:
        assert (oracle.label(positions).move_scores == Solver().label(positions).move_scores).all()
        assert oracle.nodes == 0


def test_no_scheduler(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as reserved:  # bound and not listening, so connections are refused
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            db.build(tmp_path / "db", 13, root=ROOT, scheduler=f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
