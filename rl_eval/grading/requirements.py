"""Tests of a grade, such as `value_mse<0.5`."""

import math
import operator
import re
from typing import NamedTuple

from c4oracle.rl_eval.grading.metrics import METRICS, Metrics
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}
_REQUIREMENT = re.compile(
    r"(?P<metric>\w+)(\.(?P<part>low|high|estimate))?\s*"
    r"(?P<comparison>>=|<=|==|>|<)\s*"
    r"(?P<limit>[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?)\s*(?P<percent>%?)"
)


class Requirement(NamedTuple):
    metric: str
    part: str
    """Which figure of the metric's Estimate is tested."""
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Requirement":
        match = _REQUIREMENT.fullmatch(text.strip())
        if not match or not math.isfinite(float(match["limit"])):
            raise InputError(
                f"{quoted(text)} is not a requirement: write it like 'decisive_good_move_rate>=0.9', in quotes"
            )
        if match["metric"] not in METRICS:
            raise InputError(f"no metric {quoted(match['metric'])}: choose {', '.join(METRICS)}")
        limit = float(match["limit"]) / (100 if match["percent"] else 1)
        return cls(match["metric"], match["part"] or "estimate", match["comparison"], limit)

    def failure(self, metrics: Metrics) -> str | None:
        """Why these metrics do not meet it, or None if they do."""
        if self.metric not in metrics:
            return f"it has no {self.metric} on this suite"
        figure = getattr(metrics[self.metric], self.part)
        return None if _COMPARISONS[self.comparison](figure, self.limit) else f"it has {figure:.6g}"
