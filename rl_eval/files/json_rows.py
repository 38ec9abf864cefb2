"""Rows of positions from JSON: a list of them, one on each line, or an object that holds them."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from c4oracle.rl_eval.files.columns import BOARD_NAMES, find_column, plain_name, require_column
from c4oracle.rl_eval.files.jsons import JsonItem, json_items
from c4oracle.rl_eval.files.records import MAX_COLUMNS, Fault, Reading, Records, Unit, batches
from c4oracle.rl_eval.files.source import Source
from c4oracle.solver import InputError
from c4oracle.solver.common.tables import Missing

_BYTES_PER_CHARACTER = 4
"""Roughly what JSON takes as Python objects."""
_MOVES_AND_CELLS = range(-1, 10)


def read_json(source: Source, reading: Reading) -> Iterator[Records]:
    """The first object among the rows settles which key holds the positions."""
    unit, rows = _rows(source, reading)
    position_key = None
    for batch in batches(rows, lambda row: _BYTES_PER_CHARACTER * row.length):
        first_object = next((row for row in batch if isinstance(row.value, dict)), None)
        if position_key is None and first_object is not None:
            where = f"{source.name}, {unit} {first_object.number}"
            position_key = require_column(list(first_object.value), reading.column, where)
        yield _records(source, unit, batch, position_key or "")


def _rows(source: Source, reading: Reading) -> tuple[Unit, Iterator[JsonItem]]:
    """A file's items are its rows, unless they make up one position, or its only item holds the rows."""
    items = json_items(source)
    first_items = list(islice(items, 2))
    if len(first_items) == 2 and all(map(_is_move_or_cell, first_items)):
        first_items += islice(items, reading.board.cells)
        if len(first_items) <= reading.board.cells and all(map(_is_move_or_cell, first_items)):
            numbers = [item.value for item in first_items]
            return "line", iter([JsonItem(first_items[0].number, numbers, len(numbers))])
    if len(first_items) == 1 and isinstance(first_items[0].value, dict):
        (only,) = first_items
        rows = _rows_inside(only.value, reading, source.name)
        if rows:
            length = only.length // len(rows)
            return "row", (JsonItem(number, row, length) for number, row in enumerate(rows, 1))
    return "line", chain(first_items, items)


def _is_move_or_cell(item: JsonItem) -> bool:
    return type(item.value) is int and item.value in _MOVES_AND_CELLS


def _rows_inside(wrapper: dict[str, Any], reading: Reading, where: str) -> list[Any]:
    """The rows that an object holds, as a list of objects or as columns. Empty if it is a row itself."""
    key = _key_of_rows(wrapper, reading, where)
    if key is None:
        return []
    rows: list[Any] = wrapper[key]
    if isinstance(rows[0], dict):
        return rows
    columns = {name: cells for name, cells in wrapper.items() if isinstance(cells, list) and len(cells) == len(rows)}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def _key_of_rows(wrapper: dict[str, Any], reading: Reading, where: str) -> str | None:
    """The key that is named for positions, or else the only one with a list of rows."""
    keys = list(wrapper)
    keys_of_lists = [key for key in keys if _holds_rows(key, wrapper[key])]
    wanted = reading.column if reading.column in wrapper else None  # or else it is a key of the rows
    index = find_column(keys, wanted, where)
    if index is not None:
        return keys[index] if keys[index] in keys_of_lists else None
    return keys_of_lists[0] if len(keys_of_lists) == 1 else None


def _holds_rows(key: str, value: Any) -> bool:
    """Whether a value is a list of rows, and not the moves or the cells of one position."""
    if not isinstance(value, list) or all(map(_is_one_symbol, value)):
        return False
    names_one_board = plain_name(key) in BOARD_NAMES and not plain_name(key).endswith("s")
    if names_one_board:
        return isinstance(value[0], dict)
    return not isinstance(value[0], float)


def _is_one_symbol(value: Any) -> bool:
    if type(value) is int:
        return value in _MOVES_AND_CELLS
    return isinstance(value, str) and len(value) <= 1


def _records(source: Source, unit: Unit, batch: list[JsonItem], position_key: str) -> Records:
    objects = [row.value if isinstance(row.value, dict) else {} for row in batch]
    keys = dict.fromkeys(chain.from_iterable(objects))
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"{source.name} has more than the limit of {MAX_COLUMNS:,} different keys")
    no_key = Fault(f"it has no key '{position_key}'")
    positions = [row.value.get(position_key, no_key) if isinstance(row.value, dict) else row.value for row in batch]
    columns = {key: [row.get(key, Missing) for row in objects] for key in keys}
    return Records(source.name, unit, [row.number for row in batch], positions, position_key, columns)
