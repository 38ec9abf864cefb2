"""What simple players would score. It follows from a suite's labels, so nothing is searched."""

from collections.abc import Callable

import numpy as np

from c4oracle.rl_eval.agents.opponents import centre_reply, lookahead_reply
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.probabilities import normalised
from c4oracle.rl_eval.core.storage import Store
from c4oracle.rl_eval.grading.metrics import (
    Measures,
    Targets,
    measure,
    measure_values,
    measures_in_parts,
    value_targets,
)
from c4oracle.rl_eval.suites.parts import column_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import Floats


def lookahead_on(suite: Suite, depth: int) -> Reply:
    return lookahead_reply(suite.games, suite.labels.move_scores, depth)


def baseline_measures(suite: Suite, discount: float, store: Store | None = None) -> dict[str, Measures]:
    """Those of a large suite go in the `store`."""

    def of_player(reply_to: Callable[[Suite], Reply]) -> Measures:
        return measures_in_parts(suite, lambda _, part: measure(part, reply_to(part), discount), store)

    return {
        "random": of_player(lambda part: lookahead_on(part, 0)),
        "centre": of_player(lambda part: centre_reply(part.games)),
        "lookahead:2": of_player(lambda part: lookahead_on(part, 2)),
        "lookahead:4": of_player(lambda part: lookahead_on(part, 4)),
        "constant": _of_best_single_guess(suite, discount, store),
    }


def _of_best_single_guess(suite: Suite, discount: float, store: Store | None) -> Measures:
    def mean_q_of_each(_: slice, part: Suite) -> Floats:
        return np.asarray((Targets.of(part, discount).q * normalised(part.labels.legal)).sum(axis=1))

    mean_value = value_targets(suite, discount).mean()
    mean_q = column_of(suite, mean_q_of_each).mean()

    def measure_part(_: slice, part: Suite) -> Measures:
        guess = Reply(value=np.full(len(part), mean_value), q=np.full(part.labels.legal.shape, mean_q))
        return measure_values(part, guess, discount)

    return measures_in_parts(suite, measure_part, store)
