"""The cells of a predictions file, by column, from any format."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TypeVar

import numpy as np

from c4oracle.rl_eval.agents.settings import OUTPUTS
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.tensors import CONVERSION_ERRORS, as_array
from c4oracle.rl_eval.readers.column_names import plain_name
from c4oracle.rl_eval.readers.formats.csv_splitting import TITLE_ROWS, Row, find_delimiter, rows_of
from c4oracle.rl_eval.readers.formats.json_values import JsonItem, is_json, json_items
from c4oracle.rl_eval.readers.formats.npz import array_streams, is_numpy
from c4oracle.rl_eval.readers.formats.parquet import is_parquet, parquet_columns, read_parquet
from c4oracle.rl_eval.readers.records import Fault
from c4oracle.rl_eval.readers.source import Source
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.common.tables import Column, Columns
from c4oracle.solver.common.text import quoted

ONE_MOVE_COLUMN = re.compile(r"(?P<output>q|logits?|policy)_?(?P<move>[a-i]?[0-9]{1,2})")
"""Such as `q_1` or `q_b2`: one move's part of an output."""
AGENTS_PREFIX = "agent_"
"""A grade's saved rows have it before the agent's outputs."""
AGENTS_COLUMN = "agent_column"
"""In those rows: the action, plus one."""
LABEL_NAMES = ("score", "plies_to_end", "best_columns", "move_scores", "move_score_1", "move_values", "move_value_1")
"""Beside any of these, `value` may be c4oracle's own label."""
KEPT_VALUE = "input_value"
"""What `label` calls a user's own `value`."""
OUTPUT_NAMES = "value, q, logits, policy, action or wdl"
UNNAMED = ""
"""The column of a file that holds one array, bare JSON values, or text with no header."""
MOVES = "moves"

_MOVES_NAMES = (MOVES, "move_string", "movestring", "move_sequence")

Item = TypeVar("Item")


class Table(NamedTuple):
    places: list[str]
    """Where each row is in the file, such as "line 3"."""
    columns: Columns
    """The outputs, MOVES and any labels, under their plain names."""


def read_rows(source: Source, most: int, expects_lone_output: bool, at_once: int) -> Iterator[Table]:
    """The first `most` rows of a file, in tables of about `at_once` rows.

    Text needs a header, unless it is expected to hold one output alone.
    """
    if is_numpy(source):
        return _read_arrays(source, most, at_once)
    if is_parquet(source):
        return _read_parquet(source, most, at_once)
    if is_json(source):
        return _read_json(source, most, at_once)
    return _read_text(source, most, expects_lone_output, at_once)


def table_of_arrays(name: str, arrays: Any) -> Table:
    """Of a dict of arrays or a DataFrame; or of one array, which `output` must name."""
    try:
        named = arrays.items() if hasattr(arrays, "items") else [(UNNAMED, arrays)]
        columns = {str(key): np.atleast_1d(as_array(array)) for key, array in named}
    except CONVERSION_ERRORS:
        raise AgentError(f"the {name} must be a file, or a dict of arrays named {OUTPUT_NAMES}") from None
    return _of_columns(name, columns)


def _batches(items: Iterable[Item], most: int, size: int) -> Iterator[list[Item]]:
    """There is always a first, though it may be empty."""
    wanted = islice(items, most)
    yield list(islice(wanted, size))
    while batch := list(islice(wanted, size)):
        yield batch


def _is_output(name: str) -> bool:
    bare = plain_name(name).removeprefix(AGENTS_PREFIX)
    return bare in OUTPUTS or plain_name(name) == AGENTS_COLUMN or bool(ONE_MOVE_COLUMN.fullmatch(bare))


def _is_known(name: str) -> bool:
    return _is_output(name) or plain_name(name) in (*_MOVES_NAMES, *LABEL_NAMES, KEPT_VALUE)


def _known_columns(where: str, columns: Iterable[tuple[str, Column]]) -> Columns:
    known: Columns = {}
    for written, cells in columns:
        if _is_known(written):
            name = plain_name(written)
            if name in known:
                raise AgentError(f"{where} has two columns named {quoted(name)}; keep one")
            known[name] = cells
    moves_name = next((name for name in _MOVES_NAMES if name in known), None)
    if moves_name is not None:
        known[MOVES] = known.pop(moves_name)
    return known


def _of_columns(where: str, columns: Columns, done: int = 0) -> Table:
    known = columns if list(columns) == [UNNAMED] else _known_columns(where, columns.items())
    lengths = {len(cells) for cells in known.values()}
    if len(lengths) != 1:
        raise AgentError(f"{where} must hold columns of one length named {OUTPUT_NAMES}")
    return Table(_row_places(lengths.pop(), done), known)


def _row_places(count: int, done: int = 0) -> list[str]:
    return [f"row {number}" for number in range(done + 1, done + count + 1)]


def _read_arrays(source: Source, most: int, at_once: int) -> Iterator[Table]:
    with array_streams(source) as streams:
        wanted = {name: stream for name, stream in streams.items() if name == UNNAMED or _is_known(name)}
        wanted = {name: stream for name, stream in wanted.items() if stream.row_count or name not in LABEL_NAMES}
        counts = {name: min(stream.row_count or 0, most) for name, stream in wanted.items()}
        for rows in slices(max([1, *counts.values()]), at_once):
            arrays = {name: stream.take(min(counts[name], rows.stop) - rows.start) for name, stream in wanted.items()}
            yield _of_columns(source.name, arrays, rows.start)


