"""The database of exact scores, its builder, and the Oracle that answers from it."""

from c4oracle.db.builder import build
from c4oracle.db.errors import DatabaseError
from c4oracle.db.exporting import export
from c4oracle.db.oracle import Oracle
from c4oracle.db.summary import Info, info
from c4oracle.db.verification import Verification, verify

__all__ = ["DatabaseError", "Info", "Oracle", "Verification", "build", "export", "info", "verify"]
