"""The base class of every c4oracle error, and the errors that the solver raises."""

import importlib
from typing import Any


class C4OracleError(Exception):
    """Base class of every error that c4oracle raises on purpose."""


class InputError(C4OracleError, ValueError):
    """An argument, option or file is not acceptable. The message names the cause and the place."""


class PositionError(InputError):
    """A move string or a board is not a position that a game can reach."""


class SearchTimeoutError(C4OracleError, TimeoutError):
    """A search reached its time limit before it had an exact answer."""


def require_extra(module: str, extra: str, purpose: str) -> Any:
    """Import a module that an extra installs, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").split(".")[0] != module.split(".")[0]:
            raise
        raise InputError(f"{purpose} needs the '{extra}' extra: pip install 'c4oracle[{extra}]'") from None


def quoted(text: object, limit: int = 60) -> str:
    """A user's text for a message: shortened, in quotes, with control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= limit else text[: limit - 3] + "...")


def printable(text: object, keep_lines: bool = False) -> str:
    """A user's text for a terminal, with control characters escaped."""
    return "".join(c if c.isprintable() or (keep_lines and c == "\n") else repr(c)[1:-1] for c in str(text))
