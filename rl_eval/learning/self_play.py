"""Playing games to learn from, with a record of each move."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.agents.checkpoints import Arrays
from c4oracle.rl_eval.core.agent import Agent, Reply, Wrapper
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, run_games, turns
from c4oracle.rl_eval.core.probabilities import draw_actions, normalised
from c4oracle.rl_eval.learning.augmentation import images_of
from c4oracle.solver import Game
from c4oracle.solver.common.arrays import Array, Floats, Integers, Mask, States

# The moves of self-play, as the learners store them.

_STORED_AS = {
    "game_number": "game",
    "state": "key",
    "action": "action",
    "moves_left": "left",
    "result": "result",
    "value": "value",
    "policy": "policy",
    "good": "good",
}
"""Each field's name in a run's folder."""


@dataclass(frozen=True)
class Steps:
    """A row for each move, game after game and in the order played. Results and values are the mover's."""

    game_number: Integers
    """Counted over the whole run."""
    state: States
    """The position before the move."""
    action: Integers
    moves_left: Integers
    """How many moves followed this one."""
    result: NDArray[np.float32]
    """+1, 0 or -1: how the game ended."""
    value: NDArray[np.float32]
    """The player's own estimate, or NaN if it gave none, until a learner puts its target here."""
    policy: NDArray[np.float32]
    """The player's own policy, likewise."""
    good: Mask | None = None
    """The moves that the oracle allows, for a learner that asks it."""

    @classmethod
    def join(cls, parts: Sequence["Steps"]) -> "Steps":
        """One batch after another."""
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in parts[0]._columns()})

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Steps":
        """The inverse of `arrays`."""
        return cls(**{name: arrays[stored] for name, stored in _STORED_AS.items() if stored in arrays})

    def arrays(self) -> Arrays:
        """What a run's folder stores of them."""
        return {_STORED_AS[name]: column for name, column in self._columns().items()}

    def _columns(self) -> Arrays:
        return {name: column for name, column in vars(self).items() if column is not None}

    def __len__(self) -> int:
        return len(self.state)

    def __getitem__(self, rows: slice | Array) -> "Steps":
        return Steps(**{name: column[rows] for name, column in self._columns().items()})

    def with_values(self, values: Array) -> "Steps":
        """With these targets in place of `value`."""
        return replace(self, value=values.astype(np.float32))

    def newest(self, capacity: int) -> "Steps":
        """The last whole games that fit in `capacity` moves."""
        if len(self) <= capacity:
            return self
        last_game_dropped = self.game_number[-capacity - 1]
        return self[self.game_number > last_game_dropped]

    def sample(self, count: int, rng: np.random.Generator) -> "Steps":
        """Rows drawn evenly, with replacement."""
        return self[rng.integers(len(self), size=count)]

    def augmented(self, game: Game, draws: Floats) -> "Steps":
        """Each step as one of its images or as itself, by its draw from 0 to 1.

        The symmetries take equal parts of that range in their order, and the identity takes the last.
        So in a game with only a mirror, a draw below a half mirrors the step.
        """
        choices = (draws * (len(game.symmetries) + 1)).astype(int)
        states, sources = images_of(game, self.state, choices)
        actions = (sources == self.action[:, None]).argmax(axis=1).astype(self.action.dtype)
        policies = np.take_along_axis(self.policy, sources, axis=1)
        good = None if self.good is None else np.take_along_axis(self.good, sources, axis=1)
        return replace(self, state=states, action=actions, policy=policies, good=good)


# The games.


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
