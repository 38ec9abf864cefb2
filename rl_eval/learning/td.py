"""Peng's Q(lambda) with a convolutional network, against ever deeper lookahead players.

A game is two episodes, one for each player, and both are learned from. In an episode, the next
state is the one at that player's next turn.
"""

import numpy as np

from c4oracle.rl_eval.agents.opponents import Lookahead
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.neural import QLearner, best_legal_q
from c4oracle.rl_eval.learning.self_play import Exploring, Lineup
from c4oracle.rl_eval.learning.steps import Steps
from c4oracle.solver import Solver, Truth
from c4oracle.solver.common.arrays import Floats, Mask

DISCOUNT = 0.97
"""For each of a player's own turns."""
LAMBDA = 0.5
"""The share of a target that is the next turn's target. The rest is the network's value of that turn."""
EPSILON = 0.05
"""The chance of a random move."""
PROMOTION_SCORE = 0.55
"""The score over a full round, exploration included, that earns the next opponent."""
DEEPEST_OPPONENT = 8
"""The last opponent's lookahead."""
HELD_OUT_ONE_IN = 10
"""One pair of games in this many is kept for validation."""
_PLIES_TO_OWN_TURN = 2


def lambda_returns(steps: Steps, best_q: Floats, discount: float, weight: float) -> Floats:
    """Each step's target, from whole games. `best_q` is each step's best legal Q-value, and `weight` is lambda."""
    returns = steps.result.astype(np.float64)  # right as it is for each player's last move
    for moves_left in range(_PLIES_TO_OWN_TURN, int(steps.moves_left.max()) + 1):
        rows = np.flatnonzero(steps.moves_left == moves_left)
        next_turn = rows + _PLIES_TO_OWN_TURN
        returns[rows] = discount * ((1 - weight) * best_q[next_turn] + weight * returns[next_turn])
    return returns


def held_out(steps: Steps) -> Mask:
    """Whole games, since the positions of one game are too alike to check on each other. A pair has both seats."""
    pair_number = steps.game_number // 2
    return np.asarray(pair_number % HELD_OUT_ONE_IN == 0)


class Td(QLearner):
    """Plays a lookahead opponent, and makes one pass over the whole replay in each round."""

    model = "convolutional"
    games_per_round = 1024
    """In a full round."""
    replay_capacity = 60_000
    """In moves."""
    learning_rate = 1e-3
    """In the first round."""
    halving_rounds = 50
    """Until the learning rate is half its first."""

    def __init__(self, truth: Truth, seed: int) -> None:
        super().__init__(truth, seed)
        self.searcher = Solver(truth.board, threads=truth.threads)  # for the opponents, which see only to their depth
        self.status["lookahead"] = 0

    def lineup(self, count: int) -> Lineup:
        opponent = Lookahead(self.searcher, int(self.status["lookahead"]))
        return Lineup.alternating(Exploring(self.agent(), EPSILON), opponent, count)

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        self._promote_if_earned(fresh)
        best_q = best_legal_q(self.q_values(replay.state), self.game.legal(replay.state))
        steps = replay.with_values(lambda_returns(replay, best_q, DISCOUNT, LAMBDA))
        is_held_out = held_out(steps)
        shuffled_rows = rng.permutation(np.flatnonzero(~is_held_out))
        self.fit(steps[shuffled_rows], rng)
        self.status["validation_loss"] = self._mean_squared_error(steps[is_held_out])

    def _promote_if_earned(self, fresh: Steps) -> None:
        last_moves = fresh[fresh.moves_left == 0]
        own_seats = last_moves.game_number % 2
        is_own_move = Games(self.game, last_moves.state).seats == own_seats
        own_results = np.where(is_own_move, last_moves.result, -last_moves.result)
        score = float(own_results.mean() + 1) / 2
        self.status["score"] = score
        is_full_round = len(last_moves) == self.games_per_round
        if is_full_round and score >= PROMOTION_SCORE:
            self.status["lookahead"] = min(self.status["lookahead"] + 1, DEEPEST_OPPONENT)

    def _mean_squared_error(self, steps: Steps) -> float:
        q_of_move_played = self.q_values(steps.state)[np.arange(len(steps)), steps.action]
        return float(np.mean((q_of_move_played - steps.value) ** 2))
