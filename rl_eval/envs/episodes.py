"""Games between a learner and its opponents, a step at a time. It knows nothing of Gymnasium."""

import logging
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, play_out, random_games
from c4oracle.rl_eval.envs.settings import Setup
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.arrays import Actions, Array, Floats, Integers, Mask

_MOST_TRIES = 1000
_LOSS = -1
_REGRET_PER_STEP = 0.5
"""For each step down from win to draw to loss."""

_log = logging.getLogger("c4oracle")


class StepResults(NamedTuple):
    """A row for each game that was stepped."""

    rewards: Floats
    ended: Mask
    was_illegal: Mask


class Episodes:
    """A fixed number of games. In each one that has not ended, the learner is to move."""

    def __init__(self, count: int, setup: Setup) -> None:
        self.setup = setup
        self.game = setup.truth.game
        self.games = Games.start(self.game, count)
        self.opponent_indices = np.zeros(count, np.int64)
        self.learner_seats = np.zeros(count, np.int64)
        """0 where the learner is the first player, and 1 where it is the second."""
        self._has_warned = False

    def observations(self) -> Array:
        return self.setup.encoding.encode(self.games)

    def action_masks(self) -> Mask:
        """The legal moves, in an array that the caller may keep and change."""
        return self.games.legal.copy()

    def info(self) -> dict[str, Array]:
        """What Gymnasium's `info` says of every game."""
        info: dict[str, Array] = {
            "action_mask": self.action_masks(),
            "opponent": self.opponent_indices.copy(),
            "seat": self.learner_seats + 1,
        }
        if self.setup.reveals_truth:
            labels = self.setup.truth.label_states(self.games.states)
            info |= {"value": labels.values, "score": labels.scores, "move_scores": labels.move_scores}
        return info

    def reset(self, rows: Integers, rng: np.random.Generator) -> None:
        """Start these games afresh, each against an opponent that is drawn for it."""
        opponents = self.setup.opponents
        self.opponent_indices[rows] = rng.choice(len(opponents.agents), len(rows), p=opponents.chances)
        for _ in range(_MOST_TRIES):
            if not len(rows):
                return
            has_started = self._try_to_start(rows, rng)
            rows = rows[~has_started]
        raise InputError(f"{_MOST_TRIES:,} tries gave no start with these start_plies, start_value and seat")

    def _try_to_start(self, rows: Integers, rng: np.random.Generator) -> Mask:
        """Draw a seat and an opening for each game, and keep those that the settings allow."""
        self.learner_seats[rows] = self._draw_seats(len(rows), rng)
        plies = rng.integers(self.setup.start_plies.fewest, self.setup.start_plies.most + 1, len(rows))
        played = self._let_opponents_move(rows, random_games(self.game, plies, rng), rng)
        is_allowed = ~played.games.finished & ~played.forfeited
        if self.setup.start_value is not None:
            is_allowed &= self.setup.truth.value_states(played.games.states) == self.setup.start_value
        self.games = self.games.replaced(rows[is_allowed], played.games[is_allowed])
        return is_allowed

    def _draw_seats(self, count: int, rng: np.random.Generator) -> Integers:
        if self.setup.seat == "random":
            return rng.integers(2, size=count)
        return np.full(count, 0 if self.setup.seat == "first" else 1)

    def _let_opponents_move(self, rows: Integers, games: Games, rng: np.random.Generator) -> Played:
        """One move in each of the games in which it is the opponent's turn."""
        is_opponents_turn = games.seats != self.learner_seats[rows]
        opponents = self.opponent_indices[rows]
        seating = np.column_stack([opponents, opponents])  # play stops before the learner's seat is asked
        return play_out(games, self.setup.opponents.agents, seating, rng, until=games.plies + is_opponents_turn)

    def step(self, rows: Integers, actions: Actions, rng: np.random.Generator) -> StepResults:
        """Play the learner's move in each of these games, and the reply. An illegal move loses the game."""
        before = self.games[rows]
        is_legal = before.allows(actions)
        if not is_legal.all():
            self._report_illegal(before[~is_legal], actions[~is_legal])

        legal_rows = rows[is_legal]
        after = before[is_legal].play(actions[is_legal])
        played = self._let_opponents_move(legal_rows, after, rng)
        self.games = self.games.replaced(legal_rows, played.games)

        rewards = np.full(len(rows), float(_LOSS))
        rewards[is_legal] = played.results(self.learner_seats[legal_rows])
        if self.setup.pays_regret:
            rewards -= self._regrets(before, after, is_legal)
        ended = ~is_legal
        ended[is_legal] = played.games.finished | played.forfeited
        return StepResults(rewards, ended, was_illegal=~is_legal)

    def _report_illegal(self, games: Games, actions: Actions) -> None:
        """Raise, or warn once, of the first of these illegal moves."""
        fault = f"the action {actions[0]} is illegal after '{games.moves_at(0)}'; see action_masks()"
        if self.setup.raises_if_illegal:
            raise PositionError(fault)
        if not self._has_warned:
            _log.warning("A game was forfeited: %s. Later forfeits show only in info['illegal_action'].", fault)
            self._has_warned = True

    def _regrets(self, before: Games, after: Games, is_legal: Mask) -> Floats:
        """For the true value that each move gave away. `after` holds only the games whose move was legal."""
        value_kept = np.full(len(before), _LOSS)
        value_kept[is_legal] = -self.setup.truth.value_states(after.states)
        value_before = self.setup.truth.value_states(before.states)
        return np.asarray(_REGRET_PER_STEP * (value_before - value_kept))
