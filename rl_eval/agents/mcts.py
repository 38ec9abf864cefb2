"""`mcts:N`: UCT with random rollouts."""

import numpy as np

from c4oracle.rl_eval.core.agent import BoardAgent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.solver import Board
from c4oracle.solver.uct import run_uct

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
