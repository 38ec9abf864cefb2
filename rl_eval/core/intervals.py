"""Estimates with 95% intervals."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True)
class Estimate:
    """A figure from `n` cases, with its 95% interval."""

    estimate: float
    low: float
    high: float
    n: int

    def __float__(self) -> float:
        return self.estimate

    def to_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def rate(cases: NDArray[Any]) -> Estimate | None:
    """The mean of numbers from 0 to 1, with Wilson's interval. It errs wide where they are not just 0 and 1."""
    if not (n := len(cases)):
        return None
    p = min(max(round(float(cases.mean()), 12), 0.0), 1.0)
    centre, half = p + Z * Z / (2 * n), Z * math.sqrt(p * (1 - p) / n + Z * Z / (4 * n * n))
    low, high = ((centre + sign * half) / (1 + Z * Z / n) for sign in (-1, 1))
    return Estimate(p, low if p > 0 else 0.0, high if p < 1 else 1.0, n)


def _student(freedom: int) -> float:
    """Student's 97.5% point: exact for 1 and 2, then the Cornish-Fisher series, which is within 1%."""
    if freedom <= 2:
        return math.tan(0.475 * math.pi) if freedom == 1 else 0.95 * math.sqrt(2 / (1 - 0.95**2))
    terms = (Z**3 + Z) / 4, (5 * Z**5 + 16 * Z**3 + 3 * Z) / 96, (3 * Z**7 + 19 * Z**5 + 17 * Z**3 - 15 * Z) / 384
    return Z + sum(term / freedom**power for power, term in enumerate(terms, 1))


def mean(cases: NDArray[Any], least: float, most: float) -> Estimate | None:
    """The mean of numbers that lie from `least` to `most`, with Student's interval. One case says nothing."""
    if not (n := len(cases)):
        return None
    centre = float(cases.mean())
    half = _student(n - 1) * float(cases.std(ddof=1)) / math.sqrt(n) if n > 1 else math.inf
    return Estimate(centre, min(max(centre - half, least), centre), max(min(centre + half, most), centre), n)


def correlation(x: NDArray[Any], y: NDArray[Any], n: int | None = None) -> Estimate | None:
    """Pearson's, with Fisher's interval for `n` independent cases. None if either side is constant."""
    if len(x) < 2 or np.ptp(x) < 1e-12 or np.ptp(y) == 0:
        return None
    r, n = round(float(np.corrcoef(x, y)[0, 1]), 12), n or len(x)
    if n <= 3 or abs(r) == 1:
        return Estimate(r, -1.0 if n <= 3 else r, 1.0 if n <= 3 else r, n)
    low, high = (math.tanh(math.atanh(r) + sign * Z / math.sqrt(n - 3)) for sign in (-1, 1))
    return Estimate(r, low, high, n)
