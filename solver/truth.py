"""The Truth interface: exact answers about batches of states."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import NO_ACTION, Actions, Integers, Mask, Scores, States
from c4oracle.solver.common.errors import InputError, OutOfReachError, PositionError
from c4oracle.solver.game import Game
from c4oracle.solver.labels import Labels
from c4oracle.solver.position import Position
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE, immediate_scores
from c4oracle.solver.search.notice import notice_if_slow
from c4oracle.solver.search.task import SearchTask

Positions: TypeAlias = Sequence[Position | str] | ArrayLike
"""Positions or move strings, or an (N, height, width) array: mover +1, opponent -1, top row first."""


class Truth(ABC):
    """The exact scores of a Game's states. `Solver` and `Oracle` provide it.

    Every question comes down to `score_states`: scores clamped to a range, where a narrow range makes
    a short search. Who wins is the range -1 to 1, and "is this move best?" is a range of one.
    A provider gives `search`, and `stored_scores` and `stored_values` if it has any.
    All scores are for the player to move.

    >>> from c4oracle.db import Oracle
    >>> truth = Oracle()
    >>> truth.score_states(truth.states_of(["", "1"])).tolist()
    [1, 2]
    """

    game: Game
    threads: int
    """How many threads its searches use. Agents that play beside it use as many."""
    max_nodes: int | None = None
    """The budget of each search, if there is one. A search that passes it raises OutOfReachError."""

    @cached_property
    def board(self) -> Board:
        """The board of its game."""
        return self.game.board

    @abstractmethod
    def search(self, task: SearchTask) -> Scores:
        """The clamped scores of the task's states, which are sorted."""

    def stored_scores(self, states: States) -> Scores:
        """The scores that it holds for canonical states, and NO_SCORE for the others."""
        return np.full(len(states), NO_SCORE, np.int8)

    def stored_values(self, states: States) -> Scores | None:
        """Who wins in canonical states that have no stored score, and NO_SCORE where it does not know; or None."""
        return None

    def known_scores(self, states: States) -> Scores:
        """The scores that need no search, and NO_SCORE for the others."""
        scores = self.stored_scores(self.game.canonical(states))
        absent = np.flatnonzero(scores == NO_SCORE)
        if len(absent):
            scores[absent] = immediate_scores(self.game, states[absent])
        return scores

    def needs_search(self, states: States) -> bool:
        """Whether any of the states, or any of their moves, has no known score."""
        children, legal = self.game.children(states)
        return bool((self.known_scores(np.append(children[legal], states)) == NO_SCORE).any())

    def score_states(self, states: States, low: ArrayLike = -MAX_SCORE, high: ArrayLike = MAX_SCORE) -> Scores:
        """Exact scores, clamped to a range. Repeats and symmetric twins are searched once.

        Args:
            states: Of its game. A finished one scores 0, or the mover's loss.
            low: The least score to tell apart: one for all states, or one for each.
            high: The greatest, likewise.

        Raises:
            OutOfReachError: As soon as one of the searches has used up `max_nodes`.
        """
        return self._scores(states, low, high, may_fail=False)

    def try_score_states(self, states: States, low: ArrayLike = -MAX_SCORE, high: ArrayLike = MAX_SCORE) -> Scores:
        """As `score_states` with these `states`, `low` and `high`, but with NO_SCORE for each that is out of reach."""
        return self._scores(states, low, high, may_fail=True)

    def with_budget(self, *, among: int = 1, least: int = 1, most: int | None = None) -> Self:
        """The same tables and files, with a smaller budget for each search.

        Args:
            among: So many searches share `max_nodes`, if it has that.
            least: Each still has this many of those nodes.
            most: None has more, even if there was no budget.
        """
        share = self.max_nodes and min(self.max_nodes, max(self.max_nodes // max(among, 1), least))
        limited = copy.copy(self)
        limited.max_nodes = min(filter(None, (share, most)), default=None)
        return limited

    def prove_moves(self, states: States, nodes: int) -> tuple[Scores, Mask]:
        """The move scores of some unfinished states, and for which states all of them were proved.

        Where not every position is in reach, each state has so many `nodes` for all its moves. Whether it is proved
        then depends on nothing but the state and that number: not on the threads, a database or earlier searches.
        """
        return self.label_states(states).move_scores, np.ones(len(states), np.bool_)

    def _scores(self, states: States, low: ArrayLike, high: ArrayLike, may_fail: bool) -> Scores:
        if not len(states):
            return np.empty(0, np.int8)
        scores = self.known_scores(states)
        unknown = np.flatnonzero(scores == NO_SCORE)
        if len(unknown):
            task, places = self._task_for(states, unknown, low, high)
            task = task._replace(max_nodes=self.max_nodes, may_fail=may_fail, values=self.stored_values(task.states))
            scores[unknown] = self._searched(task)[places]
        clamped = np.minimum(np.maximum(scores, np.asarray(low, np.int8)), np.asarray(high, np.int8))
        if self.max_nodes is None or (scores != NO_SCORE).all():
            return clamped
        if not may_fail:
            raise self._out_of_reach(states[scores == NO_SCORE])
        return np.where(scores == NO_SCORE, scores, clamped)

    def _searched(self, task: SearchTask) -> Scores:
        """The task's clamped scores. Those that its `values` settle take no search."""
        least, most = task.window
        scores = least.astype(np.int8)
        is_open = least < most
        if is_open.any():
            task = task.part(is_open)
            with notice_if_slow(self.game, task):
                scores[is_open] = self.search(task)
        return scores

    def _out_of_reach(self, unsolved: States) -> OutOfReachError:
        which = f"the position '{self.game.move_strings(unsolved)[0]}'" if len(unsolved) == 1 else "a position"
        return OutOfReachError(
            f"{which} on {self.board} is out of reach: its search ran out of its {self.max_nodes:,} nodes, and no"
            " result is guessed. Later positions need fewer, and --max-nodes (max_nodes) allows more"
        )

    def _task_for(self, states: States, rows: Integers, low: ArrayLike, high: ArrayLike) -> tuple[SearchTask, Integers]:
        lows = np.broadcast_to(low, states.shape)[rows]
        highs = np.broadcast_to(high, states.shape)[rows]
        return _merged_task(self.game.canonical(states[rows]), lows, highs)

    def value_states(self, states: States) -> Scores:
        """+1 for a win, 0 for a draw and -1 for a loss. Quicker than the scores."""
        return self.score_states(states, -1, 1)

    def label_states(self, states: States, *, weak: bool = False, moves: bool = True) -> Labels:
        """The Labels of some states.

        Args:
            states: Of its game.
            weak: Find only who wins, and not how soon.
            moves: Find the move scores too.
        """
        limit = 1 if weak else MAX_SCORE
        plies = self.game.plies(states)
        if not moves:
            scores = self.score_states(states, -limit, limit)
            return Labels(self.board, plies, scores, self.game.legal(states), weak, None)
        children, legal = self.game.children(states)
        move_scores = np.full(legal.shape, NO_SCORE, np.int8)
        move_scores[legal] = -self.score_states(children[legal], -limit, limit)
        scores = move_scores.max(axis=1)
        finished = ~legal.any(axis=1)
        scores[finished] = self.score_states(states[finished], -limit, limit)
        return Labels(self.board, plies, scores, legal, weak, move_scores)

    def best_moves(self, states: States) -> Mask:
        """(N, num_actions): the actions with the highest move score. Quicker than all the move scores."""
        children, legal = self.game.children(states)
        wanted = np.broadcast_to(self.score_states(states)[:, None], legal.shape)
        best = np.zeros_like(legal)
        best[legal] = self._moves_reach(children[legal], wanted[legal])
        return best

    def first_reaching(self, states: States, scores: Scores, preference: Actions) -> Integers:
        """For each state, the first action that is good enough, or NO_ACTION if none is.

        Args:
            states: Of its game.
            scores: The least move score that will do, for each state.
            preference: (N, num_actions): each state's actions, in the order in which to try them.
        """
        children, legal = self.game.children(states)
        chosen = np.full(len(states), NO_ACTION)
        for actions in preference.T:
            rows = np.flatnonzero((chosen == NO_ACTION) & legal[np.arange(len(states)), actions])
            rows = rows[self._moves_reach(children[rows, actions[rows]], scores[rows])]
            chosen[rows] = actions[rows]
        return chosen

    def _moves_reach(self, children: States, scores: Scores) -> Mask:
        """Whether the move to each child scores at least this much. One null-window search tells."""
        return np.asarray(self.score_states(children, -scores, -scores + 1) == -scores)

    def states_of(self, positions: Positions) -> States:
        """Check positions in the forms that users hold them, and return their states.

        Args:
            positions: Positions or move strings; or an (N, height, width) array with the mover's
                stones as +1, the opponent's as -1, and the top row first.

        Raises:
            PositionError: For the first one that no game reaches. The message gives its index.
            InputError: If a Position is on another board.
        """
        return self._read(positions)[0]

    def _read(self, positions: Positions) -> tuple[States, Scores | None]:
        """The states; and their stored scores, if checking the positions has looked those up."""
        if isinstance(positions, str | Position):
            raise InputError("expected a batch of positions; put a single one in a list")
        if isinstance(positions, np.ndarray) and positions.dtype.kind in "UO" and positions.ndim == 1:
            positions = positions.tolist()
        if isinstance(positions, Sequence) and all(isinstance(item, str | Position) for item in positions):
            return self._read_list(positions), None  # type: ignore[arg-type]
        return self._read_boards(positions)  # type: ignore[arg-type]

    def _read_list(self, positions: Sequence[Position | str]) -> States:
        states = self.game.start(len(positions))
        for row, item in enumerate(positions):
            try:
                position = item if isinstance(item, Position) else Position.from_moves(str(item), self.board)
                if position.board != self.board:
                    raise InputError(f"the position is on {position.board}, but this solver is for {self.board}")
            except InputError as error:
                place = f"position {row}: " if len(positions) > 1 else ""
                raise type(error)(f"{place}{error}") from None
            states[row : row + 1] = position.to_states()
        return states

    def _read_boards(self, boards: ArrayLike) -> tuple[States, Scores]:
        """A stored position is known to be reachable, which spares the search for a history."""
        states, faults = self.game.pack(boards)
        stored = self.stored_scores(self.game.canonical(states))
        unproven = np.flatnonzero(stored == NO_SCORE)
        faults |= {int(unproven[row]): fault for row, fault in self.game.unreachable(states[unproven]).items()}
        if faults:
            raise PositionError(f"board {min(faults)}: {faults[min(faults)]}")
        return states, stored


def _merged_task(states: States, lows: Integers, highs: Integers) -> tuple[SearchTask, Integers]:
    """Each distinct state once, over the widest range asked of it; and each given state's place in the task."""
    distinct_states, places = np.unique(states, return_inverse=True)
    low = np.full(len(distinct_states), MAX_SCORE)
    high = np.full(len(distinct_states), -MAX_SCORE)
    np.minimum.at(low, places, lows)
    np.maximum.at(high, places, highs)
    return SearchTask(distinct_states, low, high), places
