"""The built-in opponents that the solver drives: `random`, `lookahead:D` and `perfect`."""

import numpy as np

from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions, legal_first, normalised, softmax
from c4oracle.solver import Solver
from c4oracle.solver.common.arrays import Floats, Integers, Mask, Scores
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE, plies_to_end

TIES = ("random", "centre", "value")


def _best(legal: Mask, move_scores: Scores) -> Mask:
    best: Mask = legal & (move_scores == legal_first(legal, move_scores).max(axis=1, keepdims=True))
    return best


def _signs(legal: Mask, move_scores: Scores) -> Floats:
    return np.where(legal, np.sign(move_scores), -np.inf)


def lookahead_reply(games: Games, move_scores: Scores, depth: int) -> Reply:
    """What a minimax search of `depth` plies makes of the moves: results beyond its sight count as 0."""
    seen = np.where(plies_to_end(games.board, games.plies[:, None], move_scores) <= depth, move_scores, np.int8(0))
    q = _signs(games.legal, seen)
    return Reply(value=q.max(axis=1), q=q, mixed_strategy=normalised(_best(games.legal, seen)))


class Lookahead(Agent):
    """Minimax to a fixed depth: the fastest win or slowest loss that it sees, ties at random. Depth 0 is `random`."""

    def __init__(self, solver: Solver, depth: int) -> None:
        self.solver, self.depth, self.board = solver, depth, solver.board
        self.name = f"lookahead:{depth}" if depth else "random"

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        scores = np.zeros(games.legal.shape, np.int8)
        if self.depth:
            after = bitboards.children(self.board, games.states)[0][games.legal]
            empty = self.board.cells - bitboards.plies(self.board, after) + 1
            # The scores just out of sight. Searches bounded by them stop at the depth.
            too_slow_win = np.maximum((empty + 1) // 2 - (self.depth + 1) // 2, 0)
            too_slow_loss = np.maximum(empty // 2 - self.depth // 2, 0)
            wins = -self.solver.score_states(after, -MAX_SCORE, -too_slow_win)
            losses = self.solver.score_states(after, too_slow_loss, MAX_SCORE)
            scores[games.legal] = np.where(wins > too_slow_win, wins, np.where(losses > too_slow_loss, -losses, 0))
        return lookahead_reply(games, scores, self.depth)


class Perfect(Agent):
    """The fastest win or the slowest loss, weakened on request.

    `ties` is "random", "centre", or "value" for any move that keeps the value. With chance
    `epsilon` it moves at random. A `temperature` draws from the softmax of the move scores.
    """

    def __init__(self, solver: Solver, ties: str = "random", epsilon: float = 0.0, temperature: float = 0.0) -> None:
        self.solver, self.ties, self.epsilon, self.temperature = solver, ties, epsilon, temperature
        self.name, self.board = "perfect", solver.board

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        legal = games.legal
        scores = self.solver.label_states(games.states, weak=self.ties == "value" and not self.temperature).move_scores
        if self.temperature:
            mixed = softmax((legal_first(legal, scores) - scores.max(axis=1, keepdims=True)) / self.temperature)
        elif self.ties == "centre":
            order = np.array(self.board.centre_first)
            mixed = np.eye(self.board.width)[order[_best(legal, scores)[:, order].argmax(axis=1)]]
        else:
            mixed = normalised(_best(legal, scores))
        q = _signs(legal, np.where(legal, scores, NO_SCORE))
        return Reply(value=q.max(axis=1), q=q, mixed_strategy=(1 - self.epsilon) * mixed + self.epsilon * normalised(legal))

    def act(self, games: Games, rng: np.random.Generator) -> Integers:
        """The same odds as `reply`, for far less search: the first good enough move in a random order."""
        if self.temperature:
            return super().act(games, rng)
        actions = draw_actions(normalised(games.legal), rng)
        careful = rng.random(len(games)) >= self.epsilon
        order = np.tile(self.board.centre_first, (int(careful.sum()), 1))
        if self.ties != "centre":
            order = rng.permuted(order, axis=1)
        keys = games.states[careful]
        if self.ties == "value":
            wanted = self.solver.score_states(keys, -1, 1)
            wanted[wanted < 0] = -MAX_SCORE
        else:
            wanted = self.solver.score_states(keys)
        actions[careful] = self.solver.first_reaching(keys, wanted, order)
        return actions
