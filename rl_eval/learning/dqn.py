"""Q-learning in self-play, with one hidden layer."""

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.neural import QLearner, best_legal_q
from c4oracle.rl_eval.learning.self_play import Exploring, Lineup, Steps
from c4oracle.rl_eval.learning.settings import DqnSettings
from c4oracle.solver.common.arrays import Floats


def q_targets(after: Games, next_q: Floats, discount: float) -> Floats:
    """1 for a win and 0 for a draw; otherwise minus the opponent's best legal Q-value, discounted."""
    has_won = after.winners > 0
    opponents_value = best_legal_q(next_q, after.legal)
    return np.where(after.finished, has_won, -discount * opponents_value)


class Dqn(QLearner):
    """Plays itself, and learns one-step targets for moves drawn from the replay."""

    model = "shallow"
    settings: DqnSettings

    def lineup(self, count: int) -> Lineup:
        epsilon = max(1 - self.rounds / self.settings.epsilon_decay_rounds, self.settings.final_epsilon)
        self.status["epsilon"] = epsilon
        return Lineup.against_itself(Exploring(self.agent(), epsilon), count)

    def learn(self, fresh: Steps, replay: Steps, rng: np.random.Generator) -> None:
        """All of a round's targets come from the network as it was at the start: that is the target network."""
        steps = replay.sample(self.settings.uses_per_move * len(fresh), rng)
        after = Games(self.game, steps.state).play(steps.action)
        targets = q_targets(after, self.q_values(after.states), self.settings.discount)
        self.fit(steps.with_values(targets), rng)
