"""A report, a comparison or learning curves as one screen of plain text."""

import textwrap
from typing import TYPE_CHECKING

from c4oracle.rl_eval.core.results import as_figure, as_text
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.grading.findings import WEAKNESSES, coverage_notes
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS, Metrics
from c4oracle.rl_eval.grading.ranking import STRENGTH
from c4oracle.rl_eval.grading.report import Comparison, Report, SuiteSummary, WorstPosition
from c4oracle.rl_eval.grading.runs.curves import Curves, Line
from c4oracle.rl_eval.grading.wording import share, short_names
from c4oracle.rl_eval.render.formatting import (
    alarms,
    describe_gain,
    describe_remedy,
    either,
    either_move,
    figure,
    interval,
    is_readable,
    move_name,
    number,
)
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.text import counted, printable, text_table

WIDTH = 100
_SHOWN_METRICS = (
    HEADLINE,
    "good_move_rate",
    "perfect_move_rate",
    "score_regret",
    "value_mse",
    "value_correlation",
    "q_mse",
)
_SHOWN_FOR_OTHER_GAMES = ("missed_win_rate", "missed_block_rate", "symmetry_move_gap", "symmetry_value_gap")
_MOST_DIAGNOSES = 3
_MOST_AGENTS = 16


def _shown_metrics(report: Report) -> tuple[str, ...]:
    """Those of a short table. The standard board's is kept shorter."""
    return _SHOWN_METRICS if report.suite.board == str(STANDARD) else _SHOWN_METRICS + _SHOWN_FOR_OTHER_GAMES


