"""Settings for threads and memory."""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.text import quoted

# The limits that Linux's control groups put on this process, as in Docker, Kubernetes and Slurm.

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def core_limit() -> float:
    """The cores' worth of time that it may use. Infinite if there is no limit."""
    quotas = []
    for group in _groups("cpu"):
        quotas.append(_numbers_in(group / "cpu.max"))
        quotas.append(_numbers_in(group / "cpu.cfs_quota_us") + _numbers_in(group / "cpu.cfs_period_us"))
    return min((quota[0] / quota[1] for quota in quotas if len(quota) == 2), default=math.inf)


def memory_limit() -> float:
    """In bytes. Infinite if there is no limit."""
    files = [group / name for group in _groups("memory") for name in ("memory.max", "memory.limit_in_bytes")]
    return min((limit for file in files for limit in _numbers_in(file)), default=math.inf)


def _groups(controller: str) -> Iterator[Path]:
    """The folders of its group and of all above it, since each one's limit holds.

    Version 1 has a tree for each controller, and version 2 one tree with no name. A container may
    see its own group as the top of the tree.
    """
    for line in _text_of(MEMBERSHIPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = PurePosixPath(path.lstrip("/"))
            yield from (MOUNT / controllers / level for level in (group, *group.parents))


def _numbers_in(file: Path) -> list[int]:
    """No limit is written as `max` or as -1, which are left out."""
    return [int(word) for word in _text_of(file).split() if word.isdigit()]


def _text_of(file: Path) -> str:
    try:
        return file.read_text()
    except OSError:
        return ""


# The settings.

MB = 1 << 20
MAX_THREADS = 1024
MAX_TABLE = 60 << 30
CLIENTS_SHARE = 1 / 2
"""With a cluster, `memory` is for its workers. The client takes as much, up to this share of what it has."""
_UNITS = {"k": 1 << 10, "m": MB, "g": 1 << 30, "t": 1 << 40}
_AMOUNT = re.compile(r"(?P<count>[0-9]{1,15}(\.[0-9]+)?)\s*((?P<unit>[kmgt])(i?b)?)?")


def thread_count(threads: int | None) -> int:
    """The given number, checked, or the cores that this process may use."""
    if threads is None:
        return _usable_cores()
    if not isinstance(threads, int) or not 1 <= threads <= MAX_THREADS:
        raise InputError(f"threads must be a whole number from 1 to {MAX_THREADS}, not {quoted(threads)}")
    return threads


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return math.ceil(min(cores, _core_limit()))


_core_limit = cache(core_limit)


def parse_memory(memory: int | str, least: int) -> int:
    """Bytes from a size such as `512MB` or `4G`, for any machine. A bare number counts megabytes."""
    match = _AMOUNT.fullmatch(str(memory).strip().lower())
    if not match:
        raise InputError(f"{quoted(memory)} is not an amount of memory: write it like 512MB or 4GB")
    size = int(float(match["count"]) * _UNITS[match["unit"] or "m"])
    if size < least:
        raise InputError(f"memory of {quoted(memory)} is too little: this needs at least {least // MB}MB")
    return size


def memory_bytes(memory: int | str, least: int) -> int:
    """As `parse_memory`, for this process, which must be able to have so much."""
    size = parse_memory(memory, least)
    most = usable_memory()
    if size > most:
        raise InputError(f"memory of {quoted(memory)} is too much: the limit on this machine is {most // MB}MB")
    return size


@cache
def usable_memory() -> int:
    """The bytes that the machine has, or that a container allows."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else math.inf
    return int(min(MAX_TABLE, physical, memory_limit()))


def at_most_share(memory: int | str, share: float) -> str:
    """An amount of memory, or that share of the usable memory if this is less."""
    most = int(share * usable_memory())
    return str(memory) if parse_memory(memory, least=0) <= most else f"{most // MB}MB"


DEFAULT_MEMORY = at_most_share("128MB", 1 / 8)
"""For the search's table."""
