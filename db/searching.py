"""A search that goes through a cache, or to a cluster."""

from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from c4oracle.db.cache import Cache
from c4oracle.solver import Board, SearchTask, game_for
from c4oracle.solver.common.arrays import Mask, Scores
from c4oracle.solver.common.progress import poll
from c4oracle.solver.scores import NO_SCORE
from c4oracle.solver.search.searcher import Searcher

if TYPE_CHECKING:
    from c4oracle.db.cluster import Cluster

_FEW = 64  # up to this many searches are not worth sending to a cluster
_QUICK_EMPTY_CELLS = 16


def first_uncached_ply(board: Board) -> int:
    """From this ply on, the tuned search is quicker than a look-up and a record."""
    return board.cells - _QUICK_EMPTY_CELLS if board.is_tuned else board.cells


def search_briefly_and_record(key: int, low: int, high: int, searcher: Searcher, cache: Cache) -> int:
    """`Searcher.search_briefly`, through a cache."""
    folded = cache.table.folded(key)
    score = cache.lookup_one(folded, low, high)
    if score == NO_SCORE:
        score = searcher.search_briefly(key, low, high)
        if score != NO_SCORE:
            cache.add_one(folded, low, high, score)
    return score


def search_and_record(task: SearchTask, searcher: Searcher, cache: Cache | None, cluster: "Cluster | None") -> Scores:
    """The task's scores. What the cache lacks is searched, and recorded as the results come in."""
    game = game_for(searcher.board)
    is_cached = game.plies(task.states) < first_uncached_ply(game.board)
    if cluster is None and (cache is None or not is_cached.any()):
        return searcher.search(task)
    answers = _Answers(task, cache, is_cached)
    unknown = task.part(answers.scores == NO_SCORE)
    if cluster is not None and len(unknown.states) > _FEW:
        _search_on_cluster(unknown, searcher, cluster, answers)
    elif len(unknown.states):
        _search_here(unknown, searcher, answers)
    return answers.scores


class _Answers:
    """A task's scores so far, starting with those in the cache."""

    def __init__(self, task: SearchTask, cache: Cache | None, is_cached: Mask) -> None:
        self.scores = np.full(len(task.states), NO_SCORE, np.int8)
        if cache:
            self.scores[is_cached] = cache.lookup(task.part(is_cached))
        self._is_cached = is_cached
        self._states = task.states
        self._cache = cache

    def record(self, piece: SearchTask, found: Scores) -> None:
        rows = self._states.searchsorted(piece.states)
        self.scores[rows] = found
        if self._cache:
            is_cached = self._is_cached[rows]
            self._cache.add(piece.part(is_cached), found[is_cached])

    def report(self) -> None:
        poll(np.count_nonzero(self.scores != NO_SCORE) / len(self.scores))


def _search_here(task: SearchTask, searcher: Searcher, answers: _Answers) -> None:
    """One unbroken search, as with no cache. The thread that waits for it records what the others have solved."""
    jobs = searcher.prepare().jobs_for(task)
    is_recorded = np.zeros(len(jobs), np.bool_)

    def record_news() -> None:
        is_news = (jobs["result"] != NO_SCORE) & ~is_recorded
        answers.record(task.part(is_news), jobs["result"][is_news].astype(np.int8))
        is_recorded[is_news] = True

    def go_on() -> bool:
        record_news()
        answers.report()
        return True

    try:
        searcher.run(task, jobs, go_on)
    finally:
        record_news()


def _search_on_cluster(task: SearchTask, searcher: Searcher, cluster: "Cluster", answers: _Answers) -> None:
    from c4oracle.db.cluster import Workers

    with closing(Workers(searcher, cluster).run([task])) as results:
        for result in results:
            if result:
                answers.record(*result)
            answers.report()
