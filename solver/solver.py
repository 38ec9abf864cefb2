"""Exact answers by search."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver import keys as rules
from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.errors import InputError, SearchTimeoutError
from c4oracle.solver.keys import KeyArray, Mask, ScoreArray
from c4oracle.solver.labels import Labels
from c4oracle.solver.position import Position
from c4oracle.solver.resources import MB, memory_bytes, thread_count
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE, immediate_scores
from c4oracle.solver.validation import keys_of

if TYPE_CHECKING:
    from c4oracle.solver.engine import Engine

DEFAULT_MEMORY = "128MB"
LEAST_MEMORY = 4 * MB
Positions: TypeAlias = Sequence[Position | str] | ArrayLike

_checks: ContextVar[tuple[Callable[[], None], ...]] = ContextVar("checks", default=())
_report: ContextVar[Callable[[float], None] | None] = ContextVar("report", default=None)


@contextmanager
def watching(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` some 20 times a second during this thread's searches. It stops them by raising."""
    token = _checks.set((*_checks.get(), check))
    try:
        yield
    finally:
        _checks.reset(token)


@contextmanager
def reporting(report: Callable[[float], None] | None) -> Iterator[None]:
    """Call `report` now and then with the share of this thread's current batch of searches that is done."""
    token = _report.set(report)
    try:
        yield
    finally:
        _report.reset(token)


def poll(share: Callable[[], float] | None = None) -> None:
    if share and (report := _report.get()):
        report(share())
    for check in _checks.get():
        check()


