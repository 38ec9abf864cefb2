"""The outputs of an agent in another language, brought back in a file."""

import json
import re
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.outputs import OutputReader
from c4oracle.rl_eval.agents.wiring import OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.files import arrays
from c4oracle.rl_eval.files.jsons import json_values
from c4oracle.rl_eval.files.notation import bare
from c4oracle.rl_eval.files.reader import is_json
from c4oracle.rl_eval.files.records import Fault, plain_name
from c4oracle.rl_eval.files.source import Source, open_source
from c4oracle.rl_eval.files.tables import find_delimiter, rows_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.text import quoted

_NUMBERED = re.compile(r"(q|logits?|policy)_?([0-9])")
_EXPECTED = "value, q, logits, policy, action or wdl"
Rows = tuple[list[str], dict[str, Any]]
"""Where each row is, and the columns."""


def read_predictions(path: PathLike, suite: Suite, wiring: Wiring) -> Reply:
    """One row for each position of the suite, in order. A `moves` column, if there is one, is checked."""
    most = len(suite) if suite.rows is None else len(suite.rows)
    with open_source(path) as source:
        is_array = source.start(8).startswith((arrays.NPY, arrays.NPZ))
        places, columns = (_arrays if is_array else _json if is_json(source) else _table)(source, most + 1)
    if len(places) not in (len(suite), most):
        count = f"{len(places):,}" if len(places) <= most else f"more than {most:,}"
        raise AgentError(f"{path} has {count} rows, but the suite {suite.name} has {most:,}; give --suite as exported")
    rows = np.flatnonzero(suite.rows) if suite.rows is not None and len(places) == most else np.arange(len(suite))
    for row, moves in zip(rows.tolist(), suite.games.moves(), strict=True) if "moves" in columns else ():
        if bare(str(columns["moves"][row])) != moves:
            found = quoted(columns["moves"][row])
            raise AgentError(f"{path}, {places[row]}: the moves are {found}, but the suite has '{moves}' in that row")
    if "" in columns and len(wiring.output or ()) == 1:
        columns = {(wiring.output or ())[0]: columns[""]}
    returned = {name: _numbers(path, name, columns[name], places, rows) for name in OUTPUTS if name in columns}
    if not returned:
        raise AgentError(f"{path} has no output: name its columns {_EXPECTED}, or a lone array with --output")
    reader = OutputReader(str(path), wiring)
    reader.names = tuple(returned)
    return reader.reply(suite.games, list(returned.values()))


def _numbers(path: PathLike, name: str, cells: Any, places: list[str], rows: Any) -> Any:
    numbers = []
    for row in rows.tolist():
        try:
            numbers.append(np.array(cells[row], np.float64))
        except (ValueError, TypeError, OverflowError):
            raise AgentError(f"{path}, {places[row]}: {name} is {quoted(cells[row])}, which is not numbers") from None
        if numbers[-1].shape != numbers[0].shape:
            raise AgentError(f"{path}, {places[row]}: {name} is missing, or has another length than in the first row")
    return np.array(numbers)


def _arrays(source: Source, most: int) -> Rows:
    with arrays.array_streams(source) as streams:
        wanted = {name: stream for name, stream in streams.items() if name in ("", "moves", *OUTPUTS)}
        columns = {name: stream.take(min(stream.rows or 0, most)) for name, stream in wanted.items()}
    if len({len(cells) for cells in columns.values()}) != 1:
        raise AgentError(f"{source.name} must hold arrays of one length named {_EXPECTED}")
    return [f"row {row + 1}" for row in range(len(next(iter(columns.values()))))], columns


def _json(source: Source, most: int) -> Rows:
    places, rows = [], []
    for (line, value, _), _ in zip(json_values(source), range(most), strict=False):
        if isinstance(value, Fault):
            raise AgentError(f"{source.name}, line {line}: {value.reason}")
        places.append(f"line {line}")
        rows.append({plain_name(key): cell for key, cell in value.items()} if isinstance(value, dict) else {"": value})
    return places, {name: [row.get(name) for row in rows] for name in (rows[0] if rows else ())}


def _table(source: Source, most: int) -> Rows:
    delimiter, sample = find_delimiter(source)

    def is_output(name: str) -> bool:
        return plain_name(name) in OUTPUTS or bool(_NUMBERED.fullmatch(plain_name(name)))

    line, header = next(((line, cells) for line, cells in sample[:20] if any(map(is_output, cells))), (0, []))
    if not header:
        raise AgentError(f"{source.name} has no header that names its outputs: {_EXPECTED}, or q_1, q_2, ...")
    rows = [row for row, _ in zip(rows_of(source, delimiter, line), range(most), strict=False)]

    def read(cells: list[str], index: int) -> Any:
        text = cells[index].strip().replace("\u2212", "-") if index < len(cells) else ""
        try:
            return json.loads(text) if text.startswith("[") else (text.replace(",", ".") or None)
        except (ValueError, RecursionError):
            return text

    columns, numbered = dict[str, Any](), dict[str, list[tuple[str, int]]]()
    for index, name in enumerate(map(plain_name, header)):
        if match := _NUMBERED.fullmatch(name):
            numbered.setdefault("logits" if match[1] == "logit" else match[1], []).append((match[2], index))
        else:
            columns[name] = [read(cells, index) or ("" if name == "moves" else None) for _, cells in rows]
    for name, indices in numbered.items():
        columns[name] = [[read(cells, index) for _, index in sorted(indices)] for _, cells in rows]
    return [f"line {line}" for line, _ in rows], columns
