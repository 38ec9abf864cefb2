"""Output files that appear whole or not at all, and have one writer at a time."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO
from weakref import WeakKeyDictionary

from c4oracle.solver.common.errors import InputError, WriteError
from c4oracle.solver.common.locks import LockedError, holding
from c4oracle.solver.common.scratch import Scratch, hidden_beside, install_together, remove_abandoned

PathLike = str | os.PathLike[str]

STDOUT = "-"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_finished: ContextVar[list[Scratch] | None] = ContextVar("finished", default=None)
"""Inside `all_or_none`: the files that wait to be installed."""
_in_use: WeakKeyDictionary[object, list[Path]] = WeakKeyDictionary()


def protect(owner: object, *paths: PathLike | None) -> None:
    """For as long as `owner` lives, let no output replace the database or cache at these paths."""
    _in_use[owner] = [Path(path).expanduser().resolve() for path in paths if path]


def check_output(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse, before any work, a path that cannot be written or that would replace an input.

    Args:
        path: The output. `-` is stdout.
        inputs: The files that the work reads. None, and whatever names no file, is passed over.

    Raises:
        InputError: With the reason.
    """
    if str(path) == STDOUT:
        return
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    must_be_writable = target if _is_device(path) else target.parent
    if not os.access(must_be_writable, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {target.parent}")
    if any(target in paths for paths in _in_use.copy().values()):
        raise InputError(f"cannot write {path}: it is the database or cache that is in use")
    input_files = filter(os.path.isfile, (os.path.expanduser(source) for source in inputs if source))
    if target.exists() and any(target.samefile(source) for source in input_files):
        raise InputError(f"cannot write {path}: it is also an input")


def _is_device(path: PathLike) -> bool:
    """A device or pipe, such as /dev/stdout, is written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def is_stream(path: PathLike) -> bool:
    """Whether an output is stdout, a device or a pipe."""
    return str(path) == STDOUT or _is_device(path)


@contextmanager
def naming_lack_of_room(name: PathLike) -> Iterator[None]:
    """A block that writes `name`. The system's error for a full disk names no file, and this one's WriteError does."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM or isinstance(error, WriteError):
            raise
        raise WriteError(error.errno, os.strerror(error.errno), str(name)) from None


@contextmanager
def atomic_output(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that replaces `path` when the block ends without an error.

    Args:
        path: The output. `-` is stdout. It, and any device or pipe, is written to directly.

    Raises:
        InputError: If `check_output` refuses the path.
        WriteError: If there is no room for it, or it cannot be replaced.
    """
    check_output(path)
    with naming_lack_of_room("stdout" if str(path) == STDOUT else path), _open_output(path) as file:
        yield file


@contextmanager
def all_or_none() -> Iterator[None]:
    """A block whose atomic outputs appear together at its end, or after an error not at all."""
    if _finished.get() is not None:  # they are part of a larger set
        yield
        return
    finished: list[Scratch] = []
    token = _finished.set(finished)
    try:
        yield
        _install(finished)
    finally:
        _finished.reset(token)
        for scratch in finished:
            scratch.close()


def _install(scratches: list[Scratch]) -> None:
    try:
        install_together(scratches)
    except OSError as error:  # Windows refuses while a spreadsheet has the old file open
        names = " and ".join(str(scratch.target) for scratch in scratches)
        raise WriteError(error.errno, error.strerror, names) from None


def _open_output(path: PathLike) -> AbstractContextManager[IO[bytes]]:
    if str(path) == STDOUT:
        return _standard_output()
    if _is_device(path):
        return open(path, "wb")
    return _replacement(Path(path).expanduser().resolve())


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    sys.stdout.flush()
    yield sys.stdout.buffer
    sys.stdout.buffer.flush()


@contextmanager
def _replacement(target: Path) -> Iterator[IO[bytes]]:
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(closing(Scratch(target)))
        yield scratch.file
        scratch.finish()
        finished = _finished.get()
        if finished is None:
            _install([scratch])
        else:
            finished.append(scratch)
            cleanup.pop_all()


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 through `atomic_output`. A character that has no encoding becomes a question mark."""
    with atomic_output(path) as file:
        file.write(text.encode(errors="replace"))


@contextmanager
def sole_writer(path: Path, doing: str) -> Iterator[None]:
    """A block in which no other process may do long work on a path.

    The lock is on a marker file beside the path, and ends with the process however that ends.

    Args:
        path: What is written. Its folder must exist.
        doing: The work, to complete "another process is already ...".

    Raises:
        InputError: At once, if another process holds the lock or the folder cannot be written.
    """
    with ExitStack() as stack:
        marker = hidden_beside(path, "building")
        try:
            stack.enter_context(holding(marker, seconds_to_wait=0))
        except LockedError:
            raise InputError(f"another process is already {doing}. It holds the lock {marker}") from None
        except OSError as error:
            raise InputError(f"cannot write in {path.parent}: {error.strerror}") from None
        remove_abandoned(path)
        yield
