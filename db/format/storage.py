"""Opening the LMDB file, and the locks around it.

A file is open only for the length of one transaction, under a lock on the file itself: shared to
read, exclusive to write. That stands in for LMDB's own lock file, which a read-only folder cannot
hold and which goes stale when a file is replaced. With no handle kept there is nothing to share
between two opens, to reopen after a fork, or to remap when the file grows.
"""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import lmdb

from c4oracle.db.errors import DamageError, DatabaseError
from c4oracle.db.format.blocks import checksum
from c4oracle.db.format.manifest import FORMAT, MANIFEST_KEY, Manifest, NewerFormatError
from c4oracle.db.format.pages import check_pages, looks_like_lmdb
from c4oracle.solver.common.errors import InputError

if sys.platform != "win32":
    import fcntl

_HEADROOM = 256 << 20
_SETTLING_SECONDS = 3.0
_passed: dict[Path, tuple[int, ...]] = {}

# py-lmdb refuses to open one file twice in a process, and a child must not inherit an open one.
_one_at_a_time = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_one_at_a_time.acquire, after_in_parent=_one_at_a_time.release, after_in_child=lambda: _reset_lock()
    )


def _reset_lock() -> None:
    _one_at_a_time._at_fork_reinit()  # type: ignore[attr-defined]


