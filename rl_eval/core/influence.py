"""Statistics that know their own error, also where cases come in games and so are not independent.

A statistic's *influence* is each case's share of its error, to first order. Games are independent,
so summing the shares within each game and squaring the sums gives the variance.
"""

import math
from dataclasses import dataclass

import numpy as np

from c4oracle.solver.common.arrays import Array, Floats, Integers, distinct

_MOST_COUNTERS_A_CASE = 8

GameNumbers = Integers | None
"""For each case, the game that it is from. None if each is from a game of its own."""


def totals_by_game(cases: Array, games: GameNumbers) -> Floats:
    """The sum of the cases in each game."""
    if games is None:
        return np.asarray(cases, np.float64)
    if not _can_be_tallied(games):
        _, games = np.unique(games, return_inverse=True)
    return np.asarray(np.bincount(games, cases)[np.bincount(games) > 0], np.float64)


def count_games(games: Integers) -> int:
    """How many different ones there are."""
    return int(np.count_nonzero(np.bincount(games))) if _can_be_tallied(games) else len(distinct(games))


def _can_be_tallied(games: Integers) -> bool:
    """Whether a counter for each number is cheaper than a sort."""
    return bool(len(games) and games.min() >= 0 and games.max() < _MOST_COUNTERS_A_CASE * len(games))


def student(z: float, freedom: int) -> float:
    """The point of Student's t with the tail of the normal's `z`: exact for 1 and 2, then by Cornish and Fisher."""
    inside = math.erf(z / math.sqrt(2))
    if freedom < 1:
        return math.inf
    if freedom == 1:
        return math.tan(inside * math.pi / 2)
    if freedom == 2:
        return inside * math.sqrt(2 / (1 - inside**2))
    terms = (z**3 + z) / 4, (5 * z**5 + 16 * z**3 + 3 * z) / 96, (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384
    return z + sum(term / freedom**power for power, term in enumerate(terms, 1))


@dataclass(frozen=True)
class Statistic:
    value: float
    influence: Floats

    @classmethod
    def ratio(cls, numerators: Array, denominators: Array) -> "Statistic":
        """The one sum over the other, which must not be 0."""
        total = float(denominators.sum())
        value = float(numerators.sum()) / total
        return cls(value, (numerators - value * denominators) / total)

    @classmethod
    def mean(cls, cases: Array) -> "Statistic":
        """Of the cases that are not NaN. There must be one."""
        counted = ~np.isnan(cases)
        return cls.ratio(np.where(counted, cases, 0.0), counted)

    @classmethod
    def slope(cls, x: Floats, y: Floats) -> "Statistic":
        """Of the least-squares line for y. x must vary."""
        deviations = x - x.mean()
        return cls.ratio(deviations * (y - y.mean()), deviations**2)

    @classmethod
    def correlation(cls, x: Floats, y: Floats) -> "Statistic":
        """Pearson's. Both must vary."""
        x = (x - x.mean()) / x.std()
        y = (y - y.mean()) / y.std()
        value = float((x * y).mean())
        return cls(value, (x * y - value * (x * x + y * y) / 2) / len(x))

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.influence - other.influence)

    def __mul__(self, factor: float) -> "Statistic":
        return Statistic(self.value * factor, self.influence * factor)

    def __neg__(self) -> "Statistic":
        return self * -1

    def margin(self, z: float, games: GameNumbers) -> float:
        """How far the truth may be from `value`, with the confidence of `z` normal deviations."""
        shares = totals_by_game(self.influence, games)
        count = len(shares)
        if count < 2:
            return math.inf
        return student(z, count - 1) * math.sqrt(float(shares @ shares) * count / (count - 1))

    def is_surely_above(self, limit: float, z: float, games: GameNumbers) -> bool:
        """The one-sided test of whether something is beyond chance."""
        return self.value - self.margin(z, games) > limit
