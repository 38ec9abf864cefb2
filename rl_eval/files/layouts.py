"""Guessing from its first rows where a text file's header, data and positions are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from c4oracle.rl_eval.files.columns import KNOWN_NAMES, find_column, plain_name, unclear_column
from c4oracle.rl_eval.files.delimited import SPACES, TITLE_ROWS, Row, Sample, find_delimiter
from c4oracle.rl_eval.files.notation import EMPTY, bare, cells_in, looks_like_moves
from c4oracle.rl_eval.files.records import Reading
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

UCI_MARKS = {"x": 1, "o": 2, "b": 0}
"""The cells of the UCI data set: the first player's, the second's, and blank."""

_CELL_NUMBERS = {-1, 0, 1, 2}
_NUMBER = re.compile(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", re.IGNORECASE)


class Spelling(Enum):
    """Which of a row's cells spell its position."""

    ONE_COLUMN = auto()
    WHOLE_LINE = auto()
    """Each cell is a move."""
    NUMBER_CELLS = auto()
    """The first cells are those of the board, row by row from the top."""
    UCI_CELLS = auto()
    """The first cells are those of the board, as `UCI_MARKS`, column by column from the bottom."""


@dataclass(frozen=True)
class Layout:
    """How to read the rows of a text file."""

    delimiter: str
    title_lines: list[int]
    data_after_line: int
    """The lines down to this one are titles or the header."""
    names: list[str]
    """Those in the header. Empty if there is none."""
    spelling: Spelling
    column: int
    """The index of the cell with the position, if that is in ONE_COLUMN."""
    width: int
    """A later row of more single moves than this is not one of the table's."""


class _Sections(NamedTuple):
    titles: list[Row]
    header: Row | None
    body: list[Row]


def find_layout(source: Source, reading: Reading) -> Layout:
    """Raises InputError, naming the option that settles it, if the file can be read in two ways."""
    sample = find_delimiter(source)
    titles, header, body_rows = _sections(sample, reading)
    body = [row.cells for row in body_rows]
    names = [name.strip().strip('"') for name in header.cells] if header else []
    column = find_column(names or _numbered_names(body), reading.column, source.name)

    spelling = _board_spelling(body, reading) if column is None else None
    if spelling is None:
        if column is None and len(names) > 1:
            raise unclear_column(names, source.name)
        spelling = _moves_spelling(source, sample.delimiter, names, body, reading)

    least_width = 2 if reading.first_word else 1
    widths = [len(cells) for cells in body if not all_single_moves(cells)]
    above_data = [header] if header else titles
    return Layout(
        delimiter=sample.delimiter,
        title_lines=[row.line for row in titles],
        data_after_line=above_data[-1].line if above_data else 0,
        names=names,
        spelling=spelling,
        column=column or 0,
        width=max([least_width, *widths]),
    )


def filled(cells: list[str]) -> list[str]:
    """Those that are not blank."""
    return [cell for cell in cells if cell.strip()]


def all_single_moves(cells: list[str]) -> bool:
    """Whether each cell is one move."""
    return all(len(bare(cell)) == 1 and looks_like_moves(cell) for cell in cells)


def numbered_name(index: int) -> str:
    """The name of a column that has none in a header."""
    return f"column_{index + 1}"


def _numbered_names(body: list[list[str]]) -> list[str]:
    width = max(map(len, body), default=1)
    return [numbered_name(index) for index in range(width)]


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _is_column_numbered(reading: Reading) -> bool:
    return reading.column is not None and reading.column.isdecimal()


# Titles, the header and the data.


def _sections(sample: Sample, reading: Reading) -> _Sections:
    rows = sample.rows
    header = _header_by_names(rows, reading)
    if header is None:
        start = _start_of_data(sample, reading)
        if not _has_header_by_shape(sample, start):
            return _Sections(rows[:start], None, rows[start:])
        header = start - 1
    return _Sections(rows[:header], rows[header], rows[header + 1 :])


def _header_by_names(rows: list[Row], reading: Reading) -> int | None:
    """The index of the row above the data that names the column of positions. Of several: the fullest, or the last."""
    is_name_given = reading.column is not None and not _is_column_numbered(reading)
    wanted_names = {plain_name(reading.column)} if is_name_given else KNOWN_NAMES
    header = None
    for index, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        has_name = any(plain_name(cell.strip('"')) in wanted_names for cell in cells)
        may_be_header = is_name_given or not any(map(_is_number, cells))
        if has_name and may_be_header:
            if header is None or len(filled(cells)) >= len(filled(rows[header].cells)):
                header = index
        elif not is_name_given and _is_data(cells, reading):
            may_be_title = header is None and not looks_like_moves(cells[0])  # such as "2024 openings"
            if not may_be_title:
                break
    return header


