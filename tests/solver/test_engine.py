"""The table, threads, interruption and the kernel cache."""

import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import c4oracle.solver
from c4oracle.solver import Board, InputError, SearchTimeoutError, Solver
from c4oracle.solver.search.engine import Engine, make_jobs
from c4oracle.solver.search.kernel.cache import kernel
from c4oracle.solver.search.kernel.layout import TAG_BITS
from c4oracle.solver.search.kernel.table import recall, remember
from tests import naive
from tests.support import run_python


def store_then_recall(g, address, buckets, stored, asked):
    remember(g, (address, buckets), stored, 3, 5, 1)
    return recall(g, (address, buckets), asked)


def test_codes_that_share_a_tag_do_not_share_an_entry():
    board = Board(7, 8)  # the longest key, in the smallest table
    probe, rng = kernel(store_then_recall, board, "table", 0, 0, 0, 0), np.random.default_rng(7)
    buckets = (1 << board.bits - TAG_BITS) + 3
    for code in rng.integers(2**63, size=40).tolist():
        for other in [code, *(code ^ 1 << bit for bit in range(63))]:
            table = np.zeros(2 * buckets, np.int64)
            assert probe(table.ctypes.data, buckets, code, other) == ((3, 5) if other == code else (-32, 32))
    with pytest.raises(InputError, match="too small to be exact"):
        Engine(board, 1 << 20)


def test_threads_that_fight_over_a_tiny_table_stay_exact():
    board, rng = Board(), np.random.default_rng(8)
    keys = np.array([naive.random_position(board, ply, rng).key for ply in range(16, 24) for _ in range(25)])
    engine = Engine(board, 1 << 12)

    def solve(seed):
        jobs = make_jobs(keys)
        order = np.random.default_rng(seed).permutation(len(keys))
        shuffled = jobs[order]
        engine.run(shuffled, 3, lambda: True)
        return shuffled[np.argsort(order), -1]

    with ThreadPoolExecutor(3) as pool:
        assert (np.array(list(pool.map(solve, range(3)))) == Solver(threads=1).score_states(keys)).all()


def test_threads_on_one_position_agree_with_one_thread():
    rng, alone = np.random.default_rng(9), Solver(threads=1)
    for position in (naive.random_position(alone.board, 10, rng) for _ in range(12)):
        assert Solver(threads=4, memory="8MB").score(position) == alone.score(position)


def test_a_stopped_search_leaves_nothing_false_in_the_table():
    engine, key = Engine(Board(), 1 << 22), np.array([c4oracle.solver.Position.from_moves("22674451533").key])
    jobs, attempts = make_jobs(key), 1
    while not engine.attempt(jobs, 3_000) and jobs[0, -1] == -128:
        attempts += 1
    assert attempts > 3 and jobs[0, -1] == Solver().score_states(key)[0]


def test_time_limit():
    solver = Solver("8x6")
    with pytest.raises(SearchTimeoutError), solver.time_limit(0.1):
        solver.score("")
    assert solver.score("44553") == -21


def test_ctrl_c_stops_a_search_that_would_take_hours():
    code = "from c4oracle.solver import Solver; s = Solver('8x6'); s.score('44553'); print(flush=True); s.score('')"
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


@pytest.mark.parametrize("settings", [{"memory": "1MB"}, {"memory": "lots"}, {"memory": "9TB"}, {"threads": 0}])
def test_bad_settings(settings):
    with pytest.raises(InputError):
        Solver(**settings)


SOLVE = "from c4oracle.solver import Solver; print(Solver().move_scores('55466554422442623'))"
ANSWER = "[-4, 0, -4, -4, 0, -7, -12]\n"


def has_avx2():
    return Path("/proc/cpuinfo").exists() and " avx2" in Path("/proc/cpuinfo").read_text()


@pytest.mark.parametrize("cpu", ["generic", pytest.param("haswell", marks=pytest.mark.skipif("not has_avx2()"))])
def test_other_cpus(cpu):
    assert run_python(SOLVE, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="").stdout == ANSWER


def test_the_cache_is_reused_kept_apart_by_size_and_never_stale(tmp_path):
    source, cache = tmp_path / "c4oracle" / "solver", tmp_path / "cache"
    shutil.copytree(Path(c4oracle.solver.__file__).parent, source, ignore=shutil.ignore_patterns("__pycache__"))
    (source.parent / "__init__.py").touch()

    def solve(code=SOLVE):
        done = run_python(code, cwd=tmp_path, NUMBA_CACHE_DIR=str(cache))
        return done.stdout, done.stderr.count("Compiling")

    assert solve() == (ANSWER, 1)
    assert solve() == (ANSWER, 0)  # a cached recursive function can crash in the second process
    assert solve(SOLVE + "; print(Solver('6x4').score(''))") == (ANSWER + "-1\n", 1)
    for file in cache.rglob("*7x6*.nbc"):
        file.write_bytes(file.read_bytes()[:1000])
    assert solve() == (ANSWER, 1)
    assert solve() == (ANSWER, 0)
    callee = source / "kernel" / "bounds.py"
    callee.write_text(callee.read_text().replace("NO_BOUND = -64", "NO_BOUND = 5"))
    changed, compiled = solve()
    assert changed != ANSWER and compiled == 1


def test_compiles_without_a_writable_cache_folder():
    no_folder = "import numba.core.caching as c; c.CacheImpl._locator_classes = []; "
    done = run_python(no_folder + SOLVE)
    assert (done.stdout, done.stderr.count("Compiling")) == (ANSWER, 1)
