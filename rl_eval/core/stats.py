"""Estimates with 95% intervals. Where cases come in games, it is the games that count as independent.

`tests/rl_eval/core/test_coverage.py` simulates each kind, on skewed and clustered cases too.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from statistics import NormalDist

import numpy as np

from c4oracle.rl_eval.core.results import Displayed
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, distinct

# Statistics that know their own error, also where cases come in games and so are not independent.
#
# A statistic's *influence* is each case's share of its error, to first order. Games are independent,
# so summing the shares within each game and squaring the sums gives the variance.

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


# The intervals.

SIGNIFICANCE = 0.05
Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
_FEWEST_EXPECTED = (0.0, 0.0513, 0.3554, 0.8177)
"""The Poisson means at which 0, 1, 2 and 3 events or more have a chance of 5%."""
_UNSEEN_CASES = 3  # of n cases, a kind that makes up over 3 / n would have shown, 95 times in 100
_MOST_ENUMERATED = 16
_MOST_SIMULATED = 200
_SIMULATED_FLIPS = 1 << 12


@dataclass(frozen=True)
class Estimate(Displayed):
    """A figure from `n` cases, with its 95% interval from `low` to `high`. `float()` gives the figure."""

    estimate: float
    low: float
    high: float
    n: int

    def __float__(self) -> float:
        return self.estimate

    def to_dict(self) -> dict[str, float]:
        """Its four fields, as they are in a result's JSON."""
        return asdict(self)

    @property
    def sign(self) -> int:
        """+1 or -1 if the whole interval is on that side of 0, and otherwise 0."""
        return int(self.low > 0) - int(self.high < 0)


def rate(cases: Array, games: GameNumbers = None, repeats: Mask | None = None) -> Estimate | None:
    """The mean of numbers from 0 to 1, with Wilson's interval. It errs wide where they are not just 0 and 1.

    `repeats` marks the cases of a game that came before. They weigh in the mean, but do not narrow its interval.
    """
    if not len(cases):
        return None
    share = _share(cases)
    cases, games = _without(repeats, cases, games)
    worth = _independent_cases(cases, games)
    return Estimate(share, _lowest_rate(share, worth), 1 - _lowest_rate(1 - share, worth), len(cases))


def _share(cases: Array) -> float:
    return min(max(round(float(cases.mean()), 12), 0.0), 1.0)


def _without(repeats: Mask | None, cases: Array, games: GameNumbers) -> tuple[Array, GameNumbers]:
    if repeats is None:
        return cases, games
    return cases[~repeats], None if games is None else games[~repeats]


def _independent_cases(cases: Array, games: GameNumbers) -> float:
    """How many independent cases would tell as much (Korn and Graubard's effective sample size)."""
    share = _share(cases)
    game_count = len(cases) if games is None else count_games(games)
    if game_count == len(cases) or share in (0, 1):
        return game_count
    margin = _skewed_margins(Statistic.mean(cases.astype(np.float64)), games).max()
    worth = share * (1 - share) * (Z / margin) ** 2 if margin else math.inf
    return min(max(worth, 1.0), len(cases))


def _lowest_rate(share: float, n: float) -> float:
    """Wilson's lower limit. It is too high after very few events, where Poisson's takes its place."""
    centre = share + Z * Z / (2 * n)
    half_width = Z * math.sqrt(share * (1 - share) / n + Z * Z / (4 * n * n))
    wilson = (centre - half_width) / (1 + Z * Z / n)
    events = round(share * n, 9)
    if events <= len(_FEWEST_EXPECTED) - 1:
        poisson = float(np.interp(events, range(len(_FEWEST_EXPECTED)), _FEWEST_EXPECTED)) / n
        return max(min(wilson, poisson), 0.0)
    return wilson


def _skewed_margins(statistic: Statistic, games: GameNumbers) -> Floats:
    """Student's margins below and above, each as if the most extreme game on that side had come half a time more.

    Errors are mostly small and sometimes large, and a sample that lacks the large ones looks too sure of itself.
    """
    shares = totals_by_game(statistic.influence, games)
    extremes = np.array([-shares.min(), shares.max()])
    return np.asarray(np.hypot(statistic.margin(Z, games), Z * extremes) + extremes / 2)


def mean(
    cases: Array, least: float, most: float, games: GameNumbers = None, repeats: Mask | None = None
) -> Estimate | None:
    """The mean of numbers that lie from `least` to `most`, with Student's interval, widened for skew.

    `repeats` is as in `rate`.
    """
    if not len(cases):
        return None
    centre = float(cases.mean())
    cases, games = _without(repeats, cases, games)
    below, above = _skewed_margins(Statistic.mean(cases), games).tolist() if np.ptp(cases) > 0 else (0.0, 0.0)
    unseen_share = _unseen_share(cases, games)
    low = max(centre - below - unseen_share * (centre - least), least)
    high = min(centre + above + unseen_share * (most - centre), most)
    return Estimate(centre, min(low, centre), max(high, centre), len(cases))


def _unseen_share(cases: Array, games: GameNumbers) -> float:
    """The share of games that may lie at either extreme, unseen.

    The fewer games depart from the usual number, the less is known of how far one can depart.
    """
    departures = totals_by_game(np.asarray(cases != _median(cases), np.float64), games)
    return _UNSEEN_CASES / len(departures) / (1 + int(np.count_nonzero(departures)))


