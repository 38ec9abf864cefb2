"""What the reader of each format hands on: rows, with no guess yet at where their positions are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from c4oracle.solver.common.tables import Column, Columns, Missing
from c4oracle.solver.game import Faults

BATCH_ROWS = 8192
BATCH_BYTES = 8 << 20
"""Roughly how much memory a batch of wide rows may take."""
MAX_COLUMNS = 2000
WHOLE_ROW = ""
"""The column of rows that are nothing but a position."""

Unit: TypeAlias = Literal["line", "row"]
"""What the places in a file are counted in."""
AnyRow = TypeVar("AnyRow")


class Fault(NamedTuple):
    """Stands for a row, or its position, that could not be read."""

    reason: str


@dataclass(frozen=True)
class Records:
    """Some rows of a file."""

    source_name: str
    unit: Unit
    numbers: Sequence[int]
    """For each row: its place in the file, from 1. The items of a JSON list may share a line."""
    columns: Columns
    """As lists or arrays."""
    unnamed: frozenset[str] = frozenset()
    """The columns that the file gives no name."""
    faults: Faults = field(default_factory=dict)
    """The rows that are unsound under any reading."""
    layout: str | None = None
    """That in which a text file was split into these."""
    has_header: bool = True

    def __len__(self) -> int:
        return len(self.numbers)

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        number = self.numbers[row]
        place = f"{self.source_name}, {self.unit} {number}"
        if self.unit == "line" and self.numbers.count(number) > 1:
            return f"{place}, item {row - self.numbers.index(number) + 1}"
        return place

    def cells(self, name: str) -> Column:
        """Those of one column, which later rows of JSON may lack."""
        cells: Column = self.columns[name] if name in self.columns else [Missing] * len(self)
        return cells

    def part(self, rows: list[int]) -> "Records":
        return replace(
            self,
            numbers=[self.numbers[row] for row in rows],
            columns={name: cells_at(cells, rows) for name, cells in self.columns.items()},
            faults={place: self.faults[row] for place, row in enumerate(rows) if row in self.faults},
        )

    def followed_by(self, later: "Records") -> "Records":
        names = dict.fromkeys([*self.columns, *later.columns])
        return replace(
            self,
            numbers=[*self.numbers, *later.numbers],
            columns={name: _joined(self.cells(name), later.cells(name)) for name in names},
            unnamed=self.unnamed | later.unnamed,
            faults=self.faults | {len(self) + row: fault for row, fault in later.faults.items()},
        )


def cells_at(cells: Column, rows: list[int]) -> Column:
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows]


def _joined(first: Column, second: Column) -> Column:
    return np.concatenate([first, second]) if isinstance(first, np.ndarray) else [*first, *second]


def listed(cells: Column) -> list[Any]:
    as_list: list[Any] = cells.tolist() if isinstance(cells, np.ndarray) else cells
    return as_list


def sample_of(parts: Iterable[Records], size: int) -> Records:
    """Rows from all through a file, in order, and always the same ones. Each draws a lot, and the lowest are kept."""
    rng = np.random.default_rng(0)
    sample = None
    lots = np.empty(0)
    for part in parts:
        lots = np.append(lots, rng.random(len(part)))
        lowest = np.sort(np.argsort(lots)[:size])
        sample = (sample.followed_by(part) if sample else part).part(lowest.tolist())
        lots = lots[lowest]
    assert sample is not None
    return sample


def batches(rows: Iterable[AnyRow], size_of: Callable[[AnyRow], int]) -> Iterator[list[AnyRow]]:
    """The rows in runs of `BATCH_ROWS`, or of fewer if they come to `BATCH_BYTES` first."""
    batch = []
    size = 0
    for row in rows:
        batch.append(row)
        size += size_of(row)
        if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
