"""Parquet files, streamed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from c4oracle.rl_eval.readers.compression import check_unpacked_size
from c4oracle.rl_eval.readers.records import BATCH_ROWS, Records
from c4oracle.rl_eval.readers.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.tables import Columns

# Arrow's columns as Python cells, with the nanoseconds that Python's own times cannot hold.

_PER_MICROSECOND = 1000


@dataclass(frozen=True)
class Nanoseconds:
    """A timestamp, a time of day or a duration. Arrow takes it back as its count, and other formats as its text."""

    count: int
    arrow_type: Any

    def __index__(self) -> int:
        return self.count

    def __str__(self) -> str:
        """As Python writes the same in microseconds, with three more digits if it needs them."""
        microseconds, rest = divmod(self.count, _PER_MICROSECOND)
        coarse = _arrow().scalar(microseconds, _in_microseconds(self.arrow_type)).as_py()
        if not rest:
            return str(coarse)
        if isinstance(coarse, timedelta):
            whole_seconds = timedelta(coarse.days, coarse.seconds)
            return f"{whole_seconds}.{coarse.microseconds:06}{rest:03}"
        fraction = f".{coarse.microsecond:06}"
        text: str = coarse.isoformat(timespec="microseconds").replace("T", " ")
        return text.replace(fraction, f"{fraction}{rest:03}")


def python_columns(batch: Any) -> Columns:
    """As a batch's `to_pydict`, which drops nanoseconds, or needs pandas for them."""
    return {
        name: list(map(_cell, column)) if _has_nanoseconds(column.type) else column.to_pylist()
        for name, column in zip(batch.schema.names, batch.columns, strict=True)
    }


def _arrow() -> Any:
    return require_extra("pyarrow", "parquet", "a Parquet file")


def _in_microseconds(arrow_type: Any) -> Any:
    arrow = _arrow()
    if arrow.types.is_timestamp(arrow_type):
        return arrow.timestamp("us", arrow_type.tz)
    return arrow.time64("us") if arrow.types.is_time(arrow_type) else arrow.duration("us")


def _is_nanoseconds(arrow_type: Any) -> bool:
    return getattr(arrow_type, "unit", None) == "ns"


def _has_nanoseconds(arrow_type: Any) -> bool:
    inner_types = (arrow_type.field(index).type for index in range(arrow_type.num_fields))
    return _is_nanoseconds(arrow_type) or any(map(_has_nanoseconds, inner_types))


def _cell(scalar: Any) -> Any:
    if not scalar.is_valid or not _has_nanoseconds(scalar.type):
        return scalar.as_py()
    if _is_nanoseconds(scalar.type):
        return Nanoseconds(scalar.value, scalar.type)
    types = _arrow().types
    if types.is_struct(scalar.type):
        return {name: _cell(member) for name, member in scalar.items()}
    if types.is_map(scalar.type):
        return [(_cell(pair[0]), _cell(pair[1])) for pair in scalar.values]
    return list(map(_cell, scalar.values))


# The file.

_MAGIC = b"PAR1"


def is_parquet(source: Source) -> bool:
    return source.starts_with(_MAGIC)


def arrow_types(source: Source) -> dict[str, Any]:
    """The Arrow type of each column of a Parquet file. Empty for a file in another format."""
    if not is_parquet(source):
        return {}
    return {field.name: field.type for field in _library("pyarrow.parquet").read_schema(source.path)}


def read_parquet(source: Source) -> Iterator[Records]:
    """Raises InputError if the file is damaged, or pyarrow is not installed."""
    with _opened(source) as file:
        yield from _records(source, file)


def parquet_columns(source: Source, is_wanted: Callable[[str], bool], most: int) -> Columns:
    """The first `most` cells of the columns whose names are wanted. Raises InputError as `read_parquet` does."""
    with _opened(source) as file:
        columns: Columns = {name: [] for name in file.schema_arrow.names if is_wanted(name)}
        done = 0
        for batch in file.iter_batches(BATCH_ROWS, columns=list(columns)):
            for name, cells in python_columns(batch.slice(0, most - done)).items():
                columns[name] += cells
            done += len(batch)
            if done >= most:
                break
    return columns


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    arrow = _library("pyarrow")
    try:
        with source.holding(_library("pyarrow.parquet").ParquetFile(source.path)) as file:
            groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
            check_unpacked_size(source.name, source.size, sum(group.total_byte_size for group in groups))
            yield file
    except InputError:  # it is a ValueError too
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{source.name} is not a sound Parquet file: {error}") from None


def _library(module: str) -> Any:
    return require_extra(module, "parquet", "a Parquet file")


def _records(source: Source, file: Any) -> Iterator[Records]:
    done = 0
    for batch in file.iter_batches(BATCH_ROWS):
        columns = python_columns(batch)
        numbers = range(done + 1, done + len(batch) + 1)
        yield Records(source.name, "row", numbers, columns)
        done += len(batch)
