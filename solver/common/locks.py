"""Locks between processes, which end with their holder however that ends."""

import errno
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP, errno.EOPNOTSUPP)
_POLL_SECONDS = 0.002


class LockedError(Exception):
    """Another holder has the lock."""


def flock(file: IO[bytes], *, exclusive: bool, wait: bool = True) -> bool:
    """Lock an open file until it is closed. NFS gives an exclusive lock only on a file that is open for writing.

    Returns:
        False if there is no such lock here: on Windows, and on some network file systems.

    Raises:
        LockedError: If it is held, and `wait` is false.
    """
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        fcntl.flock(file.fileno(), (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        raise LockedError from None
    except OSError as error:
        if error.errno in _NO_FLOCK:
            return False
        raise
    return True


def is_still_at(path: Path, file: IO[bytes]) -> bool:
    """Whether the path names this open file, which has not been replaced or removed."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def holding(marker: Path, seconds_to_wait: float) -> Iterator[None]:
    """An exclusive lock on a marker file, which is there only as long as the block.

    Where the file system has no locks, making the marker is the lock. One that a killed process
    left is then taken over only on that process's own machine.

    Raises:
        LockedError: If it is still held after the wait.
        OSError: If the folder cannot be written.
    """
    import filelock  # here, so that a look-up does not wait for it

    has_flock = _has_flock(marker.parent)
    lock = filelock.FileLock(marker) if has_flock or sys.platform == "win32" else filelock.SoftFileLock(marker)
    try:
        held = lock.acquire(seconds_to_wait, _POLL_SECONDS)
    except filelock.Timeout:
        raise LockedError from None
    with held:
        try:
            yield
        finally:
            if has_flock:  # the other kinds remove their own
                with suppress(OSError):
                    marker.unlink()  # while it is still held, or the next holder's could be the one that goes


def _has_flock(folder: Path) -> bool:
    if sys.platform == "win32":
        return False
    with tempfile.TemporaryFile(dir=folder) as probe:
        return flock(probe, exclusive=True)
