"""Playing at a temperature."""

from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.agents.adjusted import Adjusted
from c4oracle.rl_eval.agents.opponents import Perfect
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first, softmax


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
