"""Players and games that are simple enough to work out by hand."""

import numpy as np

from c4oracle.rl_eval import load_agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.self_play import Lineup, self_play
from c4oracle.solver import game_for

GAME = game_for("7x6")
OWN_VALUE = 0.25


def always_plays(action):
    """An agent with one move, which gives every position OWN_VALUE."""

    def player(boards):
        return {"action": np.full(len(boards), action), "value": np.full(len(boards), OWN_VALUE)}

    return load_agent(player)


def two_short_games():
    """The Steps of game 10, which is 1212121; and of game 11, which is 2121212 after its first two moves."""
    lineup = Lineup.alternating(always_plays(0), always_plays(1), 2)
    return self_play(Games.of(GAME, ["", "21"]), lineup, np.random.default_rng(0), first_number=10)
