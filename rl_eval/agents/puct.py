"""AlphaZero's tree search on top of a network, for many positions at once."""

from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.settings import EXPLORATION, Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first, normalised
from c4oracle.solver.common.arrays import Floats, Integers, slices

NOISE_CONCENTRATION = 1.0
_NODES_AT_ONCE = 1 << 19
_MOVES_AT_ONCE = 1 << 22
_NO_CHILD = 0  # node 0 is a root, so it is nobody's child


def puct_scores(priors: Floats, visits: Floats, totals: Floats, values: Floats, exploration: float) -> Floats:
    """Each move's mean result plus its bonus. A move with no visit yet takes its node's mean, `values` included."""
    node_visits = 1 + visits.sum(axis=1, keepdims=True)
    node_mean = (values[:, None] + totals.sum(axis=1, keepdims=True)) / node_visits
    means = np.where(visits > 0, totals / np.maximum(visits, 1), node_mean)
    bonuses = exploration * priors * np.sqrt(node_visits) / (1 + visits)
    return np.asarray(means + bonuses)


class Searching(Wrapper):
    """Plays its most visited move. Its policy is the visits, and its value their mean result.

    `noise` is the share of the root's priors that is Dirichlet noise, for exploring in self-play.
    """

    inner: CallableAgent

    def __init__(
        self, inner: CallableAgent, simulations: int, noise: float = 0.0, exploration: float = EXPLORATION
    ) -> None:
        super().__init__(inner)
        self.simulations = simulations
        self.noise = noise
        self.exploration = exploration

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        nodes_at_once = min(_NODES_AT_ONCE, _MOVES_AT_ONCE // games.game.num_actions)
        trees_at_once = max(nodes_at_once // self.simulations, 1)
        return Reply.join([self._search(games[rows], rng) for rows in slices(len(games), trees_at_once)])

    def _search(self, games: Games, rng: np.random.Generator) -> Reply:
        forest = _Forest(self.inner, games, self.simulations)
        roots = forest.roots
        if self.noise:
            dirichlet = normalised(rng.gamma(NOISE_CONCENTRATION, size=games.legal.shape) * games.legal)
            forest.priors[roots] += self.noise * (dirichlet - forest.priors[roots])
        for _ in range(self.simulations):
            forest.simulate(self.exploration)
        visits = forest.visits[roots]
        totals = forest.totals[roots]
        means = totals / np.maximum(visits, 1)
        action = legal_first(visits + means / 4, games.legal).argmax(axis=1)  # the means only break ties
        with np.errstate(divide="ignore"):
            logits = np.log(visits)
        return Reply(value=totals.sum(axis=1) / self.simulations, logits=logits, action=action)


def can_guide_a_search(agent: Agent) -> bool:
    """Only a network or function can."""
    return isinstance(agent.core, CallableAgent)


def with_search(agent: Agent, simulations: int | None, exploration: float | None = None) -> Agent:
    """The agent with this search in place of its own; with 0, none. One that cannot guide a search is left.

    What is None stays as its own search has it.
    """
    if isinstance(agent, Wrapper) and not isinstance(agent, Searching):
        return agent.around(with_search(agent.inner, simulations, exploration))
    if not isinstance(agent.core, CallableAgent):
        return agent
    own = agent if isinstance(agent, Searching) else Searching(agent.core, 0)
    simulations = own.simulations if simulations is None else simulations
    exploration = own.exploration if exploration is None else exploration
    return Searching(agent.core, simulations, exploration=exploration) if simulations else agent.core


def searching_as(agent: Agent, wiring: Wiring) -> Agent:
    """With the search that the given settings ask for."""
    if wiring.given.isdisjoint(("simulations", "exploration")):
        return agent
    return with_search(agent, wiring.simulations if "simulations" in wiring.given else None, wiring.exploration)


class _Level(NamedTuple):
    """One step of a walk: the trees that reach this depth, their nodes there, and the moves that they take."""

    trees: Integers
    nodes: Integers
    actions: Integers


class _Forest:
    """A tree for each position. Nodes are rows, the roots first; a value or total is for the node's mover."""

    def __init__(self, network: CallableAgent, roots: Games, simulations: int) -> None:
        capacity = len(roots) * (simulations + 1)
        by_move = capacity, roots.game.num_actions
        self.network = network
        self.game = roots.game
        self.size = 0
        self.states = self.game.start(capacity)
        self.histories = np.zeros((capacity, self.game.max_plies), np.int8) if network.sees_history else None
        self.values = np.zeros(capacity)
        self.legal = np.zeros(by_move, np.bool_)
        self.priors = np.zeros(by_move)
        self.visits = np.zeros(by_move)
        self.totals = np.zeros(by_move)
        self.children = np.full(by_move, _NO_CHILD)
        self.roots = self._add(roots if self.histories is not None else Games(self.game, roots.states))

    def simulate(self, exploration: float) -> None:
        """Walk down every tree to a new node or a finished game, and count its value along the way."""
        path = self._walk(exploration)
        last_nodes = np.zeros_like(self.roots)
        last_actions = np.zeros_like(self.roots)
        for level in path:
            last_nodes[level.trees] = level.nodes
            last_actions[level.trees] = level.actions
        results = self.values[self._leaves(last_nodes, last_actions)]
        for level in reversed(path):
            results[level.trees] *= -1
            self.visits[level.nodes, level.actions] += 1
            self.totals[level.nodes, level.actions] += results[level.trees]

    def _walk(self, exploration: float) -> list[_Level]:
        path = []
        trees = nodes = self.roots
        while len(trees):
            scores = puct_scores(
                self.priors[nodes], self.visits[nodes], self.totals[nodes], self.values[nodes], exploration
            )
            actions = np.where(self.legal[nodes], scores, -np.inf).argmax(axis=1)
            path.append(_Level(trees, nodes, actions))
            children = self.children[nodes, actions]
            goes_on = (children != _NO_CHILD) & self.legal[children].any(axis=1)
            trees = trees[goes_on]
            nodes = children[goes_on]
        return path

    def _leaves(self, parents: Integers, actions: Integers) -> Integers:
        """The nodes after these moves, which are made where they are missing."""
        is_new = self.children[parents, actions] == _NO_CHILD
        growing = parents[is_new]
        histories = None if self.histories is None else self.histories[growing]
        grown = Games(self.game, self.states[growing], histories).play(actions[is_new])
        self.children[growing, actions[is_new]] = self._add(grown)
        return np.asarray(self.children[parents, actions])

    def _add(self, games: Games) -> Integers:
        nodes = self.size + np.arange(len(games))
        self.size += len(games)
        self.states[nodes] = games.states
        self.legal[nodes] = games.legal
        self.values[nodes] = -np.sign(games.winners)
        if self.histories is not None:
            self.histories[nodes] = games.histories
        if not games.finished.all():
            self._evaluate(nodes[~games.finished], games[~games.finished])
        return nodes

    def _evaluate(self, nodes: Integers, games: Games) -> None:
        reply = self.network.outputs(games)
        if reply.value is None:
            raise AgentError(f"{self.network.name} gives no value or Q-values, so it cannot guide a search")
        policy = reply.policy(games.legal)
        self.values[nodes] = reply.value
        self.priors[nodes] = normalised(games.legal) if policy is None else policy
