"""Grades and curves in a notebook."""

import itertools

from c4oracle.rl_eval.core.documents import as_notebook
from c4oracle.rl_eval.grading.coverage import coverage_notes
from c4oracle.rl_eval.grading.curves import Curves
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS
from c4oracle.rl_eval.grading.ranking import STRENGTH
from c4oracle.rl_eval.grading.report import Comparison, Report, SuiteSummary, WorstPosition
from c4oracle.rl_eval.grading.wording import short_names
from c4oracle.rl_eval.render.figures import alarms, describe_gain, describe_remedy, figure, interval
from c4oracle.rl_eval.render.grades import agent_rows, shown_metrics
from c4oracle.rl_eval.render.links import serve_hint, worst_position_link
from c4oracle.rl_eval.render.notebook_boards import MOST_BOARDS, mistake_board
from c4oracle.rl_eval.render.notebook_tables import estimates_table
from c4oracle.rl_eval.render.runs import SPREAD, has_seeds, has_several_runs, has_steps, run_rows
from c4oracle.solver.common import markup
from c4oracle.solver.common.markup import Html
from c4oracle.solver.common.text import counted

_PLOT_WIDTH = 420
_MOST_PLOTS = 4


def _title(who: str, suite: SuiteSummary) -> Html:
    return markup.together(who, markup.soft(f"on {suite.name}: {counted(suite.positions, 'position')}, {suite.board}"))


@as_notebook.register
def report_display(report: Report) -> str:
    warnings = alarms(report)
    return markup.card(
        _title(report.agent, report.suite),
        *map(markup.remark, coverage_notes(report.suite)),
        markup.bullets(warnings, is_warning=True),
        markup.bullets([finding for finding in report.findings if finding not in warnings]),
        _metrics_table(report),
        _remedies_table(report),
        _worst_boards(report),
        *map(markup.remark, report.notes[: markup.MAX_BULLETS]),
    )


def _metrics_table(report: Report) -> Html:
    metrics = report.metrics
    baselines = report.baselines
    rows = [["", "agent", "95% interval", *baselines]]
    for name in shown_metrics(report):
        if name in metrics:
            others = [figure(name, baseline.get(name)) for baseline in baselines.values()]
            own = figure(name, metrics[name])
            rows.append([METRICS[name].title, own, interval(name, metrics[name]), *others])
    return estimates_table(rows)


def _remedies_table(report: Report) -> str:
    rows = [[describe_remedy(each, report), f"+{each.option}", *describe_gain(each)] for each in report.remedies]
    return estimates_table([["remedy", "add to its name", "change", "95% interval"], *rows]) if rows else ""


def _worst_boards(report: Report) -> str:
    slips = [worst for worst in report.worst if worst.column is not None][:MOST_BOARDS]
    if not slips:
        return ""
    return markup.together(
        markup.remark("Its worst moves (✗), and the best (✓):"),
        markup.side_by_side(_worst_board(report, worst) for worst in slips),
        markup.remark(serve_hint(report.suite.board, report.agent)),
    )


def _worst_board(report: Report, worst: WorstPosition) -> Html:
    remark = f"{worst.result} to {worst.column_result}"
    link = worst_position_link(report, worst)
    return mistake_board(report.suite.board, worst.moves, worst.column, worst.best_columns, remark, link)


@as_notebook.register
def comparison_display(comparison: Comparison) -> str:
    reports = comparison.reports
    names = short_names([report.agent for report in reports])
    warnings = [f"{name}: {text}" for name, report in zip(names, reports, strict=True) for text in alarms(report)[:1]]
    curves = comparison.curves()
    rows = agent_rows(comparison)
    agents_table = estimates_table(rows, most=len(rows))
    return markup.card(
        _title(counted(len(reports), "agent"), comparison.suite),
        *map(markup.remark, coverage_notes(comparison.suite)),
        markup.bullets(warnings, is_warning=True),
        markup.bullets(comparison.findings),
        _plots(curves) if has_steps(curves) else "",
        _runs_table(curves) if has_several_runs(curves) else "",
        markup.folded("Each agent", agents_table) if has_steps(curves) else agents_table,
        markup.bullets(curves.notes, is_warning=True),
    )


@as_notebook.register
def curves_display(curves: Curves) -> str:
    title = f"Grades of {counted(len(curves.points), 'agent')}, by run and step"
    return markup.card(title, _plots(curves), _runs_table(curves), markup.bullets(curves.notes, is_warning=True))


def _runs_table(curves: Curves) -> Html:
    return Html(estimates_table(run_rows(curves)) + (markup.remark(SPREAD) if has_seeds(curves) else ""))


def _plots(curves: Curves) -> Html:
    from c4oracle.rl_eval.render.curve_plots import curve_plots

    metrics = (HEADLINE, STRENGTH) if STRENGTH in curves.metrics else ("value_mse",)
    plots = itertools.islice(curve_plots(curves, metrics), _MOST_PLOTS)
    return markup.side_by_side(
        markup.captioned(markup.image(plot.source, plot.title), "", _PLOT_WIDTH) for plot in plots
    )
