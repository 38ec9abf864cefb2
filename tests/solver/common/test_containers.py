"""The defaults and the limits follow those of a container."""

import math

import pytest

from c4oracle.solver.common import resources
from tests.support import run_python

MB = 1 << 20

CASES = {
    "none": ("0::/", {"cpu.max": "max 100000", "memory.max": "max"}, math.inf, math.inf),
    "version 2": ("0::/", {"cpu.max": "150000 100000", "memory.max": str(512 * MB)}, 1.5, 512 * MB),
    "a parent's": (
        "0::/slurm/job_7/step_0",
        {"slurm/job_7/cpu.max": "100000 100000", "slurm/job_7/memory.max": "7", "slurm/job_7/step_0/memory.max": "9"},
        1,
        7,
    ),
    "another group's": ("0::/mine", {"theirs/cpu.max": "1 1", "theirs/memory.max": "7"}, math.inf, math.inf),
    "version 1, seen from inside": (
        "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n1:name=systemd:/docker/abc",
        {
            "cpu,cpuacct/cpu.cfs_quota_us": "50000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
            "memory/memory.limit_in_bytes": "7",
        },
        0.5,
        7,
    ),
    "version 1, no quota": (
        "1:cpu:/",
        {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9"},
        math.inf,
        math.inf,
    ),
}


def make_groups(folder, memberships, files):
    for name, text in {"memberships": memberships, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


@pytest.mark.parametrize(("memberships", "files", "cores", "memory"), CASES.values(), ids=CASES)
def test_the_tightest_limit_on_its_own_groups_holds(tmp_path, monkeypatch, memberships, files, cores, memory):
    make_groups(tmp_path, memberships, files)
    monkeypatch.setattr(resources, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(resources, "MOUNT", tmp_path)
    assert resources.core_limit() == cores
    assert resources.memory_limit() == memory


IN_A_CONTAINER = """
import pathlib

read_text = pathlib.Path.read_text
files = {"cgroup": "0::/", "cpu.max": "50000 100000", "memory.max": str(512 << 20)}
pathlib.Path.read_text = lambda path, *more, **named: files.get(path.name) or read_text(path, *more, **named)

from c4oracle.db import Oracle
from c4oracle.db.building import builder

print(Oracle().threads, Oracle().searcher.table_bytes >> 20, builder.DEFAULT_MEMORY)
try:
    Oracle(memory="1GB")
except ValueError as error:
    print(error)
"""


def test_the_defaults_fit_and_more_is_refused():
    defaults, refusal = run_python(IN_A_CONTAINER).stdout.splitlines()
    assert defaults == "1 64 460MB"
    assert refusal.endswith("is 512MB")
