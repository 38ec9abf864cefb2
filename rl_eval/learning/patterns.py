"""Exploration by pooled visit counts.

A whole position seldom comes twice, so its own count says little. The patterns in its small squares
of cells do come again, and their counts tell a new kind of position from a familiar one.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.self_play import Exploring
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Floats, Integers, States

_KINDS_OF_CELL = 3


class PatternCounts:
    """For each square of `size` by `size` cells, how often each pattern of stones has been seen there.

    On a narrower board, the squares are as large as will fit.
    """

    def __init__(self, game: Game, size: int) -> None:
        self.game = game
        size = min(size, game.board.height, game.board.width)
        self.size = size
        squares = (game.board.height - size + 1) * (game.board.width - size + 1)
        self.counts = np.zeros((squares, _KINDS_OF_CELL ** (size * size)), np.int64)
        self._squares = np.arange(squares)

    def add(self, states: States) -> None:
        """Count a visit to each state, and to each of its images, as the network learns from those too."""
        images = [self.game.transform(states, symmetry) for symmetry in self.game.symmetries]
        for seen in (states, *images):
            np.add.at(self.counts, (self._squares, self._patterns(seen)), 1)

    def rarity(self, states: States) -> Floats:
        """One over the root of each state's pooled count: 1 if all its patterns are new, and falling towards 0.

        The pooled count is the harmonic mean of one more than each square's count, so the rarest patterns decide it.
        """
        counts = self.counts[self._squares, self._patterns(states)]
        return np.asarray(np.sqrt(np.mean(1 / (1 + counts), axis=1)))

    def _patterns(self, states: States) -> Integers:
        """(N, squares): each square's cells, read as the digits of a number."""
        digits = self.game.cells(states) + 1
        squares = sliding_window_view(digits, (self.size, self.size), axis=(1, 2))
        place_values = _KINDS_OF_CELL ** np.arange(self.size * self.size)
        return np.asarray(squares.reshape(len(states), len(self._squares), len(place_values)) @ place_values)


class ExploringRarities(Exploring):
    """Another agent, which moves at random with chance `epsilon` plus `weight` times the position's rarity."""

    def __init__(self, inner: Agent, epsilon: float, patterns: PatternCounts, weight: float) -> None:
        super().__init__(inner, epsilon)
        self.patterns = patterns
        self.weight = weight

    def chances(self, games: Games) -> Floats:
        return np.minimum(self.epsilon + self.weight * self.patterns.rarity(games.states), 1)
