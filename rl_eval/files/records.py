"""What the readers of each format hand on, and the options that steer them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from numpy.typing import NDArray

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board, InputError
from c4oracle.solver.common.text import quoted

BATCH_ROWS = 8192
BATCH_CHARACTERS = 8 << 20
MAX_COLUMNS = 2000
LAYOUTS = ("moves", "table", "json")
MOVE_NAMES = ("moves", "move_string", "movestring", "move_sequence", "sequence", "actions")
BOARD_NAMES = ("board", "boards", "observation", "observations", "obs", "cells", "grid")
VAGUE_NAMES = ("position", "positions", "pos", "state", "states", "history", "game", "move", "line")


@dataclass(frozen=True)
class Reading:
    """How to read a file of positions."""

    board: Board
    column: str | None = None
    """The column, key or array that holds the positions: a name, or a number from 1."""
    encoding: Encoding | None = None
    zero_based: bool = False
    layout: str | None = None
    """For text: "moves" (each line is one game), "table" (it has columns) or "json"."""
    real_zeros: bool = False
    """Trailing zeros of long 0-based move strings are moves, not a spreadsheet's rounding."""
    first_word: bool = False
    """Where a line can be read either way, its first word is the moves."""


class Fault(NamedTuple):
    """Stands for the position of a row that could not be read."""

    reason: str


@dataclass
class Records:
    """Rows of a file, before their positions are checked."""

    unit: str
    """"line" or "row"."""
    numbers: Sequence[int]
    positions: Sequence[Any] | NDArray[Any]
    """For each row: a move string, a list of moves, a board, or a Fault."""
    name: str
    """Of the column that holds the positions, or "" if it has none."""
    columns: dict[str, Any] = field(default_factory=dict)
    """The file's own columns, as lists or arrays."""


def plain_name(name: Any) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def find_column(names: Sequence[str], wanted: str | None, where: str) -> int | None:
    """The index of the column of positions. None if no name says so and none was asked for."""
    plain = [plain_name(name) for name in names]
    if wanted is None:
        for known in (MOVE_NAMES, BOARD_NAMES, VAGUE_NAMES):
            found = [index for index, name in enumerate(plain) if name in known]
            first = [index for index in found if plain[index] == known[0] and known is not VAGUE_NAMES]
            if len(first or found) > 1:
                choices = " and ".join(quoted(names[index]) for index in first or found)
                raise InputError(f"{where}: {choices} could each hold the positions; choose one with --column")
            if found:
                return (first or found)[0]
        return None
    if wanted in names:
        return names.index(wanted)
    if plain_name(wanted) in plain:
        return plain.index(plain_name(wanted))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"{where}: no column {quoted(wanted)}; there are {listed(names)}")


def require_column(names: Sequence[str], wanted: str | None, where: str) -> str:
    index = 0 if len(names) == 1 and wanted is None else find_column(names, wanted, where)
    if index is None:
        raise InputError(f"{where}: which of {listed(names)} holds the positions? Choose one with --column")
    return names[index]


def listed(names: Sequence[str]) -> str:
    return ", ".join(quoted(name, 30) for name in names[:12]) + (", ..." if len(names) > 12 else "")
