"""JSON and JSON Lines, streamed."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

from c4oracle.rl_eval.files.records import (
    BATCH_CHARACTERS,
    BATCH_ROWS,
    BOARD_NAMES,
    MAX_COLUMNS,
    Fault,
    Reading,
    Records,
    find_column,
    plain_name,
    require_column,
)
from c4oracle.rl_eval.files.source import MAX_LINE, Source
from c4oracle.solver import InputError
from c4oracle.solver.common.tables import Missing

MAX_NESTING = 32
MAX_VALUE = 64 << 20
"""Characters in one JSON value. The items of a top-level list count one by one."""
_GAP = re.compile(r"(?:[\s\x1a\ufeff]+|(?:#|//)[^\n]*(?:\n|$))*")
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"

Value = tuple[int, Any, int]
"""A line number, the value or a Fault, and its length in characters."""


def _too_deep(value: Any, text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return False
    level = [value]
    for _ in range(MAX_NESTING + 1):
        level = [item for item in level if isinstance(item, list | dict)]
        if not level:
            return False
        level = [inner for item in level for inner in (item.values() if isinstance(item, dict) else item)]
    return True


def _parse_line(line: str) -> Any:
    try:
        value = json.loads(line)
    except RecursionError:
        return Fault(_TOO_DEEP)
    except ValueError as error:
        return Fault(f"not valid JSON: {getattr(error, 'msg', 'a number is too long')}")
    return Fault(_TOO_DEEP) if _too_deep(value, line) else value


class _Scanner:
    """Reads values one after another from a sliding window of text."""

    def __init__(self, name: str, file: IO[str]) -> None:
        self.name, self.file = name, file
        self.text, self.at, self.line, self.ended = "", 0, 1, False

    def error(self, fault: str, offset: int = 0) -> InputError:
        return InputError(f"{self.name}, line {self.line + self.text.count(chr(10), self.at, offset)}: {fault}")

    def _advance(self, to: int) -> None:
        self.line, self.at = self.line + self.text.count("\n", self.at, to), to

    def _read_more(self) -> None:
        if len(self.text) - self.at > MAX_VALUE:
            raise self.error(f"one JSON value is longer than the limit of {MAX_VALUE >> 20} MB; use JSON Lines")
        more = self.file.read(max(1 << 18, len(self.text) - self.at))
        self.text, self.at, self.ended = self.text[self.at :] + more, 0, not more

    def _gap_end(self) -> int:
        gap = _GAP.match(self.text, self.at)
        return gap.end() if gap else self.at

    def peek(self) -> str:
        """The next character that is not a space or comment; empty at the end."""
        while (end := self._gap_end()) == len(self.text) and not self.ended:
            self._advance(max(self.text.rfind("\n") + 1, self.at))
            self._read_more()
        self._advance(end)
        return self.text[end : end + 1]

    def take(self, character: str) -> bool:
        found = self.peek() == character
        self.at += found
        return found

    def value(self) -> Value:
        self.peek()
        while True:
            try:
                value, end = json.JSONDecoder().raw_decode(self.text, self.at)
                if end < len(self.text) - 32 or self.ended:  # a number near the edge may go on
                    break
            except RecursionError:
                raise self.error(_TOO_DEEP) from None
            except json.JSONDecodeError as error:
                if self.ended or (error.pos < len(self.text) - 32 and "Unterminated" not in error.msg):
                    raise self.error(f"not valid JSON: {error.msg}", error.pos) from None
            except ValueError:
                raise self.error("a number is too long") from None
            self._read_more()
        if _too_deep(value, self.text[self.at : end]):
            raise self.error(_TOO_DEEP)
        found = self.line, value, end - self.at
        self._advance(end)
        return found


def _is_json_lines(source: Source) -> bool:
    with source.text() as text:
        start = text.read(MAX_LINE)
    lines = [line for line in start.split("\n")[: -1 if len(start) == MAX_LINE else None] if not _GAP.fullmatch(line)]
    whole = [not isinstance(_parse_line(line), Fault) for line in lines[:20]]
    if source.suffix in (".jsonl", ".ndjson"):
        return (len(lines) > 1 and lines[0].strip() not in ("[", "{")) or (
            whole == [True] and lines[0].lstrip()[0] != "["
        )
    return len(whole) > 1 and whole[0]


def json_values(source: Source) -> Iterator[Value]:
    """Each line of JSON Lines, each item of a top-level list, or each of several documents."""
    if _is_json_lines(source):
        yield from (
            (number, _parse_line(line), len(line)) for number, line in source.lines() if not _GAP.fullmatch(line)
        )
        return
    with source.text() as text:
        scanner = _Scanner(source.name, text)
        while scanner.peek():
            if not scanner.take("["):
                yield scanner.value()
                continue
            while not scanner.take("]"):
                yield scanner.value()
                if not scanner.take(",") and scanner.peek() != "]":
                    raise scanner.error("not valid JSON: expected ',' or ']'")


def _is_small(item: Value) -> bool:
    return type(item[1]) is int and -1 <= item[1] <= 9


def _unwrapped(source: Source, reading: Reading) -> Iterator[Value]:
    """A file that is one object may wrap its rows, or hold them as columns; a list of small numbers is one row."""
    values = json_values(source)
    first = list(islice(values, 2))
    if len(first) == 2 and all(map(_is_small, first)):
        first += islice(values, reading.board.cells)
        if len(first) <= reading.board.cells and all(map(_is_small, first)):
            yield first[0][0], [value for _, value, _ in first], len(first)
            return
    if len(first) == 1 and isinstance(first[0][1], dict):
        _, only, size = first[0]
        lists = {key: rows for key, rows in only.items() if isinstance(rows, list) and _holds_rows(key, rows, reading)}
        key = next(iter(lists)) if len(lists) == 1 else None
        index = find_column(list(only), reading.column if reading.column in only else None, source.name)
        if index is not None:
            key = list(only)[index] if list(only)[index] in lists else None
        if key is not None:
            rows = lists[key]
            if not isinstance(rows[0], dict):
                same = {
                    name: cells for name, cells in only.items() if isinstance(cells, list) and len(cells) == len(rows)
                }
                rows = [dict(zip(same, cells, strict=True)) for cells in zip(*same.values(), strict=True)]
            yield from ((-number, row, size // len(rows)) for number, row in enumerate(rows, 1))
            return
    yield from first
    yield from values


def _holds_rows(key: str, rows: list[Any], reading: Reading) -> bool:
    if not rows or all(isinstance(row, int | float | str) and len(str(row)) <= 1 + (row == -1) for row in rows):
        return False
    if plain_name(key) in BOARD_NAMES and not plain_name(key).endswith("s"):
        return isinstance(rows[0], dict)
    return not isinstance(rows[0], float)


def read_json(source: Source, reading: Reading) -> Iterator[Records]:
    batch: list[Value] = []
    size, name = 0, None
    for value in _unwrapped(source, reading):
        if name is None and isinstance(value[1], dict):
            name = require_column(list(value[1]), reading.column, f"{source.name}, line {abs(value[0])}")
        batch.append(value)
        size += value[2]
        if len(batch) == BATCH_ROWS or size > BATCH_CHARACTERS // 4:
            yield _records(source, batch, name or "")
            batch, size = [], 0
    if batch:
        yield _records(source, batch, name or "")


def _records(source: Source, batch: list[Value], name: str) -> Records:
    rows = [value if isinstance(value, dict) else {} for _, value, _ in batch]
    keys = dict.fromkeys(key for row in rows for key in row)
    if len(keys) > MAX_COLUMNS:
        raise InputError(f"{source.name} has more than the limit of {MAX_COLUMNS:,} different keys")
    positions = [
        value.get(name, Fault(f"it has no key '{name}'")) if isinstance(value, dict) else value for _, value, _ in batch
    ]
    columns = {key: [row.get(key, Missing) for row in rows] for key in keys}
    numbers = [abs(number) for number, _, _ in batch]
    return Records("row" if batch[0][0] < 0 else "line", numbers, positions, name, columns)
