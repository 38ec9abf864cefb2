"""Exact answers by search."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import numpy as np

from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.arrays import Mask, Scores, States
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.errors import SearchTimeoutError
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.resources import DEFAULT_MEMORY
from c4oracle.solver.games import bitboards, game_for, single
from c4oracle.solver.labels import Labels
from c4oracle.solver.position import Position
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE, immediate_scores
from c4oracle.solver.search.searcher import Searcher
from c4oracle.solver.search.task import SearchTask
from c4oracle.solver.truth import Positions, Truth

DEFAULT_MAX_NODES = 30_000_000
_LARGEST_BUDGET = 10**18


def _checked_budget(board: Board, max_nodes: int | None) -> int | None:
    if max_nodes is None:
        return None if board.is_all_in_reach else DEFAULT_MAX_NODES
    return whole_number("most nodes", max_nodes, 0, _LARGEST_BUDGET) or None


class Solver(Truth):
    """Solves positions of one board size by search alone. `c4oracle.db.Oracle` adds the database.

    Scores are for the player to move. A Solver may be shared by threads, inherited by a fork and
    pickled (without its table). Numba is imported by the first search, and Ctrl-C stops any search.

    A method that takes a `position` takes a Position or a move string. It raises PositionError for an
    illegal move string, and InputError for a Position on another board.

    Args:
        board: The board size.
        threads: The threads to search with. The default is the usable cores.
        memory: The size of the transposition table, such as `"1GB"`. A bare number counts megabytes.
        max_nodes: The budget of each search, or 0 for none. By default there is one of 30 million where
            `Board.is_all_in_reach` is false.

    Raises:
        InputError: For an impossible board, number of threads, amount of memory or budget.

    >>> Solver().move_scores("55466554422442623")
    [-4, 0, -4, -4, 0, -7, -12]
    """

    def __init__(
        self,
        board: Board | str = STANDARD,
        *,
        threads: int | None = None,
        memory: int | str = DEFAULT_MEMORY,
        max_nodes: int | None = None,
    ) -> None:
        self.game = game_for(Board.parse(board))
        self.searcher = Searcher(self.board, threads, memory)
        self.max_nodes = _checked_budget(self.board, max_nodes)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} for {self.board}>"

    @property
    def threads(self) -> int:
        """How many threads its searches use. It may be set."""
        return self.searcher.threads

    @threads.setter
    def threads(self, count: int) -> None:
        self.searcher.threads = count

    @property
    def nodes(self) -> int:
        """Positions that the searches so far have expanded."""
        return self.searcher.nodes

    def search(self, task: SearchTask) -> Scores:
        return self.searcher.search(task)

    def prove_moves(self, states: States, nodes: int) -> tuple[Scores, Mask]:
        if self.board.is_all_in_reach:
            return super().prove_moves(states, nodes)
        children, legal = self.game.children(states)
        scores_after = np.full(legal.shape, NO_SCORE, np.int8)
        scores_after[legal] = immediate_scores(self.game, children[legal])
        needs_search = legal & (scores_after == NO_SCORE)
        ends = needs_search.sum(axis=1).cumsum().tolist()
        groups = [slice(start, end) for start, end in pairwise([0, *ends])]
        task = SearchTask(children[needs_search], np.array([-MAX_SCORE]), np.array([MAX_SCORE]))
        scores_after[needs_search] = self.searcher.search_apart(task, groups, nodes)
        is_proved = (scores_after != NO_SCORE).sum(axis=1) == legal.sum(axis=1)
        return -scores_after, is_proved  # NO_SCORE is its own negative

    def stored_score(self, key: int, occupied: int) -> int:
        """`stored_scores` for one `key`, folded or not, whose filled cells are `occupied`. For c4oracle's own use."""
        return NO_SCORE

    def search_briefly(self, key: int, low: int, high: int) -> int:
        """The score of `key` between `low` and `high`, or NO_SCORE if it takes long. For c4oracle's own use."""
        return self.searcher.search_briefly(key, low, high)

    @contextmanager
    def time_limit(self, seconds: float) -> Iterator[None]:
        """A block in which this thread's searches may take only so long.

        Args:
            seconds: Counted from the start of the block.

        Raises:
            SearchTimeoutError: From a search that is still running when the time is up.
        """
        deadline = time.monotonic() + seconds

        def check_time(_: float | None) -> None:
            if time.monotonic() > deadline:
                raise SearchTimeoutError(f"the search did not end within {seconds:g} s")

        with watching(check_time):
            yield

    def score(self, position: Position | str) -> int:
        """The exact score of `position`. In a finished game: 0, or the mover's loss.

        >>> Solver().score("226744515337")
        7
        """
        return self._score_of(self._key_of(position), -MAX_SCORE, MAX_SCORE)

    def value(self, position: Position | str) -> int:
        """+1 if `position` is won, 0 if it is drawn and -1 if it is lost. Quicker than the score."""
        return self._score_of(self._key_of(position), -1, 1)

    def move_scores(self, position: Position | str) -> list[int | None]:
        """The score that the mover gets by each action in `position`; None where it is illegal."""
        children = self.game.children_of(self._key_of(position))
        scores = self._scores_of(children, -MAX_SCORE, MAX_SCORE)
        return [-scores[action] if action in scores else None for action in range(self.game.num_actions)]

    def best_actions(self, position: Position | str) -> list[int]:
        """The actions with the highest move score in `position`, left to right. Quicker than all the move scores.

        >>> Solver().best_actions("55466554422442623")
        [1, 4]
        """
        key = self._key_of(position)
        score = self._score_of(key, -MAX_SCORE, MAX_SCORE)
        scores_after = self._scores_of(self.game.children_of(key), -score, 1 - score)
        return [action for action, score_after in scores_after.items() if score_after == -score]

    def line(self, position: Position | str, *, search: bool = True) -> list[int]:
        """The actions of perfect play to the end of the game, taking the most central of equal moves.

        Args:
            position: Where the line starts.
            search: If false, it stops where an Oracle's database cannot tell the next move.
        """
        key = self._key_of(position)
        if not search and self._known_score(key) == NO_SCORE:
            return []
        score = self._score_of(key, -MAX_SCORE, MAX_SCORE)
        line: list[int] = []
        while children := self.game.children_of(key):
            for action in (action for action in self.game.centre_first if action in children):
                if not search and self._known_score(children[action]) == NO_SCORE:
                    return line
                if self._reaches(children[action], score):
                    break
            line.append(action)
            key = children[action]
            score = -score
        return line

    def label(self, positions: Positions, *, weak: bool = False, moves: bool = True) -> Labels:
        """Label a batch, on all threads. Repeats and mirror twins are solved once.

        Args:
            positions: Positions or move strings; or an (N, height, width) array with the mover's
                stones as +1, the opponent's as -1, and the top row first.
            weak: Find only who wins, and not how soon.
            moves: Find the move scores too.

        Raises:
            PositionError: For the first position that no game reaches. The message gives its index.

        >>> Solver().label(["226744515337", "1212121"], moves=False).scores.tolist()
        [7, -18]
        """
        states, stored = self._read(positions)
        if moves or stored is None:
            return self.label_states(states, weak=weak, moves=moves)
        limit = 1 if weak else MAX_SCORE
        scores = stored.clip(-limit, limit)
        absent = np.flatnonzero(stored == NO_SCORE)
        scores[absent] = self.score_states(states[absent], -limit, limit)
        return Labels(self.board, self.game.plies(states), scores, self.game.legal(states), weak, None)

    # One position at a time, on Python ints. NumPy takes as long for a batch of one as for hundreds.

    def _key_of(self, position: Position | str) -> int:
        if isinstance(position, Position) and (position.board is self.board or position.board == self.board):
            return position.key
        has_quick_path = isinstance(position, str) and self.board.is_tuned
        key = single.key_of_moves(self.board, str(position)) if has_quick_path else None
        return self.game.key_of(self.states_of([position])) if key is None else key

    def _known_score(self, key: int) -> int:
        if not self.board.is_tuned:
            return int(self.known_scores(self.game.state_of(key))[0])
        occupied = bitboards.filled(self.board, key)
        score = self.stored_score(key, occupied)
        if score != NO_SCORE:
            return score
        immediate_score = single.immediate_score(self.board, key, occupied)
        return NO_SCORE if immediate_score is None else immediate_score

    def _score_of(self, key: int, low: int, high: int) -> int:
        score = self._known_score(key)
        if score == NO_SCORE:
            score = self.search_briefly(key, low, high)
        if score == NO_SCORE:
            score = int(self.score_states(self.game.state_of(key), low, high)[0])
        return min(max(score, low), high)

    def _reaches(self, child: int, score: int) -> bool:
        """Whether the move to this child scores at least so much. One null-window search tells."""
        return self._score_of(child, -score, 1 - score) == -score

    def _scores_of(self, keys: dict[int, int], low: int, high: int) -> dict[int, int]:
        """By action. Once a search proves long, the rest go with it as one batch, which all threads share."""
        scores = {action: self._known_score(key) for action, key in keys.items()}
        unknown = [action for action, score in scores.items() if score == NO_SCORE]
        while unknown and (score := self.search_briefly(keys[unknown[0]], low, high)) != NO_SCORE:
            scores[unknown.pop(0)] = score
        if unknown:
            found = self.score_states(
                np.concatenate([self.game.state_of(keys[action]) for action in unknown]), low, high
            )
            scores.update(zip(unknown, found.tolist(), strict=True))
        return {action: min(max(score, low), high) for action, score in scores.items()}
