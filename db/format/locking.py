"""The locks around a transaction.

A file is open only for the length of one transaction, under a lock on the file itself: shared to
read, exclusive to write. That stands in for LMDB's own lock file, which a read-only folder cannot
hold and which goes stale when a file is replaced. With no handle kept there is nothing to share
between two opens, to reopen after a fork, or to remap when the file grows.

Windows has no such lock, nor have some network file systems. There, readers and writers take turns
through a marker beside the file.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from c4oracle.db.locate import PACKAGED
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.locks import LockedError, flock, holding, is_still_at
from c4oracle.solver.common.scratch import hidden_beside

LONGEST_WAIT = 300
"""Seconds, for a marker. No transaction takes so long, and a holder on another machine may have been killed."""
ONE_AT_A_TIME = threading.RLock()
"""Held while any file is open. py-lmdb refuses to open one twice in a process, and a child must not inherit one."""

if sys.platform != "win32":
    os.register_at_fork(
        before=ONE_AT_A_TIME.acquire,
        after_in_parent=ONE_AT_A_TIME.release,
        after_in_child=ONE_AT_A_TIME._at_fork_reinit,  # type: ignore[attr-defined]
    )


@contextmanager
def locked(path: Path, exclusive: bool) -> Iterator[None]:
    """A block in which a database is locked. If it is replaced during the wait, the new one is taken."""
    while True:
        if not path.exists():
            raise InputError(f"there is no database at {path}")
        if not path.is_file():
            raise InputError(f"{path} is not a database file")
        if sys.platform == "win32":  # a file that a waiting process had open could not be replaced
            break
        with path.open("r+b" if exclusive else "rb") as file:
            if not flock(file, exclusive=exclusive):
                break
            if is_still_at(path, file):
                yield
                return
    with taking_turns(path) if exclusive else _turn_to_read(path):
        yield


@contextmanager
def taking_turns(path: Path) -> Iterator[None]:
    """An exclusive lock that needs no file at the path."""
    marker = hidden_beside(path, "lock")
    with ExitStack() as stack:
        try:
            stack.enter_context(holding(marker, LONGEST_WAIT))
        except LockedError:
            raise InputError(
                f"{path} has been locked for too long. If no process is using it, delete {marker}"
            ) from None
        yield


@contextmanager
def _turn_to_read(path: Path) -> Iterator[None]:
    """A reader that can make no marker goes on without one. Checksums still keep it from a wrong score."""
    with ExitStack() as stack:
        if path != PACKAGED.resolve():
            with suppress(OSError):
                stack.enter_context(taking_turns(path))
        yield
