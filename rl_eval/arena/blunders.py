"""Where played games first left perfect play."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import OutOfReachError, Truth
from c4oracle.solver.common.arrays import Integers, slices
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.patience import in_words, is_large, once_slow

NO_BLUNDER = -1
_GAMES_AT_ONCE = 256
_GAMES_IN_FORECAST = 4096

# The time that an analysis may take unasked grows with the games, between these bounds.
_SECONDS_A_GAME = 1
_LEAST_SECONDS = 120
_MOST_SECONDS = 3600


def within_reach(games: Games, opening_plies: int, truth: Truth) -> AbstractContextManager[None]:
    """A block for `first_blunders`. It raises OutOfReachError within seconds if that is forecast to take too long."""
    if not is_large(games.board):
        return nullcontext()
    allowed_seconds = min(max(_SECONDS_A_GAME * len(games), _LEAST_SECONDS), _MOST_SECONDS)

    def check(_: float) -> None:
        sample = games[:_GAMES_IN_FORECAST]
        positions, _origins = sample.steps()
        states = positions.states[positions.plies >= opening_plies]
        seconds = truth.forecast_seconds(states, -1, 1) * len(games) / len(sample)
        if seconds > allowed_seconds:
            raise OutOfReachError(f"by a rough estimate, that would take {in_words(seconds)} on {games.board}")

    return once_slow(check)


def first_blunders(games: Games, opening_plies: int, truth: Truth, stage: Stage) -> Integers:
    """(N, 2): the ply at which each seat first gave away value after the opening, or NO_BLUNDER."""
    never = games.game.max_plies
    plies = np.full((len(games), 2), never)
    for rows in slices(len(games), _GAMES_AT_ONCE):
        part = games[rows]
        with stage.batch(len(part)):
            blunders, origins = _positions_of_blunders(part, opening_plies, truth)
        np.minimum.at(plies, (rows.start + origins, blunders.seats), blunders.plies)
    return np.where(plies < never, plies, NO_BLUNDER)


def _positions_of_blunders(games: Games, opening_plies: int, truth: Truth) -> tuple[Games, Integers]:
    """The position before each blunder, and the row of its game."""
    positions, origins = games.steps()
    was_chosen = positions.plies >= opening_plies
    positions = positions[was_chosen]
    origins = origins[was_chosen]
    after = games.game.play(positions.states, games.histories[origins, positions.plies])
    values_before, values_after = truth.value_states(np.concatenate([positions.states, after])).reshape(2, -1)
    is_blunder = -values_after < values_before
    return positions[is_blunder], origins[is_blunder]
