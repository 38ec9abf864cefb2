"""The cells of a board as people write them: numbers, letters or emoji, in a string or in lists."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

from c4oracle.solver import Board
from c4oracle.solver.common.tables import Missing

KINDS_OF_CELL = 3
"""Empty, and a stone of each player."""
USUAL_SYMBOLS = ("0", "1", "2", "-1", ".", "x", "o", "b", "r", "y", "-", "_")

_BETWEEN_ROWS = re.compile(r"[/|\r\n]")
_BETWEEN_CELLS = re.compile(r"[\s,;/|\[\](){}'\"]+")
_CELL_NAME = re.compile(r"[a-i](?P<row>[1-9][0-9]?)", re.IGNORECASE)
_ONE_CELL = re.compile(r"-1|.")
_EMOJI_STYLE = "\ufe0f"
_ESCAPED_LINE_BREAK = "\\n"
_LONGEST_TEXT = 1 << 16


class Written(NamedTuple):
    """One board."""

    shape: tuple[int, ...]
    cells: list[Any]
    """Flat, and as they were written."""


def plain_symbol(cell: Any) -> str:
    """A cell in the form in which cells are compared.

    >>> plain_symbol(" X"), plain_symbol("+1.0"), plain_symbol(None)
    ('x', '1', '')
    """
    if cell is None or cell is Missing:
        return ""
    try:
        return f"{float(cell) + 0.0:g}"
    except (ValueError, TypeError, OverflowError):
        return str(cell).replace(_EMOJI_STYLE, "").strip().lower()


def names_a_cell(word: Any, board: Board) -> bool:
    """Whether it is such as `b2`, in one of the board's rows."""
    name = _CELL_NAME.fullmatch(word.strip()) if isinstance(word, str) else None
    return name is not None and int(name["row"]) <= board.height


def count_symbols(cells: Iterable[Any]) -> Counter[str]:
    """How often each comes, in its plain form."""
    counts: Counter[str] = Counter()
    for cell, count in Counter(str(cell) if isinstance(cell, list | dict) else cell for cell in cells).items():
        counts[plain_symbol(cell)] += count
    return counts


def commonest(counts: Counter[str]) -> list[str]:
    """The three symbols that a board with these would be written in. Of equals, the more usual."""
    return sorted(counts, key=lambda symbol: (-counts[symbol], symbol not in USUAL_SYMBOLS))[:KINDS_OF_CELL]


def share_of_commonest(cells: list[Any]) -> float:
    """It is 1 for a board, and at most a half for the moves of a long game."""
    counts = count_symbols(cells)
    return sum(counts[symbol] for symbol in commonest(counts)) / max(len(cells), 1)


def cells_in_text(text: str, size: int) -> list[str]:
    """The cells of a board, or of one of its rows, which is known to have this many unless it is faulty.

    >>> cells_in_text("[0, -1, 1]", 3), cells_in_text("X  /O  ", 6)
    (['0', '-1', '1'], ['X', ' ', ' ', 'O', ' ', ' '])
    """
    text = text.replace(_EMOJI_STYLE, "").replace(_ESCAPED_LINE_BREAK, "\n")
    items = text.strip("[]()").split(",")
    if len(items) == size:
        return [item.strip("[]() '\"") for item in items]
    words = _BETWEEN_CELLS.sub(" ", text).split()
    if len(words) == size:
        return words
    characters = _BETWEEN_ROWS.sub("", text)
    if len(characters) == size and not _BETWEEN_CELLS.search(characters.replace(" ", "")):  # a space is an empty cell
        return list(characters)
    joined = "".join(words)
    has_numbers_apart = len(words) > 1 and all(plain_symbol(word) in USUAL_SYMBOLS and len(word) < 5 for word in words)
    if has_numbers_apart:
        return words
    return _ONE_CELL.findall(joined) if "0" in joined else list(joined)


def as_written(value: Any, board: Board, size: int) -> Written | None:
    """A string or nested lists as a board, which should have this many cells. None for any other value."""
    if isinstance(value, str) and len(value) <= _LONGEST_TEXT:
        cells = cells_in_text(value, size)
        return Written((len(cells),), cells)
    if not isinstance(value, list) or not value:
        return None
    are_rows_of_text = len(value) in (board.height, board.width) and all(isinstance(row, str) for row in value)
    if are_rows_of_text and max(map(len, value)) > 1 and not all(names_a_cell(row, board) for row in value):
        value = [cells_in_text(row, board.cells // len(value)) for row in value]
    shape = [len(value)]
    while value and isinstance(value[0], list):
        if not all(isinstance(item, list) and len(item) == len(value[0]) for item in value):
            return None
        shape.append(len(value[0]))
        value = list(chain.from_iterable(value))
    return Written(tuple(shape), value) if {list, dict}.isdisjoint(map(type, value)) else None
