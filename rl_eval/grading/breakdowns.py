"""The tables of a report, as plain JSON data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.agents.opponents import lookahead_reply
from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.grading.metrics import Measures, band_scale, finite_q, measure, targets, verdicts
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Floats
from c4oracle.solver.scores import describe, plies_to_end

GROUPED = (
    "decisive_good_move_rate",
    "good_move_rate",
    "perfect_move_rate",
    "score_regret",
    "value_mse",
    "value_mae",
    "value_accuracy",
    "q_mse",
)
BASELINES = {"random": 0, "lookahead:2": 2, "lookahead:4": 4}
RESULTS = {"win": 1, "draw": 0, "loss": -1}
WORST = 12
_HISTOGRAM_BINS, _CALIBRATION_BINS = 20, 10


def baseline_measures(suite: Suite, discount: float) -> dict[str, Measures]:
    """What the lookahead players would do follows from the labels, so nothing is searched."""
    replies = {name: lookahead_reply(suite.games, suite.labels.move_scores, depth) for name, depth in BASELINES.items()}
    value, moves = targets(suite, discount)
    shares = suite.labels.legal / suite.labels.legal.sum(axis=1, keepdims=True)
    constant = Reply(
        value=np.full_like(value, value.mean()), q=np.full_like(moves, (moves * shares).sum(axis=1).mean())
    )
    measures = {name: measure(suite, reply, discount) for name, reply in (replies | {"constant": constant}).items()}
    measures["constant"].cases = {
        name: cases for name, cases in measures["constant"].cases.items() if name.startswith(("value_", "q_"))
    }
    return measures


def distances(suite: Suite) -> NDArray[Any]:
    """How far ahead one must see to choose well: the plies to a win, or to the slowest loss that a draw must avoid.

    In a lost position it is the plies to the end, and in a draw that no move can spoil, 0.
    """
    labels = suite.labels
    losing = labels.legal & (labels.move_scores < 0)
    lengths = plies_to_end(labels.board, labels.plies[:, None], np.where(losing, labels.move_scores, 0))
    return np.where(labels.scores == 0, np.where(losing, lengths, 0).max(axis=1), labels.plies_to_end)


def grouped(
    measures: Measures, chance: Measures, name: str, groups: NDArray[Any], skip: Any = None
) -> list[dict[str, Any]]:
    """A row for each distinct value of `groups`, with random play's headline rate beside the agent's."""
    rows = []
    for group in np.unique(groups).tolist():
        members = np.flatnonzero(groups == group)
        if group != skip:
            rows.append(
                {
                    name: group,
                    "n": len(members),
                    "metrics": measures.estimates(members, GROUPED),
                    "random": chance.estimates(members, GROUPED[:1]),
                }
            )
    return rows


def prediction_tables(suite: Suite, reply: Reply, discount: float) -> dict[str, Any]:
    value, moves = targets(suite, discount)
    legal, tables = suite.labels.legal, {}
    if reply.value is not None:
        tables["value"] = _tables(reply.value, value)
    if reply.q is not None:
        tables["q"] = _tables(finite_q(reply.q)[legal], moves[legal])
    return tables


def _tables(predicted: Floats, true: Floats) -> dict[str, Any]:
    said, clipped = verdicts(predicted, band_scale(true)), np.clip(predicted, -1, 1)
    edges = np.linspace(-1, 1, _HISTOGRAM_BINS + 1)
    bins = np.minimum((clipped + 1) * _CALIBRATION_BINS // 2, _CALIBRATION_BINS - 1)
    calibration = []
    for index in np.unique(bins):
        truth = intervals.mean(true[bins == index], -1, 1)
        calibration.append({"predicted": float(clipped[bins == index].mean()), "true": truth and truth.to_dict()})
    rows = {name: np.sign(true) == result for name, result in RESULTS.items()}
    return {
        "confusion": {
            name: {guess: int((said[members] == result).sum()) for guess, result in RESULTS.items()}
            for name, members in rows.items()
        },
        "calibration": calibration,
        "histograms": {"edges": edges.round(6).tolist()}
        | {name: np.histogram(clipped[members], edges)[0].tolist() for name, members in rows.items()},
    }


def worst_positions(suite: Suite, reply: Reply, measures: Measures) -> list[dict[str, Any]]:
    """The moves that gave away most, or for an agent that does not move, the values farthest out."""
    labels, choice = suite.labels, reply.action_probabilities(suite.labels.legal)
    if choice is None:
        harm = measures.cases["value_mae"] - 1e-6
    else:
        lost = labels.values - (choice * np.sign(labels.move_scores)).sum(axis=1) + 2 * (choice.sum(axis=1) == 0)
        harm = np.where(lost > 1e-9, 100 * lost + measures.cases["score_regret"], 0)
    rows = np.argsort(-harm, kind="stable")[: 50 * WORST]
    rows = rows[np.sort(np.unique(suite.games.canonical[rows], return_index=True)[1])][:WORST]
    worst = []
    for row in rows[harm[rows] > 0].tolist():
        ply, scores, legal = int(labels.plies[row]), labels.move_scores[row], labels.legal[row]
        entry = {
            "moves": suite.games[[row]].moves()[0],
            "score": int(labels.scores[row]),
            "result": describe(labels.board, ply, labels.scores[row]),
            "move_scores": [int(score) if allowed else None for score, allowed in zip(scores, legal, strict=True)],
            "best_columns": (np.flatnonzero(labels.best[row]) + 1).tolist(),
            "value": None if reply.value is None else float(reply.value[row]),
            "column": None,
            "column_result": None,
        }
        if choice is not None and choice[row].any():
            action = int((choice[row] * (100.0 - scores) * (np.sign(scores) < labels.values[row])).argmax())
            entry |= {"column": action + 1, "column_result": describe(labels.board, ply, scores[action])}
        elif choice is not None:
            entry["column_result"] = "illegal"
        worst.append(entry)
    return worst
