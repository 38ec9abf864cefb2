"""Batches of columns as CSV, TSV, JSON Lines, NPZ or Parquet."""

import csv
import gzip
import io
import json
import math
import re
import tempfile
import zipfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from types import NoneType
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
import zstandard

from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.outputs import STDOUT, PathLike, atomic_output, naming_lack_of_room
from c4oracle.solver.common.text import quoted

FORMATS = ("csv", "tsv", "jsonl", "npz", "parquet")
_BINARY_FORMATS = ("npz", "parquet")
_GZIP_LEVEL = 6
_NOT_NPZ = "Write .parquet, .jsonl or .csv instead"

Column: TypeAlias = Array | list[Any]
"""A cell for each row."""
Columns = dict[str, Any]
"""A batch of rows: a Column for each name."""
Kinds = dict[str, set[type]]
"""The Python types met in each of the user's columns, so that all batches can be given one type."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_PART_OF_A_FORMULA = re.compile(r"[=+\-@\t\r]")
_NUMBER = re.compile(r"\s*[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")
_STRICT_JSON = json.JSONEncoder(allow_nan=False, default=str)
_TOO_BIG_FOR_INT64 = 2**63
_TOO_BIG_FOR_FLOAT = 2**53
_BYTES_A_CHARACTER = 4
_PADDING_ALWAYS_ALLOWED = 256 << 20
_MOST_PADDING = 50
_LISTS_OF_SCORES = ("move_scores", "move_values", "best_columns")


class Missing:
    """The cell of a row that does not have the column."""


class _LongInteger:
    """Stands, among the kinds of a column, for a whole number that a float would round."""


_GAP_KINDS = {NoneType, type(Missing)}


def parquet() -> Any:
    """The module `pyarrow.parquet`. Raises InputError if its extra is not installed."""
    return require_extra("pyarrow.parquet", "parquet", "a Parquet file")


def output_format(path: PathLike, format: str | None = None) -> str:
    """The one of FORMATS in which to write a file.

    Args:
        path: Its extension tells, under any `.gz` or `.zst`. Stdout, `-`, is JSON Lines.
        format: If given, it overrules the extension.

    Raises:
        InputError: If the format is unknown, cannot be compressed, or needs an extra that is missing.

    >>> output_format("labels.csv.gz")
    'csv'
    """
    name = Path(path).name.lower()
    is_compressed = name.endswith((".gz", ".zst"))
    inner_name = Path(name).stem if is_compressed else name
    extension = Path(inner_name).suffix.removeprefix(".")
    if not format:
        format = "jsonl" if name == STDOUT or extension == "ndjson" else extension
    if format not in FORMATS or (is_compressed and format in _BINARY_FORMATS):
        raise InputError(f"cannot write {quoted(path)}: name it .{', .'.join(FORMATS)}")
    if format == "parquet":
        parquet()
    return format


def note_kinds(kinds: Kinds, columns: Columns) -> None:
    """Add the types of a batch's cells to `kinds`. A whole number that no int64 holds counts as text too."""
    for name, cells in columns.items():
        met = kinds.setdefault(name, set())
        if isinstance(cells, np.ndarray):
            continue
        met.update(map(type, cells))
        largest = max((abs(cell) for cell in cells if type(cell) is int), default=0) if int in met else 0
        if largest > _TOO_BIG_FOR_FLOAT:
            met.add(str if largest >= _TOO_BIG_FOR_INT64 else _LongInteger)


class NpzTextCheck:
    """Refuses, before any is written, text that an NPZ file cannot hold. It pads each cell to its column's longest."""

    def __init__(self) -> None:
        self._rows = 0
        self._longest: Counter[str] = Counter()
        self._total: Counter[str] = Counter()

    def add(self, columns: Columns, rows: int) -> None:
        """Take a batch into account."""
        self._rows += rows
        for name, cells in columns.items():
            if isinstance(cells, np.ndarray):
                continue
            texts = [_text(cell) for cell in cells if isinstance(cell, str | list | dict)]
            if any(text.endswith("\0") for text in texts):
                raise InputError(f"the column {quoted(name)} has text that ends in NUL, which NPZ drops. {_NOT_NPZ}")
            self._longest[name] = max([self._longest[name], *map(len, texts)])
            self._total[name] += sum(map(len, texts))

    def finish(self) -> None:
        """Raises InputError for a column that would be far larger than its text."""
        for name, longest in self._longest.items():
            size = _BYTES_A_CHARACTER * longest * self._rows
            if size > max(_PADDING_ALWAYS_ALLOWED, _MOST_PADDING * _BYTES_A_CHARACTER * self._total[name]):
                raise InputError(
                    f"the column {quoted(name)} has a cell of {longest:,} characters, and NPZ would pad every row to"
                    f" that length, which takes {size >> 20:,} MB. {_NOT_NPZ}"
                )


