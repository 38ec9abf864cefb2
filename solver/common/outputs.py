"""Output files that appear whole or not at all, and have one writer at a time."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

from c4oracle.solver.common.errors import InputError

PathLike = str | os.PathLike[str]

STDOUT = "-"
_LONGEST_NAME_KEPT = 200  # a scratch file's name adds to it, and must stay within a file system's 255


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
    input_files = [source for source in inputs if source and os.path.isfile(source)]
    if target.exists() and any(target.samefile(source) for source in input_files):
        raise InputError(f"cannot write {path}: it is also an input")


def _is_device(path: PathLike) -> bool:
    """A device or pipe, such as /dev/stdout, is written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def atomic_output(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that replaces `path` when the block ends without an error.

    Args:
        path: The output. `-` is stdout. It, and any device or pipe, is written to directly.

    Raises:
        InputError: If `check_output` refuses the path.
    """
    check_output(path)
    with _open_output(path) as file:
        yield file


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
    """A scratch file beside the target, which takes its place and its permissions."""
    scratch = target.with_name(f".{target.name[:_LONGEST_NAME_KEPT]}.{os.getpid()}.tmp")
    try:
        with scratch.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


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
    import filelock  # here, so that a look-up does not wait for it

    marker = path.with_name(f".{path.name}.building")
    try:
        held = filelock.FileLock(marker).acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another process is already {doing}") from None
    except OSError as error:
        raise InputError(f"cannot write in {path.parent}: {error.strerror}") from None
    with held:
        try:
            yield
        finally:
            # Removed while it is still held, or the next writer's marker could be the one that goes.
            with suppress(OSError):  # Windows refuses, and there filelock removes it on release
                marker.unlink()
