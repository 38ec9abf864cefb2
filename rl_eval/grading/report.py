"""What a grade returns. docs/grading.md describes each field under its key in the JSON."""

import reprlib
from dataclasses import replace
from typing import Any, ClassVar

import msgspec

from c4oracle.rl_eval.core.agent import Training
from c4oracle.rl_eval.core.results import (
    IllustratedDocument,
    Part,
)
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.grading.metrics import HEADLINE, Metrics
from c4oracle.rl_eval.grading.requirements import Requirement
from c4oracle.rl_eval.grading.runs.curves import Curves, Point
from c4oracle.rl_eval.grading.runs.grouping import Runs, find_runs
from c4oracle.rl_eval.readers.formats.json_values import first_json_value
from c4oracle.rl_eval.suites.answers import Answers, save_answers
from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import PathLike

_SHORT = reprlib.Repr()
_SHORT.maxlist = 12
_SHORT.maxstring = 200


class Coverage(Part, frozen=True):
    """What a suite of proved positions holds. It says nothing of the rest of the game."""

    kinds: dict[str, int]
    first_ply: int
    last_ply: int
    candidates: int
    unproved: int
    """The candidates that were left out, since the score of some move could not be proved."""
    nodes: int
    """The budget for all the moves of one candidate."""


class SuiteSummary(Part, frozen=True):
    name: str
    board: str
    positions: int
    digest: str
    """Grades compare when this is equal."""
    coverage: Coverage | None = None
    """Where not every position is in reach."""


class GradeSettings(Part, frozen=True):
    """The fields after `seed` are a user's agent's, and None for a built-in."""

    discount: float
    seed: int
    value_range: tuple[float, float] | None = None
    value_side: str | None = None
    temperature: float | None = None
    simulations: int | None = None
    encoding: str | None = None
    exploration: float | None = None


class WiringWarning(Part, frozen=True):
    option: str
    """What to give instead. Empty if the agent itself must change."""
    message: str


class Diagnosis(Part, frozen=True):
    """A way in which the agent is broken. docs/grading.md has each `code`'s test."""

    code: str
    text: str


class Remedy(Part, frozen=True):
    option: str
    """`AGENT+OPTION` applies it."""
    metric: str
    gain: Estimate
    """The change that it makes in that metric, paired by position."""


class GroupGrade(Part, frozen=True, kw_only=True):
    """The main metrics on the positions of one ply, one distance or one kind."""

    ply: int | None = None
    distance: int | None = None
    kind: str | None = None
    n: int
    metrics: Metrics
    random: Metrics
    """Random play's headline rate on the same positions."""


class SymmetryGrade(Part, frozen=True):
    """How its replies change under one way to turn or flip the board."""

    symmetry: str
    metrics: Metrics
    is_broken: bool
    """Whether they surely change more than when it is asked twice."""


class CalibrationBin(Part, frozen=True):
    predicted: float
    true: Estimate


class PredictionTables(Part, frozen=True):
    confusion: dict[str, dict[str, int]]
    """By the true result, then by the predicted one."""
    calibration: list[CalibrationBin]
    histograms: dict[str, list[int | float]]
    """The `edges` of the bins, and for each true result the count of predictions in each."""


class WorstPosition(Part, frozen=True, omit_defaults=False):
    moves: str
    score: int
    result: str
    move_scores: list[int | None]
    best_columns: list[int]
    value: float | None
    """The agent's."""
    column: int | None
    """The agent's move, if it was legal."""
    column_result: str | None
    chance: float | None = None
    """That it plays this move."""


