"""Settings for threads and memory."""

import os
import re

from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.text import quoted

MB = 1 << 20
DEFAULT_MEMORY = "128MB"
"""For the search's table."""
MAX_THREADS = 1024
MAX_TABLE = 60 << 30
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
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def memory_bytes(memory: int | str, least: int) -> int:
    """Bytes from a size such as `512MB` or `4G`. A bare number counts megabytes."""
    match = _AMOUNT.fullmatch(str(memory).strip().lower())
    if not match:
        raise InputError(f"{quoted(memory)} is not an amount of memory: write it like 512MB or 4GB")
    size = int(float(match["count"]) * _UNITS[match["unit"] or "m"])
    if size < least:
        raise InputError(f"memory of {quoted(memory)} is too little: this needs at least {least // MB}MB")
    most = _usable_memory()
    if size > most:
        raise InputError(f"memory of {quoted(memory)} is too much: the limit on this machine is {most // MB}MB")
    return size


def _usable_memory() -> int:
    if hasattr(os, "sysconf"):
        return min(MAX_TABLE, os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return MAX_TABLE
