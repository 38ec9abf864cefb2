"""A search that goes through a cache, or to a cluster."""

from contextlib import closing

import numpy as np

from c4oracle.db.cache import Cache
from c4oracle.solver import SearchTask
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.progress import poll
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.searcher import Searcher

_FEW = 64  # up to this many searches are not worth cutting into tasks


def search_and_record(task: SearchTask, searcher: Searcher, cache: Cache | None, scheduler: str | None) -> Scores:
    """The task's scores. What the cache lacks is searched in pieces, and each is recorded as it ends."""
    if cache is None and scheduler is None:
        return searcher.search(task)
    from c4oracle.db.workers import Workers

    scores = cache.lookup(task) if cache else np.full(len(task.states), NO_SCORE, np.int8)
    unknown = task.part(scores == NO_SCORE)

    def record(piece: SearchTask, found: Scores) -> None:
        scores[task.states.searchsorted(piece.states)] = found
        if cache:
            cache.add(piece, found)

    if len(unknown.states) > _FEW:
        with closing(Workers(searcher, scheduler).run([unknown])) as results:
            for result in results:
                if result:
                    record(*result)
                poll(np.count_nonzero(scores != NO_SCORE) / len(scores))
    elif len(unknown.states):
        record(unknown, searcher.search(unknown))
    return scores