def lock(file: BinaryIO, exclusive: bool, wait: bool = True) -> bool:
    """Lock a file until it is closed. Returns False if it is taken and `wait` is off."""
    if sys.platform == "win32":
        if exclusive:
            raise InputError("writing a database or cache needs POSIX file locks; on Windows, use WSL")
        return True
    try:
        fcntl.flock(file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


def still_at(path: Path, file: BinaryIO) -> bool:
    """Whether the path names this open file, and has not been replaced or removed."""
    try:
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    except FileNotFoundError:
        return False


@contextmanager
def sole_writer(path: Path, doing: str) -> Iterator[None]:
    """Refuse a second process that would work on this path for long."""
    marker = path.with_name(f".{path.name}.building")
    while True:
        try:
            file = marker.open("ab")
        except OSError as error:
            raise InputError(f"cannot write in {path.parent}: {error.strerror}") from None
        with file:
            if not lock(file, exclusive=True, wait=False):
                raise InputError(f"another process is already {doing}")
            if still_at(marker, file):
                try:
                    yield
                finally:
                    marker.unlink(missing_ok=True)
                return


class Transaction:
    """The manifest and the blocks of a file."""

    def __init__(self, transaction: Any) -> None:
        self._lmdb = transaction

    def manifest_bytes(self) -> bytes | None:
        data: bytes | None = self._lmdb.get(MANIFEST_KEY)
        return data

    def block(self, name: str) -> bytes:
        data: bytes | None = self._lmdb.get(bytes.fromhex(name))
        if data is None:
            raise DamageError(f"block {name} is missing")
        if checksum(data).hex() != name:
            raise DamageError(f"block {name} fails its checksum")
        return data

    def add(self, data: bytes) -> str:
        name = checksum(data)
        self._lmdb.put(name, data)
        return name.hex()

    def replace_manifest(self, old: set[str], manifest: Manifest) -> None:
        """Store a manifest, and drop those of the `old` blocks that it does not list."""
        for name in old - manifest.checksums():
            self._lmdb.delete(bytes.fromhex(name))
        self._lmdb.put(MANIFEST_KEY, manifest.encode())


def _environment(path: Path, write: bool, room: int) -> Any:
    # lib_version=0 is the file format that older py-lmdb releases read too.
    return lmdb.open(str(path), subdir=False, readonly=not write, lock=False, map_size=room, mode=0o666, lib_version=0)


@contextmanager
def _explained(path: Path, write: bool) -> Iterator[None]:
    """Give errors the file's name and the way out."""
    try:
        yield
    except DamageError as fault:
        raise DatabaseError(f"{path} is damaged: {fault}. Restore it, or delete it and build it again") from None
    except NewerFormatError as version:
        raise InputError(f"{path} has format {version}, and this c4oracle reads up to {FORMAT}; upgrade it") from None
    except (lmdb.Error, OSError) as error:
        if isinstance(error, TimeoutError):
            raise
        cause = error.strerror if isinstance(error, OSError) else str(error).removeprefix(f"{path}: ")
        if not write:
            raise DatabaseError(f"cannot read {path}: {cause}") from None
        full = ". The disk is full" if path.parent.is_dir() and shutil.disk_usage(path.parent).free < 1 << 20 else ""
        raise DatabaseError(f"cannot write {path}: {cause}{full}. What was saved before is intact") from None


@contextmanager
def _locked(path: Path, write: bool) -> Iterator[BinaryIO]:
    while True:
        if not path.is_file():
            raise InputError(f"{path} is not a database file" if path.exists() else f"there is no database at {path}")
        with path.open("rb") as file:
            lock(file, exclusive=write)
            if still_at(path, file):
                yield file
                return


def _check(path: Path, file: BinaryIO) -> None:
    """A file that has passed is not walked again until it changes.

    Timestamps are coarse, so a pass counts only if the file had been still for a while before it.
    """
    status = os.fstat(file.fileno())
    stamp = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    if _passed.get(path) != stamp:
        settled = time.time() - max(status.st_mtime, status.st_ctime) > _SETTLING_SECONDS
        if not looks_like_lmdb(file):
            raise InputError(f"{path} is not a c4oracle database")
        check_pages(file)
        if settled:
            _passed[path] = stamp


@contextmanager
def transaction(path: Path, write: bool = False, room: int = 0) -> Iterator[Transaction]:
    """One transaction on an existing file. `room` is a bound on the bytes that a writer adds."""
    with _one_at_a_time, _explained(path, write), _locked(path, write) as file:
        _check(path, file)
        size = os.fstat(file.fileno()).st_size
        with _environment(path, write, size + room + _HEADROOM) as environment, environment.begin(write=write) as inner:
            opened = Transaction(inner)
            if opened.manifest_bytes() is None:
                raise InputError(f"{path} is an LMDB file, but not a c4oracle database, or one that lost its manifest")
            yield opened


def _write_packed(path: Path, manifest: Manifest, source: Transaction | None) -> None:
    """Appending in key order fills every page."""
    names = {bytes.fromhex(name): name for name in manifest.checksums()}
    keys = sorted([*names, MANIFEST_KEY])
    with _environment(path, True, _HEADROOM + 16 * manifest.positions) as environment:
        for start in range(0, len(keys), 1024):  # LMDB holds a transaction's pages in memory
            with environment.begin(write=True) as inner:
                for key in keys[start : start + 1024]:
                    inner.put(
                        key, source.block(names[key]) if source and key in names else manifest.encode(), append=True
                    )


@contextmanager
def _scratch(path: Path, name: str) -> Iterator[Path]:
    scratch = path.with_name(f".{path.name}.{name}.tmp")
    scratch.unlink(missing_ok=True)
    try:
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def create(path: Path, manifest: Manifest) -> None:
    """Make an empty file, whole or not at all. One that is already there is left alone."""
    if not path.parent.is_dir():
        raise InputError(f"cannot create {path}: there is no folder {path.parent}")
    with _one_at_a_time, _explained(path, True), _scratch(path, str(os.getpid())) as scratch:
        _write_packed(scratch, manifest, None)
        folder = os.open(path.parent, os.O_RDONLY)
        try:  # of two processes that create one file at once, the second must find the first's
            lock(folder, exclusive=True)  # type: ignore[arg-type]
            if not path.exists():
                scratch.replace(path)
        finally:
            os.close(folder)


def pack(path: Path) -> None:
    """Rewrite a file without its free pages."""
    with transaction(path, write=True) as source, _scratch(path, "pack") as scratch:
        _write_packed(scratch, Manifest.decode(source.manifest_bytes() or b""), source)
        shutil.copymode(path, scratch)
        scratch.replace(path)
