"""Changes to an agent's replies: mirror averaging, a recalibrated value, a tactical guard, and a temperature.

Each is a function of replies, so a grade can measure it without asking the agent again.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.opponents import Perfect, centrality, scores_within
from c4oracle.rl_eval.agents.settings import Adjustments, Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import best_legal, legal_first, normalised, softmax
from c4oracle.solver import Symmetry, Truth
from c4oracle.solver.common.arrays import Floats, Scores

_LOWEST_LOGIT = -1e200


class Adjusted(Wrapper):
    """Another agent, with its replies adjusted."""

    def __init__(self, inner: Agent, adjustments: Adjustments, truth: Truth) -> None:
        super().__init__(inner)
        self.adjustments = adjustments
        self.truth = truth

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.inner.reply(games, rng)
        if self.adjustments.calibrate and reply.value is None:
            raise AgentError(f"{self.name} gives no value to calibrate")
        if self.adjustments.mirror and set(reply.outputs()) == {"action"}:
            raise AgentError(f"{self.name} gives only an action, so it has nothing to average over mirror images")
        symmetries = games.game.symmetries if self.adjustments.mirror else ()
        images = {symmetry: self.inner.reply(games.transformed(symmetry), rng) for symmetry in symmetries}
        return adjust(self.adjustments, games, reply, images, lambda depth: scores_within(self.truth, games, depth))


def with_adjustments(agent: Agent, wiring: Wiring, truth: Truth) -> Agent:
    """The agent with the adjustments that were given, in place of its own of the same kinds."""
    changes = {name: value for name, value in vars(wiring.adjustments).items() if name in wiring.given}
    if not changes:
        return agent
    if isinstance(agent, Adjusted):
        return Adjusted(agent.inner, replace(agent.adjustments, **changes), truth)
    return Adjusted(agent, Adjustments(**changes), truth)


def adjust(
    adjustments: Adjustments,
    games: Games,
    reply: Reply,
    images: Mapping[Symmetry, Reply],
    scores_in_sight: Callable[[int], Scores],
) -> Reply:
    """The adjustments, always in one order. `scores_in_sight` gives the move scores that a depth can see."""
    if adjustments.mirror:
        reply = _averaged(games, reply, images)
    if adjustments.calibrate and reply.value is not None:
        reply = replace(reply, value=recalibrated(reply.value, *adjustments.calibrate))
    if adjustments.guard:
        reply = _guarded(games, reply, scores_in_sight(adjustments.guard))
    return reply


def recalibrated(value: Floats, scale: float, offset: float) -> Floats:
    return np.clip(scale * value + offset, -1, 1)


def _averaged(games: Games, reply: Reply, images: Mapping[Symmetry, Reply]) -> Reply:
    """An action that comes with nothing to rank the moves by is left as it is."""
    views = [reply, *(image.seen_through(symmetry) for symmetry, image in images.items())]

    def mean_of(name: str) -> Floats | None:
        return None if getattr(reply, name) is None else np.mean([getattr(view, name) for view in views], axis=0)

    logits = None
    if reply.logits is not None:
        with np.errstate(divide="ignore"):
            logits = np.log(np.mean(np.array([view.policy(games.legal) for view in views]), axis=0))
    return Reply(
        value=mean_of("value"),
        q=mean_of("q"),
        logits=logits,
        action=reply.action if reply.preference is None else None,
        mixed_strategy=mean_of("mixed_strategy"),
        ranking=mean_of("ranking"),
    )


def _guarded(games: Games, reply: Reply, move_scores: Scores) -> Reply:
    """Only the moves that a short search likes best are allowed, and a result that it sees becomes the value.

    Where the agent would play none of them, it plays the one that it ranks highest, or else the most central.
    """
    allowed = best_legal(move_scores, games.legal)
    if reply.value is not None:
        result_seen = np.sign(legal_first(move_scores, games.legal).max(axis=1))
        reply = replace(reply, value=np.where(result_seen != 0, result_seen, reply.value))
    played = reply.action_probabilities(games.legal)
    if played is None:
        return reply
    preference = centrality(games) if reply.preference is None else reply.preference
    second_choice = np.eye(games.game.num_actions)[legal_first(preference, allowed).argmax(axis=1)]
    kept = played * allowed
    guarded = normalised(np.where(kept.any(axis=1, keepdims=True), kept, second_choice))
    if reply.logits is not None:
        reply = replace(reply, logits=np.where(allowed, np.maximum(reply.logits, _LOWEST_LOGIT), -np.inf))
    if reply.mixed_strategy is None:
        return replace(reply, action=guarded.argmax(axis=1))
    return replace(reply, mixed_strategy=guarded)


# Playing at a temperature.


class Tempered(Wrapper):
    """Another agent, drawing its moves from its policy, Q-values or lookahead values at a temperature."""

    def __init__(self, inner: Agent, temperature: float) -> None:
        super().__init__(inner)
        self.temperature = temperature

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.inner.reply(games, rng)
        if reply.preference is None:
            raise AgentError(f"{self.name} gives only an action, so it has no temperature")
        preferences = legal_first(reply.preference, games.legal)
        with np.errstate(over="ignore"):
            logits = (preferences - preferences.max(axis=1, keepdims=True)) / self.temperature
        return replace(reply, mixed_strategy=softmax(logits), action=None)


def with_temperature(agent: Agent, temperature: float) -> Agent:
    """The agent at this temperature in place of its own. At 0 it plays its best."""
    if isinstance(agent, Adjusted):
        return agent.around(with_temperature(agent.inner, temperature))
    if isinstance(agent, Perfect):
        weakened = Perfect(agent.truth, agent.ties, agent.epsilon, temperature)
        weakened.name = agent.name
        return weakened
    plain = agent.inner if isinstance(agent, Tempered) else agent
    return Tempered(plain, temperature) if temperature else plain
