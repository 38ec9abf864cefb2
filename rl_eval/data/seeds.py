"""The seed of a data set. Two sets that were made with the same default would share their positions."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from c4oracle.solver import InputError
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.outputs import PathLike, is_stream, write_text
from c4oracle.solver.common.scratch import hidden_beside

_SEED_BITS = 32
_log = logging.getLogger("c4oracle")


def fresh_seed() -> int:
    """It is logged, so that the work can be repeated."""
    seed = secrets.randbits(_SEED_BITS)
    _log.info("Drawing with --seed %s.", seed)
    return seed


@contextmanager
def seed_for(output: PathLike, given: int | None) -> Iterator[int]:
    """The seed that was given, or a fresh one. That is kept beside the output until the work is done or refused."""
    if given is not None or is_stream(output):
        yield fresh_seed() if given is None else given
        return
    path = hidden_beside(Path(output).expanduser(), "seed")
    if path.exists():
        seed = whole_number(f"seed in {path}", path.read_bytes(), 0, 2**_SEED_BITS)
        _log.info("Going on with --seed %s.", seed)
    else:
        seed = fresh_seed()
        write_text(path, str(seed))
    try:
        yield seed
    except InputError:
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)
