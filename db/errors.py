"""Errors about database files."""

from c4oracle.solver.common.errors import C4OracleError


class DatabaseError(C4OracleError):
    """A database is damaged or cannot be written. A missing or foreign file is an InputError."""


class DamageError(Exception):
    """Raised where the file's name is not known; `storage` turns it into a DatabaseError."""
