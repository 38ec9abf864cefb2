"""The values in a JSON file. JSON Lines are streamed; any other JSON is read as one text, an item at a time.

Comments, a comma after the last item of a top-level list, NaN and Infinity are all accepted.
"""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from c4oracle.rl_eval.readers.compression import GIGABYTE, MEGABYTE
from c4oracle.rl_eval.readers.formats.csv_splitting import LONG_LIST
from c4oracle.rl_eval.readers.records import Fault
from c4oracle.rl_eval.readers.source import (
    BYTE_ORDER_MARK,
    DOS_END_OF_FILE,
    MAX_LINE,
    MAX_WHOLE_TEXT,
    Source,
    open_source,
)
from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike

MAX_NESTING = 32
MAX_VALUE = 64 * MEGABYTE
"""Characters in one JSON value. The items of a top-level list count one by one."""

_LINES_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *_LINES_SUFFIXES)
_SNIFFED_CHARACTERS = 1 << 16
_GAP = re.compile(rf"(?:[\s{DOS_END_OF_FILE}{BYTE_ORDER_MARK}]+|(?:#|//)[^\n]*)*+")
"""Spaces and comments."""
_JSON_START = re.compile(r'\{|\[\s*([-0-9"\[\]{]|$)')
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"
_TOO_LONG = f"one JSON value is longer than the limit of {MAX_VALUE // MEGABYTE} MB; use JSON Lines"
_NUMBER_TOO_LONG = "a number is too long"
_DECODER = json.JSONDecoder()


class JsonItem(NamedTuple):
    number: int
    """The line on which it starts; or its row, if it was taken out of a larger value."""
    value: Any
    """A Fault for a line of JSON Lines that cannot be read."""
    length: int
    """In characters."""


def is_json(source: Source) -> bool:
    """Whether its name or its first line says that a text file is JSON or JSON Lines."""
    if source.suffix in JSON_SUFFIXES:
        return True
    with source.text() as text:
        lines = text.read(_SNIFFED_CHARACTERS).splitlines()
    for line in map(str.strip, lines):
        if line and not line.startswith(("#", "//")):
            long_list = LONG_LIST.match(line)
            has_more_after_a_list = long_list and any(map(str.isalnum, line[long_list.end() :].partition("#")[0]))
            return bool(_JSON_START.match(line)) and not has_more_after_a_list
    return False


def json_items(source: Source) -> Iterator[JsonItem]:
    """Each line of JSON Lines, each item of a top-level list, or each of several documents.

    Raises InputError, with the line, for a fault in anything but JSON Lines.
    """
    if _is_json_lines(source):
        return _line_items(source)
    return _document_items(source)


def first_json_value(path: PathLike) -> Any:
    """The value of the first of a file's `json_items`, or None if it has none that can be read."""
    with open_source(path) as source:
        first = next(json_items(source), None)
    if first is None or isinstance(first.value, Fault):
        return None
    return first.value


def _is_too_deep(value: Any, text: str) -> bool:
    if text.count("[") + text.count("{") <= MAX_NESTING:
        return False
    level = [value]
    for _ in range(MAX_NESTING + 1):
        containers = [item for item in level if isinstance(item, list | dict)]
        if not containers:
            return False
        level = []
        for container in containers:
            level += container.values() if isinstance(container, dict) else container
    return True


# JSON Lines.


def _is_json_lines(source: Source) -> bool:
    with source.text() as text:
        start = text.read(MAX_LINE)
    lines = start.split("\n")
    if len(start) == MAX_LINE:
        lines.pop()  # it may have been cut
    lines = [line for line in lines if not _GAP.fullmatch(line)]
    if not lines:
        return False
    first = lines[0].strip()
    first_is_whole = not isinstance(_parse_line(lines[0]), Fault)
    if source.suffix not in _LINES_SUFFIXES:
        return first_is_whole and len(lines) > 1
    # The name is believed, unless the file is an indented document or one list.
    if len(lines) > 1:
        return first not in ("[", "{")
    return first_is_whole and not first.startswith("[")


