"""The measures. Each is a number for each position, so it can be cut by ply or paired between agents."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.rl_eval.suites.tactics import threats_in
from c4oracle.solver.common.arrays import Floats, Mask
from c4oracle.solver.scores import MAX_SCORE, plies_to_end

DRAW_BAND = 1 / 3  # a predicted value nearer to 0 than this reads as a draw


class Metric(NamedTuple):
    title: str
    better: int
    """+1 if higher is better, -1 if lower is, 0 if nearer to 0 is."""
    is_rate: bool = True
    least: float = 0.0
    most: float = 1.0


METRICS = {
    "decisive_good_move_rate": Metric("Good moves where it matters", 1),
    "good_move_rate": Metric("Good moves", 1),
    "perfect_move_rate": Metric("Perfect moves", 1),
    "good_move_probability": Metric("Probability on good moves", 1),
    "score_regret": Metric("Score regret", -1, False, 0, 2 * MAX_SCORE),
    "illegal_move_rate": Metric("Illegal moves", -1),
    "missed_win_rate": Metric("Wins in one missed", -1),
    "missed_block_rate": Metric("Blocks missed", -1),
    "under_threat_rate": Metric("Moves under a threat", -1),
    "win_to_draw_rate": Metric("Wins turned to draws", -1),
    "win_to_loss_rate": Metric("Wins turned to losses", -1),
    "draw_to_loss_rate": Metric("Draws turned to losses", -1),
    "value_mse": Metric("Value MSE", -1, False, 0, 4),
    "value_mae": Metric("Value MAE", -1, False, 0, 2),
    "value_correlation": Metric("Value correlation", 1, False, -1, 1),
    "value_accuracy": Metric("Win, draw or loss read right", 1),
    "value_bias": Metric("Value bias", 0, False, -2, 2),
    "q_mse": Metric("Q MSE", -1, False, 0, 1e30),
    "q_mae": Metric("Q MAE", -1, False, 0, 1e30),
    "q_correlation": Metric("Q correlation", 1, False, -1, 1),
    "q_accuracy": Metric("Moves' results read right", 1),
    "q_bias": Metric("Q bias", 0, False, -1e30, 1e30),
    "mirror_move_gap": Metric("Moves that change in the mirror", -1),
    "mirror_value_gap": Metric("Value gap in the mirror", -1, False, 0, 2),
}


def targets(suite: Suite, discount: float) -> tuple[Floats, Floats]:
    """The true value of each position and of each move, discounted by the plies to the end."""
    labels, board = suite.labels, suite.games.board
    move_scores = np.where(labels.legal, labels.move_scores, 0)
    moves = np.sign(move_scores) * discount ** (plies_to_end(board, labels.plies[:, None], move_scores) - 1.0)
    return labels.values.astype(np.float64) * discount ** (labels.plies_to_end - 1.0), moves


def verdicts(values: Floats, scale: Any = 1.0) -> NDArray[Any]:
    """Predicted values as +1, 0 or -1. Under a discount the draw band shrinks with the target."""
    return np.sign(values) * (np.abs(values) > DRAW_BAND * scale)  # type: ignore[no-any-return]


def finite_q(q: Floats) -> Floats:
    """A move that an agent rules out with -inf counts as a predicted loss."""
    return np.where(np.isfinite(q), np.clip(q, -1e12, 1e12), -1.0)


def band_scale(true: Floats) -> Floats:
    return np.where(true == 0, 1.0, np.abs(true))


@dataclass
class Measures:
    """For each metric, its number at each position, and NaN where it does not apply."""

    cases: dict[str, Floats]
    pairs: dict[str, tuple[Floats, Floats, Mask]]
    """For each correlation: predictions, truths, and which of them count. The first axis is positions."""

    def estimate(self, name: str, rows: Any = slice(None)) -> Estimate | None:
        if name in self.pairs:
            predicted, true, counted = (array[rows] for array in self.pairs[name])
            return intervals.correlation(predicted[counted], true[counted], len(counted))
        cases, metric = self.cases[name][rows], METRICS[name]
        cases = cases[~np.isnan(cases)]
        return intervals.rate(cases) if metric.is_rate else intervals.mean(cases, metric.least, metric.most)

    def estimates(self, rows: Any = slice(None), names: Any = METRICS) -> dict[str, dict[str, Any]]:
        found = {name: self.estimate(name, rows) for name in names if name in self.cases or name in self.pairs}
        return {name: estimate.to_dict() for name, estimate in found.items() if estimate}


def _where(applies: Any, cases: Any) -> Floats:
    return np.where(applies, cases, np.nan)


def measure(suite: Suite, reply: Reply, discount: float = 1.0, mirrored: Reply | None = None) -> Measures:
    """`mirrored` is the reply to the mirror images of the positions."""
    legal, measures = suite.labels.legal, Measures({}, {})
    if (choice := reply.action_probabilities(legal)) is not None:
        measures.cases |= _move_cases(suite, reply, choice)
    value, moves = targets(suite, discount)
    if reply.value is not None:
        _add_values(measures, "value", reply.value[:, None], value[:, None], np.ones((len(legal), 1), np.bool_))
    if reply.q is not None:
        _add_values(measures, "q", finite_q(reply.q), moves, legal)
    if mirrored is not None:
        # A position that is its own mirror image cannot tell the two apart.
        distinct = suite.games.states != suite.games.mirror().states
        if choice is not None and (image := mirrored.action_probabilities(legal[:, ::-1])) is not None:
            measures.cases["mirror_move_gap"] = _where(distinct, np.abs(choice - image[:, ::-1]).sum(axis=1) / 2)
        if reply.value is not None and mirrored.value is not None:
            measures.cases["mirror_value_gap"] = _where(distinct, np.abs(reply.value - mirrored.value))
    return measures


def _add_values(measures: Measures, kind: str, predicted: Floats, true: Floats, counted: Mask) -> None:
    """A position counts once, as the mean over its legal moves."""
    error, right = predicted - true, verdicts(predicted, band_scale(true)) == np.sign(true)
    for name, cases in {"mse": error**2, "mae": np.abs(error), "accuracy": right, "bias": error}.items():
        measures.cases[f"{kind}_{name}"] = np.where(counted, cases, 0).sum(axis=1) / counted.sum(axis=1)
    measures.pairs[f"{kind}_correlation"] = predicted, true, counted


def _move_cases(suite: Suite, reply: Reply, choice: Floats) -> dict[str, Floats]:
    labels, legal, threats = suite.labels, suite.labels.legal, threats_in(suite.games)
    results, value = np.sign(labels.move_scores), labels.values
    good = legal & (results == value[:, None])

    def chance(moves: Mask) -> Floats:
        return (choice * moves).sum(axis=1)  # type: ignore[no-any-return]

    forfeit = choice.sum(axis=1) == 0  # an illegal action: never good, and as costly as the worst move
    worst = np.where(legal, labels.move_scores, MAX_SCORE).min(axis=1)
    regrets = labels.scores[:, None] - np.where(legal, labels.move_scores, 0).astype(np.float64)
    can_win, must_block = threats.wins.any(axis=1), threats.blocks.any(axis=1)
    safe = legal & ~threats.unders
    cases = {
        "decisive_good_move_rate": _where((good != legal).any(axis=1), chance(good)),
        "good_move_rate": chance(good),
        "perfect_move_rate": chance(labels.best),
        "score_regret": (choice * regrets).sum(axis=1) + forfeit * (labels.scores - worst),
        "illegal_move_rate": reply.illegal(legal).astype(np.float64),
        "missed_win_rate": _where(can_win, 1 - chance(threats.wins)),
        "missed_block_rate": _where(~can_win & must_block & (labels.plies_to_end > 2), 1 - chance(threats.blocks)),
        "under_threat_rate": _where(
            ~can_win & ~must_block & threats.unders.any(axis=1) & safe.any(axis=1), chance(threats.unders)
        ),
        "win_to_draw_rate": _where(value == 1, chance(results == 0)),
        "win_to_loss_rate": _where(value == 1, chance(results == -1) + forfeit),
        "draw_to_loss_rate": _where(value == 0, chance(results == -1) + forfeit),
    }
    if (policy := reply.policy(legal)) is not None:
        cases["good_move_probability"] = (policy * good).sum(axis=1)
    return cases
