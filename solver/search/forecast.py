"""How long searches will take on a large board, and a warning when that is long.

A search's cost grows by a steady factor with each ply of depth. So a second spent on late positions
gives the order of magnitude for early ones. `python -m benchmarks.forecasts` compares it with real searches.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from time import monotonic, thread_time

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, States
from c4oracle.solver.common.progress import watching
from c4oracle.solver.common.text import counted
from c4oracle.solver.game import Game
from c4oracle.solver.games import game_for
from c4oracle.solver.patience import in_words, is_large, once_slow
from c4oracle.solver.scores import MAX_SCORE
from c4oracle.solver.search.searcher import Searcher
from c4oracle.solver.search.task import SearchTask

GROWTH_PER_PLY = 1.7
LONG_SECONDS = 60.0
"""Of one core, for one batch. A command may search hundreds of batches."""
_OVERRUN_SECONDS = 8.0  # by the clock, over all batches: a forecast can be far too low, and knows only its own
_LEAST_EARLY_DEPTH = 38

_TRIAL_GAMES = 128
_TRIAL_NODES = 8_000_000  # about a second, in which Ctrl-C goes unheard
_NODES_FOR_ONE_TRIAL = 2_000_000  # so that one freak position cannot make the whole estimate
_TRIAL_MEMORY = "16MB"

_log = logging.getLogger("c4oracle")
_boards_warned_of: set[Board] = set()
_seconds_on_early_positions: defaultdict[Board, float] = defaultdict(float)


def core_seconds(game: Game, task: SearchTask) -> float:
    """A rough estimate of the task's CPU time. The first for a board takes about a second."""
    if not len(task.states):
        return 0.0
    is_weak = bool((task.high - task.low <= 2).all())
    return _seconds_per_unit(game.board, is_weak) * float((GROWTH_PER_PLY ** _depths(game, task)).sum())


def _depths(game: Game, task: SearchTask) -> Integers:
    """The plies that each search may have to look ahead."""
    empty = game.max_plies - game.plies(task.states)
    distance_from_draw = np.maximum(task.low, -task.high).clip(min=0)
    return np.asarray(empty - 2 * distance_from_draw)  # each point of score brings the deadline two plies nearer


@cache
def _seconds_per_unit(board: Board, is_weak: bool) -> float:
    """Times ever earlier positions until the nodes run out. A search of depth D is GROWTH_PER_PLY ** D units.

    It has its own table and counts its own thread's time, so it may run beside the search that it is for.
    """
    from c4oracle.solver.search.engine import Engine, make_jobs

    engine = Searcher(board, 1, _TRIAL_MEMORY).prepare()
    assert isinstance(engine, Engine)
    limit = 1 if is_weak else MAX_SCORE
    units = 0.0
    began = thread_time()
    for ply, states in reversed(list(enumerate(_quiet_games(game_for(board))))):
        for job in make_jobs(states, -limit, limit)[:, None]:
            engine.attempt(job, _NODES_FOR_ONE_TRIAL)
            units += GROWTH_PER_PLY ** (board.cells - ply)
            if engine.nodes > _TRIAL_NODES:
                return (thread_time() - began) / units
    return (thread_time() - began) / units


def _quiet_games(game: Game) -> Iterator[States]:
    """The positions of seeded random games, ply by ply. No move allows a win in one."""
    rng = np.random.default_rng(0)
    states = game.start(_TRIAL_GAMES)
    while len(states):
        yield np.unique(states)
        children, legal = game.children(states)
        is_quiet = legal.copy()
        is_quiet[legal] = ~game.finished(children[legal]) & ~game.can_win(children[legal])
        actions = np.where(is_quiet, rng.random(legal.shape), -1).argmax(axis=1)
        rows = np.flatnonzero(is_quiet.any(axis=1))
        states = children[rows, actions[rows]]


@contextmanager
def warning_if_long(game: Game, task: SearchTask) -> Iterator[None]:
    """A block for the task's search, which it never stops. A process warns once for each board."""
    may_run_long = is_large(game.board) or not (game.board.is_all_in_reach or task.may_fail)
    if not may_run_long or game.board in _boards_warned_of:
        yield
        return
    in_hand = f"the {counted(len(task.states), 'position')} now in hand"

    def warn_if_forecast_long(share_done: float) -> None:
        seconds = core_seconds(game, task) * (1 - share_done)
        if seconds >= LONG_SECONDS:
            _warn(game.board, f"By a rough estimate, {in_hand} will take {in_words(seconds)} of CPU time")

    has_early_position = _depths(game, task).max() >= _LEAST_EARLY_DEPTH
    forecasting = once_slow(warn_if_forecast_long) if game.board.is_tuned else nullcontext()
    with forecasting, _timing(game.board) if has_early_position else nullcontext():
        yield


def _timing(board: Board) -> AbstractContextManager[None]:
    """A block whose searches add to the time spent on the board's early positions. Compiling does not."""
    last_poll: float | None = None

    def add_time(_: float | None) -> None:
        nonlocal last_poll
        now = monotonic()
        _seconds_on_early_positions[board] += now - (last_poll or now)
        last_poll = now
        if _seconds_on_early_positions[board] >= _OVERRUN_SECONDS:
            _warn(board, f"They have taken {_seconds_on_early_positions[board]:.0f} s so far")

    return watching(add_time)


def _warn(board: Board, how_long: str) -> None:
    if board in _boards_warned_of:
        return
    _boards_warned_of.add(board)
    _log.warning(
        f"Early positions on {board} are slow to search. {how_long}, and more may follow. The search goes on.",
        extra={"is_long_search": True},  # the command line adds that command's ways out
    )
