"""However a worker process ends, short of a kill, its searches reach the cache."""

import multiprocessing
import os

import pytest

from c4oracle import db
from c4oracle.db import cache as cache_module
from tests.db.support import late_positions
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
