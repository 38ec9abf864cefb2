"""Boards that are drawn in a text file, a row on each line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from c4oracle.rl_eval.readers.formats.csv_splitting import COMMENT
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Records, batches
from c4oracle.rl_eval.readers.source import Source
from c4oracle.rl_eval.readers.symbols import KINDS_OF_CELL, cells_in_text, count_symbols, plain_symbol
from c4oracle.solver import Board
from c4oracle.solver.common.tables import Missing

_LINES_SEEN = 200
_BORDER = re.compile(r"\s*([-=_~]{3,}|[\s+|:]*[-=\u2500-\u257f][-=+|:\s\u2500-\u257f]*)\s*")
_BAR = re.compile(r"[|\u2502\u2503\u2551]")
_NUMBERED_ROW = re.compile(r"\s*[0-9]+\s+(?P<cells>[^0-9|\u2502\u2503\u2551]+?)\s*[0-9]*")
_TO_MOVE = re.compile(
    r"(\w+)(?:'s turn| to (?:move|play))|(?:to (?:move|play)|turn|(?:next|current)(?: player)?)\s*[:=]\s*(\S+)",
    re.IGNORECASE,
)
_LONGEST_SYMBOL = 2


@dataclass
class _Grid:
    line: int
    rows: list[list[str]] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    is_spaced: bool = False
    """It has blank lines between all its rows."""


def grid_symbols(source: Source, reading: Reading) -> set[str]:
    """Those of the whole grids that it starts with. Empty unless it has such, in three symbols."""
    grids = list(_grids(islice(source.lines(), _LINES_SEEN), reading.board))
    whole = [grid for grid in grids if len(grid.rows) == reading.board.height]
    symbols = count_symbols(cell for grid in whole for row in grid.rows for cell in row)
    are_mostly_whole = 2 * len(whole) >= len(grids)  # the last may have been cut short
    return set(symbols) if are_mostly_whole and len(symbols) <= KINDS_OF_CELL else set()


def move_symbols(reading: Reading) -> set[str]:
    """A grid in these alone may be as many games as it has rows."""
    first_move = 0 if reading.zero_based else 1
    return {*"abcdefghi", *map(str, range(first_move, first_move + reading.game.num_actions))}


def read_grids(source: Source, reading: Reading) -> Iterator[Records]:
    """The lines beside a grid are its `note`. One such as "X to move" is its `to_move` too."""
    board = reading.board
    for batch in batches(_grids(source.lines(), board), lambda grid: board.cells):
        notes = [" ".join(grid.captions) for grid in batch]
        columns: dict[str, list[object]] = {WHOLE_ROW: [grid.rows for grid in batch]}
        if any(notes):
            columns["note"] = [note or Missing for note in notes]
        turns = [_TO_MOVE.search(note) for note in notes]
        if any(turns):
            columns["to_move"] = [turn[1] or turn[2] if turn else Missing for turn in turns]
        faults = {
            row: f"the grid has {len(grid.rows)} rows, not {board.height}"
            for row, grid in enumerate(batch)
            if len(grid.rows) != board.height
        }
        lines = [grid.line for grid in batch]
        yield Records(source.name, "line", lines, columns, frozenset([WHOLE_ROW]), faults, "grid")


def _grids(lines: Iterator[tuple[int, str]], board: Board) -> Iterator[_Grid]:
    """A caption goes with the grid that it touches, or else with the one below."""
    grid = None
    captions: list[str] = []
    is_touching = False
    for number, line in lines:
        row = _row_in(line, board)
        if row:
            if grid and len(grid.rows) == 1:
                grid.is_spaced = not is_touching
            if grid is None or len(grid.rows) == board.height or captions or grid.is_spaced == is_touching:
                yield from _closed(grid, captions, is_touching)
                grid = _Grid(number, captions=captions)
                captions = []
            grid.rows.append(row)
            is_touching = True
        elif not line.strip():
            if grid and is_touching:
                grid.captions += captions
                captions = []
            is_touching = False
        elif not (COMMENT.match(line) or _BORDER.fullmatch(line) or _is_ruler(line, board)):
            captions.append(line.strip())
    if grid:
        grid.captions += captions
        yield grid


def _closed(grid: _Grid | None, captions: list[str], is_touching: bool) -> Iterator[_Grid]:
    """Lines that touch two grids go with the upper, unless that has its own above it. They are taken off the list."""
    if grid is None:
        return
    if is_touching and not grid.captions:
        grid.captions += captions
        captions.clear()
    yield grid


def _row_in(line: str, board: Board) -> list[str] | None:
    """The cells of a line that is a row of a grid, without any number beside it."""
    text = line.rstrip("\n")
    parts = _BAR.split(text)
    if len(parts) == board.width + 2:
        cells = parts[1:-1]
    elif len(parts) == board.width and _has_only_inner_bars(parts, board):
        cells = parts
    elif not board.gravity and (numbered := _NUMBERED_ROW.fullmatch(text)):
        cells = cells_in_text(numbered["cells"], board.width)
    else:
        inner = parts[1] if len(parts) == 3 else text
        cells = cells_in_text(inner if len(parts) == 3 else inner.strip().rstrip(","), board.width)
    symbols = set(map(plain_symbol, cells))
    is_row = len(cells) == board.width and len(symbols) <= KINDS_OF_CELL
    is_border = len(parts) == 1 and "+" in symbols
    is_narrow_ruler = is_row and "0" not in symbols and _is_ruler(line, board) and board.width == KINDS_OF_CELL
    is_sound = is_row and not is_border and not is_narrow_ruler
    return cells if is_sound and max(map(len, symbols)) <= _LONGEST_SYMBOL else None


def _has_only_inner_bars(parts: list[str], board: Board) -> bool:
    """As in `X | O | X`. On three columns, `|XOX|` has as many bars."""
    has_row_inside = len(cells_in_text(parts[1].strip(), board.width)) > 1 and not _BORDER.fullmatch(parts[0])
    return not board.gravity and not has_row_inside


def _is_ruler(line: str, board: Board) -> bool:
    labels = "".join(cells_in_text(_BAR.sub(" ", line), board.width)).lower()
    return labels in ("0123456789"[: board.width], "123456789"[: board.width], "abcdefghi"[: board.width])
