"""Estimates and names as text."""

from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.grading.metrics import METRICS
from c4oracle.rl_eval.grading.report import Remedy, Report

_ALL = 1 - 1e-9  # a sum of chances may fall just short of 1


def number(metric: str, value: float, signed: bool = False) -> str:
    sign = "+" if signed else ""
    return f"{value:{sign}.1%}" if METRICS[metric].is_rate else f"{value:{sign}.3f}"


def figure(metric: str, estimate: Estimate | None, signed: bool = False) -> str:
    """A metric's estimate, or a dash where it has none."""
    if estimate is None:
        return "-"
    text = number(metric, estimate.estimate, signed)
    return ">99.9%" if text == "100.0%" and estimate.estimate < _ALL else text


def interval(metric: str, estimate: Estimate | None, signed: bool = False) -> str:
    """A metric's interval, or nothing where it has none."""
    if estimate is None:
        return ""
    return f"{number(metric, estimate.low, signed)} to {number(metric, estimate.high, signed)}"


def percent(rate: Estimate | None) -> str:
    """A rate with its interval."""
    return "-" if rate is None else f"{rate.estimate:.1%} ({rate.low:.1%} to {rate.high:.1%})"


def alarms(report: Report) -> list[str]:
    """Its diagnoses' texts. A report that was saved without diagnoses may still have wiring warnings."""
    texts = [diagnosis.text for diagnosis in report.diagnoses]
    return texts or [f"Check the wiring. {warning.message}" for warning in report.wiring_warnings]


def describe_gain(remedy: Remedy) -> tuple[str, str]:
    """The change that it makes, and its interval."""
    gain = remedy.gain
    if remedy.metric == "value_mse":
        return f"{gain.estimate:+.3f} MSE", interval(remedy.metric, gain, signed=True)
    return f"{100 * gain.estimate:+.1f} points", f"{100 * gain.low:+.1f} to {100 * gain.high:+.1f}"


def describe_remedy(remedy: Remedy, report: Report) -> str:
    name, _, value = remedy.option.partition("=")
    return {
        "guard": f"a {value}-ply guard",
        "mirror": "averaging over all symmetries" if report.by_symmetry else "averaging with the mirror image",
        "calibrate": "a recalibrated value",
        "simulations": f"a search of {value} simulations",
    }.get(name, name)


def either(columns: list[int]) -> str:
    """Moves that are equally good."""
    return " or ".join(map(str, columns))
