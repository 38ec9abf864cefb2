"""Finding the column of positions by its name."""

import re
from collections.abc import Sequence

from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

MOVE_NAMES = ("moves", "move_string", "movestring", "move_sequence", "sequence", "actions")
BOARD_NAMES = ("board", "boards", "observation", "observations", "obs", "cells", "grid")
VAGUE_NAMES = ("position", "positions", "pos", "state", "states", "history", "game", "move", "line")
KNOWN_NAMES = frozenset((*MOVE_NAMES, *BOARD_NAMES, *VAGUE_NAMES))

_NAMES_BY_PREFERENCE = (("moves",), MOVE_NAMES, ("board",), BOARD_NAMES, VAGUE_NAMES)
_NAMES_LISTED = 12
_LISTED_NAME_LENGTH = 30


def plain_name(name: object) -> str:
    """A name in the form in which names are compared.

    >>> plain_name(" Move-String ")
    'move_string'
    """
    return re.sub(r"[\s_-]+", "_", str(name).strip().lower())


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


def require_column(names: Sequence[str], wanted: str | None, where: str) -> str:
    """The name of the column of positions, which may be the only one. Raises InputError if that is not clear."""
    if len(names) == 1 and wanted is None:
        return names[0]
    index = find_column(names, wanted, where)
    if index is None:
        raise unclear_column(names, where)
    return names[index]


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