@contextmanager
def open_writer(
    path: PathLike,
    format: str,
    kinds: Kinds | None = None,
    arrow_types: Mapping[str, Any] | None = None,
) -> Iterator[Callable[[Columns], None]]:
    """A function that appends a batch. The file appears, whole, when the block ends without an error.

    Args:
        path: The file. `-` is stdout.
        format: One of FORMATS.
        kinds: From `note_kinds` over all the batches. NPZ and Parquet need one type for a column.
        arrow_types: For Parquet, the types of the columns whose type is known.

    Raises:
        InputError: If the path cannot be written.

    >>> with open_writer("scores.jsonl", "jsonl") as write:
    ...     write({"moves": ["", "1"], "score": np.array([1, 2])})
    >>> print(Path("scores.jsonl").read_text(), end="")
    {"moves": "", "score": 1}
    {"moves": "1", "score": 2}
    """
    with atomic_output(path) as output, _compressed(output, Path(path).suffix.lower()) as file:
        writer = _writer_for(format, file, kinds or {}, arrow_types or {})
        with closing(writer):
            yield writer.write
            writer.finish()


def _compressed(file: IO[bytes], extension: str) -> AbstractContextManager[Any]:
    """The file, behind the compression that the extension stands for, if any."""
    if extension == ".gz":
        return gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0)
    if extension == ".zst":
        return zstandard.ZstdCompressor(write_checksum=True).stream_writer(file, closefd=False)
    return nullcontext(file)


def _writer_for(format: str, file: IO[bytes], kinds: Kinds, arrow_types: Mapping[str, Any]) -> "Writer":
    if format == "npz":
        return NpzWriter(file, kinds)
    if format == "parquet":
        return ParquetWriter(file, kinds, arrow_types)
    if format == "jsonl":
        return JsonLinesWriter(file)
    delimiter = "\t" if format == "tsv" else ","
    return DelimitedWriter(file, delimiter)


# The writers.


class Writer(ABC):
    """Writes batches, which all have the same columns, to an open file."""

    @abstractmethod
    def write(self, columns: Columns) -> None:
        """Append a batch."""

    def finish(self) -> None:  # noqa: B027
        """Write what had to wait for the last batch."""

    def close(self) -> None:  # noqa: B027
        """Free what it holds, whether or not it finished. The file stays open."""


class DelimitedWriter(Writer):
    """CSV or TSV, with a header. A list or a dict is written as JSON."""

    def __init__(self, file: IO[bytes], delimiter: str) -> None:
        self._file = file
        self._delimiter = delimiter
        self._has_header = False

    def write(self, columns: Columns) -> None:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=self._delimiter)
        if not self._has_header:
            writer.writerow(map(_spreadsheet_text, columns))
            self._has_header = True
        writer.writerows(zip(*map(self._fields, columns.values()), strict=True))
        self._file.write(text.getvalue().encode(errors="replace"))

    @staticmethod
    def _fields(cells: Column) -> Iterable[int | str | None]:
        """The csv module leaves None empty."""
        values = _as_list(cells)
        kinds = set(map(type, values))
        has_no_formula = kinds == {str} and not _PART_OF_A_FORMULA.search("".join(values))
        return values if has_no_formula or kinds <= {int, NoneType} else map(_spreadsheet_text, values)


class JsonLinesWriter(Writer):
    """An object on each line. A Missing cell leaves its key out."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, columns: Columns) -> None:
        # A column at a time, so that integers and move strings can skip the JSON encoder, which is slow to start.
        members = [self._members(name, cells) for name, cells in columns.items()]
        lines = ["{" + ", ".join(filter(None, row)) + "}\n" for row in zip(*members, strict=True)]
        self._file.write("".join(lines).encode())

    @staticmethod
    def _members(name: str, cells: Column) -> list[str]:
        """`"name": value` for each row; empty where the cell is Missing."""
        key = _json(name)
        if _holds_integers(cells):
            return [f"{key}: {cell}" for cell in _as_list(cells)]
        if _holds_plain_words(cells):
            return [f'{key}: "{cell}"' for cell in cells]
        return ["" if cell is Missing else f"{key}: {_json(cell)}" for cell in _as_list(cells)]


class NpzWriter(Writer):
    """An array for each column. The batches wait in temporary files, so memory stays flat."""

    def __init__(self, file: IO[bytes], kinds: Kinds) -> None:
        self._file = file
        self._kinds = kinds
        self._spools: dict[str, _Spool] = {}

    def write(self, columns: Columns) -> None:
        for name, cells in columns.items():
            typed = _with_one_type(cells, self._kinds.get(name), nullable=False)
            if name not in self._spools:
                self._spools[name] = _Spool()
            self._spools[name].append(np.asarray(typed.cells, typed.type_name))

    def finish(self) -> None:
        with zipfile.ZipFile(self._file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, spool in self._spools.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    spool.write_joined(member)

    def close(self) -> None:
        for spool in self._spools.values():
            spool.close()


class _Spool:
    """The parts of one array, in a temporary file."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._part_types: list[np.dtype[Any]] = []
        self._shape: tuple[int, ...] = (0,)

    def append(self, part: Array) -> None:
        saved = io.BytesIO()  # given a real file, NumPy hides why a write failed
        np.save(saved, part, allow_pickle=False)
        with naming_lack_of_room(f"a temporary file in {tempfile.gettempdir()}"):
            self._file.write(saved.getbuffer())
            self._file.flush()
        self._part_types.append(part.dtype)
        self._shape = (self._shape[0] + len(part), *part.shape[1:])

    def write_joined(self, output: IO[bytes]) -> None:
        """Write the parts as one `.npy` array, of a type that holds them all."""
        dtype = np.result_type(*set(self._part_types))
        header = {"descr": np.lib.format.dtype_to_descr(dtype), "fortran_order": False, "shape": self._shape}
        np.lib.format.write_array_header_1_0(output, header)
        self._file.seek(0)
        for _ in self._part_types:
            part = np.load(self._file, allow_pickle=False)
            output.write(part.astype(dtype).tobytes())

    def close(self) -> None:
        with suppress(OSError):  # it tries again to write what did not fit
            self._file.close()


