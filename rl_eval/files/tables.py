"""Rows of positions from text: one game a line, or a table with any delimiter, with or without a header."""

import logging
from collections.abc import Iterator

from c4oracle.rl_eval.files.delimited import SPACES, Row, rows_of
from c4oracle.rl_eval.files.layouts import (
    UCI_MARKS,
    Layout,
    Spelling,
    all_single_moves,
    filled,
    find_layout,
    numbered_name,
)
from c4oracle.rl_eval.files.notation import cells_in
from c4oracle.rl_eval.files.records import Fault, Reading, Records, batches
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver.common.tables import Columns, Missing
from c4oracle.solver.common.text import quoted

_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")
_BYTES_PER_CELL = 16
"""Roughly what a cell takes beyond its text."""
_log = logging.getLogger("c4oracle")


def read_table(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    """The layout of the first rows holds for them all, and a row that does not fit it has a Fault."""
    layout = find_layout(source, reading)
    if layout.title_lines and not quiet:
        _log.warning("%s: passing over the title in line %s.", source.name, ", ".join(map(str, layout.title_lines)))
    position_in = _POSITION_READERS[layout.spelling]
    for batch in batches(rows_of(source, layout.delimiter, layout.data_after_line), _size_of):
        rows = [row.cells for row in batch]
        yield Records(
            source.name,
            "line",
            numbers=[row.line for row in batch],
            positions=[position_in(cells, layout, reading) for cells in rows],
            position_column=_position_column(layout),
            columns=_own_columns(rows, layout, reading),
        )


def _size_of(row: Row) -> int:
    return sum(map(len, row.cells)) + _BYTES_PER_CELL * len(row.cells)


# A row's position, for each Spelling.


def _from_one_column(cells: list[str], layout: Layout, reading: Reading) -> str | Fault:
    names = layout.names
    if names and layout.delimiter != SPACES and filled(cells[len(names) :]):
        return Fault(f"it has {len(cells)} columns, and the header {len(names)}; is a cell missing its quotes?")
    if layout.column >= len(cells):
        return Fault(f"it has no column {layout.column + 1}")
    is_layout_guessed = not names and reading.layout is None
    if is_layout_guessed and len(cells) > layout.width and all_single_moves(cells):
        return Fault("it looks like moves set apart, unlike the other lines; give --layout moves or --layout table")
    if layout.column > 0 and cells[0].strip().lower().rstrip(":") in _TOTALS:
        return Fault("it is a spreadsheet's row of totals, not a position")

    cell = cells[layout.column]
    words = cell.split()
    if names or len(words) < 2 or all_single_moves(words):
        return cell
    if reading.first_word:
        return words[0]
    return Fault(f"{quoted(' '.join(words))} has more than moves in it")


def _from_whole_line(cells: list[str], layout: Layout, reading: Reading) -> str | Fault:
    moves = filled(cells)
    if reading.layout != "moves" and len(moves) > 1 and not all_single_moves(moves):
        return Fault("it has more than moves, unlike the first lines; give --layout table or --layout moves")
    return " ".join(moves)


def _from_number_cells(cells: list[str], layout: Layout, reading: Reading) -> list[float] | Fault:
    count = reading.board.cells
    numbers = cells_in(" ".join(cells[:count]))
    if numbers is None or len(numbers) != count:
        return Fault(f"expected {count} numbers, one for each cell")
    return numbers


def _from_uci_cells(cells: list[str], layout: Layout, reading: Reading) -> list[int | None] | Fault:
    board = reading.board
    marks = [UCI_MARKS.get(cell.strip().lower()) for cell in cells[: board.cells]]
    if len(marks) < board.cells or None in marks:
        return Fault(f"expected {board.cells} cells, each x, o or b")
    rows_from_top = [marks[row :: board.height] for row in reversed(range(board.height))]
    return [mark for row in rows_from_top for mark in row]


_POSITION_READERS = {
    Spelling.ONE_COLUMN: _from_one_column,
    Spelling.WHOLE_LINE: _from_whole_line,
    Spelling.NUMBER_CELLS: _from_number_cells,
    Spelling.UCI_CELLS: _from_uci_cells,
}


# The columns that are kept.


def _position_column(layout: Layout) -> str:
    if layout.spelling in (Spelling.NUMBER_CELLS, Spelling.UCI_CELLS):
        return "board"
    if not layout.names:
        return ""
    return layout.names[0 if layout.spelling is Spelling.WHOLE_LINE else layout.column]


def _own_columns(rows: list[list[str]], layout: Layout, reading: Reading) -> Columns:
    """Every column with a name; and the others, unless they are empty or spell the position."""
    if layout.spelling is Spelling.WHOLE_LINE:
        return {}
    names = layout.names
    is_one_column = layout.spelling is Spelling.ONE_COLUMN
    starts_with_moves = is_one_column and layout.column == 0
    if starts_with_moves and layout.delimiter == SPACES and not names:
        rows = [_moves_and_note(words) for words in rows]
        names = ["", "note"]
    position_indices = [layout.column] if is_one_column else range(reading.board.cells)

    columns: Columns = {}
    for index in range(max(len(layout.names), *map(len, rows))):
        name = names[index] if index < len(names) else ""
        if not name and index in position_indices:
            continue
        cells = [row[index] if index < len(row) else Missing for row in rows]
        if name in columns:
            columns[f"{name}_{index + 1}"] = cells
        elif name:
            columns[name] = cells
        elif any(cell not in (Missing, "") for cell in cells):
            columns[numbered_name(index)] = cells
    return columns


def _moves_and_note(words: list[str]) -> list[str]:
    if len(words) < 2:
        return words
    return [words[0], " ".join(words[1:])]
