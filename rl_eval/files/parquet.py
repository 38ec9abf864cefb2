"""Parquet files, streamed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from c4oracle.rl_eval.files.compression import check_unpacked_size
from c4oracle.rl_eval.files.nanoseconds import python_columns
from c4oracle.rl_eval.files.records import BATCH_ROWS, Records
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.tables import Columns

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