class Report(IllustratedDocument, kw_only=True, dict=True):
    """One agent's grade, from `grade` or `load_report`.

    >>> from c4oracle.rl_eval import grade
    >>> report = grade("lookahead:2", "tactics")
    >>> report.metrics["missed_block_rate"].estimate
    0.0
    """

    KIND: ClassVar[str] = "grade"

    agent: str
    argument: str | None = None
    """The AGENT argument that loads just what was graded, or "" if there is none. Older files lack it."""
    suite: SuiteSummary
    settings: GradeSettings
    unconfirmed: str | None = None
    """Why the agent may not have got the input that it was trained on. The findings then start with it."""
    diagnoses: list[Diagnosis] = msgspec.field(default_factory=list)
    """The gravest first."""
    findings: list[str]
    """The diagnoses' texts, and then what the numbers mean."""
    remedies: list[Remedy] = msgspec.field(default_factory=list)
    """Those that helped beyond chance, the best first."""
    wiring_warnings: list[WiringWarning] = msgspec.field(name="warnings")
    notes: list[str]
    metrics: Metrics
    """By name. One that does not apply to this agent or suite is absent."""
    sight: int | None
    """The distance up to which it finds a good move 90% of the time."""
    baselines: dict[str, Metrics]
    by_ply: list[GroupGrade]
    by_distance: list[GroupGrade]
    value_by_distance: dict[str, dict[str, Estimate]] | None = None
    """The value's MSE in a `win` and in a `loss`, by the plies to the end."""
    by_kind: list[GroupGrade]
    by_symmetry: list[SymmetryGrade] | None = None
    """Where the game has more symmetries than the mirror."""
    value: PredictionTables | None = None
    q: PredictionTables | None = None
    worst: list[WorstPosition]
    training: Training | None = None
    partial: bool | None = None
    """True if the grade was interrupted. It then meets no requirement."""

    def with_answers(self, answers: Answers | None) -> "Report":
        """A copy whose `positions` are these `answers`, which its JSON leaves out. For c4oracle's own use."""
        report = msgspec.structs.replace(self)
        vars(report)["answers"] = answers
        return report

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), vars(self)

    def __repr__(self) -> str:
        shown = [name for name in (HEADLINE, "score_regret", "value_mse") if name in self.metrics]
        figures = ", ".join(f"{name}={self.metrics[name].estimate:.3f}" for name in shown)
        return f"<Report of {self.agent!r} on {self.suite.name!r}: {figures}>"

    @property
    def positions(self) -> Answers:
        """Each graded position, with the truth and the agent's reply. Raises InputError if it was opened from JSON."""
        answers: Answers | None = vars(self).get("answers")
        if answers is None:
            raise InputError("a report's JSON does not hold its positions; grade again, and save them then")
        return replace(answers, agent=self.agent)

    @property
    def mistakes(self) -> Answers:
        """Those of `positions` where its move gave away value. To train on, use `mine_mistakes` instead."""
        return self.positions.mistakes

    def save_positions(self, output: PathLike, *, encoding: str | None = None, format: str | None = None) -> None:
        """Write `positions` to `output`, with `encoding` and `format` as in `Answers.save`."""
        self.positions.save(output, encoding=encoding, format=format)

    def save_mistakes(self, output: PathLike, *, encoding: str | None = None, format: str | None = None) -> None:
        """Write `mistakes` to `output`, with `encoding` and `format` as in `Answers.save`."""
        save_answers([self.positions], output, encoding, format, only_mistakes=True)

    def to_dict(self) -> dict[str, float]:
        """Flat numbers for TensorBoard or W&B: `NAME`, `NAME_low` and `NAME_high` for each metric, and `sight`.

        `value_mse_win_in_3` and the like are the value's error by the result and its distance.
        """
        flat = {} if self.sight is None else {"sight": float(self.sight)}
        for name, metric in self.metrics.items():
            flat |= {name: metric.estimate, f"{name}_low": metric.low, f"{name}_high": metric.high}
        for result, by_distance in (self.value_by_distance or {}).items():
            flat |= {f"value_mse_{result}_in_{plies}": error.estimate for plies, error in by_distance.items()}
        return flat

    def unmet(self, *requirements: str) -> list[str]:
        """A message for each requirement that fails or cannot be measured.

        Args:
            *requirements: Such as `"value_mse<0.5"` or `"good_move_rate.low>=90%"`.

        Raises:
            InputError: For one that is not of that form, or names no metric.
        """
        failures = [(text, Requirement.parse(text).failure(self.metrics)) for text in requirements]
        if self.partial:
            failures = [(text, "its grade was interrupted") for text in requirements]
        return [f"{self.agent} fails {text}: {failure}" for text, failure in failures if failure]


