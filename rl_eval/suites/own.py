"""The suite `own`: the positions that agents meet in their own games, each as often as it is met."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import play_out, random_games, usual_opening_plies
from c4oracle.rl_eval.suites.suite import SelfPlay
from c4oracle.solver import InputError, Truth
from c4oracle.solver.common.arrays import Floats, Integers

SELF_PLAY_GAMES = 60
GAMES_PER_OPPONENT = 20
OPPONENTS = ("lookahead:2", "mcts:100", "perfect:epsilon=0.1")
OPPONENTS_OUT_OF_REACH = ("lookahead:2", "mcts:100", "lookahead:3")
GAMES = SELF_PLAY_GAMES + GAMES_PER_OPPONENT * len(OPPONENTS)
_AGENT = 0  # its place among the players


class OwnPositions(NamedTuple):
    games: Games
    game_numbers: Integers
    self_play: SelfPlay


class _Met(NamedTuple):
    positions: Games
    origins: Integers
    results: Floats
    plies_left: Integers


def own_positions(agents: Sequence[Agent], truth: Truth, seed: int) -> OwnPositions:
    """Where each agent is to move, in games against itself and, from both seats, against three opponents."""
    if not agents:
        raise InputError("the suite 'own' needs an agent that can play games")
    rng = np.random.default_rng(seed)
    by_agent = [_positions_met(agent, truth, rng) for agent in agents]
    game_numbers = np.concatenate([index * GAMES + met.origins for index, met in enumerate(by_agent)])
    self_play = SelfPlay(
        agents=tuple(agents),
        players=np.where(game_numbers % GAMES < SELF_PLAY_GAMES, game_numbers // GAMES, -1),
        results=np.concatenate([met.results for met in by_agent]),
        plies_left=np.concatenate([met.plies_left for met in by_agent]),
    )
    return OwnPositions(Games.join(truth.game, [met.positions for met in by_agent]), game_numbers, self_play)


def _positions_met(agent: Agent, truth: Truth, rng: np.random.Generator) -> _Met:
    names = OPPONENTS if truth.board.is_all_in_reach else OPPONENTS_OUT_OF_REACH
    players = [agent, *(load_agent(name, truth) for name in names)]
    opponents = np.repeat(np.arange(len(players)), [SELF_PLAY_GAMES, *[GAMES_PER_OPPONENT] * len(OPPONENTS)])
    seating = np.column_stack([opponents, opponents])
    seating[np.arange(GAMES), np.arange(GAMES) % 2] = _AGENT
    openings = np.where(opponents == _AGENT, usual_opening_plies(truth.game), 0)
    played = play_out(random_games(truth.game, openings, rng), players, seating, rng)

    positions, origins = played.games.steps()
    forfeits = np.flatnonzero(played.forfeited)  # the position of an illegal move has no move after it
    positions = Games.join(truth.game, [positions, played.games[forfeits]])
    origins = np.append(origins, forfeits)
    is_its_choice = (seating[origins, positions.seats] == _AGENT) & (positions.plies >= openings[origins])
    positions = positions[is_its_choice]
    origins = origins[is_its_choice]
    results = played.results(np.zeros(GAMES, np.int64))[origins] * positions.sides
    plies_left = np.maximum(played.games.plies[origins] - positions.plies, 1)
    return _Met(positions, origins, results.astype(np.float64), plies_left)
