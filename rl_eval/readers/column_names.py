"""Finding the column of positions by its name."""

import re
from collections.abc import Sequence

from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

MOVE_NAMES = ("moves", "move_string", "movestring", "move_sequence", "sequence", "actions")
BOARD_NAMES = ("board", "boards", "observation", "observations", "obs", "cells", "grid")
VAGUE_NAMES = ("position", "positions", "pos", "state", "states", "history", "game", "move", "line")
COLUMN_NAMES = ("column", "col")
"""Without gravity, what is so named is only half of a move."""
ONE_MOVE_NAMES = (*COLUMN_NAMES, "action", "move", "cell", "square")
KNOWN_NAMES = frozenset((*MOVE_NAMES, *BOARD_NAMES, *VAGUE_NAMES, *ONE_MOVE_NAMES))
ZERO_BASED_NAMES = ("actions", "action")
"""The project's own word for 0-based moves says so itself."""

GAME_NAMES = ("game", "game_id", "gameid", "game_number", "game_no", "episode", "episode_id", "match", "match_id")
COUNTER_NAMES = ("ply", "move_number", "move_num", "move_no", "move_index", "movenumber", "step", "turn", "move", "t")
RESULT_NAMES = ("winner", "result", "outcome", "class")
PLAYER_NAMES = ("player", "player_id", "mark", "side", "colour", "color", "turn")

_NAMES_BY_PREFERENCE = (("moves",), MOVE_NAMES, ("board",), BOARD_NAMES, VAGUE_NAMES)
_NUMBERED = re.compile(r"(?P<stem>[^0-9]*)(?P<number>[0-9]{1,4})")
_PLACES = [(row, column) for row in ("top", "middle", "bottom") for column in ("left", "middle", "right")]
_NAMES_OF_NINE_CELLS = (
    [f"{row}_{column}" for row, column in _PLACES],
    [f"{row}_{column}_square" for row, column in _PLACES],
    [row[0] + column[0] for row, column in _PLACES],
)
_NAMES_LISTED = 12
_LISTED_NAME_LENGTH = 30


def plain_name(name: object) -> str:
    """A name in the form in which names are compared.

    >>> plain_name(" Move-String ")
    'move_string'
    """
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


def columns_named(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    """Those whose plain names are wanted, in the order of the wanted."""
    return [name for plain in wanted for name in names if plain_name(name) == plain]


def cell_range(names: Sequence[str], wanted: str, where: str) -> list[str]:
    """The columns from one to another, such as "2-43" or "a1-g6". Raises InputError unless there are such."""
    first, _, last = wanted.partition("-")
    if not first or not last:
        raise InputError(f"the cells are a range of columns, such as 2-43 or a1-g6, not {quoted(wanted)}")
    if first.isdecimal() and last.isdecimal():  # pandas names columns from 0, but these count from 1
        start, stop = int(first) - 1, int(last)
    else:
        start, stop = find_column(names, first, where) or 0, (find_column(names, last, where) or 0) + 1
    if not 0 <= start < stop <= len(names):
        raise InputError(f"{where}: it has {len(names):,} columns, counted from 1, so none are {quoted(wanted)}")
    return _in_numbered_order(list(names[start:stop]))


def in_named_order(names: list[str], cell_names: Sequence[str]) -> list[str]:
    """Row by row from the top left, if the names say where each cell is: as `a3`, `top-left` or `TL` does."""
    by_plain_name = {plain_name(name): name for name in names}
    for order in (cell_names, *_NAMES_OF_NINE_CELLS):
        if len(names) == len(order) and by_plain_name.keys() == set(order):
            return [by_plain_name[name] for name in order]
    return names


def _in_numbered_order(names: list[str]) -> list[str]:
    """Sorting by name, as JSON writers do, puts cell_10 before cell_2."""
    matches = [_NUMBERED.fullmatch(name) for name in names]
    stems = {match and match["stem"] for match in matches}
    if len(stems) > 1 or None in stems:
        return names
    numbers = {name: int(match["number"]) for name, match in zip(names, matches, strict=True) if match}
    return sorted(names, key=numbers.__getitem__)


def find_column(names: Sequence[str], wanted: str | None, where: str) -> int | None:
    """The index of the column of positions. None if no name says so and none was asked for.

    Raises InputError, starting with `where`, if the wanted one is absent or two are equally likely.
    """
    if wanted is None:
        return _known_column(names, where)
    if wanted in names:
        return names.index(wanted)
    plain_names = [plain_name(name) for name in names]
    if plain_name(wanted) in plain_names:
        return plain_names.index(plain_name(wanted))
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise InputError(f"{where}: no column {quoted(wanted)}; there are {_listed(names)}")


def unclear_column(names: Sequence[str], where: str) -> InputError:
    """The error for columns of which none has a known name."""
    return InputError(f"{where}: which of {_listed(names)} holds the positions? Choose one with --column")


def _known_column(names: Sequence[str], where: str) -> int | None:
    for known_names in _NAMES_BY_PREFERENCE:
        found = [index for index, name in enumerate(names) if plain_name(name) in known_names]
        if len(found) > 1:
            choices = " and ".join(quoted(names[index]) for index in found)
            raise InputError(f"{where}: {choices} could each hold the positions; choose one with --column")
        if found:
            return found[0]
    return None


def _listed(names: Sequence[str]) -> str:
    shown = [quoted(name, _LISTED_NAME_LENGTH) for name in names[:_NAMES_LISTED]]
    if len(names) > _NAMES_LISTED:
        shown.append("...")
    return ", ".join(shown)
