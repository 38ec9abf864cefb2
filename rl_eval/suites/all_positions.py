"""Every position of a small game."""

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import distinct, slices

_CHILDREN_AT_ONCE = 1 << 21


def every_position(game: Game, most: int) -> Games | None:
    """The unfinished ones, by ply. None if there are more than `most`."""
    layers = [game.start(1)]
    room = most - 1
    while len(layers[-1]):
        layer = game.start(0)
        for rows in slices(len(layers[-1]), _CHILDREN_AT_ONCE // game.num_actions):
            layer = distinct(np.concatenate([layer, game.successors(layers[-1][rows])]))
            if len(layer) > room:
                return None
        room -= len(layer)
        layers.append(layer)
    return Games(game, np.concatenate(layers))
