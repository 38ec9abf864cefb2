"""Splitting the lines of a text file into cells, and finding what they are split by."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from c4oracle.rl_eval.readers.column_names import KNOWN_NAMES, plain_name
from c4oracle.rl_eval.readers.records import BATCH_BYTES, MAX_COLUMNS
from c4oracle.rl_eval.readers.source import MAX_LINE, Source
from c4oracle.solver import InputError

DELIMITERS = ("\t", ";", ",", "|")
"""In order of preference."""
SPACES = " "
"""As a delimiter: any run of white space, with no quoting."""
TITLE_ROWS = 20
"""A header is looked for in this many rows."""
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|//)")  # but not a spreadsheet's #REF!
LONG_LIST = re.compile(r"\[\[[^\[\]]*(?:\],? ?\[[^\[\]]*)+\]\]|\[[^\[\]]{30,}\]")
"""A board as a program prints a list, which is one cell though it has no quotes."""

_BESIDE_A_LIST = re.compile(r"[,;|:]| - ")
_COMMENT_MARKS = ("#", "//")
_SNIFFED_LINES = 50
_SNIFFED_CHARACTERS = 4096
_SAMPLE_ROWS = 2000
_TRAILING_COMMENT = re.compile(r"\s(#|//).*", re.DOTALL)


class Row(NamedTuple):
    line: int
    """The number of its first line."""
    cells: list[str]


class Sample(NamedTuple):
    """The first rows of a file, as one delimiter splits them."""

    delimiter: str
    rows: list[Row]


def rows_of(
    source: Source, delimiter: str, after_line: int = 0, comment: re.Pattern[str] = COMMENT, width: int = 0
) -> Iterator[Row]:
    """The rows below a line. Blank rows and comments are left out.

    `width` is that of the table, if it is known. A row that fits it is data, though a cell starts like a comment.
    """
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = islice(source.lines(), after_line, None)
    for number, line in lines:
        if line[:1].isalnum() and delimiter != SPACES and '"' not in line and len(line) < MAX_COLUMNS:
            yield Row(number, line.rstrip("\n").split(delimiter))  # as most lines are, with nothing below to check
            continue
        if comment.match(line) and not _fits(line, delimiter, width):
            if after_line or not _is_marked_header(line, delimiter):
                continue
            line = line.lstrip("# ")
        if long_list := LONG_LIST.match(line):
            cells = [long_list[0], *_BESIDE_A_LIST.sub(" ", line[long_list.end() :]).split()]
        elif delimiter == SPACES:
            cells = (line if _fits(line, SPACES, width) else _TRAILING_COMMENT.sub("", line)).split()
        elif '"' in line:
            cells = _quoted_cells(line, lines, delimiter, f"{source.name}, line {number}")
        else:
            cells = line.rstrip("\n").split(delimiter)
        if len(cells) > MAX_COLUMNS:
            raise InputError(f"{source.name}, line {number}: more than the limit of {MAX_COLUMNS:,} columns")
        is_empty_board = line.strip() == '""'
        if is_empty_board or any(map(str.strip, cells)):
            yield Row(number, cells)


def _fits(line: str, delimiter: str, width: int) -> bool:
    """Whether a line has a table's several cells. It may be ragged, if it starts with one word."""
    if width < 2:
        return False
    if delimiter == SPACES:
        words = line.split()
        return len(words) == width and not any(word in _COMMENT_MARKS for word in words)
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return len(cells) == width or (len(cells) > 1 and len(cells[0].split()) == 1 and cells[0] not in _COMMENT_MARKS)


def _is_marked_header(line: str, delimiter: str) -> bool:
    """Whether it is such as `# id,moves`, which `numpy.savetxt` writes."""
    names = [name.strip() for name in line.lstrip("#").split(delimiter)]
    are_names = delimiter != SPACES and len(names) > 1 and all(map(str.isidentifier, names))
    return are_names and not KNOWN_NAMES.isdisjoint(map(plain_name, names))


def _quoted_cells(line: str, later_lines: Iterator[tuple[int, str]], delimiter: str, where: str) -> list[str]:
    """The cells of a row with quotes, which takes as many of the later lines as they span."""

    def lines() -> Iterator[str]:
        yield line
        for _, later_line in later_lines:
            yield later_line
        raise InputError(f"{where}: a quote is opened and never closed")

    try:
        return next(csv.reader(lines(), delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{where}: {error}; is a quote left open?") from None


def find_delimiter(source: Source) -> Sample:
    """The delimiter that the file declares, or that its header fits, or that the `csv` module finds in most lines."""
    first_lines = [line for _, line in islice(source.lines(), _SNIFFED_LINES)]
    lines = [line for line in first_lines if line.strip() and not COMMENT.match(line)]
    for delimiter in DELIMITERS:
        if lines and _declares(lines[0], delimiter):
            return _sample(source, delimiter)

    votes = Counter(map(_sniffed, reversed(lines)))  # a tie goes to the last line, which is no title
    samples = [_sample(source, delimiter) for delimiter, _ in votes.most_common() or [(SPACES, 0)]]
    with_a_header = (each for each in samples if each.delimiter != SPACES and _has_fitting_header(each.rows))
    return next(with_a_header, samples[0])


def _sniffed(line: str) -> str:
    """Each line is sniffed alone, since a title or a short row makes the sniffer give up."""
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    try:
        return sniffer.sniff(line[:_SNIFFED_CHARACTERS], "".join(DELIMITERS)).delimiter
    except csv.Error:
        return SPACES


def _declares(line: str, delimiter: str) -> bool:
    """Whether it is Excel's `sep=;` line."""
    return line.strip().lower() == f"sep={delimiter}".strip()


def _sample(source: Source, delimiter: str) -> Sample:
    return Sample(delimiter, sample_rows(source, delimiter))


def sample_rows(
    source: Source, delimiter: str, after_line: int = 0, comment: re.Pattern[str] = COMMENT, width: int = 0
) -> list[Row]:
    """The first of `rows_of`."""
    rows = []
    size = 0
    with suppress(InputError):  # the real reading reports it, in its place
        for row in islice(rows_of(source, delimiter, after_line, comment, width), _SAMPLE_ROWS):
            rows.append(row)
            size += sum(map(len, row.cells))
            if size > BATCH_BYTES:
                break
    return rows


def _has_fitting_header(rows: list[Row]) -> bool:
    """Whether an early row names a known column, and has as many cells as the last row, which has several."""
    width = len(rows[-1].cells) if rows else 0
    if width < 2:
        return False
    as_wide = [row for row in rows[:TITLE_ROWS] if len(row.cells) == width]
    return any(plain_name(cell) in KNOWN_NAMES for row in as_wide for cell in row.cells)
