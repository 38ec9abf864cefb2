"""Fills the templates beside this file. Everything is escaped, so a user's names stay text.

Jinja and Matplotlib are slow to import, so they wait until a page is asked for.
"""

from pathlib import Path
from typing import Any

from c4oracle.rl_eval.core.documents import as_page
from c4oracle.rl_eval.data.reviewing import Review
from c4oracle.rl_eval.grading.coverage import coverage_notes
from c4oracle.rl_eval.grading.curves import Curves
from c4oracle.rl_eval.grading.metrics import METRICS
from c4oracle.rl_eval.grading.report import Comparison, Difference, Report
from c4oracle.rl_eval.grading.wording import short_names
from c4oracle.rl_eval.render.figures import alarms, describe_gain, describe_remedy, figure, interval
from c4oracle.rl_eval.render.links import reviewed_game_link, serve_command, worst_position_link
from c4oracle.rl_eval.render.moves import count_plies, either_move, move_name, signs_on, split_moves
from c4oracle.rl_eval.render.reviews import marked_move, marks_explained
from c4oracle.rl_eval.render.runs import SPREAD, has_seeds, has_several_runs, has_steps, run_rows
from c4oracle.solver import Position

_MOST_GAMES = 500
_TEMPLATE_FUNCTIONS = (
    alarms,
    count_plies,
    coverage_notes,
    describe_gain,
    describe_remedy,
    either_move,
    figure,
    interval,
    marked_move,
    marks_explained,
    move_name,
    reviewed_game_link,
    serve_command,
    signs_on,
    split_moves,
    worst_position_link,
)


def _render(template: str, **values: Any) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"position_after": Position.from_moves, "METRICS": METRICS}
    environment.globals |= {function.__name__: function for function in _TEMPLATE_FUNCTIONS}
    environment.filters["count"] = "{:,}".format
    return environment.get_template(template).render(**values)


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
def review_page(review: Review) -> str:
    return _render("review.html", review=review, games=review.games[:_MOST_GAMES])
