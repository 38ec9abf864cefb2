"""The kernel on other CPUs, and its cache. Each test starts new interpreters."""

import platform
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

import c4oracle.solver
from c4oracle.solver.search.tuned.features import Counts
from tests.support import run_python

pytestmark = pytest.mark.slow

SOLVE = "from c4oracle.solver import Solver; print(Solver().move_scores('55466554422442623'))"
ANSWER = "[-4, 0, -4, -4, 0, -7, -12]\n"
COUNT_NODES = """
from c4oracle.solver import Solver
solver = Solver(threads=1)
solver.move_scores("226744515337")
print(solver.nodes)
"""

SHOW_ASSEMBLY = """
from c4oracle.solver import Solver
from c4oracle.solver.search.tuned.search import search
Solver().searcher.prepare()
print(*search.inspect_asm().values())
"""

CPU_INFO = Path("/proc/cpuinfo")
HAS_AVX2 = CPU_INFO.exists() and " avx2" in CPU_INFO.read_text()
needs_avx2 = pytest.mark.skipif(not HAS_AVX2, reason="this CPU has no AVX2")


class Run(NamedTuple):
    output: str
    compilations: int


def run_and_count(code, **settings):
    done = run_python(code, **settings)
    return Run(done.stdout, done.stderr.count("Compiling"))


@pytest.mark.parametrize("cpu", ["generic", pytest.param("haswell", marks=needs_avx2)])
def test_other_cpus_give_the_same_answer_in_as_many_nodes(cpu):
    nodes = run_python(COUNT_NODES).stdout
    assert run_python(SOLVE + COUNT_NODES, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES="").stdout == ANSWER + nodes


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it compiles for another x86 CPU")
def test_a_cpu_that_counts_bits_in_lanes_orders_moves_with_that(tmp_path):
    features = "+avx512f,+avx512bw,+avx512dq,+avx512vl,+avx512vpopcntdq"
    cpu = {"NUMBA_CPU_NAME": "icelake-server", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    assembly = run_python(SHOW_ASSEMBLY, **cpu).stdout
    assert assembly.count("vpopcntq") >= len(Counts._fields)


def test_the_cache_is_reused_kept_apart_by_size_and_never_stale(tmp_path):
    source = tmp_path / "c4oracle" / "solver"
    cache = tmp_path / "cache"
    shutil.copytree(Path(c4oracle.solver.__file__).parent, source, ignore=shutil.ignore_patterns("__pycache__"))
    (source.parent / "__init__.py").touch()

    def solve(code=SOLVE):
        return run_and_count(code, cwd=tmp_path, NUMBA_CACHE_DIR=str(cache))

    # It is reused. A cached recursive function can crash in the second process.
    assert solve() == Run(ANSWER, compilations=1)
    assert solve() == Run(ANSWER, compilations=0)

    # Another size has its own code.
    assert solve(SOLVE + "; print(Solver('6x4').score(''))") == Run(ANSWER + "-1\n", compilations=1)

    # A damaged file is replaced.
    for file in cache.rglob("*7x6*.nbc"):
        file.write_bytes(file.read_bytes()[:1000])
    assert solve() == Run(ANSWER, compilations=1)
    assert solve() == Run(ANSWER, compilations=0)

    # An edit to a callee takes effect.
    callee = source / "search" / "tuned" / "bounds.py"
    callee.write_text(callee.read_text().replace("NO_BOUND = -64", "NO_BOUND = 5"))
    after_edit = solve()
    assert after_edit.output != ANSWER
    assert after_edit.compilations == 1


def test_the_cached_kernel_searches_the_same_nodes_as_the_fresh_one(tmp_path):
    """They are different machine code: the cached one goes through the optimiser once more."""
    fresh = run_and_count(COUNT_NODES, NUMBA_CACHE_DIR=str(tmp_path))
    cached = run_and_count(COUNT_NODES, NUMBA_CACHE_DIR=str(tmp_path))
    assert fresh.compilations == 1
    assert cached == Run(fresh.output, compilations=0)


def test_compiles_without_a_writable_cache_folder():
    hide_every_folder = "from numba.core import caching; caching.CacheImpl._locator_classes = []; "
    assert run_and_count(hide_every_folder + SOLVE) == Run(ANSWER, compilations=1)


NAME_ON_A_CPU = """
import os
import llvmlite.binding

llvmlite.binding.get_host_cpu_name = lambda: os.environ["CPU"]
from c4oracle.solver import Board
from c4oracle.solver.search.tuned import cache
from c4oracle.solver.search.tuned import jobs

print(cache._named_copy(jobs.run_jobs, Board()).__qualname__)
"""


@pytest.mark.slow
def test_machines_that_share_a_folder_keep_their_kernels_apart():
    names = [run_python(NAME_ON_A_CPU, CPU=cpu).stdout for cpu in ("haswell", "znver3", "haswell")]
    assert names[0] != names[1]
    assert names[0] == names[2]
