"""Estimates and names as text."""

from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.grading.metrics import METRICS


def _number(metric: str, value: float, signed: bool) -> str:
    sign = "+" if signed else ""
    return f"{value:{sign}.1%}" if METRICS[metric].is_rate else f"{value:{sign}.3f}"


def figure(metric: str, estimate: Estimate | None, signed: bool = False) -> str:
    """A metric's estimate, or a dash where it has none."""
    return "-" if estimate is None else _number(metric, estimate.estimate, signed)


def interval(metric: str, estimate: Estimate | None, signed: bool = False) -> str:
    """A metric's interval, or nothing where it has none."""
    if estimate is None:
        return ""
    return f"{_number(metric, estimate.low, signed)} to {_number(metric, estimate.high, signed)}"


def percent(rate: Estimate | None) -> str:
    """A rate with its interval."""
    return "-" if rate is None else f"{rate.estimate:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def either(columns: list[int]) -> str:
    """Moves that are equally good."""
    return " or ".join(map(str, columns))


def short_names(names: list[str]) -> list[str]:
    """Without the folder that they share."""
    folders = {name.rpartition("/")[0] for name in names}
    return [name.rpartition("/")[2] for name in names] if len(folders) == 1 else names