class Difference(Part, frozen=True):
    """The metrics of the agent at index `a` minus those of the agent at index `b`, paired by position."""

    a: int
    b: int
    metrics: Metrics


class Comparison(IllustratedDocument, kw_only=True):
    """Several agents' grades on the same positions."""

    KIND: ClassVar[str] = "comparison"

    suite: SuiteSummary
    findings: list[str]
    ranking: list[int] = msgspec.field(default_factory=list)
    """Indices into `reports`, the strongest first."""
    reports: list[Report] = msgspec.field(name="agents")
    differences: list[Difference]
    """Each agent against the first, and against the one before it."""
    runs: Runs | None = None
    """Each agent's run, seed and step."""
    step_differences: list[Difference] = msgspec.field(default_factory=list)
    """Each checkpoint against the one before it in its own run."""
    partial: bool | None = None
    """True if it was interrupted, so that agents may be missing. It then meets no requirement."""

    def __repr__(self) -> str:
        return f"<Comparison of {_SHORT.repr([report.agent for report in self.reports])} on {self.suite.name!r}>"

    def curves(self) -> Curves:
        """Its grades by run and step, for a tidy table and learning curves. See docs/grading.md."""
        reports = self.reports
        runs = self.runs
        if runs is None or len(runs.places) != len(reports):
            runs = find_runs([report.agent for report in reports], [report.training for report in reports])
        points = [Point(each.agent, place, each.metrics) for each, place in zip(reports, runs.places, strict=True)]
        return Curves(points, reports[0].baselines, runs.notes)

    def save_positions(self, output: PathLike, *, encoding: str | None = None, format: str | None = None) -> None:
        """Write every agent's positions to one `output`, with `encoding` and `format` as in `Answers.save`."""
        save_answers([report.positions for report in self.reports], output, encoding, format)

    def save_mistakes(self, output: PathLike, *, encoding: str | None = None, format: str | None = None) -> None:
        """Write every agent's mistakes to one `output`, with `encoding` and `format` as in `Answers.save`."""
        save_answers([report.positions for report in self.reports], output, encoding, format, only_mistakes=True)

    def unmet(self, *requirements: str) -> list[str]:
        """As `Report.unmet`, with the `requirements` held against every agent."""
        failures = [failure for report in self.reports for failure in report.unmet(*requirements)]
        if self.partial and not failures:
            return [f"the comparison fails {text}: it was interrupted" for text in requirements]
        return failures


class GradeInterrupted(KeyboardInterrupt):
    """Ctrl-C in `grade` or `compare`, once there was something to report.

    Args:
        result: The Report of `grade`, or the Comparison of `compare`, so far. Its `partial` is True.
    """

    def __init__(self, result: Report | Comparison) -> None:
        super().__init__(result)
        self.result = result


def load_report(path: PathLike) -> Report | Comparison:
    """Open the JSON of a grade.

    Args:
        path: A file from `save_json` or `grade --json`.

    Raises:
        InputError: If it is no grade, is malformed, or has a newer format.
    """
    data = first_json_value(path)
    kinds = {Report.KIND: Report, Comparison.KIND: Comparison}
    if not isinstance(data, dict) or data.get("kind") not in tuple(kinds) or type(data.get("format")) is not int:
        raise InputError(f"{path} is not a c4oracle grade report")
    if data["format"] > Report.FORMAT:
        raise InputError(
            f"{path} has format {data['format']}, and this c4oracle reads up to {Report.FORMAT}; upgrade it"
        )
    try:
        report: Report | Comparison = msgspec.convert(data, kinds[data["kind"]])
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is a damaged grade report: {error}") from None
    return report
