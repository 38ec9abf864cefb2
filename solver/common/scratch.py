"""Hidden files that are written beside a target, and then take its place."""

import os
import re
import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from c4oracle.solver.common.locks import LockedError, flock, is_still_at

_MOST_NAME_BYTES = 200  # a hidden name adds to it, and must stay within a file system's 255
_SCRATCH_ENDING = r"([0-9a-f]+|pack)\.tmp"
_SECONDS_UNTIL_ABANDONED = 24 * 3600


def hidden_beside(target: Path, ending: str) -> Path:
    """The path `.NAME.ENDING`."""
    name = os.fsencode(target.name)[:_MOST_NAME_BYTES].decode(errors="ignore")
    return target.with_name(f".{name}.{ending}")


def _unused_path(target: Path) -> Path:
    return hidden_beside(target, f"{os.urandom(6).hex()}.tmp")


class Scratch:
    """An empty `file` at `path`. It is locked until `close`, which tells it from one that a killed process left."""

    def __init__(self, target: Path) -> None:
        remove_abandoned(target)
        self.target = target
        while True:
            self.path = _unused_path(target)
            self.file = self.path.open("xb")
            flock(self.file, exclusive=True)
            if is_still_at(self.path, self.file):  # until it was locked, it looked abandoned to other writers
                return
            self.file.close()

    def finish(self) -> None:
        """Put its content on the disk, and give it the target's permissions."""
        self.file.flush()
        os.fsync(self.file.fileno())
        with suppress(FileNotFoundError, PermissionError):  # some file systems have no permissions to set
            shutil.copymode(self.target, self.path)

    def install(self) -> None:
        """Replace the target."""
        if sys.platform == "win32":  # it renames no open file
            self.file.close()
        self.path.replace(self.target)

    def close(self) -> None:
        """Remove it, unless it was installed."""
        with suppress(OSError):  # it tries again to write what did not fit
            self.file.close()
        self.path.unlink(missing_ok=True)


def install_together(scratches: Sequence[Scratch]) -> None:
    """Replace all the targets, or after an error none.

    No system renames several files at once. So all the old ones go before the first new one comes,
    and not even a kill leaves an old file beside a new one.
    """
    if len(scratches) == 1:
        scratches[0].install()
        return
    set_aside = {scratch.target: _unused_path(scratch.target) for scratch in scratches if scratch.target.exists()}
    with ExitStack() as undo:
        for target, path in set_aside.items():
            undo.callback(_move_back, path, target)
            target.replace(path)
        for scratch in scratches:
            undo.callback(scratch.target.unlink, missing_ok=True)
            scratch.install()
        undo.pop_all()
    for path in set_aside.values():
        path.unlink(missing_ok=True)


def _move_back(path: Path, target: Path) -> None:
    if path.exists():
        path.replace(target)


def remove_abandoned(target: Path) -> None:
    """Remove the scratch files that killed writers of a target have left."""
    pattern = re.compile(re.escape(hidden_beside(target, "").name) + _SCRATCH_ENDING)
    with suppress(PermissionError):  # a folder may be written and yet not listed
        for name in filter(pattern.fullmatch, os.listdir(target.parent)):
            with suppress(OSError, LockedError):
                _remove_unless_in_use(target.with_name(name))


def _remove_unless_in_use(path: Path) -> None:
    if sys.platform == "win32":  # it removes no open file
        path.unlink()
        return
    with path.open("rb") as file:
        is_old = time.time() - path.stat().st_mtime > _SECONDS_UNTIL_ABANDONED
        if flock(file, exclusive=False, wait=False) or is_old:
            path.unlink()