def bullets(mark: str, texts: list[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(
        WIDTH, initial_indent=f"{mark} ", subsequent_indent="  ", break_on_hyphens=False, break_long_words=False
    )
    return [line for text in texts for line in wrapper.wrap(printable(text))]


def _title(who: str, suite: SuiteSummary) -> str:
    return printable(f"{who} on {suite.name} ({counted(suite.positions, 'position')}, {suite.board})")


@as_text.register
def report_text(report: Report) -> str:
    lines = [
        _title(report.agent, report.suite),
        *bullets("Suite:", coverage_notes(report.suite)),
        "",
        *bullets("!", alarms(report)),
        *bullets("-", [finding for finding in report.findings if finding not in alarms(report)]),
        *(["", *text_table(remedy_rows(report))] if report.remedies else []),
        "",
        *text_table(metric_rows(report)),
        *_worst_move(report),
        *bullets("Note:", report.notes),
        *bullets("Key:", [terms_of(report)]),
    ]
    return "\n".join(lines)


def remedy_rows(report: Report) -> list[list[str]]:
    rows = [["Remedies, tried on these positions", "add to its name", "change", "95% interval"]]
    for remedy in report.remedies:
        rows.append([describe_remedy(remedy, report), f"+{remedy.option}", *describe_gain(remedy)])
    return rows


def metric_rows(report: Report, titled: bool = False) -> list[list[str]]:
    """The main metrics beside the baselines', each under its name or its title."""
    rows = [["", "agent", "95% interval", *report.baselines]]
    for name in _shown_metrics(report):
        if name in report.metrics:
            own = report.metrics[name]
            baselines = [figure(name, baseline.get(name)) for baseline in report.baselines.values()]
            rows.append([METRICS[name].title if titled else name, figure(name, own), interval(name, own), *baselines])
    return rows


def _worst_move(report: Report) -> list[str]:
    if not report.worst or report.worst[0].column is None:
        return []
    worst = report.worst[0]
    assert worst.column is not None
    board = report.suite.board
    has_names = is_readable(board, worst.moves)
    played = f"{move_name(board, worst.column) if has_names else worst.column} ({worst.column_result})"
    best = f"{either_move(board, worst.best_columns) if has_names else either(worst.best_columns)} ({worst.result})"
    return ["", f"Worst move: after '{worst.moves}' it plays {played}, not {best}{how_often(worst)}."]


def how_often(worst: WorstPosition) -> str:
    return f", {share(worst.chance)} of the time" if worst.chance and worst.chance < 1 else ""


def terms_of(report: Report) -> str:
    """The words that its findings and tables use."""
    terms = ["A ply is one player's move."]
    if STRENGTH in report.metrics:
        terms.append("Regret is the score that a move gives up, where a sooner win scores more.")
    terms.append("MSE is mean squared error. Lower is better for regret and MSE, and higher for good moves.")
    if any(remedy.option.startswith("guard") for remedy in report.remedies):
        terms.append("A guard is a short search that vetoes moves.")
    return " ".join(terms)


@as_text.register
def comparison_text(comparison: Comparison) -> str:
    reports = comparison.reports
    diagnoses = first_alarms(comparison)
    if len(diagnoses) > _MOST_DIAGNOSES:
        diagnoses[_MOST_DIAGNOSES:] = [f"{len(diagnoses) - _MOST_DIAGNOSES} more have a diagnosis, which --json lists."]
    curves = comparison.curves()
    lines = [
        _title(counted(len(reports), "agent"), comparison.suite),
        *bullets("Suite:", coverage_notes(comparison.suite)),
        "",
        *bullets("!", diagnoses),
        *bullets("-", comparison.findings),
        "",
        *([*runs_table(curves), ""] if has_several_runs(curves) else []),
        *text_table(agent_rows(comparison)),
        *bullets("-", [] if has_steps(curves) else weaknesses(comparison)),
        *bullets("Note:", curves.notes),
        *bullets("Key:", [terms_of(reports[0])]),
    ]
    return "\n".join(lines)


def by_rank(comparison: Comparison) -> list[int]:
    """A report of format 1 may have no ranking."""
    return comparison.ranking or list(range(len(comparison.reports)))


def weaknesses(comparison: Comparison) -> list[str]:
    """Each agent's finding on how it gives results away, or on how far it sees."""
    names = short_names([report.agent for report in comparison.reports])
    return [
        f"{names[index]}: {text}"
        for index in by_rank(comparison)[:_MOST_AGENTS]
        for text in [each for each in comparison.reports[index].findings if each.startswith(WEAKNESSES)][:1]
    ]


def first_alarms(comparison: Comparison) -> list[str]:
    """The gravest of each agent that has any."""
    reports = comparison.reports
    names = short_names([report.agent for report in reports])
    return [f"{name}: {text}" for name, report in zip(names, reports, strict=True) for text in alarms(report)[:1]]


def agent_rows(comparison: Comparison) -> list[list[str]]:
    """The headings, the agents by rank or evenly chosen steps of a run, and the baselines.

    Among several runs, a change is within its own run.
    """
    reports = comparison.reports
    names = short_names([report.agent for report in reports])
    curves = comparison.curves()
    if has_several_runs(curves) and comparison.step_differences:
        heading = "since step before"
        pairs = comparison.step_differences
    else:
        heading = "against the first" if has_steps(curves) else "against first named"
        pairs = [pair for pair in comparison.differences if pair.b == 0]
    changes = {pair.a: pair.metrics.get(HEADLINE) for pair in pairs}
    evenly_spread = sorted({round(step * (len(reports) - 1) / (_MOST_AGENTS - 1)) for step in range(_MOST_AGENTS)})
    rows = [["", "rank", "regret", "decisive good", heading, "95% interval", "value MSE"]]
    for index in evenly_spread if has_steps(curves) else by_rank(comparison)[:_MOST_AGENTS]:
        rank = str(comparison.ranking.index(index) + 1) if comparison.ranking else ""
        rows.append([printable(names[index]), rank, *_figures(reports[index].metrics, _change(changes.get(index)))])
    if len(reports) > _MOST_AGENTS:
        rows.append([f"({len(reports) - _MOST_AGENTS:,} more agents)", *[""] * (len(rows[0]) - 1)])
    for name, baseline in reports[0].baselines.items():
        rows.append([f"({name})", "", *_figures(baseline, ["", ""])])
    return rows


def _change(difference: Estimate | None) -> list[str]:
    return [figure(HEADLINE, difference, signed=True), interval(HEADLINE, difference, signed=True)]


def _figures(metrics: Metrics, change: list[str]) -> list[str]:
    regret, headline, value_error = (figure(name, metrics.get(name)) for name in (STRENGTH, HEADLINE, "value_mse"))
    return [regret, headline, *change, value_error]


# Training runs in a table: where each configuration ended.

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPREAD = "The 95% intervals are over both seeds and positions, at the last step that all seeds reached."
_COLUMNS = {STRENGTH: "regret", HEADLINE: "decisive good", "value_mse": "value MSE"}
_MOST_LINES = 16


def has_seeds(curves: Curves) -> bool:
    """Whether any runs are pooled."""
    return any(len(line.runs) > 1 for line in curves.lines)


def has_steps(curves: Curves) -> bool:
    return any(point.place.step is not None for point in curves.points)


def has_several_runs(curves: Curves) -> bool:
    """Whether the agents are neither just one run, nor unrelated."""
    return has_seeds(curves) or (has_steps(curves) and len(curves.lines) > 1)


def run_rows(curves: Curves) -> list[list[str]]:
    """The headings, and a row for each line."""
    rows = [["", "runs", "at", *_COLUMNS.values()]]
    for line in curves.lines:
        name = line.group if len(line.runs) > 1 else line.runs[0][0].place.run
        figures = [_last_mean(line, metric) for metric in _COLUMNS]
        rows.append([printable(name), str(len(line.runs)), _last_step(line), *figures])
    return rows


def _last_step(line: Line) -> str:
    means = next(filter(None, map(line.means, _COLUMNS)), None)
    return f"{line.unit} {means[-1].step:,}" if means and line.unit else "-"


def _last_mean(line: Line, metric: str) -> str:
    means = line.means(metric)
    if not means:
        return "-"
    last = means[-1]
    interval = f" ({number(metric, last.low)} to {number(metric, last.high)})" if last.seeds > 1 else ""
    return number(metric, last.mean) + interval


def runs_table(curves: Curves) -> list[str]:
    headings, *rows = run_rows(curves)
    lines = text_table([headings, *rows[:_MOST_LINES]])
    if len(rows) > _MOST_LINES:
        lines.append(f"... and {len(rows) - _MOST_LINES:,} more, which --save-table lists.")
    return [*lines, SPREAD] if has_seeds(curves) else lines


@as_text.register
def curves_text(curves: Curves) -> str:
    return "\n".join([*runs_table(curves), *(f"Note: {printable(note)}" for note in curves.notes)])


@as_figure.register(Curves)
def curves_figure(curves: Curves, metrics: list[str]) -> "Figure":
    from c4oracle.rl_eval.render import curve_plots

    return curve_plots.curves_figure(curves, metrics)