def _line_items(source: Source) -> Iterator[JsonItem]:
    for number, line in source.lines():
        if not _GAP.fullmatch(line):
            yield JsonItem(number, _parse_line(line), len(line))


def _parse_line(line: str) -> Any:
    try:
        value = json.loads(line)
    except RecursionError:
        return Fault(_TOO_DEEP)
    except json.JSONDecodeError as error:
        return Fault(f"not valid JSON: {error.msg}")
    except ValueError:
        return Fault(f"not valid JSON: {_NUMBER_TOO_LONG}")
    return Fault(_TOO_DEEP) if _is_too_deep(value, line) else value


# Any other JSON.


class _Decoded(NamedTuple):
    value: Any
    start: int
    end: int


class _DocumentError(Exception):
    def __init__(self, reason: str, offset: int) -> None:
        super().__init__(reason)
        self.offset = offset


def _document_items(source: Source) -> Iterator[JsonItem]:
    text = source.whole_text
    if text is None:
        limit = f"{MAX_WHOLE_TEXT // GIGABYTE} GB"
        raise InputError(f"{source.name} is longer than the limit of {limit} for one JSON text; use JSON Lines")
    line = 1
    counted_to = 0
    try:
        for value, start, end in _top_level_values(text):
            line += text.count("\n", counted_to, start)
            counted_to = start
            yield JsonItem(line, value, end - start)
    except _DocumentError as error:
        line += text.count("\n", counted_to, error.offset)
        raise InputError(f"{source.name}, line {line}: {error}") from None


def _top_level_values(text: str) -> Iterator[_Decoded]:
    """The documents in a text, with each that is a list taken apart."""
    decode = _decoder_of(text)
    offset = _past_gap(text, 0)
    while offset < len(text):
        if not text.startswith("[", offset):
            document = decode(offset)
            yield document
            offset = _past_gap(text, document.end)
            continue
        offset = _past_gap(text, offset + 1)
        while not text.startswith("]", offset):
            item = decode(offset)
            yield item
            offset = _past_comma(text, item.end)
        offset = _past_gap(text, offset + 1)


def _past_gap(text: str, offset: int) -> int:
    gap = _GAP.match(text, offset)
    return gap.end() if gap else offset


def _past_comma(text: str, offset: int) -> int:
    """From the end of a list's item to the next one, or to the closing bracket."""
    offset = _past_gap(text, offset)
    if text.startswith(",", offset):
        return _past_gap(text, offset + 1)
    if not text.startswith("]", offset):
        raise _DocumentError("not valid JSON: expected ',' or ']'", offset)
    return offset


def _decoder_of(text: str) -> Callable[[int], _Decoded]:
    """A function that decodes the value at an offset.

    The decoder is shown only a part of the text, with room for the longest value allowed. So one that
    is far too long is refused before its objects fill the memory.
    """

    @lru_cache(maxsize=1)
    def part_from(base: int) -> str:
        return text[base : base + 2 * MAX_VALUE]

    def decode(start: int) -> _Decoded:
        base = start - start % MAX_VALUE
        part = part_from(base)
        try:
            value, end_in_part = _DECODER.raw_decode(part, start - base)
        except RecursionError:
            raise _DocumentError(_TOO_DEEP, start) from None
        except json.JSONDecodeError as error:
            reached = base + (len(part) if error.msg.startswith("Unterminated") else error.pos)
            if reached - start > MAX_VALUE:
                raise _DocumentError(_TOO_LONG, start) from None
            raise _DocumentError(f"not valid JSON: {error.msg}", base + error.pos) from None
        except ValueError:
            raise _DocumentError(_NUMBER_TOO_LONG, start) from None
        end = base + end_in_part
        if end - start > MAX_VALUE:
            raise _DocumentError(_TOO_LONG, start)
        if _is_too_deep(value, text[start:end]):
            raise _DocumentError(_TOO_DEEP, start)
        return _Decoded(value, start, end)

    return decode
