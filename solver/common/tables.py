"""Batches of columns as CSV, TSV, JSON Lines, NPZ or Parquet."""

import csv
import gzip
import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import zstandard

from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.outputs import NpzWriter, PathLike, atomic_output
from c4oracle.solver.common.text import quoted

FORMATS = ("csv", "tsv", "jsonl", "npz", "parquet")
Columns = dict[str, Any]
Kinds = dict[str, set[type]]
"""The Python types met in each of the user's columns, so that all batches can be given one type."""

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"\s*[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?\s*")


class Missing:
    """The cell of a row that does not have the column."""


def parquet() -> Any:
    return require_extra("pyarrow.parquet", "parquet", "a Parquet file")


def output_format(path: PathLike, format: str | None = None) -> str:
    """By the extension, unless it is given. Stdout is JSON Lines."""
    name = Path(path).name.lower()
    packed = name.endswith((".gz", ".zst"))
    suffix = Path(Path(name).stem if packed else name).suffix.removeprefix(".")
    format = format or ("jsonl" if name == "-" or suffix == "ndjson" else suffix)
    if format not in FORMATS or (packed and format in ("npz", "parquet")):
        raise InputError(f"cannot write {quoted(path)}: name it .{', .'.join(FORMATS)}, or give --format")
    if format == "parquet":
        parquet()
    return format


def note_kinds(kinds: Kinds, columns: Columns) -> None:
    for name, cells in columns.items():
        met = kinds.setdefault(name, set())
        if not isinstance(cells, np.ndarray):
            met.update(map(type, cells))
            if int in met and any(type(cell) is int and abs(cell) >= 2**63 for cell in cells):
                met.add(str)


def _as_list(cells: Any) -> list[Any]:
    return cells.tolist() if isinstance(cells, np.ndarray) else cells  # type: ignore[no-any-return]


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, list | dict):
        return [*map(_finite, value)] if isinstance(value, list) else {key: _finite(v) for key, v in value.items()}
    return value


def _json(value: Any) -> str:
    try:
        return json.dumps(value, allow_nan=False, default=str)
    except ValueError:
        return json.dumps(_finite(value), default=str)


def _text(cell: Any) -> str:
    if cell is None or cell is Missing:
        return ""
    return _json(cell) if isinstance(cell, list | dict) else str(cell)


def _csv_cell(cell: Any) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    text = _text(cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _uniform(cells: Any, met: set[type] | None, nullable: bool) -> tuple[Any, Any]:
    """A user's column as one type: its cells, and the name of that type."""
    if isinstance(cells, np.ndarray) or met is None:
        return cells, None
    cells = [None if cell is Missing else cell for cell in cells]
    gaps = bool(met & {type(None), type})
    real = met - {type(None), type}
    for kind, name in (({bool}, "bool"), ({int}, "int64")):
        if real == kind and (nullable or not gaps):
            return cells, name
    if real and real <= {bool, int, float}:
        return [None if cell is None else float(cell) for cell in cells], "float64"
    return [
        None if cell is None and nullable else _text(cell).encode(errors="replace").decode() for cell in cells
    ], "str"


def _delimited(file: IO[bytes], delimiter: str) -> Callable[[Columns], None]:
    started = False

    def write(columns: Columns) -> None:
        nonlocal started
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator="\r\n")
        if not started:
            writer.writerow(map(_csv_cell, columns))
        numeric = (
            isinstance(cells, np.ndarray) and cells.ndim == 1 and cells.dtype.kind == "i" for cells in columns.values()
        )
        pairs = zip(numeric, map(_as_list, columns.values()), strict=True)
        writer.writerows(zip(*(cells if plain else map(_csv_cell, cells) for plain, cells in pairs), strict=True))
        file.write(text.getvalue().encode(errors="replace"))
        started = True

    return write


def _json_lines(file: IO[bytes], columns: Columns) -> None:
    rows = zip(*map(_as_list, columns.values()), strict=True)
    records = ({name: cell for name, cell in zip(columns, row, strict=True) if cell is not Missing} for row in rows)
    file.write("".join(_json(record) + "\n" for record in records).encode())


def _parquet(file: IO[bytes], stack: ExitStack, kinds: Kinds, types: Mapping[str, Any]) -> Callable[[Columns], None]:
    arrow, writer = require_extra("pyarrow", "parquet", "a Parquet file"), None
    known = dict.fromkeys(("move_scores", "move_values", "best_columns"), arrow.list_(arrow.int8())) | dict(types)

    def column(name: str, cells: Any) -> Any:
        if name in known:
            return arrow.array(cells, known[name])
        cells, kind = _uniform(cells, kinds.get(name), nullable=True)
        if not isinstance(cells, np.ndarray):
            return arrow.array(cells, arrow.type_for_alias(kind or "str"))
        array = arrow.array(cells.astype(cells.dtype.newbyteorder("=")).ravel())
        for size in reversed(cells.shape[1:]):
            array = arrow.FixedSizeListArray.from_arrays(array, size)
        return array

    def write(columns: Columns) -> None:
        nonlocal writer
        table = arrow.table({name: column(name, cells) for name, cells in columns.items()})
        writer = writer or stack.enter_context(parquet().ParquetWriter(file, table.schema, compression="zstd"))
        writer.write_table(table)

    return write


@contextmanager
def open_writer(
    path: PathLike, format: str, kinds: Kinds | None = None, arrow_types: Mapping[str, Any] | None = None
) -> Iterator[Callable[[Columns], None]]:
    """A function that appends a batch. The file appears, whole, when the block ends without an error."""
    met = kinds or {}
    with atomic_output(path) as raw, ExitStack() as stack:
        file: Any = raw
        if str(path).lower().endswith(".gz"):
            file = stack.enter_context(gzip.GzipFile("", "wb", 6, raw, mtime=0))
        elif str(path).lower().endswith(".zst"):
            file = stack.enter_context(zstandard.ZstdCompressor(write_checksum=True).stream_writer(raw, closefd=False))
        if format == "npz":
            archive = NpzWriter()
            yield lambda columns: archive.add(
                {name: np.asarray(*_uniform(cells, met.get(name), nullable=False)) for name, cells in columns.items()}
            )
            archive.finish(file)
        elif format == "parquet":
            yield _parquet(file, stack, met, arrow_types or {})
        elif format == "jsonl":
            yield lambda columns: _json_lines(file, columns)
        else:
            yield _delimited(file, "\t" if format == "tsv" else ",")
