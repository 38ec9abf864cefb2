"""`curves`: from reports, however they were gathered."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from c4oracle.rl_eval.grading.report import Comparison, Report
from c4oracle.rl_eval.grading.runs.curves import Curves, Point
from c4oracle.rl_eval.grading.runs.grouping import Runs, find_runs, fitting_pattern, given_runs
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.text import counted, quoted

MAX_REPORTS = 100_000
MAX_STEP = 10**15

Grades: TypeAlias = Report | Comparison | Iterable[Report | Comparison] | Mapping[int, Report]


def curves(
    grades: Grades,
    *,
    steps: Iterable[int | None] | None = None,
    runs: Iterable[str] | str | None = None,
    name_pattern: str | None = None,
) -> Curves:
    """Arrange grades by run and step, for a tidy table and learning curves. See docs/grading.md.

    Args:
        grades: A Comparison, a Report, a list of either, or a dict of Reports by step.
        steps: The step of each report, or None for one that has none. By default the agents' names tell.
        runs: The run of each report, or one for them all. Runs such as `"ppo/seed0"` and `"ppo/seed1"` are pooled.
        name_pattern: What the numbers in the names are, such as `"run{seed}/model_{step}"`.

    Raises:
        InputError: If the grades are on different suites, a run has a step twice, or an argument does not fit them.

    >>> from c4oracle.rl_eval import grade
    >>> reports = [grade(f"lookahead:{depth}", "tactics") for depth in (1, 2)]
    >>> curves(reports, steps=[1000, 2000], runs="mine")
    <Curves of 2 agents: 1 run in 1 group>
    """
    if isinstance(grades, Mapping):
        if steps is not None:
            raise InputError("the keys of a dict of reports are its steps, so leave out steps=")
        return curves(list(grades.values()), steps=list(grades), runs=runs, name_pattern=name_pattern)
    reports = _reports_in(grades)
    doubts = _check_comparable(reports)
    if isinstance(grades, Comparison) and name_pattern is None:
        own = grades.curves()
        found = Runs([point.place for point in own.points], own.doubts)
    else:
        found = _read_names(reports, name_pattern)
    if steps is not None or runs is not None:
        found = given_runs(found, _checked_runs(runs, len(reports)), _checked_steps(steps, len(reports)))
    if len(reports) > 1 and not found.sequences() and not found.notes and not isinstance(grades, Comparison):
        found = replace(found, notes=["The names hold no steps, so there is no curve. Give them with steps=."])
    points = [Point(report.agent, place, report.metrics) for report, place in zip(reports, found.places, strict=True)]
    return Curves(points, {} if doubts else reports[0].baselines, [*found.notes, *doubts])


def _reports_in(grades: Any) -> list[Report]:
    is_several = isinstance(grades, Iterable) and not isinstance(grades, str)
    reports = []
    for each in grades if is_several else [grades]:
        if not isinstance(each, Report | Comparison):
            raise InputError(f"curves takes the results of grade, compare or load_report, not a {type(each).__name__}")
        reports += each.reports if isinstance(each, Comparison) else [each]
    if not 1 <= len(reports) <= MAX_REPORTS:
        raise InputError(f"give 1 to {MAX_REPORTS:,} reports, not {len(reports):,}")
    return reports


def _check_comparable(reports: list[Report]) -> list[str]:
    """Refuse grades that measure different things. Those on different draws of one suite only get a note."""
    suites = [report.suite for report in reports]
    first = suites[0]
    for suite in suites:
        if (suite.name, suite.board) != (first.name, first.board):
            both = f"{quoted(first.name)} ({first.board}) and {quoted(suite.name)} ({suite.board})"
            raise InputError(f"these grades are on {both}, so they do not compare")
    if len({report.settings.discount for report in reports}) > 1:
        raise InputError("these grades have different discounts, so they do not compare")
    if len({suite.digest for suite in suites}) > 1:
        return ["The grades are on different positions, so a change may come from the positions and not the agent."]
    return []


def _read_names(reports: list[Report], name_pattern: str | None) -> Runs:
    names = [report.agent for report in reports]
    return find_runs(names, [report.training for report in reports], fitting_pattern(name_pattern, names))


def _one_for_each(what: str, given: Any, count: int) -> list[Any]:
    items = list(given) if isinstance(given, Iterable) else [given]
    if len(items) != count:
        raise InputError(f"{what} has {counted(len(items), 'item')} for {counted(count, 'report')}")
    return items


def _checked_runs(runs: Iterable[str] | str | None, count: int) -> list[str] | None:
    if runs is None:
        return None
    return [runs] * count if isinstance(runs, str) else [str(run) for run in _one_for_each("runs", runs, count)]


def _checked_steps(steps: Iterable[int | None] | None, count: int) -> list[int | None] | None:
    if steps is None:
        return None
    given = _one_for_each("steps", steps, count)
    return [None if step is None else whole_number("step", step, 0, MAX_STEP) for step in given]
