"""Errors about database files and clusters."""

from c4oracle.solver.common.errors import C4OracleError


class DatabaseError(C4OracleError):
    """A database is damaged or cannot be written. A missing or foreign file is an InputError."""


class DatabaseWriteError(DatabaseError):
    """A sound file cannot be written, as on a full disk."""


class ClusterError(C4OracleError):
    """A cluster stopped answering."""


class DamageError(Exception):
    """Raised where the file's name is not known; `storage` turns it into a DatabaseError."""


class NewerFormatError(Exception):
    """Carries the format's number; `storage` turns it into an InputError with the file's name."""
