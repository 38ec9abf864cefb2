"""Where played games first left perfect play."""

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import gives_away_value
from c4oracle.solver import Truth
from c4oracle.solver.common.arrays import Integers, slices
from c4oracle.solver.common.progress import Stage

NO_BLUNDER = -1
_GAMES_AT_ONCE = 256
_PARTS_OF_BUDGET = 30
_ENOUGH_NODES = 1_000_000  # under a second
NODES_ON_A_LARGE_BOARD = 30_000_000


def impatient(truth: Truth) -> Truth:
    """With searches that give up within seconds, for what a contest can do without."""
    most = NODES_ON_A_LARGE_BOARD if truth.board.is_large else None
    return truth.with_budget(among=_PARTS_OF_BUDGET, least=_ENOUGH_NODES, most=most)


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
    is_blunder = gives_away_value(truth, positions.states, after)
    return positions[is_blunder], origins[is_blunder]
