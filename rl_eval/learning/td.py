"""Peng's Q(lambda) or Sarsa(lambda) with a convolutional network, against ever deeper lookahead players.

A game is two episodes, one for each player, and by default both are learned from.
In an episode, the next state is the one at that player's next turn.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from c4oracle.rl_eval.agents.checkpoints import Arrays, Checkpoint
from c4oracle.rl_eval.agents.opponents import Lookahead
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.neural import QLearner, best_legal_q
from c4oracle.rl_eval.learning.self_play import Exploring, Lineup, Steps
from c4oracle.rl_eval.learning.settings import TdSettings
from c4oracle.solver import Game, Solver, Truth
from c4oracle.solver.common.arrays import Floats, Integers, Mask, States

# Exploration by pooled visit counts.
#
# A whole position seldom comes twice, so its own count says little. The patterns in its small squares
# of cells do come again, and their counts tell a new kind of position from a familiar one.

_KINDS_OF_CELL = 3


class PatternCounts:
    """For each square of `size` by `size` cells, how often each pattern of stones has been seen there.

    On a narrower board, the squares are as large as will fit.
    """

    def __init__(self, game: Game, size: int) -> None:
        self.game = game
        size = min(size, game.board.height, game.board.width)
        self.size = size
        squares = (game.board.height - size + 1) * (game.board.width - size + 1)
        self.counts = np.zeros((squares, _KINDS_OF_CELL ** (size * size)), np.int64)
        self._squares = np.arange(squares)

    def add(self, states: States) -> None:
        """Count a visit to each state, and to each of its images, as the network learns from those too."""
        images = [self.game.transform(states, symmetry) for symmetry in self.game.symmetries]
        for seen in (states, *images):
            np.add.at(self.counts, (self._squares, self._patterns(seen)), 1)

    def rarity(self, states: States) -> Floats:
        """One over the root of each state's pooled count: 1 if all its patterns are new, and falling towards 0.

        The pooled count is the harmonic mean of one more than each square's count, so the rarest patterns decide it.
        """
        counts = self.counts[self._squares, self._patterns(states)]
        return np.asarray(np.sqrt(np.mean(1 / (1 + counts), axis=1)))

    def _patterns(self, states: States) -> Integers:
        """(N, squares): each square's cells, read as the digits of a number."""
        digits = self.game.cells(states) + 1
        squares = sliding_window_view(digits, (self.size, self.size), axis=(1, 2))
        place_values = _KINDS_OF_CELL ** np.arange(self.size * self.size)
        return np.asarray(squares.reshape(len(states), len(self._squares), len(place_values)) @ place_values)


class ExploringRarities(Exploring):
    """Another agent, which moves at random with chance `epsilon` plus `weight` times the position's rarity."""

    def __init__(self, inner: Agent, epsilon: float, patterns: PatternCounts, weight: float) -> None:
        super().__init__(inner, epsilon)
        self.patterns = patterns
        self.weight = weight

    def chances(self, games: Games) -> Floats:
        return np.minimum(self.epsilon + self.weight * self.patterns.rarity(games.states), 1)


# The learner.

_PATTERN_COUNTS = "patterns/counts"
_PLIES_TO_OWN_TURN = 2


def lambda_returns(steps: Steps, estimates: Floats, discount: float, weight: float) -> Floats:
    """Each step's target, from whole games. `estimates` is the network's value of each step, and `weight` is lambda.

    While the network stands still, a step towards these targets is the sum of the steps that
    accumulating eligibility traces would take over the same games.
    """
    returns = steps.result.astype(np.float64)  # right as it is for each player's last move
    for moves_left in range(_PLIES_TO_OWN_TURN, int(steps.moves_left.max()) + 1):
        rows = np.flatnonzero(steps.moves_left == moves_left)
        next_turn = rows + _PLIES_TO_OWN_TURN
        returns[rows] = discount * ((1 - weight) * estimates[next_turn] + weight * returns[next_turn])
    return returns


