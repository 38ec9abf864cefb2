"""Threads, interruption and settings."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from c4oracle.solver import Board, InputError, SearchTimeoutError, Solver
from c4oracle.solver.search.tuned.engine import Engine, make_jobs
from tests import naive
from tests.support import posix_only

ENDLESS_SEARCH = """
from c4oracle.solver import Solver
solver = Solver("8x6")
solver.score("44553")
print("compiled", flush=True)
solver.score("")
"""


@pytest.mark.slow
def test_threads_that_fight_over_a_tiny_table_stay_exact():
    board = Board()
    rng = np.random.default_rng(8)
    keys = np.array([naive.random_position(board, ply, rng).key for ply in range(16, 24) for _ in range(25)])
    engine = Engine(board, table_bytes=4096)

    def solve_in_random_order(seed):
        order = np.random.default_rng(seed).permutation(len(keys))
        jobs = make_jobs(keys[order])
        engine.run(jobs, threads=3, go_on=lambda: True)
        return jobs["result"][np.argsort(order)].tolist()

    expected = Solver(threads=1).score_states(keys).tolist()
    with ThreadPoolExecutor(3) as pool:
        for scores in pool.map(solve_in_random_order, range(3)):
            assert scores == expected


@pytest.mark.slow
def test_threads_on_one_position_agree_with_one_thread():
    rng = np.random.default_rng(9)
    alone = Solver(threads=1)
    for _ in range(12):
        position = naive.random_position(alone.board, 10, rng)
        assert Solver(threads=4, memory="8MB").score(position) == alone.score(position)


def test_a_solver_still_works_after_its_time_limit_stops_a_search():
    solver = Solver("8x6")
    with pytest.raises(SearchTimeoutError), solver.time_limit(0.1):
        solver.score("")
    assert solver.score("44553") == -21


@pytest.mark.slow
@posix_only
def test_ctrl_c_stops_a_search_that_would_take_hours():
    command = [sys.executable, "-c", ENDLESS_SEARCH]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert b"KeyboardInterrupt" in errors


@pytest.mark.parametrize("settings", [{"memory": "1MB"}, {"memory": "lots"}, {"memory": "9TB"}, {"threads": 0}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Solver(**settings)
