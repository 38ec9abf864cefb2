"""Training runs in a table: where each configuration ended."""

from typing import TYPE_CHECKING

from c4oracle.rl_eval.core.documents import as_figure, as_text
from c4oracle.rl_eval.grading.curves import Curves, Line
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.grading.ranking import STRENGTH
from c4oracle.rl_eval.render.figures import number
from c4oracle.solver.common.text import printable, text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPREAD = "± is the standard deviation between seeds, at the last step that all of them reached."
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
    return number(metric, last.mean) + ("" if last.std is None else f" ± {number(metric, last.std)}")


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