def _median(cases: Array) -> float:
    """NumPy's own takes several times as long for a few hundred cases."""
    in_order = np.sort(cases)
    return float(in_order[(len(cases) - 1) // 2] + in_order[len(cases) // 2]) / 2


def difference(gaps: Floats, span: float, games: GameNumbers = None) -> Estimate | None:
    """The mean of paired differences of at most `span`. Its interval holds 0 unless the exact test rules that out."""
    if not gaps.any():
        return mean(gaps, -span, span, games)
    statistic = Statistic.mean(gaps)
    margin = float(_skewed_margins(statistic, games).max())  # a rare large gap may be of either sign
    low = max(statistic.value - margin, min(-span, statistic.value))
    high = min(statistic.value + margin, max(span, statistic.value))
    if (low > 0 or high < 0) and chance_of(gaps, games) > SIGNIFICANCE:
        low = min(low, 0.0)
        high = max(high, 0.0)
    return Estimate(statistic.value, low, high, len(gaps))


def chance_of(gaps: Floats, games: GameNumbers = None) -> float:
    """The two-sided p-value of paired differences: the chance of so large a sum if each game's sign were a coin toss.

    It is exact for up to 16 games that differ, and for any number that differ by the same amount.

    >>> chance_of(np.array([1.0, 1, 1, 1, 0, 0]))
    0.125
    """
    totals = totals_by_game(gaps, games)
    totals = totals[np.abs(totals) > 1e-9]
    count = len(totals)
    if not count:
        return 1.0
    observed = abs(float(totals.sum()))
    if count > _MOST_SIMULATED:
        return 2 * NormalDist().cdf(-observed / math.sqrt(float(totals @ totals)))
    if np.ptp(np.abs(totals)) < 1e-9:
        minority = int(min((totals > 0).sum(), (totals < 0).sum()))
        return float(min(2 * sum(math.comb(count, wins) for wins in range(minority + 1)) / 2**count, 1.0))
    if count <= _MOST_ENUMERATED:
        flips = np.indices((2,) * count).reshape(count, -1).T
    else:
        flips = np.random.default_rng(0).integers(2, size=(_SIMULATED_FLIPS, count))
        flips[0] = 0  # the observed signs are one of the tosses
    return float((np.abs((1 - 2 * flips) @ totals) >= observed - 1e-9).mean())


def correlation(x: Floats, y: Floats, games: GameNumbers = None) -> Estimate | None:
    """Pearson's, with an interval on Fisher's scale that does not assume normal cases. None if either is constant."""
    if len(x) < 2 or np.ptp(x) < 1e-12 or np.ptp(y) == 0:
        return None
    return _correlation_interval(Statistic.correlation(x, y), len(x), games)


def correlation_in_parts(
    parts: Callable[[], Iterable[tuple[Floats, Floats, Mask]]], games: GameNumbers = None
) -> Estimate | None:
    """As `correlation`, of more pairs than fit in memory. A row of pairs is one case.

    Each call of `parts` goes through all the rows: (rows, k) arrays of x, of y, and of which pairs count.
    """
    pairs = 0
    totals = np.zeros(2)
    least = np.full(2, np.inf)
    most = np.full(2, -np.inf)
    for x, y, counted in parts():
        both = np.stack([x[counted], y[counted]])
        pairs += both.shape[1]
        totals += both.sum(axis=1)
        least = np.minimum(least, both.min(axis=1))
        most = np.maximum(most, both.max(axis=1))
    if pairs < 2 or most[0] - least[0] < 1e-12 or most[1] == least[1]:
        return None

    products = []
    for x, y, counted in parts():
        x = np.where(counted, x - totals[0] / pairs, 0)
        y = np.where(counted, y - totals[1] / pairs, 0)
        products.append([np.einsum("ij,ij->i", *factors) for factors in ((x, x), (y, y), (x, y))])
    x_squares, y_squares, crossed = (sum(float(part[index].sum()) for part in products) for index in range(3))
    scale = math.sqrt(x_squares * y_squares)
    value = crossed / scale
    influence = [xy / scale - value * (xx / x_squares + yy / y_squares) / 2 for xx, yy, xy in products]
    products.clear()
    return _correlation_interval(Statistic(value, np.concatenate(influence)), pairs, games)


def _correlation_interval(statistic: Statistic, pairs: int, games: GameNumbers) -> Estimate:
    n = len(statistic.influence)
    r = round(statistic.value, 12)
    game_count = n if games is None else count_games(games)
    if game_count <= 3:
        return Estimate(r, -1.0, 1.0, n)
    if abs(r) == 1:  # a few unseen cases could each be as wrong as the rest are right
        other_end = r * max(1 - 2 * _UNSEEN_CASES / game_count, -1.0)
        return Estimate(r, min(r, other_end), max(r, other_end), n)
    margins = _skewed_margins(statistic, games) / (1 - r * r)
    below, above = np.maximum(margins, student(Z, game_count - 1) / math.sqrt(pairs - 3)).tolist()
    return Estimate(r, math.tanh(math.atanh(r) - below), math.tanh(math.atanh(r) + above), n)
