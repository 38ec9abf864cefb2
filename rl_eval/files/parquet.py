"""Parquet files, streamed."""

from collections.abc import Iterator
from typing import Any

from c4oracle.rl_eval.files.columns import require_column
from c4oracle.rl_eval.files.compression import check_unpacked_size
from c4oracle.rl_eval.files.records import BATCH_ROWS, Reading, Records
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import require_extra

_MAGIC = b"PAR1"


def is_parquet(source: Source) -> bool:
    return source.starts_with(_MAGIC)


def arrow_types(source: Source) -> dict[str, Any]:
    """The Arrow type of each column of a Parquet file. Empty for a file in another format."""
    if not is_parquet(source):
        return {}
    return {field.name: field.type for field in _library("pyarrow.parquet").read_schema(source.path)}


def read_parquet(source: Source, reading: Reading) -> Iterator[Records]:
    """Raises InputError if the file is damaged, or pyarrow is not installed."""
    arrow = _library("pyarrow")
    try:
        with _library("pyarrow.parquet").ParquetFile(source.path) as file:
            yield from _records(source, file, reading)
    except InputError:  # it is a ValueError too
        raise
    except (arrow.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{source.name} is not a sound Parquet file: {error}") from None


def _library(module: str) -> Any:
    return require_extra(module, "parquet", "a Parquet file")


def _records(source: Source, file: Any, reading: Reading) -> Iterator[Records]:
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    check_unpacked_size(source.name, source.size, sum(group.total_byte_size for group in groups))
    position_column = require_column(file.schema_arrow.names, reading.column, source.name)
    done = 0
    for batch in file.iter_batches(BATCH_ROWS):
        columns = batch.to_pydict()
        numbers = range(done + 1, done + len(batch) + 1)
        yield Records(source.name, "row", numbers, columns[position_column], position_column, columns)
        done += len(batch)
