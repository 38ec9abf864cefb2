"""All that is known of one agent on one suite, and the standard of proof for a diagnosis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from c4oracle.rl_eval.agents.outputs import MOST_CLIPPED
from c4oracle.rl_eval.agents.wiring.trials import correlation_of
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.stats import Statistic
from c4oracle.rl_eval.grading.baselines import lookahead_on
from c4oracle.rl_eval.grading.metrics import HEADLINE, Measures, cases_of, value_targets
from c4oracle.rl_eval.suites.parts import column_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Symmetry
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask

FALSE_ALARM_RATE = 0.001
"""The chance that a test passes when the truth is just short of its limit."""
FEWEST_CASES = 30
"""Below this many, a test's margin cannot be trusted, so nothing is diagnosed."""
SURE = NormalDist().inv_cdf(1 - FALSE_ALARM_RATE)
"""In standard errors."""


@dataclass(frozen=True)
class Evidence:
    suite: Suite
    discount: float
    baselines: Mapping[str, Measures]
    reply: Reply
    images: Mapping[Symmetry, Reply]
    """Its replies to the positions' images. A predictions file has none."""
    measures: Measures
    ask_again: Callable[[], Reply] | None
    is_built_in: bool
    whole: "Evidence | None" = None
    """If this is the sample of a large suite: the evidence on all of it."""
    rows: Integers | None = None
    """For a sample: its rows in the whole."""
    clipped: float = 0.0
    """The share of its values that `--clip` changed."""

    @property
    def all_positions(self) -> str:
        """In a sentence."""
        return f"all {len(self.suite):,} {'sampled ' if self.whole else ''}positions"

    @property
    def has_own_values(self) -> bool:
        """Whether its values are learned, and are as it gave them. A built-in's is 0 wherever it sees no result."""
        return not self.is_built_in and self.clipped <= MOST_CLIPPED

    def neighbours_reply(self, shift: int) -> Reply:
        """Its reply to the position that is this many rows before each, in the whole suite."""
        whole = self.whole or self
        rows = np.arange(len(self.suite)) if self.rows is None else self.rows
        return whole.reply[(rows - shift) % len(whole.suite)]

    def forfeits(self) -> Integers:
        """The rows in which it plays an illegal move."""

        def is_forfeit(rows: slice, part: Suite) -> Mask:
            played = self.reply[rows].action_probabilities(part.labels.legal)
            return np.zeros(len(part), np.bool_) if played is None else np.asarray(played.sum(axis=1) == 0)

        return np.flatnonzero(column_of(self.suite, is_forfeit))

    @cached_property
    def second_reply(self) -> Reply | None:
        """Its reply when asked again, which tells chance from habit. Few tests get far enough to need it."""
        return self.ask_again() if self.ask_again else None

    @cached_property
    def played(self) -> Floats | None:
        return self.reply.action_probabilities(self.suite.labels.legal)

    @cached_property
    def true_values(self) -> Floats:
        return value_targets(self.suite, self.discount)

    @cached_property
    def is_decisive(self) -> Mask:
        return ~np.isnan(self.baselines["random"].cases[HEADLINE])

    @cached_property
    def regrets_of_short_searches(self) -> list[Floats]:
        """Those of 1 and 2 plies."""
        return [cases_of("score_regret", self.suite, lookahead_on(self.suite, depth)) for depth in (1, 2)]

    def has_enough(self, rows: Array) -> bool:
        """Whether these rows of the suite are enough for a test."""
        return int(np.count_nonzero(rows)) >= FEWEST_CASES

    def is_surely_above(self, statistic: Statistic, limit: float) -> bool:
        """A one-sided test at FALSE_ALARM_RATE, of a statistic with an influence for each position."""
        return statistic.is_surely_above(limit, SURE, self.suite.game_numbers)

    def is_surely_below(self, statistic: Statistic, limit: float) -> bool:
        return self.is_surely_above(-statistic, -limit)

    def surely_beats(self, baseline: str, good_moves: Floats, by: float = 0.0) -> bool:
        """Whether these chances of a good move, NaN where every move is good, beat a baseline's."""
        gains = good_moves - self.baselines[baseline].cases[HEADLINE]
        return self.has_enough(self.is_decisive) and self.is_surely_above(Statistic.mean(gains), by)

    def value_follows_the_truth(self, least_correlation: float) -> bool:
        value = self.reply.value
        if value is None or len(value) < FEWEST_CASES or np.ptp(value) == 0 or np.ptp(self.true_values) == 0:
            return False
        return self.is_surely_above(Statistic.correlation(value, self.true_values), least_correlation)


# Skill that an untrained network cannot have by luck.
#
# The diagnoses' own limits were set on 7x6. On other boards luck goes farther: a liking for one cell can make half
# of the moves good, and the count of stones can tell who wins. So there a verdict that rests on skill asks for more.

LEAST_CORRELATION_WITHIN_PLIES = 0.5


def moves_are_beyond_luck(suite: Suite, good_move_rate: float) -> bool:
    """Whether this rate, where the move matters, is no less than that of taking wins and else moving at random."""
    if suite.games.board == STANDARD:
        return True
    cases = cases_of(HEADLINE, suite, lookahead_on(suite, 1))
    return not np.isnan(cases).all() and good_move_rate >= float(np.nanmean(cases))


def value_is_beyond_luck(suite: Suite, value: Floats) -> bool:
    """Whether it follows the truth well among positions with the same number of stones."""
    if suite.games.board == STANDARD:
        return True
    plies = suite.games.plies
    truth = suite.labels.values.astype(np.float64)
    return correlation_of(_within(plies, value), _within(plies, truth)) >= LEAST_CORRELATION_WITHIN_PLIES


def _within(plies: Integers, numbers: Floats) -> Floats:
    """Each number, less the mean at its ply."""
    means = np.bincount(plies, numbers) / np.maximum(np.bincount(plies), 1)
    return np.asarray(numbers - means[plies])
