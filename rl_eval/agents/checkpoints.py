"""The checkpoint file: an NPZ of plain arrays, and facts as JSON. See docs/learners.md."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.solver import Board
from c4oracle.solver.common.outputs import atomic_output

FORMAT = 1
SUFFIX = ".c4ckpt"
MAX_BYTES = 2 << 30
_FACTS = {"learner": str, "model": str, "board": str, "seed": int, "games": int, "minutes": float, "status": dict}

Arrays: TypeAlias = dict[str, NDArray[Any]]


class Checkpoint(NamedTuple):
    facts: dict[str, Any]
    arrays: Arrays

    def save(self, path: Path) -> None:
        with atomic_output(path) as file:
            np.savez(file, facts=json.dumps({"format": FORMAT} | self.facts), **self.arrays)  # type: ignore[arg-type]

    @classmethod
    def load(cls, path: Path, *, arrays: bool = True) -> "Checkpoint":
        """Nothing is unpickled, and the archive's checksums are checked."""
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise AgentError(f"{path} unpacks to more than the limit of {MAX_BYTES >> 30} GB for a checkpoint")
            with np.load(path, allow_pickle=False) as file:
                facts = json.loads(str(file["facts"]))
                if facts["format"] > FORMAT:
                    raise AgentError(
                        f"{path} has format {facts['format']}, and this c4oracle reads up to {FORMAT}; upgrade it"
                    )
                if wrong := [name for name, kind in _FACTS.items() if not isinstance(facts[name], kind)]:
                    raise TypeError(f"its {wrong[0]} has the wrong type")
                return cls(facts, {name: file[name] for name in file.files if arrays and name != "facts"})
        except AgentError:
            raise
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, MemoryError, *MISFITS) as error:
            raise damaged(path, error) from None


MISFITS = (KeyError, IndexError, TypeError, ValueError, RuntimeError)
"""What arrays or facts of the wrong kind raise when they are put to use."""


def board_in(path: Path) -> Board:
    return Board.parse(Checkpoint.load(path, arrays=False).facts["board"])


def damaged(path: Path, error: Exception) -> AgentError:
    return AgentError(f"{path} is not a c4oracle checkpoint, or is damaged: {type(error).__name__} {str(error)[:200]}")


def prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `prefixed`."""
    return {name.removeprefix(f"{prefix}/"): array for name, array in arrays.items() if name.startswith(f"{prefix}/")}
