"""The checkpoint file: an NPZ of plain arrays, and facts as JSON. See docs/training.md."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.outputs import atomic_output

FORMAT = 2
SUFFIX = ".c4ckpt"
MAX_BYTES = 2 << 30
MISFITS = (KeyError, IndexError, TypeError, ValueError, RuntimeError)
"""What arrays or facts of the wrong kind raise when they are put to use."""
_UNREADABLE = (zipfile.BadZipFile, zlib.error, OSError, EOFError, MemoryError, *MISFITS)
_FACT_TYPES = {"learner": str, "model": str, "board": str, "seed": int, "games": int, "minutes": float, "status": dict}

Arrays: TypeAlias = dict[str, Array]


class Checkpoint(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays

    def save(self, path: Path) -> None:
        members: dict[str, Any] = {"facts": json.dumps({"format": FORMAT} | self.facts), **self.arrays}
        with atomic_output(path) as file:
            np.savez(file, **members)

    @classmethod
    def load(cls, path: Path, *, arrays: bool = True) -> "Checkpoint":
        """Nothing is unpickled, and the archive's checksums are checked."""
        try:
            _check_size(path)
            with np.load(path, allow_pickle=False) as file:
                facts = json.loads(str(file["facts"]))
                _check_facts(path, facts)
                names = [name for name in file.files if name != "facts"] if arrays else []
                return cls(facts, {name: file[name] for name in names})
        except AgentError:
            raise
        except _UNREADABLE as error:
            raise damaged(path, error) from None


def _check_size(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise AgentError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GB for a checkpoint")


def _check_facts(path: Path, facts: dict[str, Any]) -> None:
    if facts["format"] > FORMAT:
        raise AgentError(f"{path} has format {facts['format']}, and this c4oracle reads up to {FORMAT}; upgrade it")
    for name, kind in _FACT_TYPES.items():
        if not isinstance(facts[name], kind):
            raise TypeError(f"its {name} has the wrong type")
    if not isinstance(facts.get("settings", {}), dict):
        raise TypeError("its settings have the wrong type")


def board_in(path: Path) -> Board:
    """The board of a checkpoint, without reading its arrays."""
    return Board.parse(Checkpoint.load(path, arrays=False).facts["board"])


def damaged(path: Path, error: Exception) -> AgentError:
    return AgentError(f"{path} is not a c4oracle checkpoint, or is damaged: {type(error).__name__} {str(error)[:200]}")


def with_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The arrays, named as if in a folder."""
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under_prefix(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `with_prefix`. Other arrays are left out."""
    folder = f"{prefix}/"
    return {name.removeprefix(folder): array for name, array in arrays.items() if name.startswith(folder)}
