"""Text files: one game a line, or a table with any delimiter, with or without a header."""

import csv
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from c4oracle.rl_eval.files.notation import EMPTY, bare, cells_in, looks_like_moves
from c4oracle.rl_eval.files.records import (
    BATCH_CHARACTERS,
    BATCH_ROWS,
    BOARD_NAMES,
    MAX_COLUMNS,
    MOVE_NAMES,
    VAGUE_NAMES,
    Fault,
    Reading,
    Records,
    find_column,
    listed,
    plain_name,
)
from c4oracle.rl_eval.files.source import MAX_LINE, Source
from c4oracle.solver import InputError
from c4oracle.solver.common.tables import Missing
from c4oracle.solver.common.text import quoted

DELIMITERS = ("\t", ";", ",", "|")
SPACES = " "
_SAMPLE_LINES, _TITLE_LINES = 2000, 20
_COMMENT = re.compile(r"\s*(#|//)")
_TRAILING_COMMENT = re.compile(r"\s(#|//).*", re.DOTALL)
_NUMBER = re.compile(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", re.IGNORECASE)
_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")
_UCI = {"x": 1, "o": 2, "b": 0}
_log = logging.getLogger("c4oracle")

Row = tuple[int, list[str]]


def rows_of(source: Source, delimiter: str, after: int = 0) -> Iterator[Row]:
    """The cells of each row below line `after`, with its first line's number. Blank rows and comments are left out."""
    lines = islice(source.lines(), after, None)
    for number, line in lines:
        if _COMMENT.match(line):
            continue
        if delimiter == SPACES:
            cells = _TRAILING_COMMENT.sub("", line).split()
        elif '"' not in line:
            cells = line.rstrip("\n").split(delimiter)
        else:
            cells = _quoted_row(source, number, line, lines, delimiter)
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"{source.name}, line {number}: more than the limit of {MAX_COLUMNS:,} columns")
        if any(cell.strip() for cell in cells) or line.strip() == '""':
            yield number, cells


def _quoted_row(source: Source, number: int, line: str, more: Iterator[tuple[int, str]], delimiter: str) -> list[str]:
    def lines() -> Iterator[str]:
        yield line
        for _, following in more:
            yield following
        raise InputError(f"{source.name}, line {number}: a quote is opened and never closed")

    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    try:
        return next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{source.name}, line {number}: {error}; is a quote left open?") from None


def sample_of(source: Source, delimiter: str) -> list[Row]:
    rows, size = [], 0
    try:
        for row in islice(rows_of(source, delimiter), _SAMPLE_LINES):
            rows.append(row)
            size += sum(map(len, row[1]))
            if size > BATCH_CHARACTERS:
                break
    except InputError:  # the real reading reports it, in its place
        pass
    return rows


def _names_a_column(cells: list[str]) -> bool:
    return any(plain_name(cell) in (*MOVE_NAMES, *BOARD_NAMES, *VAGUE_NAMES) for cell in cells)


def find_delimiter(source: Source) -> tuple[str, list[Row]]:
    """The first delimiter that most rows have, and the first rows split by it."""
    lines = [line for _, line in islice(source.lines(), 200) if line.strip() and not _COMMENT.match(line)]
    for delimiter in DELIMITERS:
        if lines and lines[0].strip().lower() == f"sep={delimiter}".strip():
            return delimiter, sample_of(source, delimiter)
    fits = []
    for delimiter in (delimiter for delimiter in DELIMITERS if any(delimiter in line for line in lines)):
        rows = sample_of(source, delimiter)
        widths = [len(cells) for _, cells in rows]
        # A header that names a known column, and is as wide as the rows, settles it.
        headed = any(len(cells) == widths[-1] > 1 and _names_a_column(cells) for _, cells in rows[:_TITLE_LINES])
        if headed or sum(width > 1 for width in widths) > len(widths) / 2 or min(widths[-2:], default=0) > 1:
            fits.append((headed, delimiter, rows))
    if fits:
        return max(fits, key=lambda fit: fit[0])[1:]
    # One column. A spreadsheet quotes its cells, and people put spaces between moves or before a note.
    return SPACES, sample_of(source, SPACES)


@dataclass
class _Layout:
    delimiter: str
    after: int = 0
    """The lines down to this one are titles or the header."""
    titles: tuple[int, ...] = ()
    names: list[str] | None = None
    column: int = 0
    width: int = 2
    """A later row of more single moves than this is not one of the table's."""
    kind: str = "column"
    """"column", "line" (the whole line is moves), "cells" (a number for each cell) or "uci"."""


