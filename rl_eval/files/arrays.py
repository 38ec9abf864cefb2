"""NPY, NPZ and Parquet files, streamed. Nothing is ever unpickled."""

import logging
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.files.records import BATCH_CHARACTERS, BATCH_ROWS, Reading, Records, require_column
from c4oracle.rl_eval.files.source import Source, size_limit
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.tables import parquet
from c4oracle.solver.common.text import quoted

NPY, NPZ, PARQUET = b"\x93NUMPY", b"PK\x03\x04", b"PAR1"
MAX_ROW_BYTES = 1 << 20
MAX_FORTRAN_BYTES = 2 << 30  # such an array is stored column by column, so it is read whole
_log = logging.getLogger("c4oracle")


class ArrayStream:
    """The rows of one array, in order."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        self.name, self.file = name, file
        try:
            old = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            self.shape, fortran, self.dtype = read(file)
        except (ValueError, SyntaxError, TypeError, tokenize.TokenError) as error:
            raise InputError(f"{name} is not a sound NumPy array: {error}") from None
        if self.dtype.hasobject:
            raise InputError(f"{name} holds Python objects, which are never loaded; save numbers or strings")
        self.rows = self.shape[0] if self.shape else None
        self.row_bytes = self.dtype.itemsize * math.prod(self.shape[1:])
        if min(self.shape, default=0) < 0 or not 0 < self.row_bytes <= MAX_ROW_BYTES or self.dtype.kind not in "biufUS":
            raise InputError(f"{name} must hold numbers or strings, in rows of 1 to {MAX_ROW_BYTES:,} bytes")
        self._whole: NDArray[Any] | None = None
        if fortran and len(self.shape) > 1:
            if self.row_bytes * self.shape[0] > MAX_FORTRAN_BYTES:
                raise InputError(f"{name} is in Fortran order and over 2 GB; save np.ascontiguousarray of it")
            self._whole = self._read(self.shape[0]).reshape(self.shape, order="F")

    def _read(self, rows: int) -> NDArray[Any]:
        data = self.file.read(rows * self.row_bytes)
        if len(data) < rows * self.row_bytes:
            raise InputError(f"{self.name} is cut short")
        return np.frombuffer(data, self.dtype)

    def take(self, rows: int) -> NDArray[Any]:
        if self._whole is None:
            part = self._read(rows).reshape(rows, *self.shape[1:])
        else:
            part, self._whole = self._whole[:rows], self._whole[rows:]
        return np.char.decode(part, "latin-1") if self.dtype.kind == "S" else part


@contextmanager
def array_streams(source: Source) -> Iterator[dict[str, ArrayStream]]:
    """The arrays of an NPZ file by name, or that of an NPY file under ""."""
    try:
        with ExitStack() as stack:
            if source.start(len(NPY)) == NPY:
                yield {"": ArrayStream(source.name, stack.enter_context(source.binary()))}
                return
            archive = stack.enter_context(zipfile.ZipFile(source.path))
            members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
            if not members:
                raise InputError(f"{source.name} is a zip file with no NumPy array; save a spreadsheet as CSV")
            if sum(member.file_size for member in members) > (limit := size_limit(source.path.stat().st_size)):
                raise InputError(f"{source.name} unpacks to more than {limit >> 20:,} MB, the limit for its size")
            names = [member.filename.removesuffix(".npy") for member in members]
            yield {
                name: ArrayStream(f"{source.name}, array {quoted(name)}", stack.enter_context(archive.open(member)))
                for name, member in zip(names, members, strict=True)
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise InputError(f"{source.name} is cut short or damaged: {error}") from None


def read_arrays(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    with array_streams(source) as streams:
        name = require_column(list(streams), reading.column, source.name)
        count = streams[name].rows
        if count is None:
            raise InputError(f"{streams[name].name} is one value, not a batch of positions")
        kept = {key: stream for key, stream in streams.items() if stream.rows == count}
        if len(kept) < len(streams) and not quiet:
            left = ", ".join(quoted(key) for key in streams.keys() - kept.keys())
            _log.warning("%s: leaving out %s, without a row for each position.", source.name, left)
        step = min(BATCH_ROWS, max(BATCH_CHARACTERS // sum(stream.row_bytes for stream in kept.values()), 1))
        for start in range(0, count, step):
            columns = {key: stream.take(min(step, count - start)) for key, stream in kept.items()}
            numbers = range(start + 1, start + 1 + len(columns[name]))
            yield Records("row", numbers, columns[name], name, columns if name else {})


def read_parquet(source: Source, reading: Reading) -> Iterator[Records]:
    library, arrow, done = parquet(), require_extra("pyarrow", "parquet", "a Parquet file"), 0
    try:
        with library.ParquetFile(source.path) as file:
            groups = (file.metadata.row_group(index) for index in range(file.metadata.num_row_groups))
            if sum(group.total_byte_size for group in groups) > (limit := size_limit(source.path.stat().st_size)):
                raise InputError(f"{source.name} unpacks to more than {limit >> 20:,} MB, the limit for its size")
            name = require_column(file.schema_arrow.names, reading.column, source.name)
            for batch in file.iter_batches(BATCH_ROWS):
                numbers, columns = range(done + 1, done + 1 + len(batch)), batch.to_pydict()
                yield Records("row", numbers, columns[name], name, columns)
                done += len(batch)
    except InputError:
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{source.name} is not a sound Parquet file: {error}") from None
