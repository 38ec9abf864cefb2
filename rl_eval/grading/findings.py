"""What a report's numbers mean, in plain words, the most useful first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from c4oracle.rl_eval.grading.breakdowns import distances
from c4oracle.rl_eval.grading.metrics import Measures
from c4oracle.rl_eval.suites.suite import Suite

HEADLINE = "decisive_good_move_rate"
SIGHT_RATE, _ENOUGH = 0.9, 20


def sight(suite: Suite, measures: Measures) -> int | None:
    """The plies up to which it finds a good move 90% of the time at every distance; None without a measure of it."""
    if HEADLINE not in measures.cases:
        return None
    cases, depths = measures.cases[HEADLINE], distances(suite)
    reach, pooled = None, np.empty(0)
    for depth in np.unique(depths[~np.isnan(cases)]).tolist():
        pooled = np.concatenate([pooled, cases[(depths == depth) & ~np.isnan(cases)]])
        if len(pooled) >= _ENOUGH:  # a thin distance is judged together with the next
            if pooled.mean() < SIGHT_RATE:
                return reach or 0
            reach, pooled = depth, np.empty(0)
    return reach


def findings(data: dict[str, Any]) -> list[str]:
    return [*_headline(data), *_moves(data), *_values(data), *_symmetry(data)]


def _headline(data: dict[str, Any]) -> Iterator[str]:
    if (own := data["metrics"].get(HEADLINE)) is None:
        return
    random, shallow, deep = (
        data["baselines"][name][HEADLINE]["estimate"] for name in ("random", "lookahead:2", "lookahead:4")
    )
    if own["estimate"] == 1:
        yield f"It never gave away a win or a draw, in {own['n']:,} positions where it could have."
        return
    if own["low"] <= random:
        standing = f"{'worse' if own['high'] < random else 'no better'} than random play ({random:.0%})"
    elif own["high"] < shallow:
        standing = f"above random play ({random:.0%}) but below a 2-ply search ({shallow:.0%})"
    elif own["low"] <= shallow:
        standing = f"about as often as a 2-ply search ({shallow:.0%})"
    elif own["low"] <= deep:
        standing = f"above a 2-ply search ({shallow:.0%}) but not a 4-ply one ({deep:.0%})"
    else:
        standing = f"above a 4-ply search ({deep:.0%})"
    yield f"Where the move matters it keeps the result {own['estimate']:.1%} of the time: {standing}."


def _moves(data: dict[str, Any]) -> Iterator[str]:
    metrics = data["metrics"]
    if (illegal := metrics.get("illegal_move_rate")) and illegal["estimate"] > 0:
        yield f"Its first choice is illegal in {illegal['estimate']:.1%} of positions. Mask the full columns."
    slips = {
        "missed_win_rate": "misses {:.0%} of wins in one",
        "missed_block_rate": "fails to block {:.0%} of threats",
        "under_threat_rate": "plays under a threat {:.0%} of the times it could",
    }
    made = [
        text.format(metrics[name]["estimate"])
        for name, text in slips.items()
        if metrics.get(name, {}).get("low", 0) > 0.02
    ]
    if made:
        yield f"It {_joined(made)}. A 2-ply search on top would end this; so would training against lookahead:2."
    if HEADLINE not in metrics or metrics[HEADLINE]["estimate"] == 1:
        return
    if data["sight"]:
        yield f"It is reliable when the result is up to {data['sight']} plies away, and drops below 90% beyond that."
    kinds = [(row["metrics"][HEADLINE], row["kind"]) for row in data["by_kind"] if HEADLINE in row["metrics"]]
    if kinds:
        (weak, weakest), (strong, strongest) = (
            pick(kinds, key=lambda kind: kind[0]["estimate"]) for pick in (min, max)
        )
        if weak["high"] < strong["low"]:
            yield (
                f"Its weakest kind of position is '{weakest}' ({weak['estimate']:.0%} good, against"
                f" {strong['estimate']:.0%} for '{strongest}'). Start more training games from such positions."
            )


def _joined(parts: list[str]) -> str:
    return " and ".join([", ".join(parts[:-1]), parts[-1]] if len(parts) > 1 else parts)


def _values(data: dict[str, Any]) -> Iterator[str]:
    if (error := data["metrics"].get("value_mse")) is None:
        return
    constant = data["baselines"]["constant"]["value_mse"]["estimate"]
    if error["estimate"] == 0:
        yield "Its values are exact."
    elif not all(any(data["value"]["confusion"][result].values()) for result in ("win", "loss")):
        yield "This suite lacks either won or lost positions, so it says little about values."
        return
    elif error["high"] >= constant:
        signal = data["metrics"].get("value_correlation", {}).get("low", 0) > 0.1
        advice = (
            "They do follow the truth, so their scale or offset is off" if signal else "Do not search with them yet"
        )
        errors = f"MSE {error['estimate']:.2f} against {constant:.2f}"
        yield f"Its values are no better than a constant guess ({errors}). {advice}."
    else:
        yield f"Its values explain {1 - error['estimate'] / constant:.0%} of the variance in the true result."
    bias = data["metrics"]["value_bias"]
    if bias["low"] > 0.1 or bias["high"] < -0.1:
        mood = "optimistic" if bias["estimate"] > 0 else "pessimistic"
        yield f"It is too {mood} for the mover, by {abs(bias['estimate']):.2f}, as if trained on one-sided games."
    sure = [row for row in data["value"]["calibration"] if abs(row["predicted"]) >= 0.8]
    if (count := sum(row["true"]["n"] for row in sure)) >= _ENOUGH:
        said = sum(abs(row["predicted"]) * row["true"]["n"] for row in sure) / count
        true = sum(np.sign(row["predicted"]) * row["true"]["estimate"] * row["true"]["n"] for row in sure) / count
        if said - true > 0.2:
            yield f"It is overconfident: where it says {said:.2f} for one side, the truth averages {true:.2f}."


def _symmetry(data: dict[str, Any]) -> Iterator[str]:
    moves, values = (data["metrics"].get(name, {"low": 0}) for name in ("mirror_move_gap", "mirror_value_gap"))
    if values["low"] > 0.1 or (moves["low"] > 0.2 and data["deterministic"]):
        gaps = [f"its move {moves['estimate']:.0%} of the time"] if moves["low"] > 0.2 else []
        gaps += [f"its value by {values['estimate']:.2f} on average"] if values["low"] > 0.1 else []
        yield f"Mirroring the board changes {_joined(gaps)}. Train on mirror images too, or average the two."
