"""Playing games to learn from, with a record of each move."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.core.agent import Agent, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, run_games, turns
from c4oracle.rl_eval.core.probabilities import draw_actions, normalised
from c4oracle.rl_eval.learning.steps import Steps
from c4oracle.solver.common.arrays import Floats, Integers, States


class Lineup(NamedTuple):
    """Who plays a batch of games."""

    players: Sequence[Agent]
    seating: Integers
    """For each game, the index of its first and of its second player."""

    @classmethod
    def against_itself(cls, player: Agent, count: int) -> "Lineup":
        """One player in both seats of `count` games."""
        return cls([player], np.zeros((count, 2), np.int64))

    @classmethod
    def alternating(cls, player: Agent, opponent: Agent, count: int, first_number: int = 0) -> "Lineup":
        """`player` moves first in the even games, and `opponent` in the odd ones, counted from `first_number`."""
        first_players = (first_number + np.arange(count)) % 2
        return cls([player, opponent], np.column_stack([first_players, 1 - first_players]))


class Exploring(Wrapper):
    """Another agent, which moves at random with chance `epsilon`."""

    def __init__(self, inner: Agent, epsilon: float) -> None:
        super().__init__(inner)
        self.epsilon = epsilon

    def chances(self, games: Games) -> Floats:
        """The chance of a random move in each game."""
        return np.full(len(games), self.epsilon)

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.inner.reply(games, rng)
        own_play = reply.action_probabilities(games.legal)
        assert own_play is not None
        random_play = normalised(games.legal)
        chances = self.chances(games)[:, None]
        return replace(reply, mixed_strategy=(1 - chances) * own_play + chances * random_play)


class _Moves(NamedTuple):
    """What is known of some moves while their games go on."""

    rows: Integers
    """Which game of the batch each is in."""
    plies: Integers
    states: States
    actions: Integers
    values: NDArray[np.float32]
    policies: NDArray[np.float32]


def self_play(start: Games, lineup: Lineup, rng: np.random.Generator, first_number: int = 0) -> Steps:
    """Play unfinished games to their ends, and return every move. The games are numbered from `first_number`."""
    record: list[_Moves] = []

    def choose(rows: Integers, games: Games) -> Integers:
        moves = _next_moves(rows, games, lineup, rng)
        record.append(moves)
        return moves.actions

    played = run_games(start, choose)
    return _as_steps(record, played, first_number)


def _next_moves(rows: Integers, games: Games, lineup: Lineup, rng: np.random.Generator) -> _Moves:
    """One move in each game. The players see no histories, as Steps hold none to learn from."""
    probabilities = np.zeros(games.legal.shape)
    policies = np.zeros(games.legal.shape, np.float32)
    values = np.full(len(games), np.nan, np.float32)
    for player, its_turn in turns(lineup.seating[rows], games):
        reply = lineup.players[player].reply(Games(games.game, games.states[its_turn]), rng)
        legal = games.legal[its_turn]
        probabilities[its_turn] = reply.action_probabilities(legal)
        policy = reply.policy(legal)
        policies[its_turn] = probabilities[its_turn] if policy is None else policy
        if reply.value is not None:
            values[its_turn] = reply.value
    actions = draw_actions(probabilities, rng)
    return _Moves(rows, games.plies, games.states, actions, values, policies)


def _as_steps(record: list[_Moves], played: Played, first_number: int) -> Steps:
    """Tell each move how its game ended, and put the moves of each game together."""
    moves = _Moves._make(np.concatenate(column) for column in zip(*record, strict=True))
    first_players_results = played.results(np.zeros(len(played.games), np.int64))
    sides = np.where(moves.plies % 2 == 0, 1, -1)
    steps = Steps(
        game_number=first_number + moves.rows,
        state=moves.states,
        action=moves.actions,
        moves_left=played.games.plies[moves.rows] - 1 - moves.plies,
        result=(sides * first_players_results[moves.rows]).astype(np.float32),
        value=moves.values,
        policy=moves.policies,
    )
    return steps[np.argsort(steps.game_number, kind="stable")]
