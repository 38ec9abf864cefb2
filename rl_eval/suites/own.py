"""The suite `own`: the positions that agents meet in their own games."""

from collections.abc import Sequence

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out, random_games
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import first_occurrences

GAMES = 120
OPPONENTS = ("lookahead:2", "mcts:100", "perfect:epsilon=0.1")
_SELF_PLAY_OPENING = 3  # against itself, a deterministic agent has only one game
_AGENT = 0  # its place among the players


def own_positions(agents: Sequence[Agent], truth: Truth, seed: int) -> Games:
    """Where each agent is to move, in games from both seats against itself and three opponents."""
    if not agents:
        raise InputError("the suite 'own' needs an agent that can play games")
    rng = np.random.default_rng(seed)
    games = Games.join(truth.game, [_positions_met(agent, truth, rng) for agent in agents])
    return games[first_occurrences(games.states)]


def _positions_met(agent: Agent, truth: Truth, rng: np.random.Generator) -> Games:
    players = [agent, *(load_agent(name, truth) for name in OPPONENTS)]
    numbers = np.arange(GAMES)
    opponents = numbers // 2 % len(players)
    seating = np.column_stack([opponents, opponents])
    seating[numbers, numbers % 2] = _AGENT
    openings = np.where(opponents == _AGENT, _SELF_PLAY_OPENING, 0)
    played = play_out(random_games(truth.game, openings, rng), players, seating, rng)
    positions, origins = played.games.steps()
    is_its_turn = seating[origins, positions.seats] == _AGENT
    return positions[is_its_turn & (positions.plies >= openings[origins])]
