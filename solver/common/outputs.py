"""Output files that appear whole or not at all."""

import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.common.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, *inputs: PathLike | None) -> None:
    """Refuse, before any work, a path that cannot be written or that would replace an input."""
    if str(path) == "-":
        return
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target if _is_special(path) else target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {target.parent}")
    if any(source and os.path.isfile(source) and target.exists() and target.samefile(source) for source in inputs):
        raise InputError(f"cannot write {path}: it is also an input")


def _is_special(path: PathLike) -> bool:
    """A device or pipe, such as /dev/stdout, is written to and never replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def atomic_output(path: PathLike) -> Iterator[IO[bytes]]:
    """A file that replaces `path` when the block ends without an error. `-` is stdout."""
    check_output(path)
    if str(path) == "-":
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif _is_special(path):
        with open(path, "wb") as device:
            yield device
    else:
        target = Path(path).expanduser().resolve()
        scratch = target.with_name(f".{target.name[:200]}.{os.getpid()}.tmp")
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
    with atomic_output(path) as file:
        file.write(text.encode(errors="replace"))


class NpzWriter:
    """Writes an NPZ file from batches of rows. They wait in temporary files, so memory stays flat."""

    def __init__(self) -> None:
        self._files = ExitStack()
        self._columns: dict[str, tuple[IO[bytes], list[np.dtype[Any]]]] = {}
        self._rows = 0

    def add(self, batch: Mapping[str, NDArray[Any]]) -> None:
        for name, array in batch.items():
            if name not in self._columns:
                self._columns[name] = self._files.enter_context(tempfile.TemporaryFile()), []  # noqa: SIM115
            np.save(self._columns[name][0], array, allow_pickle=False)
            self._columns[name][1].append(array.dtype)
        self._rows += len(next(iter(batch.values())))

    def finish(self, file: IO[bytes]) -> None:
        with self._files, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, (spool, kinds) in self._columns.items():
                spool.seek(0)
                kind = np.result_type(*set(kinds))
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    for number in range(len(kinds)):
                        part = np.load(spool, allow_pickle=False)
                        if number == 0:
                            shape = (self._rows, *part.shape[1:])
                            header = {"descr": np.lib.format.dtype_to_descr(kind), "fortran_order": False}
                            np.lib.format.write_array_header_1_0(member, {**header, "shape": shape})
                        member.write(part.astype(kind).tobytes())
