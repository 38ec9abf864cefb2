"""What the readers of each format hand on, and the options that steer them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeAlias, TypedDict, TypeVar

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board, Game
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.tables import Columns

BATCH_ROWS = 8192
BATCH_BYTES = 8 << 20
"""Roughly how much memory a batch of wide rows may take."""
MAX_COLUMNS = 2000
LAYOUTS = ("moves", "table", "json")

Unit: TypeAlias = Literal["line", "row"]
"""What the places in a file are counted in."""
AnyRow = TypeVar("AnyRow")


class ReadingOptions(TypedDict, total=False):
    """The keywords of a function that reads a file of positions. None stands for the default."""

    column: str | int | None
    """The column, key or array that holds the positions: a name, or a number from 1. By default, a known name."""
    encoding: str | None
    """How its boards are laid out, as in docs/encodings.md. By default, their shape and numbers tell."""
    zero_based: bool | None
    """Its moves number the columns from 0, and not from 1."""
    layout: str | None
    """For text: "moves" (each line is one game), "table" (it has columns) or "json". By default, its lines tell."""
    real_zeros: bool | None
    """Trailing zeros of long 0-based move strings are moves, not a spreadsheet's rounding."""


@dataclass(frozen=True)
class Reading:
    """How to read a file of positions: a game, and `ReadingOptions` that have been checked."""

    game: Game
    column: str | None = None
    encoding: Encoding | None = None
    zero_based: bool = False
    layout: str | None = None
    real_zeros: bool = False
    first_word: bool = False
    """Where a line can be read either way, its first word is the moves."""

    @classmethod
    def of(cls, game: Game, options: ReadingOptions) -> "Reading":
        """From a caller's keywords. Raises InputError for an unknown layout or encoding."""
        column = options.get("column")
        encoding = options.get("encoding")
        layout = options.get("layout")
        return cls(
            game,
            column=None if column is None else str(column),
            encoding=None if encoding is None else Encoding.parse(encoding),
            zero_based=bool(options.get("zero_based")),
            layout=None if layout is None else one_of("layout", layout, LAYOUTS),
            real_zeros=bool(options.get("real_zeros")),
        )

    @property
    def board(self) -> Board:
        return self.game.board


class Fault(NamedTuple):
    """Stands for the position of a row that could not be read."""

    reason: str


@dataclass
class Records:
    """Rows of a file, before their positions are checked."""

    source_name: str
    unit: Unit
    numbers: Sequence[int]
    """For each row: its place in the file, from 1. The items of a JSON list may share a line."""
    positions: Sequence[Any] | Array
    """For each row: a move string, a list of moves, a board, or a Fault."""
    position_column: str
    """The name of the column that holds the positions, or "" if it has none."""
    columns: Columns = field(default_factory=dict)
    """The file's own columns, as lists or arrays."""

    def place(self, row: int) -> str:
        """Where a row is, for a message."""
        number = self.numbers[row]
        place = f"{self.source_name}, {self.unit} {number}"
        if self.unit == "line" and self.numbers.count(number) > 1:
            return f"{place}, item {row - self.numbers.index(number) + 1}"
        return place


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
