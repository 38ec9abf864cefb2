"""The LMDB file: transactions on it, making it, and packing it."""

import os
import shutil
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import lmdb
import lmdb.verify

from c4oracle.db.errors import DamageError, DatabaseError, DatabaseWriteError, NewerFormatError
from c4oracle.db.format.blocks import checksum
from c4oracle.db.format.manifest import FORMAT, MANIFEST_KEY, Manifest
from c4oracle.db.locate import PACKAGED
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.locks import LockedError, flock, holding, is_still_at
from c4oracle.solver.common.resources import MB
from c4oracle.solver.common.scratch import Scratch, hidden_beside

# The locks around a transaction.
#
# A file is open only for the length of one transaction, under a lock on the file itself: shared to
# read, exclusive to write. That stands in for LMDB's own lock file, which a read-only folder cannot
# hold and which goes stale when a file is replaced. With no handle kept there is nothing to share
# between two opens, to reopen after a fork, or to remap when the file grows.
#
# Windows has no such lock, nor have some network file systems. There, readers and writers take turns
# through a marker beside the file.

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


# The file.

_HEADROOM = 256 * MB
_MOST_BYTES_PER_POSITION = 16
_NEARLY_NO_SPACE = MB
_VALUES_AT_ONCE = 1024  # LMDB holds a transaction's pages in memory
_SETTLING_SECONDS = 3.0
_LMDB_MAGIC = (0xBEEFC0DE).to_bytes(4, "little")
_META_PAGES_BYTES = 1 << 17

_passed: dict[Path, tuple[int, ...]] = {}
"""For each file whose pages were found sound, its identity, size and times at that check."""


class Transaction:
    """The manifest and the blocks of a file. A block's name is its checksum in hex."""

    def __init__(self, transaction: Any, manifest_bytes: bytes) -> None:
        self._lmdb = transaction
        self.manifest_bytes = manifest_bytes
        """As the transaction found them."""

    def block(self, name: str) -> bytes:
        """A block's bytes. Raises DamageError unless they are there and match the name."""
        data: bytes | None = self._lmdb.get(bytes.fromhex(name))
        if data is None:
            raise DamageError(f"block {name} is missing")
        if checksum(data).hex() != name:
            raise DamageError(f"block {name} fails its checksum")
        return data

    def add(self, data: bytes) -> str:
        """Store a block, and return its name."""
        key = checksum(data)
        self._lmdb.put(key, data)
        return key.hex()

    def replace_manifest(self, stored_blocks: set[str], manifest: Manifest) -> None:
        """Store a manifest, and drop the blocks that it does not list."""
        for name in stored_blocks - manifest.checksums():
            self._lmdb.delete(bytes.fromhex(name))
        self._lmdb.put(MANIFEST_KEY, manifest.encode())


@contextmanager
def transaction(path: Path, write: bool = False, positions: int = 0) -> Iterator[Transaction]:
    """One transaction on an existing file, in which a writer may store up to so many `positions`.

    Raises InputError for a missing, foreign or newer file, and DatabaseError for one that is damaged
    or cannot be read or written.
    """
    with ONE_AT_A_TIME, _explained(path, write), locked(path, exclusive=write), _begun(path, write, positions) as begun:
        yield begun


def create(path: Path, manifest: Manifest) -> None:
    """Make a file with no blocks, whole or not at all. One that is already there is left alone."""
    if not path.parent.is_dir():
        raise InputError(f"cannot create {path}: there is no folder {path.parent}")
    with ONE_AT_A_TIME, _explained(path, write=True), taking_turns(path):
        if path.exists():  # of two processes that create one file at once, the second finds it
            return
        with closing(Scratch(path)) as scratch:
            _write_packed(scratch.path, manifest, source=None)
            scratch.install()


def pack(path: Path) -> None:
    """Rewrite a file without its free pages."""
    with ONE_AT_A_TIME, _explained(path, write=True), locked(path, exclusive=True), closing(Scratch(path)) as scratch:
        with _begun(path, write=False) as source:
            _write_packed(scratch.path, Manifest.decode(source.manifest_bytes), source)
        scratch.finish()
        scratch.install()


