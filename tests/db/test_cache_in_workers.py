"""However a worker process ends, short of a kill, its searches reach the cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from c4oracle import db
from c4oracle.db import cache as cache_module
from tests.db.support import LATE_GAME, late_positions
from tests.support import posix_only

pytestmark = posix_only

POSITIONS = late_positions(seed=7, count=40)
inherited = {}


def score(index):
    return inherited["oracle"].score(POSITIONS[index])


def in_a_process():
    worker = multiprocessing.get_context("fork").Process(target=lambda: list(map(score, range(len(POSITIONS)))))
    worker.start()
    worker.join()


def in_a_pool_that_is_terminated():
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(score, range(len(POSITIONS)))


def in_a_bare_fork():
    child = os.fork()
    if not child:
        try:
            list(map(score, range(len(POSITIONS))))
        finally:
            os._exit(0)
    os.waitpid(child, 0)


def in_a_data_loader():
    data = pytest.importorskip("torch.utils.data")
    indices = range(len(POSITIONS))
    list(data.DataLoader(indices, batch_size=None, num_workers=2, collate_fn=score, multiprocessing_context="fork"))


@pytest.mark.parametrize("run", [in_a_process, in_a_pool_that_is_terminated, in_a_bare_fork, in_a_data_loader])
def test_every_result_is_saved(tmp_path, monkeypatch, run):
    monkeypatch.setattr(cache_module, "_WORK_PER_SAVE", 1e9)  # only a worker's first result is due before its end
    with db.Oracle(cache=tmp_path / "cache") as oracle:
        oracle.searcher.prepare()
        monkeypatch.setitem(inherited, "oracle", oracle)
        run()
    with db.Oracle(cache=tmp_path / "cache") as later:
        later.label(POSITIONS, moves=False)
        assert later.nodes == 0


PERSISTENT_LOADER = """
import sys
from torch.utils.data import DataLoader
from c4oracle.db import Oracle

oracle = Oracle(cache=sys.argv[1])
loader = DataLoader(sys.argv[2:], num_workers=1, persistent_workers=True, collate_fn=lambda rows: oracle.score(*rows))
list(loader)
"""


@posix_only
@pytest.mark.slow
def test_a_loaders_persistent_workers_save_and_end_quietly(tmp_path):
    pytest.importorskip("torch")
    command = [sys.executable, "-c", PERSISTENT_LOADER, tmp_path / "cache", LATE_GAME]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "killed" not in done.stderr
    assert db.info(tmp_path / "cache").positions == 1


def sleep_with_the_signal_elsewhere(path, is_asleep):
    """As when the signal comes just before the wait for a lock: no handler runs until that wait ends."""
    db.Oracle(cache=path)
    threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    is_asleep.set()
    threading.Event().wait()


def test_a_worker_whose_main_thread_sleeps_is_still_terminated(tmp_path):
    context = multiprocessing.get_context("fork")
    is_asleep = context.Event()
    worker = context.Process(target=sleep_with_the_signal_elsewhere, args=(tmp_path / "cache", is_asleep))
    worker.start()
    assert is_asleep.wait(60)
    time.sleep(0.1)
    worker.terminate()
    worker.join(30)
    exit_code = worker.exitcode
    worker.kill()
    assert exit_code == -signal.SIGTERM
