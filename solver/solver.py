"""Exact answers by search."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.errors import SearchTimeoutError
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.resources import DEFAULT_MEMORY
from c4oracle.solver.games import game_for
from c4oracle.solver.labels import Labels
from c4oracle.solver.position import Position
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE
from c4oracle.solver.search.searcher import Searcher
from c4oracle.solver.search.task import SearchTask
from c4oracle.solver.truth import Positions, Truth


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

    Raises:
        InputError: For an impossible board, number of threads or amount of memory.

    >>> Solver().move_scores("55466554422442623")
    [-4, 0, -4, -4, 0, -7, -12]
    """

    def __init__(
        self, board: Board | str = STANDARD, *, threads: int | None = None, memory: int | str = DEFAULT_MEMORY
    ) -> None:
        self.game = game_for(Board.parse(board))
        self.searcher = Searcher(self.board, threads, memory)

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
        return int(self.score_states(self.states_of([position]))[0])

    def value(self, position: Position | str) -> int:
        """+1 if `position` is won, 0 if it is drawn and -1 if it is lost. Quicker than the score."""
        return int(self.value_states(self.states_of([position]))[0])

    def move_scores(self, position: Position | str) -> list[int | None]:
        """The score that the mover gets by each action in `position`; None where it is illegal."""
        scores = self.label_states(self.states_of([position])).move_scores[0]
        return [None if score == NO_SCORE else score for score in scores.tolist()]

    def best_actions(self, position: Position | str) -> list[int]:
        """The actions with the highest move score in `position`, left to right. Quicker than all the move scores.

        >>> Solver().best_actions("55466554422442623")
        [1, 4]
        """
        best = self.best_moves(self.states_of([position]))[0]
        return [int(action) for action in np.flatnonzero(best)]

    def line(self, position: Position | str, *, search: bool = True) -> list[int]:
        """The actions of perfect play to the end of the game, taking the most central of equal moves.

        Args:
            position: Where the line starts.
            search: If false, it stops at the first position whose moves an Oracle's database lacks.
        """
        states = self.states_of([position])
        scores = self.score_states(states) if search else self.known_scores(states)
        preference = np.array([self.game.centre_first])
        line = []
        while not self.game.finished(states)[0] and (search or not self.needs_search(states)):
            actions = self.first_reaching(states, scores, preference)
            line.append(int(actions[0]))
            states = self.game.play(states, actions)
            scores = -scores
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
