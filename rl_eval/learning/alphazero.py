"""AlphaZero: the network guides a search, and learns what the search found."""

from c4oracle.rl_eval.agents.puct import Searching
from c4oracle.rl_eval.agents.tempered import Tempered
from c4oracle.rl_eval.learning.neural import PolicyValueLearner
from c4oracle.rl_eval.learning.self_play import Lineup
from c4oracle.rl_eval.learning.steps import Steps

SIMULATIONS = 32
"""The size of the search for each move."""
ROOT_NOISE = 0.25
"""The share of the root's priors that is Dirichlet noise."""
TEMPERATURE = 0.4
"""At which a move is drawn from the search's visits."""


class AlphaZero(PolicyValueLearner):
    """Plays itself with a search. The search's visits are the policy's target."""

    games_per_round = 256
    """In a full round."""
    replay_capacity = 80_000
    """In moves."""
    uses_per_move = 5
    """How many times a stored move is trained on, on average."""
    learning_rate = 3e-3
    """In the first round."""
    halving_rounds = 30
    """Until the learning rate is half its first."""

    def lineup(self, count: int) -> Lineup:
        searching = Searching(self.frozen_agent(), SIMULATIONS, ROOT_NOISE)
        return Lineup.against_itself(Tempered(searching, TEMPERATURE), count)

    def targets(self, steps: Steps) -> Steps:
        """The value target is half the game's result and half the search's value, which is far less noisy."""
        return steps.with_values((steps.result + steps.value) / 2)
