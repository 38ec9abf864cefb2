"""Does the agent look at the board at all?"""

import numpy as np

from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.evidence import FEWEST_CASES, Evidence
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.solver.common.arrays import Floats, Mask

MOST_FROM_THE_BOARD = 0.1
"""A noisy agent is blind if less than this share of the variation in its moves comes from the board."""
MOST_AGREEMENT_OF_NOISE = 0.2
"""The correlation of a value with itself, when the agent is asked twice."""
_NO_VARIATION = 1e-9


def ignores_input(evidence: Evidence) -> str | None:
    """Its moves depend on nothing but which moves are legal; or, if it gives only values, they are blind."""
    reply = evidence.reply
    moves_follow_from_values = reply.ranking is not None and reply.value is not None
    if evidence.played is None or moves_follow_from_values:
        return blind_value(evidence)
    legal = evidence.suite.labels.legal
    is_good = evidence.suite.labels.good
    calls_for_another_move = np.asarray(_from_usual(is_good.astype(np.float64), legal).any(axis=1))
    wins = evidence.suite.games.threats().wins
    if not _makes_mistakes(evidence) or not evidence.has_enough(wins.sum(axis=1)):
        return None  # where no position has a tactic, a short search is as blind
    blind = f"It ignores the board: in {evidence.all_positions}, its move depends only on which moves are legal."
    if not evidence.suite.games.board.gravity:  # few positions have the same legal moves, and only those tell
        if _has_fixed_preferences(evidence):
            return blind
        calls_for_another_move &= wins.any(axis=1) & _from_usual(wins.astype(np.float64), legal).any(axis=1)
    if not evidence.has_enough(calls_for_another_move):
        return None

    deviations = _from_usual(evidence.played, legal)
    if np.abs(deviations).max() < _NO_VARIATION:
        return blind
    gains_over_its_usual_move = (deviations * is_good).sum(axis=1)
    if evidence.is_surely_above(Statistic.mean(gains_over_its_usual_move), 0) or evidence.second_reply is None:
        return None
    played_again = evidence.second_reply.action_probabilities(legal)
    assert played_again is not None
    repeated = (deviations * _from_usual(played_again, legal)).sum(axis=1)
    from_the_board = Statistic.ratio(repeated, (deviations**2).sum(axis=1))
    if not evidence.is_surely_below(from_the_board, MOST_FROM_THE_BOARD):
        return None
    return (
        "It ignores the board: asked twice about one position, its moves differ about as much as between positions,"
        " and they suit their own position no better than another."
    )


def _has_fixed_preferences(evidence: Evidence) -> bool:
    """Whether it plays by a number for each move that is the same wherever that move is legal."""
    reply = evidence.reply
    preference = reply.preference
    plays_by_them = evidence.is_built_in or (reply.action is None and reply.mixed_strategy is None)
    if preference is None or not plays_by_them:
        return False
    legal = evidence.suite.labels.legal
    highest = np.where(legal, preference, -np.inf).max(axis=0)
    return bool((preference == highest)[legal].all())


def _makes_mistakes(evidence: Evidence) -> bool:
    """On a suite where one move is always good, playing it always is no fault."""
    return bool((evidence.measures.cases[HEADLINE] < 1 - _NO_VARIATION).any())


def _from_usual(rows: Floats, legal: Mask) -> Floats:
    """Each row, less the mean of the rows with the same legal moves."""
    legal_sets = legal @ (1 << np.arange(legal.shape[1], dtype=np.uint64))
    _, groups, sizes = np.unique(legal_sets, return_inverse=True, return_counts=True)
    totals = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return np.asarray(rows - (totals / sizes[:, None])[groups])


def blind_value(evidence: Evidence) -> str | None:
    """Its value is constant, or noise."""
    value = evidence.reply.value
    if value is None or not evidence.has_own_values or len(value) < FEWEST_CASES:
        return None
    if not ((evidence.true_values > 0).any() and (evidence.true_values < 0).any()):
        return None
    if np.ptp(value) <= 1e-6:
        return f"Its value ignores the board: it is {value[0]:.2f} in {evidence.all_positions}, won or lost."
    if evidence.value_follows_the_truth(0) or evidence.second_reply is None:
        return None
    second_value = evidence.second_reply.value
    assert second_value is not None
    agreement = Statistic.correlation(value, second_value)
    if not evidence.is_surely_below(agreement, MOST_AGREEMENT_OF_NOISE):
        return None
    return f"Its value ignores the board: asked twice, its two answers have a correlation of {agreement.value:.2f}."
