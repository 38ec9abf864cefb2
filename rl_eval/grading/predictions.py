"""The outputs of an agent in another language, brought back in a file."""

import json
import re
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.outputs import OutputReader
from c4oracle.rl_eval.agents.wiring import OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.files.arrays import array_streams, is_numpy
from c4oracle.rl_eval.files.columns import plain_name
from c4oracle.rl_eval.files.delimited import TITLE_ROWS, Row, find_delimiter, rows_of
from c4oracle.rl_eval.files.jsons import is_json, json_items
from c4oracle.rl_eval.files.notation import bare
from c4oracle.rl_eval.files.records import Fault
from c4oracle.rl_eval.files.source import Source, open_source
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns
from c4oracle.solver.common.text import quoted

_ONE_MOVE_COLUMN = re.compile(r"(?P<output>q|logits?|policy)_?(?P<move>[0-9])")
"""Such as `q_1`: one move's part of an output."""
_OUTPUT_NAMES = "value, q, logits, policy, action or wdl"
_UNNAMED = ""
"""The column of a file that holds one array, or bare JSON values."""
_MINUS_SIGN = "\u2212"


class _Table(NamedTuple):
    places: list[str]
    """Where each row is in the file, such as "line 3"."""
    columns: Columns


def read_predictions(path: PathLike, suite: Suite, wiring: Wiring) -> Reply:
    """An agent's reply to a suite, from a file with a row for each of its positions, in order.

    A `moves` column, if there is one, is checked against the suite.

    Raises:
        AgentError: If the rows are not the suite's, or their outputs cannot be read.
        InputError: If the file cannot be read.
    """
    with open_source(path) as source:
        table = _read_rows(source, most=_full_length(suite) + 1)
    rows = _graded_rows(path, len(table.places), suite)
    if "moves" in table.columns:
        _check_moves(path, table, rows, suite)
    if _UNNAMED in table.columns and wiring.output and len(wiring.output) == 1:
        table = _Table(table.places, {wiring.output[0]: table.columns[_UNNAMED]})

    names = tuple(name for name in OUTPUTS if name in table.columns)
    if not names:
        raise AgentError(f"{path} has no output: name its columns {_OUTPUT_NAMES}, or a lone array with --output")
    arrays = [_numbers(path, table, name, rows) for name in names]
    return OutputReader(str(path), wiring, names=names).reply(suite.games, arrays)


def _full_length(suite: Suite) -> int:
    """A suite that came from a file has left out that file's finished games, which predictions may still have."""
    return len(suite) if suite.unfinished_rows is None else len(suite.unfinished_rows)


def _graded_rows(path: PathLike, row_count: int, suite: Suite) -> list[int]:
    """The row of the predictions for each position of the suite."""
    if row_count == len(suite):
        return list(range(row_count))
    full_length = _full_length(suite)
    if row_count == full_length and suite.unfinished_rows is not None:
        return [int(row) for row in np.flatnonzero(suite.unfinished_rows)]
    count = f"{row_count:,}" if row_count <= full_length else f"more than {full_length:,}"
    raise AgentError(
        f"{path} has {count} rows, but the suite {suite.name} has {full_length:,}; give --suite as exported"
    )


def _check_moves(path: PathLike, table: _Table, rows: list[int], suite: Suite) -> None:
    for row, moves in zip(rows, suite.games.moves(), strict=True):
        written = table.columns["moves"][row]
        if bare(str(written)) != moves:
            where = f"{path}, {table.places[row]}"
            raise AgentError(f"{where}: the moves are {quoted(written)}, but the suite has '{moves}' in that row")


def _numbers(path: PathLike, table: _Table, name: str, rows: list[int]) -> Floats:
    """One output, for the rows that are graded."""
    numbers = []
    for row in rows:
        cell = table.columns[name][row]
        where = f"{path}, {table.places[row]}"
        try:
            numbers.append(np.array(cell, np.float64))
        except (ValueError, TypeError, OverflowError):
            raise AgentError(f"{where}: {name} is {quoted(cell)}, which is not numbers") from None
        if numbers[-1].shape != numbers[0].shape:
            raise AgentError(f"{where}: {name} is missing, or has another length than in the first row")
    return np.array(numbers)


# The first `most` rows of a file, in each format.


def _read_rows(source: Source, most: int) -> _Table:
    if is_numpy(source):
        return _read_arrays(source, most)
    if is_json(source):
        return _read_json(source, most)
    return _read_text(source, most)


def _read_arrays(source: Source, most: int) -> _Table:
    columns = {}
    with array_streams(source) as streams:
        for name, stream in streams.items():
            if name in (_UNNAMED, "moves", *OUTPUTS):
                columns[name] = stream.take(min(stream.row_count or 0, most))
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) != 1:
        raise AgentError(f"{source.name} must hold arrays of one length named {_OUTPUT_NAMES}")
    return _Table([f"row {row + 1}" for row in range(lengths.pop())], columns)


def _read_json(source: Source, most: int) -> _Table:
    places = []
    rows = []
    for item in islice(json_items(source), most):
        if isinstance(item.value, Fault):
            raise AgentError(f"{source.name}, line {item.number}: {item.value.reason}")
        places.append(f"line {item.number}")
        if isinstance(item.value, dict):
            rows.append({plain_name(key): cell for key, cell in item.value.items()})
        else:
            rows.append({_UNNAMED: item.value})
    names = list(rows[0]) if rows else []
    return _Table(places, {name: [row.get(name) for row in rows] for name in names})


def _read_text(source: Source, most: int) -> _Table:
    sample = find_delimiter(source)
    header = next((row for row in sample.rows[:TITLE_ROWS] if any(map(_names_an_output, row.cells))), None)
    if header is None:
        raise AgentError(f"{source.name} has no header that names its outputs: {_OUTPUT_NAMES}, or q_1, q_2, ...")
    rows = list(islice(rows_of(source, sample.delimiter, header.line), most))
    names = [plain_name(cell) for cell in header.cells]

    columns: Columns = {}
    for index, name in enumerate(names):
        blank = "" if name == "moves" else None
        columns[name] = [_cell_value(row, index) or blank for row in rows]
    for output, indices in _spread_outputs(names).items():
        columns[output] = [[_cell_value(row, index) for index in indices] for row in rows]
    return _Table([f"line {row.line}" for row in rows], columns)


def _names_an_output(cell: str) -> bool:
    name = plain_name(cell)
    return name in OUTPUTS or bool(_ONE_MOVE_COLUMN.fullmatch(name))


def _spread_outputs(names: list[str]) -> dict[str, list[int]]:
    """For each output that has a column for every move: the indices of those columns, in the order of the moves."""
    parts: dict[str, list[tuple[int, int]]] = {}
    for index, name in enumerate(names):
        match = _ONE_MOVE_COLUMN.fullmatch(name)
        if match:
            output = "logits" if match["output"] == "logit" else match["output"]
            parts.setdefault(output, []).append((int(match["move"]), index))
    return {output: [index for _, index in sorted(moves)] for output, moves in parts.items()}


def _cell_value(row: Row, index: int) -> Any:
    """A list if the cell is one in JSON; or its text, spelled as NumPy reads a number; or None if it is blank."""
    if index >= len(row.cells):
        return None
    text = row.cells[index].strip().replace(_MINUS_SIGN, "-")
    if not text.startswith("["):
        return text.replace(",", ".") or None
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
