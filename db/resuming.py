"""Keeping the searches of a long job beside its output, so that it can resume."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from c4oracle.db.cache import Cache
from c4oracle.db.oracle import Oracle
from c4oracle.db.searching import search_and_record
from c4oracle.solver import Board, SearchTask, Truth
from c4oracle.solver.common.arrays import Mask, Scores, States
from c4oracle.solver.common.outputs import PathLike, is_stream, sole_writer
from c4oracle.solver.common.scratch import hidden_beside
from c4oracle.solver.common.text import printable

_log = logging.getLogger("c4oracle")


class _CachedTruth(Truth):
    """An Oracle's answers, with its searches kept in a cache that is not its own."""

    def __init__(self, oracle: Oracle, cache: Cache) -> None:
        self.game = oracle.game
        self.threads = oracle.threads
        self.max_nodes = oracle.max_nodes
        self._oracle = oracle
        self._cache = cache

    def stored_scores(self, states: States) -> Scores:
        return self._oracle.stored_scores(states)

    def stored_values(self, states: States) -> Scores | None:
        return self._oracle.stored_values(states)

    def prove_moves(self, states: States, nodes: int) -> tuple[Scores, Mask]:
        if self.board.is_all_in_reach:
            return super().prove_moves(states, nodes)
        return self._oracle.prove_moves(states, nodes)  # what is proved must not depend on a cache

    def search(self, task: SearchTask) -> Scores:
        return search_and_record(task, self._oracle.searcher, self._cache, self._oracle.cluster)


@contextmanager
def resumable(truth: Truth, output: PathLike) -> Iterator[Truth]:
    """A block for the one process that may work on an output.

    It gives the same truth with a cache: its own, or one beside the output that is removed when the work is done.
    A board without keys has no cache, so its work starts afresh.

    Raises:
        InputError: If another process is working on the output.
    """
    if is_stream(output):
        yield truth
        return
    target = Path(output).expanduser()
    with sole_writer(target.resolve(), f"writing {output}"):
        if isinstance(truth, Oracle) and not truth.cache and truth.board.has_keys:
            board_name = str(truth.board).replace(":", "-")  # Windows allows no colon
            with _resume_file(hidden_beside(target, f"{board_name}.resume"), truth.board) as cache:
                yield _CachedTruth(truth, cache)
        else:
            yield truth


@contextmanager
def _resume_file(path: Path, board: Board) -> Iterator[Cache]:
    if path.exists():
        _log.info("Resuming from %s.", printable(path))
    cache = Cache(path, board)
    try:
        yield cache
    except BaseException:
        cache.save()
        if not cache.table.manifest.positions:
            path.unlink(missing_ok=True)
        raise
    cache.discard_unsaved()
    path.unlink(missing_ok=True)
