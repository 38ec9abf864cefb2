"""Telling the positions that can be labelled from those out of reach, with a small budget for each."""

import logging
from collections.abc import Iterator

import numpy as np

from c4oracle.rl_eval.data.choosing import Drawn
from c4oracle.solver import Labels, OutOfReachError, Truth
from c4oracle.solver.common.arrays import Mask, States, slices
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

_MOST_SHARES = 600
"""Each of many positions has `max_nodes` divided by this. By default that is 50,000 nodes."""

_PROVED_AT_ONCE = 64
_MOST_TRIES_PER_PROOF = 200
_PLIES_IN_A_BAND = 10
_log = logging.getLogger("c4oracle")


def shared_by(truth: Truth, positions: int) -> Truth:
    """With each position's share of the budget. A few hundred positions or fewer divide one budget among them."""
    return truth.with_budget(among=min(positions, _MOST_SHARES))


def try_labels(truth: Truth, states: States, weak: bool, moves: bool) -> tuple[Labels, Mask]:
    """The labels of the states that were proved, and which those are. Each is dropped at its first failed search."""
    limit = 1 if weak else MAX_SCORE
    scores = truth.try_score_states(states, -limit, limit)
    is_proved = scores != NO_SCORE
    children, legal = truth.game.children(states)
    move_scores = np.full(legal.shape, NO_SCORE, np.int8)
    for action in range(truth.game.num_actions if moves else 0):
        rows = np.flatnonzero(is_proved & legal[:, action])
        scores_after = truth.try_score_states(children[rows, action], -limit, limit)
        is_proved[rows] = scores_after != NO_SCORE
        move_scores[rows, action] = -scores_after
    labels = Labels(truth.board, truth.game.plies(states), scores, legal, weak, move_scores if moves else None)
    return labels[is_proved], is_proved


class Sieve:
    """Lets through the drawn positions whose every move is proved, and counts them by ply."""

    def __init__(self, truth: Truth) -> None:
        self._truth = truth
        self._nodes = shared_by(truth, _MOST_SHARES).max_nodes or 0
        self._tried = np.zeros(truth.game.max_plies, np.int64)
        self._proved = np.zeros_like(self._tried)

    def rounds(self, rounds: Iterator[Drawn]) -> Iterator[Drawn]:
        """Where all is in reach, they are unchanged. Raises OutOfReachError once next to none is being proved."""
        return rounds if self._truth.board.is_all_in_reach or not self._nodes else self._sifted(rounds)

    def _sifted(self, rounds: Iterator[Drawn]) -> Iterator[Drawn]:
        for drawn in rounds:
            if not len(drawn.games):  # the callers count such rounds, to see that the positions have run out
                yield drawn
            for rows in slices(len(drawn.games), _PROVED_AT_ONCE):
                part = drawn.part(rows)
                _, is_proved = self._truth.prove_moves(part.games.states, self._nodes)
                np.add.at(self._tried, part.games.plies, 1)
                np.add.at(self._proved, part.games.plies[is_proved], 1)
                if self._tried.sum() > _MOST_TRIES_PER_PROOF * (self._proved.sum() + 1):
                    raise OutOfReachError(
                        f"these plies of {self._truth.board} are out of reach: {self._counts} were proved."
                        " Later positions (--min-ply) need fewer nodes, and --max-nodes (max_nodes) allows more"
                    )
                if is_proved.any():
                    yield part.part(is_proved)

    @property
    def _counts(self) -> str:
        return f"{self._proved.sum():,} of the {self._tried.sum():,} positions tried with {self._nodes:,} nodes each"

    def warn_of_gaps(self) -> None:
        """Say what share was proved, and at which plies, unless all were."""
        if self._proved.sum() == self._tried.sum():
            return
        plies = np.flatnonzero(self._proved)
        span = f", at plies {plies[0]} to {plies[-1]}" if len(plies) else ""
        share = self._proved.sum() / self._tried.sum()
        _log.warning("Only proved positions are kept: %s (%s)%s.", self._counts, f"{share:.1%}", span)
        _log.warning("Proved at plies %s.", "; ".join(self._bands()))

    def _bands(self) -> Iterator[str]:
        for band in slices(len(self._tried), _PLIES_IN_A_BAND):
            plies = band.start + np.flatnonzero(self._tried[band])
            if len(plies):
                yield f"{plies[0]}-{plies[-1]}: {self._proved[band].sum():,} of {self._tried[band].sum():,}"
