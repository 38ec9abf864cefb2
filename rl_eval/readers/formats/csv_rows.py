"""Rows from text: one game a line, or a table with any delimiter, with or without a header."""

import logging
import re
from collections.abc import Iterator
from itertools import takewhile, zip_longest
from typing import Any

from c4oracle.rl_eval.readers.column_names import BOARD_NAMES, MOVE_NAMES, columns_named, plain_name
from c4oracle.rl_eval.readers.formats.csv_headers import Sections, find_sections, is_wide, numbered_name
from c4oracle.rl_eval.readers.formats.csv_splitting import SPACES, Row, rows_of
from c4oracle.rl_eval.readers.notation import all_single_moves, filled, is_one_position
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Records, batches
from c4oracle.rl_eval.readers.source import Source
from c4oracle.rl_eval.readers.symbols import names_a_cell, plain_symbol
from c4oracle.solver import InputError
from c4oracle.solver.common.tables import Missing
from c4oracle.solver.common.text import quoted

_TOTALS = ("total", "totals", "grand total", "subtotal", "sum")
_NUMBERED_MOVE = re.compile(r"(move|ply|m)_?[0-9]+")
_SOME_TOTALS = re.compile("|".join(_TOTALS))
_PADDING = ("", "-1", "nan", "na", "?")
_BYTES_PER_CELL = 16
"""Roughly what a cell takes beyond its text."""
_log = logging.getLogger("c4oracle")


