"""What a report's numbers mean, in plain words, the most useful first."""

from collections.abc import Iterator

import numpy as np

from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS, Measures, Metrics
from c4oracle.rl_eval.grading.report import PredictionTables, Report
from c4oracle.solver.common.text import joined

_SLIPS = {
    "missed_win_rate": "misses {:.0%} of wins in one",
    "missed_block_rate": "fails to block {:.0%} of threats",
    "under_threat_rate": "plays under a threat {:.0%} of the times it could",
}
_ENOUGH = 20


def findings(report: Report, is_deterministic: bool) -> list[str]:
    return [
        *_standing(report),
        *_slips(report.metrics),
        *_weak_spots(report),
        *_values(report),
        *_symmetry(report.metrics, is_deterministic),
    ]


def _surely_above(metrics: Metrics, name: str, limit: float) -> bool:
    return name in metrics and metrics[name].low > limit


def _standing(report: Report) -> Iterator[str]:
    own = report.metrics.get(HEADLINE)
    if own is None:
        return
    if own.estimate == 1:
        yield f"It never gave away a win or a draw, in {own.n:,} positions where it could have."
        return
    random = report.baselines["random"][HEADLINE].estimate
    shallow = report.baselines["lookahead:2"][HEADLINE].estimate
    deep = report.baselines["lookahead:4"][HEADLINE].estimate
    if own.low <= random:
        standing = f"{'worse' if own.high < random else 'no better'} than random play ({random:.0%})"
    elif own.high < shallow:
        standing = f"above random play ({random:.0%}) but below a 2-ply search ({shallow:.0%})"
    elif own.low <= shallow:
        standing = f"about as often as a 2-ply search ({shallow:.0%})"
    elif own.low <= deep:
        standing = f"above a 2-ply search ({shallow:.0%}) but not a 4-ply one ({deep:.0%})"
    else:
        standing = f"above a 4-ply search ({deep:.0%})"
    yield f"Where the move matters it keeps the result {own.estimate:.1%} of the time: {standing}."


def _slips(metrics: Metrics) -> Iterator[str]:
    illegal = metrics.get("illegal_move_rate")
    if illegal and illegal.estimate > 0:
        yield f"Its first choice is illegal in {illegal.estimate:.1%} of positions. Mask the full columns."
    slips = [text.format(metrics[name].estimate) for name, text in _SLIPS.items() if _surely_above(metrics, name, 0.02)]
    if slips:
        yield f"It {joined(slips)}. A 2-ply search on top would end this; so would training against lookahead:2."


def _weak_spots(report: Report) -> Iterator[str]:
    if HEADLINE not in report.metrics or report.metrics[HEADLINE].estimate == 1:
        return
    if report.sight:
        yield f"It is reliable when the result is up to {report.sight} plies away, and drops below 90% beyond that."
    rates = {group.kind: group.metrics[HEADLINE] for group in report.by_kind if HEADLINE in group.metrics}
    if not rates:
        return
    weakest = min(rates, key=lambda kind: rates[kind].estimate)
    strongest = max(rates, key=lambda kind: rates[kind].estimate)
    if rates[weakest].high < rates[strongest].low:
        yield (
            f"Its weakest kind of position is '{weakest}' ({rates[weakest].estimate:.0%} good, against"
            f" {rates[strongest].estimate:.0%} for '{strongest}'). Start more training games from such positions."
        )


def _values(report: Report) -> Iterator[str]:
    if report.value is None:
        return
    error = report.metrics["value_mse"]
    constant = report.baselines["constant"]["value_mse"].estimate
    has_both_results = all(any(report.value.confusion[result].values()) for result in ("win", "loss"))
    if error.estimate == 0:
        yield "Its values are exact."
    elif not has_both_results:
        yield "This suite lacks either won or lost positions, so it says little about values."
        return
    elif error.high >= constant:
        advice = "Do not search with them yet"
        if _surely_above(report.metrics, "value_correlation", 0.1):
            advice = "They do follow the truth, so their scale or offset is off"
        errors = f"MSE {error.estimate:.2f} against {constant:.2f}"
        yield f"Its values are no better than a constant guess ({errors}). {advice}."
    else:
        yield f"Its values explain {1 - error.estimate / constant:.0%} of the variance in the true result."
    bias = report.metrics["value_bias"]
    if bias.low > 0.1 or bias.high < -0.1:
        mood = "optimistic" if bias.estimate > 0 else "pessimistic"
        yield f"It is too {mood} for the mover, by {abs(bias.estimate):.2f}, as if trained on one-sided games."
    yield from _overconfidence(report.value)


def _overconfidence(tables: PredictionTables) -> Iterator[str]:
    sure = [row for row in tables.calibration if abs(row.predicted) >= 0.8]
    counts = [row.true.n for row in sure]
    if sum(counts) < _ENOUGH:
        return
    said = np.average([abs(row.predicted) for row in sure], weights=counts)
    true = np.average([np.sign(row.predicted) * row.true.estimate for row in sure], weights=counts)
    if said - true > 0.2:
        yield f"It is overconfident: where it says {said:.2f} for one side, the truth averages {true:.2f}."


def _symmetry(metrics: Metrics, is_deterministic: bool) -> Iterator[str]:
    moves_differ = _surely_above(metrics, "mirror_move_gap", 0.2)
    values_differ = _surely_above(metrics, "mirror_value_gap", 0.1)
    if not (values_differ or (moves_differ and is_deterministic)):
        return
    gaps = []
    if moves_differ:
        gaps.append(f"its move {metrics['mirror_move_gap'].estimate:.0%} of the time")
    if values_differ:
        gaps.append(f"its value by {metrics['mirror_value_gap'].estimate:.2f} on average")
    yield f"Mirroring the board changes {joined(gaps)}. Train on mirror images too, or average the two."


def comparison_findings(reports: list[Report], measures: list[Measures]) -> Iterator[str]:
    for name, what in ((HEADLINE, "moves"), ("value_mse", "values")):
        merits = {
            index: METRICS[name].better * report.metrics[name].estimate
            for index, report in enumerate(reports)
            if name in report.metrics
        }
        if len(merits) > 1:
            best, second, *_ = sorted(merits, key=merits.__getitem__, reverse=True)
            gap = measures[best].minus(measures[second])[name]
            lead = "clearly ahead of" if gap.low > 0 or gap.high < 0 else "but within chance of"
            yield f"{reports[best].agent} has the best {what}, {lead} {reports[second].agent}."
