"""The limits that Linux's control groups put on this process, as in Docker, Kubernetes and Slurm."""

import math
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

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
