"""The tables of a report: its metrics by group, its predictions by result, and its worst positions."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.grading.metrics import HEADLINE, Measures, Metrics, verdicts
from c4oracle.rl_eval.grading.report import CalibrationBin, GroupGrade, PredictionTables, WorstPosition
from c4oracle.rl_eval.suites.parts import column_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Array, Floats, Integers, distinct, first_occurrences
from c4oracle.solver.scores import NO_SCORE, describe, plies_to_end

GROUPED_METRICS = (
    "decisive_good_move_rate",
    "good_move_rate",
    "perfect_move_rate",
    "score_regret",
    "value_mse",
    "value_mae",
    "value_accuracy",
    "q_mse",
)
RESULTS = {"win": 1, "draw": 0, "loss": -1}
WORST_SHOWN = 12
SIGHT_RATE = 0.9
_ENOUGH_FOR_SIGHT = 20
_HISTOGRAM_BINS = 20
_CALIBRATION_BINS = 10


def distances(suite: Suite) -> Integers:
    """How far ahead one must see to choose well: the plies to a win, or to the slowest loss that a draw must avoid.

    In a lost position it is the plies to the end, and in a draw that no move can spoil, 0.
    """
    return column_of(suite, lambda _, part: _distances_in(part))


def _distances_in(suite: Suite) -> Integers:
    labels = suite.labels
    loses = labels.legal & (labels.move_scores < 0)
    lengths = plies_to_end(labels.board, labels.plies[:, None], np.where(loses, labels.move_scores, 0))
    slowest_loss = np.where(loses, lengths, 0).max(axis=1)
    return np.where(labels.scores == 0, slowest_loss, labels.plies_to_end)


def sight(suite: Suite, measures: Measures) -> int | None:
    """The plies up to which it finds a good move 90% of the time at every distance; None without a measure of it."""
    if HEADLINE not in measures.cases:
        return None
    is_decisive = ~np.isnan(measures.cases[HEADLINE])
    cases = measures.cases[HEADLINE][is_decisive]
    depths = distances(suite)[is_decisive]
    reach = None
    for depth in np.unique(depths).tolist():
        pooled = cases[(depths > (reach or 0)) & (depths <= depth)]
        if len(pooled) < _ENOUGH_FOR_SIGHT:  # a thin distance is judged together with the next
            continue
        if pooled.mean() < SIGHT_RATE:
            return reach or 0
        reach = depth
    return reach


def group_grades(measures: Measures, random_play: Measures, key: str, groups: Array) -> list[GroupGrade]:
    """A grade for each distinct value of `groups`, which is put in the field named `key`."""
    rows_by_group = {group: np.flatnonzero(groups == group) for group in distinct(groups).tolist()}
    metrics = _estimates_by_group(measures, GROUPED_METRICS, rows_by_group)
    chance = _estimates_by_group(random_play, [HEADLINE], rows_by_group)
    return [
        GroupGrade(**{key: group}, n=len(rows), metrics=metrics[group], random=chance[group])
        for group, rows in rows_by_group.items()
    ]


def _estimates_by_group(measures: Measures, names: Sequence[str], groups: dict[Any, Integers]) -> dict[Any, Metrics]:
    """A metric at a time, so that one in a Store is read only once."""
    estimates: dict[Any, Metrics] = {group: {} for group in groups}
    for name in names:
        one_metric = measures.only(name)
        for group, rows in groups.items():
            estimates[group] |= one_metric.estimates(rows, [name])
    return estimates


def value_errors(suite: Suite, measures: Measures) -> dict[str, dict[str, stats.Estimate]]:
    """By result and distance. Wins are an odd number of plies away and losses an even one, so one curve zigzags."""
    if "value_mse" not in measures.cases:
        return {}
    errors = measures.only("value_mse")
    values = column_of(suite, lambda _, part: part.labels.values)
    plies = column_of(suite, lambda _, part: part.labels.plies_to_end)
    return {
        result: {
            str(distance): error
            for distance in distinct(plies[values == RESULTS[result]]).tolist()
            if (
                error := errors.estimate("value_mse", np.flatnonzero((values == RESULTS[result]) & (plies == distance)))
            )
        }
        for result in ("win", "loss")
    }


def prediction_tables(predicted: Floats, true: Floats, games: Integers) -> PredictionTables:
    said = verdicts(predicted, true)
    clipped = np.clip(predicted, -1, 1)
    edges = np.linspace(-1, 1, _HISTOGRAM_BINS + 1)
    confusion = {}
    histograms = {"edges": edges.round(6).tolist()}
    for name, result in RESULTS.items():
        rows = np.sign(true) == result
        confusion[name] = {guess: int((said[rows] == value).sum()) for guess, value in RESULTS.items()}
        histograms[name] = np.histogram(clipped[rows], edges)[0].tolist()
    return PredictionTables(confusion, _calibration(clipped, true, games), histograms)


def _calibration(predicted: Floats, true: Floats, games: Integers) -> list[CalibrationBin]:
    bins = np.minimum((predicted + 1) * _CALIBRATION_BINS // 2, _CALIBRATION_BINS - 1)
    calibration = []
    for index in np.unique(bins):
        truth = stats.mean(true[bins == index], -1, 1, games[bins == index])
        assert truth is not None
        calibration.append(CalibrationBin(float(predicted[bins == index].mean()), truth))
    return calibration


def worst_positions(suite: Suite, reply: Reply, measures: Measures) -> list[WorstPosition]:
    """The moves that gave away most, or for an agent that does not move, the values farthest out."""
    if "score_regret" in measures.cases:
        regrets = measures.cases["score_regret"]
        harm = column_of(suite, lambda rows, part: _harm_of_moves(part, reply[rows], regrets[rows]))
    else:
        harm = measures.cases["value_mae"] - 1e-6
    candidates = np.argsort(-harm, kind="stable")[: 50 * WORST_SHOWN]
    rows = candidates[first_occurrences(suite.games[candidates].canonical)][:WORST_SHOWN]
    rows = rows[harm[rows] > 0]
    worst = suite[rows]
    reply = reply[rows]
    played = reply.action_probabilities(worst.labels.legal)
    return [_worst_position(worst, reply, played, row) for row in range(len(worst))]


def _harm_of_moves(suite: Suite, reply: Reply, regrets: Floats) -> Floats:
    """The value given away comes first, and the regret breaks ties. An illegal move is worse than any other."""
    played = reply.action_probabilities(suite.labels.legal)
    assert played is not None
    kept = (played * np.sign(suite.labels.move_scores)).sum(axis=1)
    forfeits = played.sum(axis=1) == 0
    given_away = suite.labels.values - kept + 2 * forfeits
    return np.where(given_away > 1e-9, 100 * given_away + regrets, 0)


def _worst_position(suite: Suite, reply: Reply, played: Floats | None, row: int) -> WorstPosition:
    labels = suite.labels
    ply = int(labels.plies[row])
    score = int(labels.scores[row])
    move_scores = labels.move_scores[row]
    column = chance = None
    column_result = None if played is None else "illegal"
    if played is not None and played[row].any():
        is_blunder = np.sign(move_scores) < np.sign(score)
        action = int((played[row] * (100.0 - move_scores) * is_blunder).argmax())
        column = action + 1
        chance = round(float(played[row, action]), 12)
        column_result = describe(labels.board, ply, move_scores[action])
    return WorstPosition(
        moves=suite.games.moves_at(row),
        score=score,
        result=describe(labels.board, ply, score),
        move_scores=[None if each == NO_SCORE else each for each in move_scores.tolist()],
        best_columns=(np.flatnonzero(move_scores == score) + 1).tolist(),
        value=None if reply.value is None else float(reply.value[row]),
        column=column,
        column_result=column_result,
        chance=chance,
    )
