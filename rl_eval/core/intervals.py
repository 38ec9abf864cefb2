"""Estimates with 95% intervals."""

import math
from dataclasses import asdict, dataclass
from statistics import NormalDist

import numpy as np

from c4oracle.solver.common.arrays import Array

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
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


def rate(cases: Array) -> Estimate | None:
    """The mean of numbers from 0 to 1, with Wilson's interval. It errs wide where they are not just 0 and 1."""
    n = len(cases)
    if not n:
        return None
    share = min(max(round(float(cases.mean()), 12), 0.0), 1.0)
    centre = share + Z * Z / (2 * n)
    half_width = Z * math.sqrt(share * (1 - share) / n + Z * Z / (4 * n * n))
    scale = 1 + Z * Z / n
    low = (centre - half_width) / scale if share > 0 else 0.0
    high = (centre + half_width) / scale if share < 1 else 1.0
    return Estimate(share, low, high, n)


def _student(freedom: int) -> float:
    """Student's 97.5% point: exact for 1 and 2, then the Cornish-Fisher series, which is within 1%."""
    if freedom == 1:
        return math.tan(0.475 * math.pi)
    if freedom == 2:
        return 0.95 * math.sqrt(2 / (1 - 0.95**2))
    terms = (Z**3 + Z) / 4, (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96, (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def mean(cases: Array, least: float, most: float) -> Estimate | None:
    """The mean of numbers that lie from `least` to `most`, with Student's interval. One case says nothing."""
    n = len(cases)
    if not n:
        return None
    centre = float(cases.mean())
    half_width = _student(n - 1) * float(cases.std(ddof=1)) / math.sqrt(n) if n > 1 else math.inf
    low = max(centre - half_width, least)
    high = min(centre + half_width, most)
    return Estimate(centre, min(low, centre), max(high, centre), n)


def correlation(x: Array, y: Array, n: int | None = None) -> Estimate | None:
    """Pearson's, with Fisher's interval for `n` independent cases. None if either side is constant."""
    if len(x) < 2 or np.ptp(x) < 1e-12 or np.ptp(y) == 0:
        return None
    r = round(float(np.corrcoef(x, y)[0, 1]), 12)
    n = n or len(x)
    if n <= 3:
        return Estimate(r, -1.0, 1.0, n)
    if abs(r) == 1:
        return Estimate(r, r, r, n)
    half_width = Z / math.sqrt(n - 3)
    return Estimate(r, math.tanh(math.atanh(r) - half_width), math.tanh(math.atanh(r) + half_width), n)
