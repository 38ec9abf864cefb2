"""NPY and NPZ files, streamed. Nothing is ever unpickled."""

import logging
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO

import numpy as np

from c4oracle.rl_eval.readers.column_names import find_column
from c4oracle.rl_eval.readers.compression import GIGABYTE, MEGABYTE, check_unpacked_size, damaged
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import BATCH_BYTES, BATCH_ROWS, WHOLE_ROW, Records
from c4oracle.rl_eval.readers.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.text import quoted

MAX_ROW_BYTES = MEGABYTE
MAX_FORTRAN_BYTES = 2 * GIGABYTE
"""Such an array is stored column by column, so it is read whole."""
NUMBER_KINDS = "biuf"
"""NumPy's letters for booleans, integers and floats."""

_STRING_KINDS = "US"
_NPY_MAGIC = b"\x93NUMPY"
_ZIP_MAGIC = b"PK\x03\x04"
_log = logging.getLogger("c4oracle")


class ArrayStream:
    """The rows of one array, in order. Raises InputError unless it holds numbers or strings."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name = name
        self._file = file
        try:
            if np.lib.format.read_magic(file) == (1, 0):
                header = np.lib.format.read_array_header_1_0(file)
            else:
                header = np.lib.format.read_array_header_2_0(file)
        except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
            raise InputError(f"{name} is not a sound NumPy array: {error}") from None
        self._shape, is_fortran, self._dtype = header
        self._check_contents()
        self._unread = self._read_fortran() if is_fortran and len(self._shape) > 1 else None

    @property
    def row_count(self) -> int | None:
        """None if it is one value."""
        return self._shape[0] if self._shape else None

    @property
    def row_bytes(self) -> int:
        return self._dtype.itemsize * math.prod(self._shape[1:])

    def take(self, count: int) -> Array:
        """The next rows."""
        if self._unread is None:
            rows = self._read(count).reshape(count, *self._shape[1:])
        else:
            rows = self._unread[:count]
            self._unread = self._unread[count:]
        return np.char.decode(rows, "latin-1") if self._dtype.kind == "S" else rows

    def _check_contents(self) -> None:
        if self._dtype.hasobject:
            raise InputError(f"{self.name} holds Python objects, which are never loaded; save numbers or strings")
        has_sound_shape = all(size >= 0 for size in self._shape) and 0 < self.row_bytes <= MAX_ROW_BYTES
        if not has_sound_shape or self._dtype.kind not in NUMBER_KINDS + _STRING_KINDS:
            raise InputError(f"{self.name} must hold numbers or strings, in rows of 1 to {MAX_ROW_BYTES:,} bytes")

    def _read_fortran(self) -> Array:
        if self.row_bytes * self._shape[0] > MAX_FORTRAN_BYTES:
            limit = f"{MAX_FORTRAN_BYTES // GIGABYTE} GB"
            raise InputError(f"{self.name} is in Fortran order and over {limit}; save np.ascontiguousarray of it")
        return self._read(self._shape[0]).reshape(self._shape, order="F")

    def _read(self, count: int) -> Array:
        size = count * self.row_bytes
        data = self._file.read(size)
        if len(data) < size:
            raise InputError(f"{self.name} is cut short")
        return np.frombuffer(data, self._dtype)


def is_numpy(source: Source) -> bool:
    """Whether it starts as an NPY or an NPZ file does."""
    return source.starts_with(_NPY_MAGIC) or source.starts_with(_ZIP_MAGIC)


@contextmanager
def array_streams(source: Source) -> Iterator[dict[str, ArrayStream]]:
    """The arrays of an NPZ file by name, or that of an NPY file under ""."""
    try:
        with ExitStack() as stack:
            if source.starts_with(_NPY_MAGIC):
                yield {WHOLE_ROW: ArrayStream(source.name, stack.enter_context(source.binary()))}
            else:
                yield _archived_streams(source, stack)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise damaged(source.name, error) from None


def _archived_streams(source: Source, stack: ExitStack) -> dict[str, ArrayStream]:
    archive = stack.enter_context(zipfile.ZipFile(source.holding(source.path.open("rb"))))
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if not members:
        raise InputError(f"{source.name} is a zip file with no NumPy array; save a spreadsheet as CSV")
    check_unpacked_size(source.name, source.size, sum(member.file_size for member in members))
    streams = {}
    for member in members:
        name = member.filename.removesuffix(".npy")
        file = stack.enter_context(archive.open(member))
        streams[name] = ArrayStream(f"{source.name}, array {quoted(name)}", file)
    return streams


def read_arrays(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    """The arrays that are as long as that of the positions are the file's columns."""
    with array_streams(source) as streams:
        position_name = _likeliest_array(streams, reading, source.name)
        row_count = streams[position_name].row_count
        if row_count is None:
            raise InputError(f"{streams[position_name].name} is one value, not a batch of positions")
        kept = {name: stream for name, stream in streams.items() if stream.row_count == row_count}
        left_out = [quoted(name) for name in streams if name not in kept]
        if left_out and not quiet:
            _log.warning("%s: leaving out %s, without a row for each position.", source.name, ", ".join(left_out))

        row_bytes = sum(stream.row_bytes for stream in kept.values())
        batch_rows = min(BATCH_ROWS, max(BATCH_BYTES // row_bytes, 1))
        for done in range(0, row_count, batch_rows):
            count = min(batch_rows, row_count - done)
            arrays = {name: stream.take(count) for name, stream in kept.items()}
            numbers = range(done + 1, done + count + 1)
            yield Records(source.name, "row", numbers, arrays, unnamed=frozenset([WHOLE_ROW]))


def _likeliest_array(streams: dict[str, ArrayStream], reading: Reading, where: str) -> str:
    """The one that is named for positions, or else the largest."""
    index = find_column(list(streams), reading.column, where)
    if index is not None:
        return list(streams)[index]
    return max(streams, key=lambda name: streams[name].row_bytes * (streams[name].row_count or 0))
