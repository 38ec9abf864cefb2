"""What simple players would score. It follows from a suite's labels, so nothing is searched."""

import numpy as np

from c4oracle.rl_eval.agents.opponents import centre_reply, lookahead_reply
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.probabilities import normalised
from c4oracle.rl_eval.grading.metrics import Measures, Targets, measure, measure_values
from c4oracle.rl_eval.suites.suite import Suite


def lookahead_on(suite: Suite, depth: int) -> Reply:
    return lookahead_reply(suite.games, suite.labels.move_scores, depth)


def baseline_measures(suite: Suite, discount: float) -> dict[str, Measures]:
    replies = {
        "random": lookahead_on(suite, 0),
        "centre": centre_reply(suite.games),
        "lookahead:2": lookahead_on(suite, 2),
        "lookahead:4": lookahead_on(suite, 4),
    }
    measures = {name: measure(suite, reply, discount) for name, reply in replies.items()}
    return measures | {"constant": measure_values(suite, _best_single_guess(suite, discount), discount)}


def _best_single_guess(suite: Suite, discount: float) -> Reply:
    targets = Targets.of(suite, discount)
    mean_q = (targets.q * normalised(suite.labels.legal)).sum(axis=1).mean()
    return Reply(value=np.full_like(targets.value, targets.value.mean()), q=np.full_like(targets.q, mean_q))
