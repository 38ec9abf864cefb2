"""The base class of every c4oracle error, and the errors that the solver raises."""


class C4OracleError(Exception):
    """Base class of every error that c4oracle raises on purpose."""


class InputError(C4OracleError, ValueError):
    """An argument, option or file is not acceptable. The message names the cause and the place."""


class PositionError(InputError):
    """A move string or a board is not a position that a game can reach."""


class WriteError(C4OracleError, OSError):
    """A file could not be written, as on a full disk. The message names it."""

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}"


class SearchTimeoutError(C4OracleError, TimeoutError):
    """A search reached its time limit before it had an exact answer."""


class OutOfReachError(SearchTimeoutError):
    """A search used up its nodes before it had an exact answer."""