def held_out(steps: Steps, one_in: int) -> Mask:
    """Whole games, since the positions of one game are too alike to check on each other. A pair has both seats."""
    pair_number = steps.game_number // 2
    return np.asarray(pair_number % one_in == 0)


class Td(QLearner):
    """Plays a lookahead opponent, and makes one pass over the whole replay in each round."""

    model = "convolutional"
    settings: TdSettings

    def __init__(self, truth: Truth, seed: int, settings: TdSettings) -> None:
        super().__init__(truth, seed, settings)
        self.searcher = Solver(truth.board, threads=truth.threads)  # for the opponents, which see only to their depth
        self.patterns = PatternCounts(self.game, settings.pattern_size) if settings.rarity_exploration else None
        self.status["lookahead"] = 0

    def lineup(self, count: int) -> Lineup:
        opponent = Lookahead(self.searcher, int(self.status["lookahead"]))
        return Lineup.alternating(self._explorer(), opponent, count, self.games_played)

    def _explorer(self) -> Exploring:
        if self.patterns is None:
            return Exploring(self.agent(), self.settings.epsilon)
        return ExploringRarities(self.agent(), self.settings.epsilon, self.patterns, self.settings.rarity_exploration)

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        self._promote_if_earned(fresh)
        self._count_patterns(fresh)
        returns = lambda_returns(replay, self._estimates(replay), self.settings.discount, self.settings.trace_decay)
        steps = replay.with_values(returns)
        if not self.settings.learn_from_opponent:
            steps = steps[self._is_own_move(steps)]
        is_held_out = held_out(steps, self.settings.held_out_one_in)
        shuffled_rows = rng.permutation(np.flatnonzero(~is_held_out))
        self.fit(steps[shuffled_rows], rng)
        self._validate(steps[is_held_out])

    def _estimates(self, steps: Steps) -> Floats:
        """The one difference between the two methods."""
        if self.settings.method == "sarsa":
            return self._q_of_move_played(steps)
        return best_legal_q(self.q_values(steps.state), self.game.legal(steps.state))

    def _q_of_move_played(self, steps: Steps) -> Floats:
        return self.q_values(steps.state)[np.arange(len(steps)), steps.action]

    def _is_own_move(self, steps: Steps) -> Mask:
        own_seats = steps.game_number % 2
        return np.asarray(Games(self.game, steps.state).seats == own_seats)

    def _count_patterns(self, fresh: Steps) -> None:
        if self.patterns is None:
            return
        own_turns = Games(self.game, fresh.state[self._is_own_move(fresh)])
        if len(own_turns):
            self.status["epsilon"] = float(self._explorer().chances(own_turns).mean())
        self.patterns.add(fresh.state)

    def _promote_if_earned(self, fresh: Steps) -> None:
        last_moves = fresh[fresh.moves_left == 0]
        own_results = np.where(self._is_own_move(last_moves), last_moves.result, -last_moves.result)
        score = float(own_results.mean() + 1) / 2
        self.status["score"] = score
        is_full_round = len(last_moves) == self.settings.games_per_round
        if is_full_round and score >= self.settings.promotion_score:
            self.status["lookahead"] = min(self.status["lookahead"] + 1, self.settings.deepest_opponent)

    def _validate(self, steps: Steps) -> None:
        if len(steps):
            self.status["validation_loss"] = float(np.mean((self._q_of_move_played(steps) - steps.value) ** 2))
        else:
            self.status.pop("validation_loss", None)

    def resume_arrays(self) -> Arrays:
        arrays = super().resume_arrays()
        if self.patterns is not None:
            arrays[_PATTERN_COUNTS] = self.patterns.counts
        return arrays

    def restore(self, saved: Checkpoint) -> None:
        super().restore(saved)
        if self.patterns is not None:
            self.patterns.counts[:] = saved.arrays[_PATTERN_COUNTS]
