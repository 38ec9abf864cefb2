"""Keeping the searches of a long job beside its output, so that it can resume."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from c4oracle.db.cache import Cache
from c4oracle.db.oracle import Oracle
from c4oracle.db.searching import search_and_record
from c4oracle.solver import SearchTask, Truth
from c4oracle.solver.common.arrays import Scores, States
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.text import printable

_log = logging.getLogger("c4oracle")


class _CachedTruth(Truth):
    """An Oracle's answers, with its searches kept in a cache that is not its own."""

    def __init__(self, oracle: Oracle, cache: Cache) -> None:
        self.game = oracle.game
        self.threads = oracle.threads
        self._oracle = oracle
        self._cache = cache

    def stored_scores(self, states: States) -> Scores:
        return self._oracle.stored_scores(states)

    def search(self, task: SearchTask) -> Scores:
        return search_and_record(task, self._oracle.searcher, self._cache, self._oracle.scheduler)


@contextmanager
def resumable(truth: Truth, output: PathLike) -> Iterator[Truth]:
    """The same truth with a cache: its own, or one beside the output that is removed when the work is done."""
    target = Path(output).expanduser()
    is_stream = str(output) == "-" or (target.exists() and not target.is_file())
    if not isinstance(truth, Oracle) or truth.cache or is_stream or sys.platform == "win32":
        yield truth
        return
    path = target.with_name(f".{target.name[:200]}.{truth.board}.resume")
    if path.exists():
        _log.info("Resuming from %s.", printable(path))
    cache = Cache(path, truth.board)
    try:
        yield _CachedTruth(truth, cache)
    except BaseException:
        cache.save()
        if not cache.table.manifest.positions:
            path.unlink()
        raise
    path.unlink(missing_ok=True)
