"""Where a text file's titles, header and data are."""

import re
from itertools import islice
from typing import NamedTuple

from c4oracle.rl_eval.readers.column_names import KNOWN_NAMES, find_column, plain_name
from c4oracle.rl_eval.readers.formats.csv_splitting import (
    COMMENT,
    SPACES,
    TITLE_ROWS,
    Row,
    Sample,
    find_delimiter,
    sample_rows,
)
from c4oracle.rl_eval.readers.notation import (
    EMPTY,
    all_single_moves,
    bare,
    filled,
    is_one_position,
    looks_like_moves,
    names_cells,
)
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import MAX_COLUMNS
from c4oracle.rl_eval.readers.source import Source
from c4oracle.rl_eval.readers.symbols import share_of_commonest
from c4oracle.solver import InputError

_NUMBER = re.compile(r"[-+]?[0-9.,]+(e[-+]?[0-9]+)?", re.IGNORECASE)
_LIBSVM_ROW = re.compile(r"\s*[-+]?[0-9.]+(\s+[0-9]+:[-+0-9.e]+){3,}\s*")
_ARFF_COMMENT = re.compile(r"\s*%")
_ARFF_ATTRIBUTE = re.compile(r"""\s*@attribute\s+('[^']*'|"[^"]*"|\S+)""", re.IGNORECASE)
_LEAST_SHARE_OF_CELLS = 0.6
_LONGEST_SYMBOL = 2


class Sections(NamedTuple):
    delimiter: str
    title_lines: list[int]
    names: list[str]
    """Those in the header. Empty if there is none."""
    data_after_line: int
    body: list[list[str]]
    """The first rows of data."""
    comment: re.Pattern[str] = COMMENT
    width: int = 0
    """The cells of a row that is data, whatever it starts with. 0 where a comment cannot be told from one."""


def find_sections(source: Source, reading: Reading) -> Sections:
    """Raises InputError for a kind of table that does not say where a board's cells are."""
    arff = _arff_sections(source)
    if arff:
        return arff
    sample = find_delimiter(source)
    rows = sample.rows
    if rows and _LIBSVM_ROW.fullmatch(" ".join(rows[0].cells)):
        raise InputError(
            f"{source.name} is in LIBSVM's format, which does not say what its features mean;"
            " use the data that it was made from, with a column for each cell"
        )
    header = _header_by_names(rows, reading)
    start = _start_of_data(sample, reading) if header is None else header + 1
    if header is None and _has_header_by_shape(sample, start):
        header = start - 1
    names = [] if header is None else [name.strip().strip('"') for name in rows[header].cells]
    if len(set(names)) < len(names) and reading.column is None:
        find_column([name for name in names if names.count(name) > 1], None, source.name)  # it refuses twins
    titles = rows[: start if header is None else header]
    data_after_line = rows[start - 1].line if start else 0
    width = len(names) or _width_without_header(rows[start:], reading)
    if width > 1:
        rows = rows[:start] + sample_rows(source, sample.delimiter, data_after_line, width=width)
    body = [row.cells for row in rows[start:]]
    return Sections(sample.delimiter, [row.line for row in titles], names, data_after_line, body, width=width)


def _width_without_header(rows: list[Row], reading: Reading) -> int:
    """Where the first cell is a game, a mark before it makes a comment. Elsewhere that cell may be any text."""
    cells = rows[0].cells if rows else []
    is_said_to_be_later = reading.cells or reading.column not in (None, "1", numbered_name(0))
    has_a_board = is_wide(cells, reading) or any(_is_position(cell, reading) for cell in cells[1:])
    return len(cells) if is_said_to_be_later or has_a_board else 0


def numbered_name(index: int) -> str:
    """The name of a column that has none in a header."""
    return f"column_{index + 1}"


def is_wide(cells: list[str], reading: Reading) -> bool:
    """Whether a row has the cells of a board among its own. A game's moves are more varied."""
    return len(cells) >= reading.board.cells and share_of_commonest(cells) >= _LEAST_SHARE_OF_CELLS


def _arff_sections(source: Source) -> Sections | None:
    """Weka's format: a line for each column's name, and then `@data` and rows with commas."""
    lines = ((number, line) for number, line in source.lines() if line.strip() and not _ARFF_COMMENT.match(line))
    _, first_line = next(lines, (0, ""))
    if not first_line.lstrip().lower().startswith("@relation"):
        return None
    names = []
    for number, line in islice(lines, MAX_COLUMNS + 1):
        if attribute := _ARFF_ATTRIBUTE.match(line):
            names.append(attribute[1].strip("'\""))
        elif line.strip().lower().startswith("@data"):
            body = [row.cells for row in sample_rows(source, ",", number, _ARFF_COMMENT)]
            if body and body[0][0].lstrip().startswith("{"):
                raise InputError(f"{source.name} is a sparse ARFF file; save it with a value in every column")
            return Sections(",", [], names, number, body, _ARFF_COMMENT)
    raise InputError(f"{source.name} is an ARFF file with no @data, or more than {MAX_COLUMNS:,} attributes")


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))


