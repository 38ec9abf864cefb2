"""The positions that a board's grades ask about. `sample`, `mine` and `train` leave them out."""

from functools import cache

import numpy as np

from c4oracle.rl_eval.core.games import Games, fingerprints
from c4oracle.rl_eval.suites.all_positions import every_position
from c4oracle.rl_eval.suites.suite import packaged, packaged_names
from c4oracle.solver import Game
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Mask, States, distinct, is_among

_ONE_IN = 4
_MOST_IN_TINY_GAME = 10_000


def is_held_out(positions: Games) -> Mask:
    """Where a named suite may ask about the position, or about an image of it.

    On 7x6 those are the positions of the packaged suites. Another board's suites take minutes to make, and vary with
    the seed, so a fixed quarter of its positions is set aside for them. A tiny game has none to spare.
    """
    if positions.board == STANDARD:
        return is_among(positions.canonical, _packaged_states())
    if tiny_game(positions.game):
        return np.zeros(len(positions), np.bool_)
    return np.asarray(fingerprints(positions.canonical) % _ONE_IN == 0)


def may_be_in_a_suite(positions: Games) -> Mask:
    """What a recipe may choose from. On 7x6 that is any position, since its choice is what is held out."""
    if positions.board == STANDARD or tiny_game(positions.game):
        return np.ones(len(positions), np.bool_)
    return is_held_out(positions)


@cache
def tiny_game(game: Game) -> Games | None:
    """Every unfinished position of a game that is as small as tic-tac-toe, and is graded on them all."""
    return every_position(game, _MOST_IN_TINY_GAME)


@cache
def _packaged_states() -> States:
    return distinct(np.concatenate([packaged(name).games.canonical for name in packaged_names()]))
