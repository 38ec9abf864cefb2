"""Rows of positions from JSON: a list of them, one on each line, or an object that holds them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from c4oracle.rl_eval.readers.column_names import (
    BOARD_NAMES,
    KNOWN_NAMES,
    MOVE_NAMES,
    VAGUE_NAMES,
    columns_named,
    find_column,
    plain_name,
)
from c4oracle.rl_eval.readers.formats.json_values import JsonItem, json_items
from c4oracle.rl_eval.readers.formats.kaggle_replays import is_replay, replay_of
from c4oracle.rl_eval.readers.notation import Actions, is_one_position, looks_like_moves, names_cells
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import MAX_COLUMNS, WHOLE_ROW, Fault, Records, Unit, batches
from c4oracle.rl_eval.readers.source import Source
from c4oracle.rl_eval.readers.symbols import KINDS_OF_CELL, as_written, count_symbols, names_a_cell
from c4oracle.solver import Board, InputError
from c4oracle.solver.common.tables import Missing

_BYTES_PER_CHARACTER = 4
"""Roughly what JSON takes as Python objects."""
_DIGIT_COUNT = 10
_POSITION_KEY = "position"
_STATED_NAMES = (*MOVE_NAMES, *BOARD_NAMES)
_ROW_NAMES = (*_STATED_NAMES, "state")
_KEYS_SEEN = 100


def read_json(source: Source, reading: Reading) -> Iterator[Records]:
    """An object's keys are its columns."""
    unit, rows = _rows(source, reading)
    for batch in batches(rows, lambda row: _BYTES_PER_CHARACTER * row.length):
        yield _records(source, unit, batch, reading)


def _rows(source: Source, reading: Reading) -> tuple[Unit, Iterator[JsonItem]]:
    """A file's items are its rows, unless they make up one position, or its only item holds the rows."""
    items = json_items(source)
    first_items = list(islice(items, reading.board.cells + 1))
    values = [item.value for item in first_items]
    if 2 <= len(values) <= reading.board.cells and all(_is_cell_move(value, reading) for value in values):
        raise InputError(
            f"{source.name}: its cells may be the moves of one game, or a position each."
            ' Put each game in a list of its own, as in [["b2", "a1"]]'
        )
    if _make_one_position(values, reading):
        return "line", iter([JsonItem(first_items[0].number, values, len(values))])
    if len(first_items) == 1 and isinstance(first_items[0].value, dict):
        (only,) = first_items
        rows = _rows_inside(only.value, reading, source.name)
        if rows:
            length = only.length // len(rows)
            return "row", (JsonItem(number, row, length) for number, row in enumerate(rows, 1))
    return "line", chain(first_items, items)


def _make_one_position(values: list[Any], reading: Reading) -> bool:
    """Whether a list is the moves of one game, the cells of one board, or its rows."""
    board = reading.board
    if 2 <= len(values) <= board.cells and all(_is_small_number(value, reading) for value in values):
        return True
    grid = as_written(values, board, board.cells)
    if grid is None or sorted(grid.shape) != sorted((board.height, board.width)) or reading.zero_based:
        return False
    symbols = count_symbols(grid.cells)
    return len(symbols) <= KINDS_OF_CELL and not set(symbols) <= set(reading.game.action_names)


def _rows_inside(wrapper: dict[str, Any], reading: Reading, where: str) -> list[Any]:
    """The rows that an object holds, as a list of objects or as columns. Empty if it is a row itself."""
    if is_replay(wrapper):
        return []
    stated = _stated_board(wrapper.get("board", wrapper.get("size")))
    if stated not in (None, reading.board):
        raise InputError(f"{where} is of games on {stated}; give --board {stated}")
    key = _key_of_rows(wrapper, reading, where)
    if key is None:
        return _rows_by_key(wrapper, reading)
    rows: list[Any] = wrapper[key]
    if isinstance(rows[0], dict):
        return rows
    columns = {name: cells for name, cells in wrapper.items() if isinstance(cells, list) and len(cells) == len(rows)}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _stated_board(value: Any) -> Board | None:
    """The board that a value such as `6x4` names, as in a match's JSON."""
    try:
        return Board.parse(value) if isinstance(value, str) else None
    except InputError:
        return None


def _rows_by_key(wrapper: dict[str, Any], reading: Reading) -> list[Any]:
    """The rows of a book, whose keys are positions; or of a table as pandas writes it, whose keys are row numbers."""
    tables = {key: value for key, value in wrapper.items() if isinstance(value, dict) and value}
    if wrapper and _is_a_book(wrapper, reading):
        return _entries_of(wrapper, _POSITION_KEY)
    if tables and len(tables) == len(wrapper):
        if all(map(str.isdecimal, wrapper)):
            return list(wrapper.values())
        (first, *others) = tables.values()
        if not others and all(isinstance(row, dict) and columns_named(list(row), _ROW_NAMES) for row in first.values()):
            return list(first.values())
        if columns_named(list(wrapper), tuple(KNOWN_NAMES)) and all(_are_row_numbers(each) for each in tables.values()):
            return [{name: cells.get(row) for name, cells in tables.items()} for row in next(iter(tables.values()))]
    books = [key for key, value in tables.items() if _is_a_book(value, reading) and reading.column in (None, key)]
    has_own_position = columns_named([key for key in wrapper if key not in books], tuple(KNOWN_NAMES))
    return _entries_of(wrapper[books[0]], books[0]) if len(books) == 1 and not has_own_position else []