def read_table(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    """The layout of the first rows holds for them all, and a row that does not fit it has a fault."""
    sections = find_sections(source, reading)
    if sections.title_lines and not quiet:
        _log.warning("%s: passing over the title in line %s.", source.name, ", ".join(map(str, sections.title_lines)))
    has_moves_apart = _has_moves_apart(source, sections, reading)
    table = _Table(sections, reading)
    rows = rows_of(source, sections.delimiter, sections.data_after_line, sections.comment, sections.width)
    for batch in batches(rows, _size_of):
        yield _lines_of_moves(source, batch, sections, reading) if has_moves_apart else table.records(source, batch)


def _size_of(row: Row) -> int:
    return len("".join(row.cells)) + _BYTES_PER_CELL * len(row.cells)


def _has_moves_apart(source: Source, sections: Sections, reading: Reading) -> bool:
    """Whether each line is one game with its moves apart. Raises InputError if every line could be a move and more."""
    names_columns = len(filled(sections.names)) > 1 or reading.cells or (reading.column or "").isdecimal()
    if names_columns or reading.layout in ("table", "log"):
        return False
    board = reading.board
    split_rows = [cells for cells in map(filled, sections.body) if len(cells) > 1]
    rows_of_moves = [cells for cells in split_rows if all_single_moves(cells, board) and not is_wide(cells, reading)]
    if reading.layout == "moves" or (sections.names and rows_of_moves):  # the header has one name for them all
        return True
    if 2 * len(rows_of_moves) > len(split_rows) and any(len(cells) > 2 for cells in rows_of_moves):
        return True
    are_cells = not board.gravity and any(names_a_cell(cells[0], board) for cells in rows_of_moves)
    if are_cells and sections.delimiter == SPACES:  # `_Table` keeps a line's first cells together
        return False
    if split_rows and rows_of_moves == split_rows and (are_cells or not reading.first_word):
        raise InputError(
            f"{source.name}: {quoted(sections.delimiter.join(rows_of_moves[0]))} may be two moves, or one move and"
            " another column. Say which with --layout moves or --layout table"
        )
    return False


def _lines_of_moves(source: Source, batch: list[Row], sections: Sections, reading: Reading) -> Records:
    rows = [filled(row.cells) for row in batch]
    fault = "it has more than moves, unlike the first lines; give --layout table or --layout moves"
    odd_rows = [row for row, moves in enumerate(rows) if len(moves) > 1 and not all_single_moves(moves, reading.board)]
    faults = {} if reading.layout == "moves" else dict.fromkeys(odd_rows, fault)
    name = sections.names[0] if sections.names else WHOLE_ROW
    columns = {name: [" ".join(moves) for moves in rows]}
    return Records(source.name, "line", [row.line for row in batch], columns, frozenset(columns), faults, "moves")


def _unpadded(cells: tuple[Any, ...]) -> list[str]:
    """The moves in a row that has a column for each ply."""
    moves = [plain_symbol(cell) for cell in cells]
    while moves and moves[-1] in _PADDING:
        moves.pop()
    return moves


class _Table:
    def __init__(self, sections: Sections, reading: Reading) -> None:
        self._sections = sections
        self._reading = reading
        body = sections.body
        is_wide_table = 2 * sum(is_wide(cells, reading) for cells in body) > len(body)
        has_later_position = any(is_one_position(cell, reading.board) for cells in body for cell in cells[1:])
        self._starts_with_moves = not (sections.names or is_wide_table or has_later_position or reading.cells)
        self._starts_with_moves &= reading.column in (None, "1", numbered_name(0)) and reading.layout != "log"
        widths = [len(cells) for cells in body if not all_single_moves(cells, reading.board)]
        self._width = max([2 if reading.first_word else 1, *widths])

    def records(self, source: Source, batch: list[Row]) -> Records:
        rows = [row.cells for row in batch]
        if self._starts_with_moves and self._sections.delimiter == SPACES and not self._reading.board.gravity:
            rows = list(map(self._with_cells_together, rows))
        faults = {} if self._are_sound(rows) else self._faults_of(rows)
        headings = self._sections.names
        if self._starts_with_moves and self._sections.delimiter == SPACES:
            rows = [[words[0], " ".join(words[1:])] if len(words) > 2 else words for words in rows]
            headings = ["", "note"] if any(len(words) > 1 for words in rows) else []
        elif self._starts_with_moves and self._reading.first_word:
            rows = [[self._first_word(cells[0]), *cells[1:]] for cells in rows]

        columns: dict[str, list[Any]] = {}
        unnamed = set()
        by_column = zip_longest(*rows, fillvalue=Missing)
        for index, (heading, cells) in enumerate(zip_longest(headings, by_column)):
            name = f"{heading}_{index + 1}" if heading in columns else heading or numbered_name(index)
            columns[name] = list(cells or [Missing] * len(rows))
            if not heading:
                unnamed.add(name)
        numbered_moves = [cells for name, cells in columns.items() if _NUMBERED_MOVE.fullmatch(plain_name(name))]
        if self._are_plies(len(numbered_moves)):
            columns[WHOLE_ROW] = [_unpadded(moves) for moves in zip(*numbered_moves, strict=True)]
            unnamed.add(WHOLE_ROW)
        lines = [row.line for row in batch]
        return Records(
            source.name, "line", lines, columns, frozenset(unnamed), faults, "table", bool(self._sections.names)
        )

    def _with_cells_together(self, words: list[str]) -> list[str]:
        """The game in `b2 a1 0` is two words."""
        cells = list(takewhile(lambda word: names_a_cell(word, self._reading.board), words))
        return [" ".join(cells), *words[len(cells) :]] if cells else words

    def _are_plies(self, numbered_columns: int) -> bool:
        """Columns such as `move_1` may be a policy instead. Without gravity, no game is longer than one."""
        if self._reading.board.gravity:
            return numbered_columns > self._reading.game.num_actions
        return numbered_columns > 1 and not columns_named(self._sections.names, (*MOVE_NAMES, *BOARD_NAMES))

    def _are_sound(self, rows: list[list[str]]) -> bool:
        """A quick test that most tables with a header pass."""
        fit_the_header = max(map(len, rows)) <= len(self._sections.names)
        return fit_the_header and not _SOME_TOTALS.search("\n".join([cells[0] for cells in rows]).lower())

    def _faults_of(self, rows: list[list[str]]) -> dict[int, str]:
        return {row: fault for row, fault in enumerate(map(self._fault_of, rows)) if fault}

    def _fault_of(self, cells: list[str]) -> str | None:
        names = self._sections.names
        if names and len(cells) > len(names) and self._sections.delimiter != SPACES and filled(cells[len(names) :]):
            return f"it has {len(cells)} columns, and the header {len(names)}; is a cell missing its quotes?"
        if not self._starts_with_moves:
            is_totals = cells[0].strip().lower().rstrip(":") in _TOTALS
            return "it is a spreadsheet's row of totals, not a position" if is_totals else None
        board = self._reading.board
        starts_apart = not board.gravity and len(cells) > 2 and all_single_moves(cells[:2], board)
        is_all_apart = len(cells) > self._width and all_single_moves(cells, board)
        if self._reading.layout is None and (starts_apart or is_all_apart):
            return "it looks like moves set apart, unlike the other lines; give --layout moves or --layout table"
        if not self._reading.first_word and self._first_word(cells[0]) != cells[0]:
            return f"{quoted(' '.join(cells[0].split()))} has more than moves in it"
        return None

    def _first_word(self, cell: str) -> str:
        """The cell itself, if all its words make one position."""
        words = cell.split()
        board = self._reading.board
        if len(words) < 2 or all_single_moves(words, board) or is_one_position(cell, board):
            return cell
        return words[0] if board.gravity else self._with_cells_together(words)[0]