def _header_by_names(rows: list[Row], reading: Reading) -> int | None:
    """The index of the row above the data that names the column of positions. Of several: the fullest, or the last."""
    is_name_given = reading.column is not None and not reading.column.removeprefix("column_").isdecimal()
    wanted_names = {plain_name(reading.column)} if is_name_given else KNOWN_NAMES
    header = None
    for index, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        has_name = any(plain_name(cell.strip('"')) in wanted_names for cell in cells)
        may_be_header = is_name_given or not any(map(_is_number, cells))
        if has_name and may_be_header:
            if header is None or len(filled(cells)) >= len(filled(rows[header].cells)):
                header = index
        elif not is_name_given and _is_data(rows, index, reading):
            may_be_title = header is None and not (
                bare(cells[0]) and looks_like_moves(cells[0], reading.board)
            )  # "2024 openings"
            if not may_be_title:
                break
    return header


def _start_of_data(sample: Sample, reading: Reading) -> int:
    """The index of the first row of data, in a file with no header that is known by its names."""
    rows = sample.rows
    start = next((index for index in range(min(len(rows), TITLE_ROWS)) if _is_data(rows, index, reading)), 0)
    may_have_a_header = sample.delimiter != SPACES and reading.column and not reading.column.startswith("column_")
    starts_with_names = rows and not any(_is_number(cell) or _is_position(cell, reading) for cell in rows[0].cells)
    return max(start, 1) if may_have_a_header and starts_with_names else start


def _has_header_by_shape(sample: Sample, start: int) -> bool:
    """Whether the row above the data has something in each of the data's several columns, bar an index."""
    if not 0 < start < len(sample.rows):
        return False
    above = sample.rows[start - 1].cells
    width = len(sample.rows[start].cells)
    may_be_a_sentence = sample.delimiter == SPACES and width < TITLE_ROWS
    return width > 1 and len(above) == width and filled(above[1:]) == above[1:] and not may_be_a_sentence


def _is_position(cell: str, reading: Reading) -> bool:
    return is_one_position(cell, reading.board)


def _is_data(rows: list[Row], index: int, reading: Reading) -> bool:
    """A bad row of moves must be reported, so anything that starts like one is data, not a title."""
    cells = rows[index].cells
    if not reading.board.gravity and _starts_with_cell_moves(rows, index, reading):
        return True
    if len(cells) >= reading.board.cells:
        if _is_padded_title(cells):
            return False
        numbers = [cell.strip() for cell in cells if _is_number(cell)]
        are_column_numbers = len(set(numbers)) == len(numbers) and all(map(str.isdecimal, numbers))
        return is_wide(cells, reading) or (2 * len(numbers) > len(cells) and not are_column_numbers)
    first = bare(cells[0])
    if any(_is_position(cell, reading) for cell in cells):
        return True
    if not first:
        return len(cells) == 1
    if first[0].isdigit() or cells[0].strip().lower() == EMPTY or first.removeprefix("-").isdecimal():
        return True
    # Names such as a1 and b1 are moves only above more of their kind.
    has_digits = any(character.isdigit() for character in first)
    is_above_its_kind = all(bare(row.cells[0])[:1].isalpha() for row in rows[index + 1 : index + 2])
    return looks_like_moves(first, reading.board) and (is_above_its_kind or not has_digits)


def _is_padded_title(cells: list[str]) -> bool:
    """A spreadsheet fills its row with blanks, which would pass for an empty board."""
    texts = filled(cells)
    return (
        0 < 2 * len(texts) < len(cells)
        and all(len(text) > _LONGEST_SYMBOL and not _is_number(text) for text in texts)
        and len(set(texts)) == len(texts)
    )


def _starts_with_cell_moves(rows: list[Row], index: int, reading: Reading) -> bool:
    """A game that fills the board is like the headings of its cells, but is not above a row of stones."""
    cells = filled(rows[index].cells)
    if len(cells) >= reading.board.cells and any(is_wide(row.cells, reading) for row in rows[index + 1 : index + 2]):
        return False
    return bool(cells) and (names_cells(cells[0]) or all_single_moves(cells, reading.board))
