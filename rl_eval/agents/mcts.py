"""`mcts:N`: UCT with random rollouts."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import legal_first
from c4oracle.solver import Board
from c4oracle.solver.common.progress import poll
from c4oracle.solver.games import bitboards

MAX_SIMULATIONS = 200_000  # one move stays under a second, so Ctrl-C is heard
_SIMULATIONS_PER_CALL = 100_000


class Mcts(Agent):
    """Plays its most visited move. Its policy is the visits, and its Q-values the mean results."""

    def __init__(self, board: Board, simulations: int, threads: int) -> None:
        self.board, self.simulations, self.threads = board, simulations, threads
        self.name = f"mcts:{simulations}"

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        from c4oracle.rl_eval.agents.rollouts import search_trees
        from c4oracle.solver.search.kernel.cache import kernel

        filled = bitboards.filled(self.board, games.states)
        visits, totals = np.zeros((2, *games.legal.shape))
        # A seed for each position makes the result the same on any number of threads.
        columns = games.states & filled, filled, rng.integers(1, 2**62, len(games)), visits, totals

        def arguments(rows: slice) -> tuple[np.ndarray, ...]:
            tree = np.empty((self.simulations + 1, self.board.width + 3), np.int64)
            return (*(column[rows] for column in columns), tree)

        search = kernel(search_trees, self.board, "tree search", *arguments(slice(0)))
        step = max(_SIMULATIONS_PER_CALL // self.simulations, 1)
        parts = [slice(start, start + step) for start in range(0, len(games), step)]
        with ThreadPoolExecutor(self.threads) as pool:
            for start in range(0, len(parts), self.threads):
                poll()
                list(pool.map(lambda rows: search(*arguments(rows)), parts[start : start + self.threads]))
        q = np.where(games.legal, totals / np.maximum(visits, 1), -np.inf)
        action = legal_first(games.legal, visits + q / 4 + rng.random(q.shape) / 1e9).argmax(axis=1)
        with np.errstate(divide="ignore"):
            return Reply(value=q[np.arange(len(q)), action], q=q, logits=np.log(visits), action=action)
