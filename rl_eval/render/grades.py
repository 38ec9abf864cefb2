"""A report or a comparison as one screen of plain text."""

import textwrap

from c4oracle.rl_eval.core.documents import as_text
from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.grading.metrics import HEADLINE, Metrics
from c4oracle.rl_eval.grading.report import Comparison, Report, SuiteSummary
from c4oracle.rl_eval.render.figures import either, figure, interval, short_names
from c4oracle.solver.common.text import printable, text_table

WIDTH = 100
_SHOWN_METRICS = (
    HEADLINE,
    "good_move_rate",
    "perfect_move_rate",
    "score_regret",
    "illegal_move_rate",
    "value_mse",
    "value_mae",
    "value_correlation",
    "q_mse",
)
_MOST_FINDINGS = 6
_MOST_WARNINGS = 3
_MOST_AGENTS = 16


def _bullets(mark: str, texts: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        WIDTH, initial_indent=f"{mark} ", subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
    )
    return [line for text in texts for line in wrapper.wrap(printable(text))]


def _title(who: str, suite: SuiteSummary) -> str:
    return printable(f"{who} on {suite.name} ({suite.positions:,} positions, {suite.board})")


@as_text.register
def report_text(report: Report) -> str:
    lines = [
        _title(report.agent, report.suite),
        "",
        *_bullets("!", [f"Check the wiring. {warning}" for warning in report.warnings]),
        *_bullets("-", report.findings[:_MOST_FINDINGS]),
        "",
        *_metrics_table(report),
        *_worst_move(report),
        *_bullets("Note:", report.notes),
    ]
    return "\n".join(lines)


def _metrics_table(report: Report) -> list[str]:
    rows = [["", "agent", "95% interval", *report.baselines]]
    for name in _SHOWN_METRICS:
        if name in report.metrics:
            own = report.metrics[name]
            baselines = [figure(name, baseline.get(name)) for baseline in report.baselines.values()]
            rows.append([name, figure(name, own), interval(name, own), *baselines])
    return text_table(rows)


def _worst_move(report: Report) -> list[str]:
    if not report.worst or report.worst[0].column is None:
        return []
    worst = report.worst[0]
    played = f"{worst.column} ({worst.column_result})"
    best = f"{either(worst.best_columns)} ({worst.result})"
    return ["", f"Worst move: after '{worst.moves}' it plays {played}, not {best}."]


@as_text.register
def comparison_text(comparison: Comparison) -> str:
    reports = comparison.reports
    warnings = [f"Check the wiring of {report.agent}. {warning}" for report in reports for warning in report.warnings]
    lines = [
        _title(f"{len(reports)} agents", comparison.suite),
        "",
        *_bullets("!", warnings[:_MOST_WARNINGS]),
        *_bullets("-", comparison.findings),
        "",
        *_agents_table(comparison),
    ]
    return "\n".join(lines)


def _agents_table(comparison: Comparison) -> list[str]:
    reports = comparison.reports
    names = short_names([report.agent for report in reports])
    against_first = {pair.a: pair.metrics.get(HEADLINE) for pair in comparison.differences if pair.b == 0}
    evenly_spread = sorted({round(step * (len(reports) - 1) / (_MOST_AGENTS - 1)) for step in range(_MOST_AGENTS)})
    rows = [["", "decisive good", "against the first", "95% interval", "perfect", "value MSE"]]
    for index in evenly_spread:
        rows.append(_agent_row(printable(names[index]), reports[index].metrics, _change(against_first.get(index))))
    for name, baseline in reports[0].baselines.items():
        rows.append(_agent_row(f"({name})", baseline, ["", ""]))
    return text_table(rows)


def _change(difference: Estimate | None) -> list[str]:
    return [figure(HEADLINE, difference, signed=True), interval(HEADLINE, difference, signed=True)]


def _agent_row(name: str, metrics: Metrics, change: list[str]) -> list[str]:
    others = [figure(metric, metrics.get(metric)) for metric in ("perfect_move_rate", "value_mse")]
    return [name, figure(HEADLINE, metrics.get(HEADLINE)), *change, *others]
