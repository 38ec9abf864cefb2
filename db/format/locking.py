"""The locks around a transaction.

A file is open only for the length of one transaction, under a lock on the file itself: shared to
read, exclusive to write. That stands in for LMDB's own lock file, which a read-only folder cannot
hold and which goes stale when a file is replaced. With no handle kept there is nothing to share
between two opens, to reopen after a fork, or to remap when the file grows.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from c4oracle.solver.common.errors import InputError

ONE_AT_A_TIME = threading.RLock()
"""Held while any file is open. py-lmdb refuses to open one twice in a process, and a child must not inherit one."""

if sys.platform != "win32":
    import fcntl

    os.register_at_fork(
        before=ONE_AT_A_TIME.acquire,
        after_in_parent=ONE_AT_A_TIME.release,
        after_in_child=ONE_AT_A_TIME._at_fork_reinit,  # type: ignore[attr-defined]
    )


def require_write_locks() -> None:
    """Raise InputError on a system where files can only be read."""
    if sys.platform == "win32":
        raise InputError("writing a database or cache needs POSIX file locks; on Windows, use WSL")


@contextmanager
def locked_file(path: Path, exclusive: bool) -> Iterator[BinaryIO]:
    """A database, open for reading and locked. If it is replaced during the wait, the new one is taken."""
    while True:
        if not path.exists():
            raise InputError(f"there is no database at {path}")
        if not path.is_file():
            raise InputError(f"{path} is not a database file")
        with path.open("rb") as file:
            _lock(file.fileno(), exclusive)
            if _is_still_at(path, file):
                yield file
                return


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """An exclusive lock, to cover a file that does not exist yet."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        _lock(descriptor, exclusive=True)
        yield
    finally:
        os.close(descriptor)


def _lock(descriptor: int, exclusive: bool) -> None:
    """Wait for a lock, which lasts until the file is closed. Where nobody can write, a reader needs none."""
    if exclusive:
        require_write_locks()
    if sys.platform != "win32":
        fcntl.flock(descriptor, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH)


def _is_still_at(path: Path, file: BinaryIO) -> bool:
    """Whether the path names this open file, which has not been replaced or removed."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False
