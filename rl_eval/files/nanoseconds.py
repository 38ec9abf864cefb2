"""Arrow's columns as Python cells, with the nanoseconds that Python's own times cannot hold."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.tables import Columns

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