class Solver:
    """Solves positions of one board size by search alone. `c4oracle.db.Oracle` adds the database.

    Scores are for the player to move. A Solver may be shared by threads, inherited by a fork and
    pickled (without its table). Numba is imported by the first search, and Ctrl-C stops any search.

    `threads` defaults to the usable cores. `memory` is the size of the transposition table.
    """

    def __init__(
        self, board: Board | str = STANDARD, *, threads: int | None = None, memory: int | str = DEFAULT_MEMORY
    ) -> None:
        self.board = Board.parse(board)
        self.threads = thread_count(threads)
        self._table_bytes = memory_bytes(memory, LEAST_MEMORY)
        self._engine: Engine | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_engine": None}

    @property
    def nodes(self) -> int:
        """Positions that the searches so far have expanded."""
        return self._engine.nodes if self._engine else 0

    @contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """Within this block, searches by this thread raise SearchTimeoutError once the time is up."""
        deadline = time.monotonic() + seconds

        def check() -> None:
            if time.monotonic() > deadline:
                raise SearchTimeoutError(f"the search did not end within {seconds:g} s")

        with watching(check):
            yield

    def score(self, position: Position | str) -> int:
        """The exact score of a position or move string. In a finished game: 0, or the mover's loss."""
        return int(self._scores(self._keys([position]))[0])

    def value(self, position: Position | str) -> int:
        """+1 for a win, 0 for a draw, -1 for a loss. Quicker than the score."""
        return int(self._scores(self._keys([position]), -1, 1)[0])

    def move_scores(self, position: Position | str) -> list[int | None]:
        """The score that the mover gets by each action; None where it is illegal."""
        row = self._label(self._keys([position])).move_scores[0]
        return [None if score == NO_SCORE else int(score) for score in row]

    def best_actions(self, position: Position | str) -> list[int]:
        """The actions with the highest move score, left to right. Quicker than all the move scores."""
        return [int(action) for action in np.flatnonzero(self._best(self._keys([position]))[0])]

    def line(self, position: Position | str, *, search: bool = True) -> list[int]:
        """Actions of perfect play to the end of the game, taking the most central of equal moves.

        With `search=False` it stops at the first position whose moves an Oracle's database lacks.
        """
        key, actions = self._keys([position]), list[int]()
        score = self._scores(key) if search else self._known(rules.folded(self.board, key))
        while not rules.finished(self.board, key)[0] and (search or not self._needs_search(int(key[0]))):
            action = self._first_reaching(key, score, np.array([self.board.centre_first]))
            actions.append(int(action[0]))
            key, score = rules.children(self.board, key)[0][0, action], -score
        return actions

    def label(self, positions: Positions, *, weak: bool = False, moves: bool = True) -> Labels:
        """Label a batch, on all threads. Repeats and mirror twins are solved once.

        `positions` holds Positions or move strings, or is an (N, height, width) array with the mover
        +1, the opponent -1 and the top row first. `weak` finds only who wins, and `moves=False`
        leaves out the move scores. Raises PositionError, naming the first impossible position.
        """
        keys, stored = self._read(positions)
        return self._label(keys, weak, moves, stored)

    # The methods below work on arrays of keys. They are for c4oracle's own packages.

    def _keys(self, positions: Positions) -> KeyArray:
        return self._read(positions)[0]

    def _read(self, positions: Positions) -> tuple[KeyArray, ScoreArray | None]:
        """The keys; and their stored scores, if checking the positions has looked those up."""
        if isinstance(positions, str | Position):
            raise InputError("expected a batch of positions; put a single one in a list")
        if isinstance(positions, np.ndarray) and positions.dtype.kind in "UO" and positions.ndim == 1:
            positions = positions.tolist()
        if not isinstance(positions, Sequence) or not all(isinstance(item, str | Position) for item in positions):
            return self._read_array(positions)  # type: ignore[arg-type]
        keys = np.empty(len(positions), np.int64)
        for index, item in enumerate(positions):
            try:
                position = item if isinstance(item, Position) else Position.from_moves(str(item), self.board)
                if position.board != self.board:
                    raise InputError(f"the position is on {position.board}, but this solver is for {self.board}")
            except InputError as error:
                raise type(error)(f"position {index}: {error}" if len(keys) > 1 else str(error)) from None
            keys[index] = position.key
        return keys, None

    def _read_array(self, boards: ArrayLike) -> tuple[KeyArray, ScoreArray | None]:
        return keys_of(self.board, boards), None

    def _label(
        self, keys: KeyArray, weak: bool = False, moves: bool = True, stored: ScoreArray | None = None
    ) -> Labels:
        limit, move_scores = 1 if weak else MAX_SCORE, None
        legal = rules.legal(self.board, keys)
        if moves:
            move_scores = np.full(legal.shape, NO_SCORE, np.int8)
            move_scores[legal] = -self._scores(rules.children(self.board, keys)[0][legal], -limit, limit)
            scores, over = move_scores.max(axis=1), ~legal.any(axis=1)
            scores[over] = self._scores(keys[over], -limit, limit)
        elif stored is None:
            scores = self._scores(keys, -limit, limit)
        else:
            scores, absent = stored.clip(-limit, limit), np.flatnonzero(stored == NO_SCORE)
            scores[absent] = self._scores(keys[absent], -limit, limit)
        return Labels(self.board, rules.plies(self.board, keys), scores, legal, weak, move_scores)

    def _best(self, keys: KeyArray) -> Mask:
        """No move beats the position's score, so one null-window search tells if a move reaches it."""
        after, legal = rules.children(self.board, keys)
        target = np.broadcast_to(-self._scores(keys)[:, None], legal.shape)[legal]
        best = np.zeros_like(legal)
        best[legal] = self._scores(after[legal], target, target + 1) == target
        return best

    def _first_reaching(self, keys: KeyArray, scores: ScoreArray, preference: KeyArray) -> KeyArray:
        """For each unfinished position, the first action in its row of `preference` that scores at least `scores`."""
        after, legal = rules.children(self.board, keys)
        chosen = np.full(len(keys), -1)
        for actions in preference.T:
            rows = np.flatnonzero((chosen < 0) & legal[np.arange(len(keys)), actions])
            target = -scores[rows]
            rows = rows[self._scores(after[rows, actions[rows]], target, target + 1) == target]
            chosen[rows] = actions[rows]
        return chosen

    def _scores(self, keys: KeyArray, low: ArrayLike = -MAX_SCORE, high: ArrayLike = MAX_SCORE) -> ScoreArray:
        """Scores clamped to [low, high]. A narrow range makes a short search."""
        if not len(keys):
            return np.empty(0, np.int8)
        keys = rules.folded(self.board, keys)
        scores = self._known(keys)
        rest = np.flatnonzero(scores == NO_SCORE)
        if len(rest):
            # Each distinct position is searched once, over the widest range asked of it.
            lows, highs = (np.broadcast_to(limit, keys.shape)[rest] for limit in (low, high))
            unique, where = np.unique(keys[rest], return_inverse=True)
            floor, ceiling = np.full(len(unique), MAX_SCORE), np.full(len(unique), -MAX_SCORE)
            np.minimum.at(floor, where, lows)
            np.maximum.at(ceiling, where, highs)
            scores[rest] = self._search(unique, floor, ceiling)[where]
        return np.minimum(np.maximum(scores, np.asarray(low, np.int8)), np.asarray(high, np.int8))

    def _known(self, keys: KeyArray) -> ScoreArray:
        """The scores of folded keys that need no search, and NO_SCORE for the others."""
        return immediate_scores(self.board, keys)

    def _needs_search(self, key: int) -> bool:
        """Whether a position or any of its moves has no known score."""
        after, legal = rules.children(self.board, np.array([key]))
        return bool((self._known(rules.folded(self.board, np.append(after[legal], key))) == NO_SCORE).any())

    def _search(self, keys: KeyArray, low: KeyArray, high: KeyArray) -> ScoreArray:
        """Clamped scores of distinct, unfinished positions."""
        return self._search_some(keys, low, high, math.inf)

    def _search_some(self, keys: KeyArray, low: KeyArray, high: KeyArray, seconds: float) -> ScoreArray:
        """Once it has run this long and solved a position, it leaves the rest as NO_SCORE."""
        from c4oracle.solver.engine import make_jobs

        engine, jobs, deadline = self._start(), make_jobs(keys, low, high), time.monotonic() + seconds

        def go_on() -> bool:
            poll(lambda: float(np.mean(jobs[:, -1] != NO_SCORE)))
            return time.monotonic() < deadline or bool((jobs[:, -1] == NO_SCORE).all())

        engine.run(jobs, self.threads, go_on)
        return jobs[:, -1].astype(np.int8)

    def _start(self) -> "Engine":
        from c4oracle.solver.engine import Engine

        engine = self._engine
        if engine is None:  # two threads may both make one; the spare is dropped after its search
            engine = self._engine = Engine(self.board, self._table_bytes)
        return engine
