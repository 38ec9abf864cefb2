"""Which database to use."""

import os
from pathlib import Path

from c4oracle.solver.common.outputs import PathLike

PACKAGED = Path(__file__).with_name("7x6.c4db")


def chosen_path(path: PathLike | None) -> Path | None:
    """The database that the user named, by argument or in `C4ORACLE_DB`."""
    named = path or os.environ.get("C4ORACLE_DB")
    return Path(named) if named else None


def database_path(path: PathLike | None) -> Path:
    """The database that the user named, or else the packaged one."""
    return chosen_path(path) or PACKAGED
