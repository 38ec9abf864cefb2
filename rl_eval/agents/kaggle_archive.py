"""Unpacking a Kaggle `submission.tar.gz`."""

import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver.common.text import quoted

MAX_BYTES = 1 << 30
MAX_ENTRIES = 10_000
_SUFFIXES = (".tar.gz", ".tgz")
_MAIN = "main.py"
_OWNER_ONLY = 0o700
_READ_AND_WRITE = 0o600


def is_archive(path: Path) -> bool:
    """Whether it is named as a packed submission is."""
    return path.name.lower().endswith(_SUFFIXES)


def unpack(path: Path, folder: Path) -> Path:
    """Write the files of the archive at `path` under `folder`, and return its `main.py`."""
    try:
        with tarfile.open(path) as archive:
            for entry in _checked_entries(archive, path):
                _write(archive, entry, folder / entry.name)
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise AgentError(f"{path} cannot be unpacked as a tar.gz archive: {quoted(str(error))}") from None
    if not (folder / _MAIN).is_file():
        raise AgentError(f"{path} has no {_MAIN} at its top level, which is what Kaggle runs")
    return folder / _MAIN


def _checked_entries(archive: tarfile.TarFile, path: Path) -> list[tarfile.TarInfo]:
    entries: list[tarfile.TarInfo] = []
    size = 0
    for entry in archive:
        name = PurePosixPath(entry.name)
        if name.is_absolute() or ".." in name.parts:
            raise AgentError(f"{path} holds {quoted(entry.name)}, which is outside the archive's folder")
        if not (entry.isfile() or entry.isdir()):
            raise AgentError(f"{path} holds {quoted(entry.name)}, which is a link or a device; pack plain files")
        entries.append(entry)
        size += entry.size
        if size > MAX_BYTES or len(entries) > MAX_ENTRIES:
            raise AgentError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes or {MAX_ENTRIES:,} files")
    return entries


def _write(archive: tarfile.TarFile, entry: tarfile.TarInfo, target: Path) -> None:
    content = archive.extractfile(entry)
    if content is None:
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with content, target.open("wb") as file:
        shutil.copyfileobj(content, file)
    target.chmod((entry.mode & _OWNER_ONLY) | _READ_AND_WRITE)  # a submission may bring a program to run