def _read_parquet(source: Source, most: int, at_once: int) -> Iterator[Table]:
    if most <= at_once:
        yield _of_columns(source.name, parquet_columns(source, _is_known, most))
        return
    done = 0
    for records in read_parquet(source):
        yield _of_columns(source.name, {name: cells[: most - done] for name, cells in records.columns.items()}, done)
        done += len(records)
        if done >= most:
            return


# JSON.


def _read_json(source: Source, most: int, at_once: int) -> Iterator[Table]:
    done = 0
    has_a_line_each = True
    for items in _batches(json_items(source), most, at_once):
        _refuse_faults(source, items)
        if not done and len(items) == 1 and isinstance(items[0].value, dict):
            table = _table_inside(source, items[0].value, most)
            if table is not None:
                yield table
                return
        lines = [f"line {item.number}" for item in items]
        has_a_line_each &= len(set(lines)) == len(lines)
        places = lines if has_a_line_each else _row_places(len(items), done)
        yield _of_values(source, places, [item.value for item in items])
        done += len(items)


def _refuse_faults(source: Source, items: list[JsonItem]) -> None:
    for item in items:
        if isinstance(item.value, Fault):
            raise AgentError(f"{source.name}, line {item.number}: {item.value.reason}")


def _table_inside(source: Source, wrapper: dict[str, Any], most: int) -> Table | None:
    """The rows that an object holds, as columns or as one list. None if it is a row itself."""
    if any(map(_is_output, wrapper)):
        columns = {name: _listed(cells) for name, cells in wrapper.items() if _is_known(name)}
        columns = {name: cells for name, cells in columns.items() if isinstance(cells, list) or name not in LABEL_NAMES}
        if not all(isinstance(cells, list) for cells in columns.values()):
            return None
        is_one_row_wanted = most == 2  # one more is read than is wanted
        if is_one_row_wanted and any(len(cells) != 1 for cells in columns.values()):
            return None
        return _of_columns(source.name, {name: cells[:most] for name, cells in columns.items()})

    lists = {key: value for key, value in wrapper.items() if isinstance(value, list) and value and not _is_known(key)}
    lists_of_rows = {key: rows for key, rows in lists.items() if _has_output(rows[0])}
    if len(lists_of_rows) > 1:
        raise AgentError(f"{source.name} has predictions under {' and '.join(map(quoted, lists_of_rows))}; keep one")
    candidates = list((lists_of_rows or lists).values())
    if len(candidates) != 1:
        return None
    rows = candidates[0][:most]
    table = _of_values(source, _row_places(len(rows)), rows)
    if UNNAMED in table.columns and isinstance(wrapper.get(MOVES), list):
        if len(wrapper[MOVES]) != len(candidates[0]):
            raise AgentError(f"{source.name} has {len(candidates[0]):,} outputs for {len(wrapper[MOVES]):,} moves")
        table.columns[MOVES] = wrapper[MOVES]
    return table


def _listed(cells: Any) -> Any:
    """pandas writes a column as an object, with a key for each row."""
    is_by_row = isinstance(cells, dict) and all(map(str.isdecimal, cells))
    return list(cells.values()) if is_by_row else cells


def _has_output(row: Any) -> bool:
    return isinstance(row, dict) and any(map(_is_output, row))


def _of_values(source: Source, places: list[str], values: list[Any]) -> Table:
    rows = [
        _known_columns(source.name, value.items()) if isinstance(value, dict) else {UNNAMED: value} for value in values
    ]
    names = dict.fromkeys(chain.from_iterable(rows))
    return Table(places, {name: [row.get(name) for row in rows] for name in names})


# Text.


def _read_text(source: Source, most: int, expects_lone_output: bool, at_once: int) -> Iterator[Table]:
    delimiter, first_rows = find_delimiter(source)
    headers = [row for row in first_rows[:TITLE_ROWS] if any(map(_is_output, _names_in(row)))]
    if not headers and not expects_lone_output:
        raise AgentError(
            f"{source.name} has no header that names its outputs: {OUTPUT_NAMES}, or q_1, q_2, ..."
            " Add one, or name a lone output with --output"
        )
    header = max(headers, key=_fit_as_header, default=Row(0, [UNNAMED]))
    names = _names_in(header)
    below = rows_of(source, delimiter, header.line, width=len(names))
    for rows in _batches((row for row in below if not headers or row.cells != header.cells), most, at_once):
        yield _of_text_rows(source, rows, names, delimiter)


def _of_text_rows(source: Source, rows: list[Row], names: list[str], delimiter: str) -> Table:
    places = [f"line {row.line}" for row in rows]
    if len(names) == 1:  # so a comma is a decimal one, or is between the numbers of one output
        return Table(places, {plain_name(names[0]): [delimiter.join(row.cells) for row in rows]})
    for row in rows:
        if any(map(str.strip, row.cells[len(names) :])):
            raise AgentError(
                f"{source.name}, line {row.line}: it has {len(row.cells)} cells, and the header {len(names)};"
                " is a list or a decimal comma missing its quotes?"
            )
    columns = ((name, [_cell_at(row, index) for row in rows]) for index, name in enumerate(names))
    return Table(places, _known_columns(source.name, columns))


def _names_in(header: Row) -> list[str]:
    return [cell.strip().strip("\"'") for cell in header.cells]


def _fit_as_header(row: Row) -> tuple[int, int]:
    """A title may have the word "value" in it too, but has fewer known names, or more other words."""
    names = list(filter(None, _names_in(row)))
    return sum(map(_is_known, names)), -len(names)


def _cell_at(row: Row, index: int) -> str:
    return row.cells[index] if index < len(row.cells) else ""