def _start_of_data(sample: Sample, reading: Reading) -> int:
    """The index of the first row of data, in a file with no header that is known by its names."""
    rows = sample.rows[:TITLE_ROWS]
    start = next((index for index, row in enumerate(rows) if _is_data(row.cells, reading)), 0)
    is_table_with_column = bool(reading.column) and sample.delimiter != SPACES
    if is_table_with_column and rows and not any(map(_is_number, rows[0].cells)):
        return max(start, 1)
    return start


def _has_header_by_shape(sample: Sample, start: int) -> bool:
    """Whether the row above the data has something in each of the data's several columns."""
    if sample.delimiter == SPACES or not 0 < start < len(sample.rows):
        return False
    above = sample.rows[start - 1].cells
    width = len(sample.rows[start].cells)
    return width > 1 and len(above) == width and filled(above) == above


def _is_data(cells: list[str], reading: Reading) -> bool:
    """A bad row of moves must be reported, so anything that starts like one is data, not a title."""
    if len(cells) >= reading.board.cells:
        board_cells = [cell for cell in cells if _is_number(cell) or cell.strip().lower() in UCI_MARKS]
        return len(board_cells) > len(cells) / 2
    first = bare(cells[0])
    if not first:
        return len(cells) == 1
    return first[0].isdigit() or cells[0].strip().lower() == EMPTY or looks_like_moves(first)


# How the positions are spelled.


def _board_spelling(body: list[list[str]], reading: Reading) -> Spelling | None:
    """The kind of cells, if most rows start with one for each cell of the board."""
    count = reading.board.cells

    def most_rows_start_with(are_cells: Callable[[list[str]], bool]) -> bool:
        fitting = [cells for cells in body if len(cells) >= count and are_cells(cells[:count])]
        return len(fitting) > len(body) / 2

    if most_rows_start_with(_are_uci_cells):
        return Spelling.UCI_CELLS
    if most_rows_start_with(_are_number_cells):
        return Spelling.NUMBER_CELLS
    return None


def _are_uci_cells(cells: list[str]) -> bool:
    return all(cell.strip().lower() in UCI_MARKS for cell in cells)


def _are_number_cells(cells: list[str]) -> bool:
    numbers = set(cells_in(" ".join(cells)) or ())
    return bool(numbers) and numbers <= _CELL_NUMBERS


def _moves_spelling(
    source: Source, delimiter: str, names: list[str], body: list[list[str]], reading: Reading
) -> Spelling:
    """Whether each line is one game with its moves apart, or has its moves in one cell among others."""
    if len(filled(names)) > 1 or reading.layout == "table" or _is_column_numbered(reading):
        return Spelling.ONE_COLUMN
    if reading.layout == "moves":
        return Spelling.WHOLE_LINE

    split_rows = [cells for cells in map(filled, body) if len(cells) > 1]
    rows_of_moves = [cells for cells in split_rows if all_single_moves(cells)]
    if names and rows_of_moves:  # the header has one name for them all
        return Spelling.WHOLE_LINE
    most_are_moves = len(rows_of_moves) > len(split_rows) / 2
    if most_are_moves and any(len(cells) > 2 for cells in rows_of_moves):
        return Spelling.WHOLE_LINE

    if _starts_with_row_numbers(body) and _has_later_move_string(split_rows):
        raise InputError(
            f"{source.name}: its first column looks like row numbers; say which holds the moves with --column N"
        )
    all_are_pairs_of_moves = bool(split_rows) and rows_of_moves == split_rows
    if all_are_pairs_of_moves and not reading.first_word:
        example = quoted(delimiter.join(rows_of_moves[0]))
        raise InputError(
            f"{source.name}: {example} may be two moves, or one move and another column."
            " Say which with --layout moves or --layout table"
        )
    return Spelling.ONE_COLUMN


def _starts_with_row_numbers(body: list[list[str]]) -> bool:
    """Whether the first cells of three or more rows count up from 0 or 1."""
    first_cells = [cells[0].strip() for cells in body]
    counting = [str(number) for number in range(len(body) + 1)]
    return len(body) > 2 and first_cells in (counting[:-1], counting[1:])


def _has_later_move_string(rows: list[list[str]]) -> bool:
    """Whether any cell but a row's first looks like three or more moves."""
    return any(looks_like_moves(cell) and len(bare(cell)) > 2 for cells in rows for cell in cells[1:])
