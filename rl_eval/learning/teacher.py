"""What a learner may ask the oracle."""

import logging

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import best_legal
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import Truth
from c4oracle.solver.common.arrays import Mask, Scores, States

PROOF_NODES = 2000
"""The budget of each position, where not all are in reach. A round has thousands of them."""

_log = logging.getLogger("c4oracle")


class Teacher:
    """The truth, for all but the positions that are held out for grades."""

    def __init__(self, truth: Truth, *, holds_out: bool = True) -> None:
        self.truth = truth
        self.holds_out = holds_out
        if not holds_out:
            _log.warning("Held-out positions are taught too, so a grade on a named suite will flatter this network.")
        if not truth.board.is_all_in_reach:
            _log.warning(
                "On %s the oracle teaches only positions that it proves in %s nodes, which leaves out most openings.",
                truth.board,
                f"{PROOF_NODES:,}",
            )

    def move_scores(self, states: States, *, weak: bool = False) -> tuple[Mask, Scores]:
        """Which states it may label and can prove; and the move scores of those alone."""
        is_taught = ~(is_held_out(Games(self.truth.game, states)) & self.holds_out)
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