class ParquetWriter(Writer):
    """A row group for each batch. An array of several dimensions becomes nested lists of fixed size."""

    def __init__(self, file: IO[bytes], kinds: Kinds, arrow_types: Mapping[str, Any]) -> None:
        self._arrow = require_extra("pyarrow", "parquet", "a Parquet file")
        self._file = file
        self._kinds = kinds
        list_of_scores = self._arrow.list_(self._arrow.int8())
        self._known_types = dict.fromkeys(_LISTS_OF_SCORES, list_of_scores) | dict(arrow_types)
        self._writer: Any = None  # made at the first batch, which gives the schema

    def write(self, columns: Columns) -> None:
        table = self._arrow.table({name: self._arrow_array(name, cells) for name, cells in columns.items()})
        if self._writer is None:
            self._writer = parquet().ParquetWriter(self._file, table.schema, compression="zstd")
        self._writer.write_table(table)

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()

    def _arrow_array(self, name: str, cells: Column) -> Any:
        if name in self._known_types:
            return self._arrow.array(cells, self._known_types[name])
        if isinstance(cells, np.ndarray):
            return self._nested_lists(cells)
        typed = _with_one_type(cells, self._kinds.get(name), nullable=True)
        return self._arrow.array(typed.cells, self._arrow.type_for_alias(typed.type_name or "str"))

    def _nested_lists(self, cells: Array) -> Any:
        in_native_order = cells.astype(cells.dtype.newbyteorder("="))
        array = self._arrow.array(in_native_order.ravel())
        for size in reversed(cells.shape[1:]):
            array = self._arrow.FixedSizeListArray.from_arrays(array, size)
        return array


# Cells as text.


def _holds_integers(cells: Column) -> bool:
    """Whether it is an array with one integer for each row, which needs no escaping."""
    return isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind == "i"


def _holds_plain_words(cells: Column) -> bool:
    """Whether it is a list of ASCII letters and digits, such as move strings, which need no escaping."""
    if isinstance(cells, np.ndarray) or set(map(type, cells)) != {str}:
        return False
    characters = "".join(cells)
    return characters.isascii() and characters.isalnum()


def _as_list(cells: Column) -> list[Any]:
    as_list: list[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return as_list


def _json(value: Any) -> str:
    try:
        return _STRICT_JSON.encode(value)
    except ValueError:
        return json.dumps(_finite(value), default=str)


def _finite(value: Any) -> Any:
    """The value with None for each NaN or infinity in it, which JSON does not have."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    return value


def _text(cell: Any) -> str:
    if cell is None or cell is Missing:
        return ""
    if isinstance(cell, (list, dict)):
        return _json(cell)
    return str(cell)


def _spreadsheet_text(cell: Any) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    text = _text(cell)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


# Cells as one type.


class _TypedColumn(NamedTuple):
    cells: Column
    type_name: str | None
    """A name that both NumPy and Arrow know. None where the cells are left as they came."""


def _with_one_type(cells: Column, met: set[type] | None, nullable: bool) -> _TypedColumn:
    """A user's column in the narrowest type that holds all the kinds of cell met in it.

    Unless the format is `nullable`, a gap makes floats of numbers, and is empty among text. Where floats would change
    a value, the column is text.
    """
    if isinstance(cells, np.ndarray) or met is None:
        return _TypedColumn(cells, None)
    values = [None if cell is Missing else cell for cell in cells]
    value_kinds = met - _GAP_KINDS
    gaps_fit = nullable or met.isdisjoint(_GAP_KINDS)
    if value_kinds == {bool} and gaps_fit:
        return _TypedColumn(values, "bool")
    if value_kinds - {_LongInteger} == {int} and gaps_fit:
        return _TypedColumn(values, "int64")
    if value_kinds == {bool} or (value_kinds and value_kinds <= {int, float}):
        return _TypedColumn([None if value is None else float(value) for value in values], "float64")
    return _TypedColumn([None if value is None and nullable else _encodable_text(value) for value in values], "str")


def _encodable_text(cell: Any) -> str:
    """Its text, with a question mark for each lone surrogate."""
    return _text(cell).encode(errors="replace").decode()
