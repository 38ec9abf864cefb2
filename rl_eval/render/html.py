"""Results as HTML: whole pages, and displays for a notebook. Matplotlib waits until a plot is asked for."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from c4oracle.rl_eval.auditing.audit import Audit
from c4oracle.rl_eval.core.results import Displayed, as_notebook, as_page
from c4oracle.rl_eval.data.review import Review
from c4oracle.rl_eval.grading.findings import coverage_notes
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS
from c4oracle.rl_eval.grading.ranking import STRENGTH
from c4oracle.rl_eval.grading.report import Comparison, Difference, Report
from c4oracle.rl_eval.grading.runs.curves import Curves
from c4oracle.rl_eval.grading.wording import short_names
from c4oracle.rl_eval.render import audit_text, formatting, game_text, grade_text, links
from c4oracle.rl_eval.render.grade_text import SPREAD, has_seeds, has_several_runs, has_steps, run_rows
from c4oracle.solver import Position
from c4oracle.solver.display import environment, fragment

_TEMPLATES = Path(__file__).with_name("templates")
_MOST_GAMES = 500
_MOST_PLOTS_IN_A_NOTEBOOK = 4
_INTERVAL = "95% interval"
_GAP = 2  # widths are in characters
_WIDEST_CELL = 30
_WIDEST_HEADING = 18


def _main_curve_plots(curves: Curves) -> list[Any]:
    from c4oracle.rl_eval.render.curve_plots import curve_plots

    metrics = (HEADLINE, STRENGTH) if STRENGTH in curves.metrics else ("value_mse",)
    return list(islice(curve_plots(curves, metrics), _MOST_PLOTS_IN_A_NOTEBOOK))


def _laid_out(rows: Sequence[Sequence[str]]) -> tuple[Sequence[str], list[Sequence[str]], list[int]]:
    """A table's headings, rows and widths. An interval shares the cell of its estimate, so no layout parts them."""
    columns: list[Sequence[str]] = []
    for column in zip(*rows, strict=True):
        if column[0] == _INTERVAL:
            pairs = zip(columns.pop(), column, strict=True)
            columns.append([f"{estimate} ({interval})" if interval else estimate for estimate, interval in pairs])
        else:
            columns.append(column)
    longest = [max([min(len(heading), _WIDEST_HEADING), *map(len, cells)]) for heading, *cells in columns]
    headings, *body = zip(*columns, strict=True)
    return headings, list(body), [min(length, _WIDEST_CELL) + _GAP for length in longest]


_NAMES: dict[str, Any] = {
    name: value
    for module in (audit_text, formatting, game_text, grade_text, links)
    for name, value in vars(module).items()
} | {
    "METRICS": METRICS,
    "coverage_notes": coverage_notes,
    "laid_out": _laid_out,
    "main_curve_plots": _main_curve_plots,
    "position_after": Position.from_moves,
}
"""A template may use these, which are mostly what the text of a result is made with."""


@as_notebook.register
def notebook_display(result: Displayed) -> str:
    return fragment(result, _TEMPLATES, **_NAMES)


def _render(template: str, **values: Any) -> str:
    return environment(_TEMPLATES).get_template(template).render(_NAMES | values)


def _grade_page(report: Report, **comparison_values: Any) -> str:

    from c4oracle.rl_eval.render import plots

    prediction_plots = {}
    if report.value:
        prediction_plots["value"] = plots.predictions(report.value, "value")
    if report.q:
        prediction_plots["q"] = plots.predictions(report.q, "Q")
    depth_plots = list(plots.by_depth(report))
    return _render(
        "grade.html", report=report, depth_plots=depth_plots, prediction_plots=prediction_plots, **comparison_values
    )


@as_page.register
def report_page(report: Report) -> str:
    return _grade_page(report)


@as_page.register
def comparison_page(comparison: Comparison) -> str:
    """The comparison, and then the last agent's own report."""
    from c4oracle.rl_eval.render.curve_plots import curve_plots

    curves = comparison.curves()
    return _grade_page(
        comparison.reports[-1],
        comparison=comparison,
        names=short_names([report.agent for report in comparison.reports]),
        curves=list(curve_plots(curves)),
        has_steps=has_steps(curves),
        run_rows=run_rows(curves) if has_several_runs(curves) else [],
        spread=SPREAD if has_seeds(curves) else "",
        run_notes=curves.notes,
        pairs=_shown_pairs(comparison, curves),
    )


def _shown_pairs(comparison: Comparison, curves: Curves) -> list[Difference]:
    """Among several runs, the agent before one in the list may be from another run, which would mislead."""
    return (
        comparison.step_differences
        if has_several_runs(curves) and comparison.step_differences
        else comparison.differences
    )


@as_page.register
def audit_page(audit: Audit) -> str:
    from c4oracle.rl_eval.render.curve_plots import curve_plots

    curves = curve_plots(audit.curves(), tuple(audit_text.AUDIT_METRICS)) if len(audit.iterations) > 1 else []
    return _render("audit.html", audit=audit, curves=list(curves))


@as_page.register
def review_page(review: Review) -> str:
    return _render("review.html", review=review, games=review.games[:_MOST_GAMES])
