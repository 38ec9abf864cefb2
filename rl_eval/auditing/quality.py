"""How good the targets are, against perfect play and against the network that made them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.auditing.buffer import Buffer
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import best_legal, normalised
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.rl_eval.data.in_reach import shared_by, try_labels
from c4oracle.rl_eval.grading.metrics import HEADLINE, Measures, Metrics, Predictions
from c4oracle.rl_eval.grading.wording import share
from c4oracle.solver import Labels, Truth
from c4oracle.solver.common.arrays import Floats

SAMPLE_ROWS = 3000
GOOD_SHARE = "decisive_good_move_probability"


class Quality(NamedTuple):
    rows: int
    """Those of the sample, which were labelled."""
    metrics: Metrics
    random: Metrics
    network: Metrics
    gains: Metrics
    """The targets' metrics minus the network's, paired by row."""


def quality_of(
    buffer: Buffer, results: Floats | None, weights: Floats | None, network: Agent | None, truth: Truth, seed: int
) -> Quality:
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(np.flatnonzero(buffer.is_open))[:SAMPLE_ROWS])
    labels, is_proved = try_labels(shared_by(truth, len(rows)), buffer.games.states[rows], weak=True, moves=True)
    rows = rows[is_proved]
    if not len(rows):
        return Quality(0, {}, {}, {}, {})
    games = None if buffer.game_numbers is None else buffer.game_numbers[rows]

    def measures(value: Floats | None, policy: Floats | None) -> Measures:
        return _measures(Measures(games), labels, value, policy)

    own = measures(None if results is None else results[rows], None if weights is None else weights[rows])
    chance = measures(None, normalised(labels.legal))
    networks = measures(*_outputs_of(network, buffer.games[rows], rng)) if network else Measures(games)
    return Quality(len(rows), own.estimates(), chance.estimates(), networks.estimates(), own.minus(networks))


def _outputs_of(network: Agent, games: Games, rng: np.random.Generator) -> tuple[Floats | None, Floats | None]:
    reply: Reply = network.reply(games, rng)
    policy = reply.policy(games.legal)
    return reply.value, reply.action_probabilities(games.legal) if policy is None else policy


def _measures(measures: Measures, labels: Labels, value: Floats | None, policy: Floats | None) -> Measures:
    if value is not None and not np.isnan(value).all():
        is_known = ~np.isnan(value)
        errors = Measures(None)
        true = labels.values[:, None].astype(np.float64)
        errors.add_predictions("value", Predictions(np.nan_to_num(value)[:, None], true, np.ones(true.shape, np.bool_)))
        measures.add({name: np.where(is_known, errors.cases[name], np.nan) for name in ("value_mse", "value_accuracy")})
    if policy is not None:
        matters = (labels.good != labels.legal).any(axis=1) & policy.any(axis=1)
        by_name = {GOOD_SHARE: policy, HEADLINE: normalised(best_legal(policy, labels.legal))}
        measures.add(
            {name: np.where(matters, (each * labels.good).sum(axis=1), np.nan) for name, each in by_name.items()}
        )
    return measures


def quality_findings(quality: Quality, buffer: Buffer) -> Iterator[str]:
    metrics = quality.metrics
    if GOOD_SHARE in metrics:
        what = "of the visits go to" if buffer.policy is not None else "of the moves are"
        at_random = quality.random[GOOD_SHARE].estimate
        yield (
            f"Where the move matters, {_with_interval(metrics[GOOD_SHARE])} {what} good moves. Random play has"
            f" {share(at_random)}{', so these show no skill' if metrics[GOOD_SHARE].low <= at_random else ''}."
        )
    if "value_accuracy" in metrics:
        what = "value targets read as" if buffer.ends is None else "result on the board is"
        yield (
            f"The {what} the true result in {_with_interval(metrics['value_accuracy'])} of the rows,"
            f" with an MSE of {metrics['value_mse'].estimate:.2f}."
        )
    if gain := quality.gains.get(GOOD_SHARE):
        yield (
            f"The policy targets are {_verdict(gain.sign)} the network's own policy, which puts"
            f" {share(quality.network[GOOD_SHARE].estimate)} on good moves:"
            f" the gap is {gain.low:+.1%} to {gain.high:+.1%}."
        )
    if gain := quality.gains.get("value_mse"):
        yield (
            f"The value targets are {_verdict(-gain.sign)} the network's own value, whose MSE is"
            f" {quality.network['value_mse'].estimate:.2f}: the gap is {gain.low:+.2f} to {gain.high:+.2f}."
        )


def _with_interval(rate: Estimate) -> str:
    return f"{share(rate.estimate)} ({share(rate.low)} to {share(rate.high)})"


def _verdict(sign: int) -> str:
    return {1: "better than", 0: "within chance of", -1: "worse than"}[sign]
