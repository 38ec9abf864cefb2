"""Reports: plain JSON data, with ways to read, check and save it."""

import json
import math
import operator
import re
from typing import Any

from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.files.jsons import json_values
from c4oracle.rl_eval.files.source import open_source
from c4oracle.rl_eval.grading.metrics import METRICS
from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike, write_text
from c4oracle.solver.common.text import quoted

FORMAT = 1
_COMPARISONS = {">=": operator.ge, "<=": operator.le, "==": operator.eq, ">": operator.gt, "<": operator.lt}


def parse_requirement(text: str) -> tuple[str, str, str, float]:
    """The metric, the part of its estimate, the comparison and the limit."""
    match = re.fullmatch(r"\s*(\w+)(?:\.(low|high|estimate))?\s*(>=|<=|==|>|<)\s*([-+0-9.e]+)\s*(%?)\s*", text)
    try:
        limit = float(match[4]) / (100 if match[5] else 1) if match else math.nan
    except ValueError:
        limit = math.nan
    if not match or not math.isfinite(limit):
        raise InputError(
            f"{quoted(text)} is not a requirement: write it like 'decisive_good_move_rate>=0.9', in quotes"
        )
    if match[1] not in METRICS:
        raise InputError(f"no metric {quoted(match[1])}: choose {', '.join(METRICS)}")
    return match[1], match[2] or "estimate", match[3], limit


class Document:
    """A result that is saved as versioned JSON."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        """Everything, as it is in the JSON file."""

    def save_json(self, path: PathLike) -> None:
        """`-` is stdout."""
        write_text(path, json.dumps(self.data, indent=1, allow_nan=False) + "\n")


class _Graded(Document):
    def save_html(self, path: PathLike) -> None:
        """One self-contained page, with plots and boards."""
        from c4oracle.rl_eval.render.pages import grade_page

        write_text(path, grade_page(self.data))

    def __str__(self) -> str:
        """The summary that the `grade` command prints."""
        from c4oracle.rl_eval.render.grades import summarise

        return summarise(self.data)


class Report(_Graded):
    """One agent's grade."""

    @property
    def agent(self) -> str:
        return str(self.data["agent"])

    @property
    def metrics(self) -> dict[str, Estimate]:
        """By name. One that does not apply to this agent or suite is absent."""
        return {name: Estimate(**fields) for name, fields in self.data["metrics"].items()}

    @property
    def findings(self) -> list[str]:
        return list(self.data["findings"])

    @property
    def warnings(self) -> list[str]:
        """From the wiring check."""
        return [warning["message"] for warning in self.data["warnings"]]

    def to_dict(self) -> dict[str, float]:
        """Flat numbers for TensorBoard or W&B: `NAME`, `NAME_low` and `NAME_high` for each metric, and `sight`."""
        flat = {} if self.data["sight"] is None else {"sight": float(self.data["sight"])}
        for name, found in self.metrics.items():
            flat |= {name: found.estimate, f"{name}_low": found.low, f"{name}_high": found.high}
        return flat

    def unmet(self, *requirements: str) -> list[str]:
        """A message for each requirement, such as `"value_mse<0.5"`, that fails or cannot be measured."""
        failures = []
        for text in requirements:
            name, part, comparison, limit = parse_requirement(text)
            if name not in self.data["metrics"]:
                failures.append(f"{self.agent} fails {text}: it has no {name} on this suite")
            elif not _COMPARISONS[comparison](found := self.data["metrics"][name][part], limit):
                failures.append(f"{self.agent} fails {text}: it has {found:.6g}")
        return failures


class Comparison(_Graded):
    """Several agents' grades on the same positions, with their paired differences."""

    @property
    def reports(self) -> list[Report]:
        return [Report(data) for data in self.data["agents"]]

    def unmet(self, *requirements: str) -> list[str]:
        """As `Report.unmet`, for every agent."""
        return [failure for report in self.reports for failure in report.unmet(*requirements)]


def load_report(path: PathLike) -> Report | Comparison:
    """Open the JSON of a grade."""
    with open_source(path) as source:
        data = next(json_values(source), (0, None, 0))[1]
    if (
        not isinstance(data, dict)
        or data.get("kind") not in ("grade", "comparison")
        or type(data.get("format")) is not int
    ):
        raise InputError(f"{path} is not a c4oracle grade report")
    if data["format"] > FORMAT:
        raise InputError(f"{path} has format {data['format']}, and this c4oracle reads up to {FORMAT}; upgrade it")
    return Report(data) if data["kind"] == "grade" else Comparison(data)