@contextmanager
def _begun(path: Path, write: bool, positions: int = 0) -> Iterator[Transaction]:
    """A transaction on a file that is locked."""
    _check_structure(path)
    map_size = path.stat().st_size + (_room_for(positions) if write else 0)
    with _environment(path, write, map_size) as environment, environment.begin(write=write) as inner:
        manifest_bytes = inner.get(MANIFEST_KEY)
        if manifest_bytes is None:
            raise InputError(f"{path} is an LMDB file, but not a c4oracle database, or one that lost its manifest")
        yield Transaction(inner, manifest_bytes)


def _room_for(positions: int) -> int:
    return _HEADROOM + _MOST_BYTES_PER_POSITION * positions


@contextmanager
def _environment(path: Path, write: bool, map_size: int) -> Iterator[Any]:
    environment = lmdb.open(
        str(path),
        subdir=False,
        readonly=not write,
        lock=False,
        map_size=map_size,
        mode=0o666,
        lib_version=0,  # the file format that older py-lmdb releases read too
    )
    try:
        yield environment
    finally:
        bytes_in_use = (environment.info()["last_pgno"] + 1) * environment.stat()["psize"]
        environment.close()
        if write and sys.platform == "win32":  # there LMDB makes the file as large as its map
            os.truncate(path, bytes_in_use)


def _check_structure(path: Path) -> None:
    """LMDB trusts every offset in its file, so a damaged one would kill the process.

    A file that has passed is not walked again until it changes.
    Timestamps are coarse, so a pass counts only if the file had been still for a while before it.
    """
    status = path.stat()
    stamp = (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if _passed.get(path) == stamp:
        return
    seconds_still = time.time() - max(status.st_mtime, status.st_ctime)
    with path.open("rb") as file:
        if _LMDB_MAGIC not in file.read(_META_PAGES_BYTES):
            raise InputError(f"{path} is not a c4oracle database")
    try:
        faults = lmdb.verify.verify(str(path), subdir=False)  # type: ignore[no-untyped-call]
    except lmdb.verify.VerifyError as error:
        faults = [str(error)]
    if faults:
        raise DamageError(f"it is cut short or overwritten: {faults[0]}")
    if seconds_still > _SETTLING_SECONDS:
        _passed[path] = stamp


def _write_packed(path: Path, manifest: Manifest, source: Transaction | None) -> None:
    """Write a new file, with any blocks from `source`. Appending in key order fills every page."""
    keys = sorted([MANIFEST_KEY, *map(bytes.fromhex, manifest.checksums())])
    with _environment(path, write=True, map_size=_room_for(manifest.positions_in_file)) as environment:
        for part in slices(len(keys), _VALUES_AT_ONCE):
            with environment.begin(write=True) as inner:
                for key in keys[part]:
                    value = source.block(key.hex()) if source and key != MANIFEST_KEY else manifest.encode()
                    inner.put(key, value, append=True)


@contextmanager
def _explained(path: Path, write: bool) -> Iterator[None]:
    """Give errors the file's name and the way out."""
    try:
        yield
    except DamageError as fault:
        raise DatabaseError(f"{path} is damaged: {fault}. Restore it, or delete it and build it again") from None
    except NewerFormatError as number:
        raise InputError(f"{path} has format {number}, and this c4oracle reads up to {FORMAT}; upgrade it") from None
    except TimeoutError:  # an OSError, but it may be a time limit's
        raise
    except OSError as error:
        raise _access_error(path, write, error.strerror) from None
    except lmdb.Error as error:
        _, _, cause = str(error).rpartition(": ")  # before it come a path, or the name of a call
        raise _access_error(path, write, cause) from None


def _access_error(path: Path, write: bool, cause: str | None) -> DatabaseError:
    if not write:
        return DatabaseError(f"cannot read {path}: {cause}")
    is_full = path.parent.is_dir() and shutil.disk_usage(path.parent).free < _NEARLY_NO_SPACE
    hint = ". The disk is full" if is_full else ""
    return DatabaseWriteError(f"cannot write {path}: {cause}{hint}. What was saved before is intact")