def _is_move(cell: str) -> bool:
    return len(bare(cell)) == 1 and looks_like_moves(cell)


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def _is_data(cells: list[str], reading: Reading) -> bool:
    """A bad row of moves must be reported, so anything that starts like one is data, not a title."""
    first = bare(cells[0])
    if len(cells) >= reading.board.cells:
        return sum(bool(_NUMBER.fullmatch(c.strip())) or c.strip().lower() in _UCI for c in cells) > len(cells) / 2
    return bool(
        first[:1].isdigit()
        or cells[0].strip().lower() == EMPTY
        or (looks_like_moves(first) and (first or len(cells) == 1))
    )


def _header(rows: list[Row], reading: Reading) -> int | None:
    """The index of the last row above the data that names the column of positions."""
    by_name = reading.column is not None and not reading.column.isdecimal()
    wanted = {plain_name(reading.column)} if by_name else {*MOVE_NAMES, *BOARD_NAMES, *VAGUE_NAMES}
    found = None
    for index, (_, cells) in enumerate(rows[:_TITLE_LINES]):
        numeric = any(_NUMBER.fullmatch(cell.strip()) for cell in cells)
        if any(plain_name(cell.strip('"')) in wanted for cell in cells) and (by_name or not numeric):
            found = index if found is None or len(_filled(cells)) >= len(_filled(rows[found][1])) else found
        elif _is_data(cells, reading) and (found is not None or looks_like_moves(cells[0])) and not by_name:
            break
    return found


def _layout(source: Source, reading: Reading) -> _Layout:
    delimiter, rows = find_delimiter(source)
    layout, cells = _Layout(delimiter), reading.board.cells
    header = _header(rows, reading)
    if header is None:
        start = next((index for index, row in enumerate(rows[:_TITLE_LINES]) if _is_data(row[1], reading)), 0)
        if reading.column and delimiter != SPACES and rows:
            start = max(start, not any(_NUMBER.fullmatch(cell.strip()) for cell in rows[0][1]))
        above = rows[start - 1][1] if start else []
        if (
            start
            and start < len(rows)
            and len(_filled(above)) == len(above) == len(rows[start][1]) > 1
            and delimiter != SPACES
        ):
            header = start - 1
    else:
        start = header + 1
    layout.after, body = rows[start - 1][0] if start else 0, [row for _, row in rows[start:]]
    layout.titles = tuple(number for number, _ in rows[: start if header is None else header])
    if header is not None:
        layout.names = [name.strip().strip('"') for name in rows[header][1]]
    width = max(map(len, body), default=1)
    names = layout.names or [f"column_{index + 1}" for index in range(width)]
    column = find_column(names, reading.column, source.name)

    def most(test: Any) -> bool:
        return sum(map(test, body)) > len(body) / 2

    if column is None and most(lambda row: len(row) >= cells and {c.strip().lower() for c in row[:cells]} <= set(_UCI)):
        layout.kind = "uci"
    elif column is None and most(
        lambda row: len(row) >= cells and set(cells_in(" ".join(row[:cells])) or [9]) <= {-1, 0, 1, 2}
    ):
        layout.kind = "cells"
    elif column is None and layout.names and len(names) > 1:
        raise InputError(f"{source.name}: which of {listed(names)} holds the positions? Choose one with --column")
    elif len(_filled(layout.names or [])) <= 1 and reading.layout != "table" and not (reading.column or "").isdecimal():
        layout.kind = _line_or_column(source, body, reading, delimiter, layout.names is not None)
    layout.column = column or 0
    layout.width = max([1 + reading.first_word, *(len(row) for row in body if not all(map(_is_move, row)))])
    return layout


