"""Where the games of an environment get their random numbers. `rows` are always rows of the environment."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.models.value_table import ValueTable
from c4oracle.rl_eval.agents.opponents import Centre, Lookahead, Mcts
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import run_games
from c4oracle.rl_eval.core.probabilities import draw_actions
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import NO_ACTION, Actions, Floats, Integers

_DRAW_A_ROW_FOR_EACH_GAME = (CallableAgent, Centre, Lookahead, Mcts, ValueTable)
"""The agents whose every draw has a row for each game of the batch, so that `_RowGenerators` can serve them."""


def plays_at_random(agent: Agent) -> bool:
    """Whether it is `random`, whose move can be drawn without the cost of its reply."""
    return isinstance(agent, Lookahead) and not agent.depth


class Chance:
    """All that is random in an environment. Each game has a stream, so it goes the same way alone and in any batch."""

    def __init__(self, streams: Sequence[np.random.Generator]) -> None:
        self._streams = streams

    def generator(self, rows: Integers) -> np.random.Generator:
        """For `random` and `integers`, with a row for each of these games."""
        streams = [self._streams[row] for row in rows.tolist()]
        return streams[0] if len(streams) == 1 else cast(np.random.Generator, _RowGenerators(streams))

    def act(self, agent: Agent, games: Games, rows: Integers) -> Integers:
        """The agent's move in each of these games."""
        if plays_at_random(agent):
            return draw_actions(games.legal.astype(np.float64), self.generator(rows))
        if isinstance(agent.core, _DRAW_A_ROW_FOR_EACH_GAME):
            return agent.act(games, self.generator(rows))
        return np.concatenate([agent.act(games[[place]], self._streams[row]) for place, row in enumerate(rows)])

    def random_games(self, game: Game, plies: Integers, rows: Integers) -> Games:
        """Unfinished games of these lengths, by random moves that do not end the game."""

        def choose(places: Integers, games: Games) -> Actions:
            children, legal = game.children(games.states)
            goes_on = legal.copy()
            goes_on[legal] = ~game.finished(children[legal])
            actions = draw_actions(goes_on.astype(np.float64), self.generator(rows[places]))
            return np.where(goes_on.any(axis=1), actions, NO_ACTION)

        return run_games(Games.start(game, len(plies)), choose, until=plies, restart_illegal=True).games


class _RowGenerators:
    """Stands in for a Generator. Each row of a draw is what that row's own stream gives for a batch of one."""

    def __init__(self, streams: Sequence[np.random.Generator]) -> None:
        self._streams = streams

    def random(self, size: tuple[int, ...]) -> Floats:
        return np.array([stream.random(size[1:]) for stream in self._streams]).reshape(size)

    def integers(self, low: int, high: int, size: int) -> Integers:
        return np.array([stream.integers(low, high) for stream in self._streams], np.int64).reshape(size)
