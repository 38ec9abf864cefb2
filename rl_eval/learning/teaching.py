"""What a learner may ask the oracle."""

import logging

import numpy as np

from c4oracle.rl_eval.core.probabilities import best_legal
from c4oracle.rl_eval.suites.loading import load_suite
from c4oracle.rl_eval.suites.suite import packaged_states
from c4oracle.solver import Game, Truth
from c4oracle.solver.common.arrays import Mask, Scores, States, distinct

PROOF_NODES = 2000
"""The budget of each position, where not all are in reach. A round has thousands of them."""

_log = logging.getLogger("c4oracle")


def _has_more_positions(game: Game, count: int) -> bool:
    """Whether it has more than so many unfinished ones, up to symmetry."""
    layer = game.start(1)
    while 0 < len(layer) <= count:
        count -= len(layer)
        layer = distinct(game.canonical(game.successors(layer)))
    return len(layer) > 0


class Teacher:
    """The truth, kept from the positions that a run is graded on: the packaged suites' and the board's `quick`.

    Nothing is kept back in a game so small that those are half of it or more.
    """

    def __init__(self, truth: Truth) -> None:
        self.truth = truth
        self.graded_on = np.union1d(packaged_states(truth.game), load_suite("quick", truth).games.canonical)
        if not _has_more_positions(truth.game, 2 * len(self.graded_on)):
            _log.warning("%s has so few positions that the learner is taught those that it is graded on.", truth.board)
            self.graded_on = self.graded_on[:0]
        if not truth.board.is_all_in_reach:
            _log.warning(
                "On %s the oracle teaches only positions that it proves in %s nodes, which leaves out most openings.",
                truth.board,
                f"{PROOF_NODES:,}",
            )

    def may_label(self, states: States) -> Mask:
        """Where neither the state nor an image of it is kept back."""
        return ~np.isin(self.truth.game.canonical(states), self.graded_on)

    def move_scores(self, states: States, *, weak: bool = False) -> tuple[Mask, Scores]:
        """Which states it may label and can prove; and the move scores of those alone."""
        is_taught = self.may_label(states)
        if self.truth.board.is_all_in_reach:
            return is_taught, self.truth.label_states(states[is_taught], weak=weak).move_scores
        scores, is_proved = self.truth.prove_moves(states[is_taught], PROOF_NODES)
        is_taught[np.flatnonzero(is_taught)] = is_proved
        return is_taught, np.sign(scores[is_proved]) if weak else scores[is_proved]

    def good_moves(self, states: States) -> Mask:
        """(N, num_actions): the moves that keep the value. Where it does not say, every action counts as good."""
        good = np.ones((len(states), self.truth.game.num_actions), np.bool_)
        is_taught, values = self.move_scores(states, weak=True)
        good[is_taught] = best_legal(values, self.truth.game.legal(states[is_taught]))
        return good
