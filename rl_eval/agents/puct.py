"""AlphaZero's tree search on top of a network, for many positions at once."""

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.core.agent import AgentError, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first, normalised
from c4oracle.solver.common.arrays import Floats, Integers

EXPLORATION = 2.0
NOISE_CONCENTRATION = 1.0
_NODES_AT_ONCE = 1 << 19


def puct_scores(priors: Floats, visits: Floats, totals: Floats, values: Floats) -> Floats:
    """Each move's mean result plus its bonus. A move with no visit yet takes its node's mean, `values` included."""
    count = 1 + visits.sum(axis=1, keepdims=True)
    node_mean = (values[:, None] + totals.sum(axis=1, keepdims=True)) / count
    means = np.where(visits > 0, totals / np.maximum(visits, 1), node_mean)
    return means + EXPLORATION * priors * np.sqrt(count) / (1 + visits)  # type: ignore[no-any-return]


class Searching(Wrapper):
    """Plays its most visited move. Its policy is the visits, and its value their mean result.

    `noise` is the share of the root's priors that is Dirichlet noise, for exploring in self-play.
    """

    inner: CallableAgent

    def __init__(self, inner: CallableAgent, simulations: int, noise: float = 0.0) -> None:
        super().__init__(inner)
        self.simulations, self.noise = simulations, noise

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        size = max(_NODES_AT_ONCE // self.simulations, 1)
        return Reply.join([self._search(games[start : start + size], rng) for start in range(0, len(games), size)])

    def _search(self, games: Games, rng: np.random.Generator) -> Reply:
        trees = _Trees(self.inner, games, self.simulations)
        if self.noise:
            noise = normalised(rng.gamma(NOISE_CONCENTRATION, size=games.legal.shape) * games.legal)
            trees.priors[: len(games)] += self.noise * (noise - trees.priors[: len(games)])
        for _ in range(self.simulations):
            trees.simulate()
        visits, totals = trees.visits[: len(games)], trees.totals[: len(games)]
        action = legal_first(games.legal, visits + totals / np.maximum(visits, 1) / 4).argmax(axis=1)
        with np.errstate(divide="ignore"):
            return Reply(value=totals.sum(axis=1) / self.simulations, logits=np.log(visits), action=action)


class _Trees:
    """A tree for each position. Nodes are rows, the roots first; a value or total is for the node's mover."""

    def __init__(self, network: CallableAgent, roots: Games, simulations: int) -> None:
        self.network, self.board, self.roots, self.size = network, roots.board, np.arange(len(roots)), 0
        shape = len(roots) * (simulations + 1), self.board.width
        self.states, self.values = np.zeros(shape[0], np.int64), np.zeros(shape[0])
        self.history = np.zeros((shape[0], self.board.cells), np.int8) if network.encoding.needs_history else None
        self.priors, self.visits, self.totals = np.zeros((3, *shape))
        self.legal, self.children = np.zeros(shape, np.bool_), np.zeros(shape, np.int64)
        self._add(Games(self.board, roots.states, None if self.history is None else roots.histories))

    def _add(self, games: Games) -> Integers:
        nodes, going = self.size + np.arange(len(games)), ~games.finished
        self.size += len(games)
        self.states[nodes], self.legal[nodes], self.values[nodes] = games.states, games.legal, -np.sign(games.winners)
        if self.history is not None:
            self.history[nodes] = games.histories
        if going.any():
            reply = self.network.outputs(games[going])
            if reply.value is None:
                raise AgentError(f"{self.network.name} gives no value or Q-values, so it cannot guide a search")
            policy = reply.policy(games.legal[going])
            self.values[nodes[going]] = reply.value
            self.priors[nodes[going]] = normalised(games.legal[going]) if policy is None else policy
        return nodes

    def simulate(self) -> None:
        """Walk down every tree to a new node or a finished game, and count its value along the way."""
        path, trees, nodes = [], self.roots, self.roots
        parents, moves = np.zeros((2, len(trees)), np.int64)
        while len(trees):
            scores = puct_scores(self.priors[nodes], self.visits[nodes], self.totals[nodes], self.values[nodes])
            actions = np.where(self.legal[nodes], scores, -np.inf).argmax(axis=1)
            path.append((trees, nodes, actions))
            parents[trees], moves[trees], below = nodes, actions, self.children[nodes, actions]
            onward = (below > 0) & self.legal[below].any(axis=1)
            trees, nodes = trees[onward], below[onward]
        new = self.children[parents, moves] == 0
        before = Games(self.board, self.states[parents], None if self.history is None else self.history[parents])
        self.children[parents[new], moves[new]] = self._add(before[new].play(moves[new]))
        results = self.values[self.children[parents, moves]]
        for trees, nodes, actions in reversed(path):
            results[trees] *= -1
            self.visits[nodes, actions] += 1
            self.totals[nodes, actions] += results[trees]
