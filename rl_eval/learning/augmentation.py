"""Positions under the board's symmetries, so that a network learns every image of them."""

import numpy as np

from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Integers, States


def images_of(game: Game, states: States, choices: Integers) -> tuple[States, Integers]:
    """Each state under the symmetry with its chosen index, or as it is if there is no such symmetry.

    With them comes, for each action in each image, the action that it is the image of.
    """
    images = states.copy()
    sources = np.tile(np.arange(game.num_actions), (len(states), 1))
    for index, symmetry in enumerate(game.symmetries):
        rows = choices == index
        images[rows] = game.transform(states[rows], symmetry)
        sources[rows] = np.argsort(symmetry.actions)
    return images, sources
