"""Asking an agent for its moves, and asking again to see whether it plays by chance."""

import math

import numpy as np

from c4oracle.rl_eval.agents.opponents import Centre, Lookahead, Mcts, Perfect
from c4oracle.rl_eval.agents.puct import Searching
from c4oracle.rl_eval.core.agent import Agent, AgentError, wrapper_in
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.seeding import watching_generators
from c4oracle.solver.common.arrays import Mask, slices
from c4oracle.solver.common.progress import Progress, Stage

_FEWEST_ASKINGS = 21
"""Of each position. A coin toss between two moves goes unseen once in a million times."""
_FEWEST_ANSWERS = 10_000
"""In all. One random move in a thousand then shows, though the game be tiny."""
_MOST_ASKINGS = 1000
_FEWEST_CALLS = 1000
"""An agent may toss one coin for a whole batch."""
_ASKED_AGAIN_AT_ONCE = 1 << 16
_SPOT_CHECKS = 200


class Questioning:
    def __init__(self, agent: Agent, rng: np.random.Generator) -> None:
        self.agent = agent
        self.rng = rng
        self.asked = 0
        self.has_known_odds = isinstance(agent.core, Centre | Lookahead | Perfect)
        """Whether it is a built-in that states the chance of every move that it could make."""
        self._answers: list[tuple[Games, Mask]] = []

    def moves(self, games: Games, every: bool) -> Mask:
        """(N, num_actions): the move that it plays, if that is legal; with `every`, each that it says it might."""
        self.asked += len(games)
        if not len(games):
            return games.legal
        if not every:
            return self._played(games)
        moves = self._possible(games)
        if not self.has_known_odds:
            self._answers.append((games if self.agent.sees_history else Games(games.game, games.states), moves))
        return moves

    def _played(self, games: Games) -> Mask:
        actions = self.agent.act(games, self.rng)
        return np.asarray((np.arange(games.game.num_actions) == actions[:, None]) & games.legal)

    def _possible(self, games: Games) -> Mask:
        agent = self.agent
        may_differ_from_reply = type(agent).act is not Agent.act and not self.has_known_odds
        if may_differ_from_reply or (isinstance(agent, Perfect) and agent.has_one_move):
            return self._played(games)
        chances = agent.reply(games, self.rng).action_probabilities(games.legal)
        if chances is None:
            raise AgentError(f"{agent.name} cannot choose moves")
        return np.asarray(chances > 0)

    @property
    def askings(self) -> int:
        """How often a proof asks about each position."""
        return min(max(math.ceil(_FEWEST_ANSWERS / self.asked), _FEWEST_ASKINGS), _MOST_ASKINGS)

    def shows_chance(self, for_a_proof: bool, progress: Progress | None) -> bool:
        """Whether it changes a move when it is asked again, or draws a number. Short of a proof, it is asked little."""
        if not self._answers or isinstance(self.agent.core, Mcts):
            return bool(self._answers)
        batches, masks = zip(*self._answers, strict=True)
        games = Games.join(batches[0].game, batches)
        moves = np.concatenate(masks)
        order = self.rng.permutation(len(games))
        count = (self.askings - 1) * len(games) if for_a_proof else min(_SPOT_CHECKS, len(games))
        is_a_search = wrapper_in(self.agent, Searching)  # it makes many calls itself
        calls = _FEWEST_CALLS if for_a_proof and not is_a_search else 1
        stage = Stage(progress, "asking again", count)
        for part in slices(count, min(math.ceil(count / calls), _ASKED_AGAIN_AT_ONCE)):
            rows = self.rng.permutation(order[np.arange(part.start, part.stop) % len(order)])
            with watching_generators() as watch:
                moves_now = self._possible(games[rows])
            if watch.has_drawn or (moves_now != moves[rows]).any():
                return True
            stage.reach(part.stop)
        return False