def _are_row_numbers(keys: dict[str, Any]) -> bool:
    return list(keys) in ([str(row + first) for row in range(len(keys))] for first in (0, 1))


def _is_a_book(entries: dict[str, Any], reading: Reading) -> bool:
    keys = list(islice(entries, _KEYS_SEEN))
    are_boards = all(is_one_position(key, reading.board) for key in keys)
    has_a_game = any(key.isdecimal() or _is_several_cells(key, reading) for key in keys)
    are_games = (
        has_a_game and all(looks_like_moves(key, reading.board) for key in keys) and not _are_row_numbers(entries)
    )
    values_have_positions = isinstance(entries[keys[0]], dict) and columns_named(list(entries[keys[0]]), _STATED_NAMES)
    return are_boards or (are_games and not values_have_positions)


def _entries_of(book: dict[str, Any], name: str) -> list[Any]:
    return [
        {name: key} | (value if isinstance(value, dict) else {"value": value}) | {name: key}
        for key, value in book.items()
    ]


def _key_of_rows(wrapper: dict[str, Any], reading: Reading, where: str) -> str | None:
    """The key that is named for positions, or else the only one with a list of rows."""
    keys = [key for key in wrapper if _stated_board(wrapper[key]) is None]
    keys_of_lists = [key for key in keys if _holds_rows(key, wrapper[key], reading)]
    wanted = reading.column if reading.column in wrapper else None  # or else it is a key of the rows
    index = find_column(keys, wanted, where)
    if index is not None:
        return keys[index] if keys[index] in keys_of_lists else None
    return keys_of_lists[0] if len(keys_of_lists) == 1 else None


def _holds_rows(key: str, value: Any, reading: Reading) -> bool:
    """Whether a value is a list of rows, and not the moves or the cells of one position."""
    if not isinstance(value, list) or all(_is_one_symbol(item, reading) for item in value):
        return False
    if plain_name(key) in MOVE_NAMES and isinstance(value[0], dict):  # one game, with an object for each move
        return False
    names_one_board = plain_name(key) in BOARD_NAMES and not plain_name(key).endswith("s")
    if names_one_board:
        return isinstance(value[0], dict)
    return not isinstance(value[0], float)


def _is_one_symbol(value: Any, reading: Reading) -> bool:
    is_one_character = isinstance(value, str) and len(value) <= 1
    return is_one_character or _is_small_number(value, reading) or _is_cell_move(value, reading)


def _is_small_number(value: Any, reading: Reading) -> bool:
    """Whether it could be a move, or what is on a cell."""
    return type(value) is int and -1 <= value < max(_DIGIT_COUNT, reading.game.num_actions)


def _is_cell_move(value: Any, reading: Reading) -> bool:
    return not reading.board.gravity and names_a_cell(value, reading.board)


def _is_several_cells(key: str, reading: Reading) -> bool:
    """An object whose keys are single cells is likelier a board than a book."""
    return not reading.board.gravity and names_cells(key) and not names_a_cell(key, reading.board)


def _records(source: Source, unit: Unit, batch: list[JsonItem], reading: Reading) -> Records:
    objects = [_as_object(row.value, f"{source.name}, {unit} {row.number}", reading) for row in batch]
    keys = dict.fromkeys(chain.from_iterable(objects))
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"{source.name} has more than the limit of {MAX_COLUMNS:,} different keys")
    columns = {key: [row.get(key, Missing) for row in objects] for key in keys or [WHOLE_ROW]}
    faults = {place: row.value.reason for place, row in enumerate(batch) if isinstance(row.value, Fault)}
    return Records(source.name, unit, [row.number for row in batch], columns, frozenset([WHOLE_ROW]), faults, "json")


def _as_object(value: Any, where: str, reading: Reading) -> dict[str, Any]:
    if is_replay(value):
        actions, (first, second), forfeit, opening_plies, illegal_column = replay_of(value, reading.board, where)
        row = {WHOLE_ROW: Actions(actions), "first": first, "second": second, "forfeit": forfeit}
        row |= {} if illegal_column is None else {"illegal_column": illegal_column}
        return row | {"opening_plies": opening_plies} if opening_plies else row
    if isinstance(value, Fault):
        return {}
    return _with_inner_keys(value) if isinstance(value, dict) else {WHOLE_ROW: value}


def _with_inner_keys(row: dict[str, Any]) -> dict[str, Any]:
    """An object in place of a position, such as Kaggle's `observation`, gives its own keys to the row."""
    if dict not in map(type, row.values()):
        return row
    holders = columns_named(list(row), (*_STATED_NAMES, *VAGUE_NAMES))
    if not holders or not isinstance(row[holders[0]], dict):
        return row
    outer = {key: cell for key, cell in row.items() if key != holders[0]}
    return row[holders[0]] | outer if outer.keys().isdisjoint(row[holders[0]]) else row
