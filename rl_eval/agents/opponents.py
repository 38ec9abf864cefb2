"""The built-in opponents that need no network: `random`, `centre`, `lookahead:D`, `perfect` and `mcts:N`."""

import numpy as np

from c4oracle.rl_eval.core.agent import BoardAgent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import best_legal, draw_actions, legal_first, normalised, softmax
from c4oracle.solver import Board, Truth
from c4oracle.solver.common.arrays import Floats, Integers, Mask, Scores
from c4oracle.solver.scores import MAX_SCORE, plies_to_end
from c4oracle.solver.uct import run_uct

TIES = ("random", "centre", "value")


def _reply_from_scores(games: Games, move_scores: Scores, mixed_strategy: Floats) -> Reply:
    q = np.where(games.legal, np.sign(move_scores), -np.inf)
    return Reply(value=q.max(axis=1), q=q, mixed_strategy=mixed_strategy)


def centrality(games: Games) -> Floats:
    """(N, num_actions): higher for a more central move, with no ties."""
    return np.broadcast_to(-np.argsort(games.game.centre_first).astype(np.float64), games.legal.shape)


def centre_reply(games: Games) -> Reply:
    return Reply(mixed_strategy=_most_central(games, games.legal), ranking=legal_first(centrality(games), games.legal))


def _most_central(games: Games, moves: Mask) -> Floats:
    return normalised(best_legal(centrality(games), moves))


def scores_in_sight(games: Games, move_scores: Scores, depth: int) -> Scores:
    """As `scores_within`, from the true move scores."""
    is_in_sight = plies_to_end(games.board, games.plies[:, None], move_scores) <= depth
    return np.where(is_in_sight & games.legal, move_scores, np.int8(0))


def lookahead_reply(games: Games, move_scores: Scores, depth: int) -> Reply:
    """What a minimax search of `depth` plies makes of the moves: results beyond its sight count as 0."""
    seen_scores = scores_in_sight(games, move_scores, depth)
    return _reply_from_scores(games, seen_scores, normalised(best_legal(seen_scores, games.legal)))


def scores_within(truth: Truth, games: Games, depth: int) -> Scores:
    """The scores of the moves that win or lose within `depth` plies, and 0 for the others."""
    move_scores = np.zeros(games.legal.shape, np.int8)
    if not depth:
        return move_scores
    children = games.game.children(games.states)[0][games.legal]
    empty = games.game.max_plies - games.plies[np.nonzero(games.legal)[0]]
    # The scores just out of sight. Searches that are bounded by them stop at the depth.
    too_slow_win = np.maximum((empty + 1) // 2 - (depth + 1) // 2, 0)
    too_slow_loss = np.maximum(empty // 2 - depth // 2, 0)
    wins = -truth.score_states(children, -MAX_SCORE, -too_slow_win)
    losses = truth.score_states(children, too_slow_loss, MAX_SCORE)
    move_scores[games.legal] = np.select([wins > too_slow_win, losses > too_slow_loss], [wins, -losses], 0)
    return move_scores


class Centre(BoardAgent):
    """The most central legal move, whatever the stones: the best that can be done without looking."""

    def __init__(self, board: Board) -> None:
        self.name = "centre"
        self.board = board

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        return centre_reply(games)


class Lookahead(BoardAgent):
    """Minimax to a fixed depth: the fastest win or slowest loss that it sees, ties at random. Depth 0 is `random`."""

    def __init__(self, truth: Truth, depth: int) -> None:
        self.name = f"lookahead:{depth}" if depth else "random"
        self.board = truth.board
        self.truth = truth
        self.depth = depth

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        return lookahead_reply(games, scores_within(self.truth, games, self.depth), self.depth)


class Perfect(BoardAgent):
    """The fastest win or the slowest loss, weakened on request.

    `ties` is "random", "centre", or "value" for any move that keeps the value. With chance
    `epsilon` it moves at random. A `temperature` draws from the softmax of the move scores.
    """

    def __init__(self, truth: Truth, ties: str = "random", epsilon: float = 0.0, temperature: float = 0.0) -> None:
        self.name = "perfect"
        self.board = truth.board
        self.truth = truth
        self.ties = ties
        self.epsilon = epsilon
        self.temperature = temperature

    @property
    def has_one_move(self) -> bool:
        """Whether it leaves nothing to chance."""
        return self.ties == "centre" and not self.epsilon and not self.temperature

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        needs_only_values = self.ties == "value" and not self.temperature
        move_scores = self.truth.label_states(games.states, weak=needs_only_values).move_scores
        careful = self._careful_strategy(games, move_scores)
        careless = normalised(games.legal)
        return _reply_from_scores(games, move_scores, (1 - self.epsilon) * careful + self.epsilon * careless)

    def _careful_strategy(self, games: Games, move_scores: Scores) -> Floats:
        if self.temperature:
            shortfalls = legal_first(move_scores, games.legal) - move_scores.max(axis=1, keepdims=True)
            return softmax(shortfalls / self.temperature)
        best = best_legal(move_scores, games.legal)
        return _most_central(games, best) if self.ties == "centre" else normalised(best)

    def act(self, games: Games, rng: np.random.Generator) -> Integers:
        """The same odds as `reply`, for far less search: the first good enough move in a random order."""
        if self.temperature:
            return super().act(games, rng)
        actions = draw_actions(normalised(games.legal), rng)
        is_careful = rng.random(len(games)) >= self.epsilon
        states = games.states[is_careful]
        order = np.tile(games.game.centre_first, (len(states), 1))
        if self.ties != "centre":
            order = rng.permuted(order, axis=1)
        if self.ties == "value":
            good_enough = self.truth.value_states(states)
            good_enough[good_enough < 0] = -MAX_SCORE
        else:
            good_enough = self.truth.score_states(states)
        actions[is_careful] = self.truth.first_reaching(states, good_enough, order)
        return actions


# `mcts:N`: UCT with random rollouts.

MAX_SIMULATIONS = 200_000  # one move stays under a second, so Ctrl-C is heard


class Mcts(BoardAgent):
    """Plays its most visited move. Its policy is the visits, and its Q-values the mean results."""

    def __init__(self, board: Board, simulations: int, threads: int) -> None:
        self.name = f"mcts:{simulations}"
        self.board = board
        self.simulations = simulations
        self.threads = threads

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        seeds = rng.integers(1, 2**62, len(games))
        visits, totals = run_uct(games.game, games.states, self.simulations, seeds, self.threads)
        q = np.where(games.legal, totals / np.maximum(visits, 1), -np.inf)
        # Of equally visited moves the one with the better mean is played, and then any.
        merits = visits + q / 4 + rng.random(q.shape) / 1e9
        action = legal_first(merits, games.legal).argmax(axis=1)
        with np.errstate(divide="ignore"):
            logits = np.log(visits)
        return Reply(value=q[np.arange(len(q)), action], q=q, logits=logits, action=action)