def _line_or_column(source: Source, body: list[list[str]], reading: Reading, delimiter: str, named: bool) -> str:
    """Whether each line is one game with its moves apart, or moves followed by other things."""
    several = [row for row in map(_filled, body) if len(row) > 1]
    apart = [row for row in several if all(map(_is_move, row))]
    if reading.layout == "moves" or (named and apart):
        return "line"
    if len(apart) > len(several) / 2 and any(len(row) > 2 for row in apart):
        return "line"
    counted = len(body) > 2 and [row[0].strip() for row in body] in (
        [str(index + first) for index in range(len(body))] for first in (0, 1)
    )
    if (
        several
        and counted
        and any(looks_like_moves(cell) and len(bare(cell)) > 2 for row in several for cell in row[1:])
    ):
        raise InputError(
            f"{source.name}: its first column looks like row numbers; say which holds the moves with --column N"
        )
    if apart and len(apart) == len(several) and not reading.first_word:
        raise InputError(
            f"{source.name}: {quoted(delimiter.join(apart[0]))} may be two moves, or one move and another column."
            " Say which with --layout moves or --layout table"
        )
    return "column"


def _position(layout: _Layout, cells: list[str], reading: Reading) -> Any:
    board = reading.board
    if layout.kind == "line":
        if reading.layout != "moves" and len(_filled(cells)) > 1 and not all(map(_is_move, _filled(cells))):
            return Fault("it has more than moves, unlike the first lines; give --layout table or --layout moves")
        return " ".join(_filled(cells))
    if layout.kind == "uci":
        marks = [_UCI.get(cell.strip().lower()) for cell in cells[: board.cells]]
        if len(marks) < board.cells or None in marks:
            return Fault(f"expected {board.cells} cells, each x, o or b")
        return [marks[a * board.height + row] for row in reversed(range(board.height)) for a in range(board.width)]
    if layout.kind == "cells":
        numbers = cells_in(" ".join(cells[: board.cells]))
        return (
            numbers
            if len(numbers or ()) == board.cells
            else Fault(f"expected {board.cells} numbers, one for each cell")
        )
    if layout.names and len(_filled(cells[len(layout.names) :])) and layout.delimiter != SPACES:
        return Fault(f"it has {len(cells)} columns, and the header {len(layout.names)}; is a cell missing its quotes?")
    if layout.column >= len(cells):
        return Fault(f"it has no column {layout.column + 1}")
    if not layout.names and reading.layout is None and len(cells) > layout.width and all(map(_is_move, cells)):
        return Fault("it looks like moves set apart, unlike the other lines; give --layout moves or --layout table")
    if layout.column and cells[0].strip().lower().rstrip(":") in _TOTALS:
        return Fault("it is a spreadsheet's row of totals, not a position")
    words = cells[layout.column].split()
    if not layout.names and len(words) > 1 and not all(map(_is_move, words)):
        return words[0] if reading.first_word else Fault(f"{quoted(' '.join(words))} has more than moves in it")
    return cells[layout.column]


def read_table(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    layout = _layout(source, reading)
    if layout.titles and not quiet:
        _log.warning("%s: passing over the title in line %s.", source.name, ", ".join(map(str, layout.titles)))
    batch: list[Row] = []
    size = 0
    for row in rows_of(source, layout.delimiter, layout.after):
        batch.append(row)
        size += sum(map(len, row[1])) + 16 * len(row[1])
        if len(batch) == BATCH_ROWS or size > BATCH_CHARACTERS:
            yield _records(layout, batch, reading)
            batch, size = [], 0
    if batch:
        yield _records(layout, batch, reading)


def _records(layout: _Layout, batch: list[Row], reading: Reading) -> Records:
    numbers, rows = [number for number, _ in batch], [cells for _, cells in batch]
    positions = [_position(layout, cells, reading) for cells in rows]
    if layout.kind == "line":
        return Records("line", numbers, positions, (layout.names or [""])[0])
    names = layout.names or []
    if layout.delimiter == SPACES and layout.kind == "column" and not names and layout.column == 0:
        rows, names = [[row[0], " ".join(row[1:])][: len(row)] for row in rows], ["", "note"]
    # Without a header, the cells that spell the position have no name to be kept under.
    spelling = range(reading.board.cells) if layout.kind != "column" else [layout.column]
    columns: dict[str, Any] = {}
    for index in range(max(len(layout.names or ()), *map(len, rows))):
        name = names[index] if index < len(names) else ""
        cells = [row[index] if index < len(row) else Missing for row in rows]
        if name or (index not in spelling and any(cell is not Missing and cell for cell in cells)):
            columns[f"{name}_{index + 1}" if name in columns else name or f"column_{index + 1}"] = cells
    name = (layout.names or [""] * (layout.column + 1))[layout.column] if layout.kind == "column" else "board"
    return Records("line", numbers, positions, name, columns)
