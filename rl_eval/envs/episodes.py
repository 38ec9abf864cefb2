"""Games between a learner and its opponents, a step at a time. It knows nothing of Gymnasium."""

import logging
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played, run_games
from c4oracle.rl_eval.envs.chance import Chance
from c4oracle.rl_eval.envs.settings import MOVER, SEATS, Setup
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.arrays import Actions, Array, Floats, Integers, Mask

ONLY_ROW = np.zeros(1, np.int64)
"""The rows of an environment that holds one game."""

_MOST_TRIES = 1000
_MOST_TRIES_OF_ONE_START = 100
_LOSS = -1
_REGRET_PER_STEP = 0.5
"""For each step down from win to draw to loss."""

_log = logging.getLogger("c4oracle")


class StepResults(NamedTuple):
    """A row for each game that was stepped."""

    rewards: Floats
    ended: Mask
    was_illegal: Mask

    def spread(self, rows: Integers, count: int) -> "StepResults":
        """With these in some `rows` of `count`. In the other games, nothing happened."""
        results = StepResults(np.zeros(count), np.zeros(count, np.bool_), np.zeros(count, np.bool_))
        results.rewards[rows] = self.rewards
        results.ended[rows] = self.ended
        results.was_illegal[rows] = self.was_illegal
        return results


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
        return self.setup.numbering.to_own(self.games.legal).copy()

    def reset(self, rows: Integers, chance: Chance, start: Games | None = None) -> None:
        """Start these games afresh, each against an opponent that is drawn for it.

        `start` holds one position for them all, in place of the start that the settings describe.
        """
        self.opponent_indices[rows] = self.setup.opponents.drawn(chance.generator(rows).random((len(rows),)))
        self.find_starts(rows, chance, start)

    def find_starts(self, rows: Integers, chance: Chance, start: Games | None = None) -> None:
        """As `reset`, against the opponents that these games have."""
        for _ in range(_MOST_TRIES if start is None else _MOST_TRIES_OF_ONE_START):
            if not len(rows):
                return
            has_started = self._try_to_start(rows, chance, start)
            rows = rows[~has_started]
        raise InputError(self._why_no_start(start))

    def _why_no_start(self, start: Games | None) -> str:
        if start is not None:
            return (
                f"after '{start.moves_at(0)}' the opponent is to move, and it ends the game;"
                " leave out seat to play the side that is to move"
            )
        source = "start_plies" if self.setup.starts is None else "starts"
        return f"{_MOST_TRIES:,} tries gave no start with these {source}, start_value and seat"

    def _try_to_start(self, rows: Integers, chance: Chance, start: Games | None) -> Mask:
        """Draw a seat and an opening for each game, and keep those that the settings allow."""
        starts = self.setup.starts if start is None else start
        seat = self.setup.seat if starts is None else self.setup.seat_in_given_start
        draws_seat = seat == "random"
        if draws_seat:
            self.learner_seats[rows] = chance.generator(rows).integers(0, 2, len(rows))
        openings = self._draw_openings(rows, chance, starts)
        if not draws_seat:
            self.learner_seats[rows] = openings.seats if seat == MOVER else SEATS.index(seat)
        played = self._let_opponents_move(rows, openings, chance)
        is_allowed = ~played.games.finished & ~played.forfeited
        if start is None and self.setup.start_value is not None:
            is_allowed &= self.setup.truth.value_states(played.games.states) == self.setup.start_value
        self.games = self.games.replaced(rows[is_allowed], played.games[is_allowed])
        return is_allowed

    def _draw_openings(self, rows: Integers, chance: Chance, starts: Games | None) -> Games:
        rng = chance.generator(rows)
        if starts is not None:
            return starts[rng.integers(0, len(starts), len(rows))]
        fewest, most = self.setup.start_plies
        plies = rng.integers(fewest, most + 1, len(rows))
        return chance.random_games(self.game, plies, rows) if most else Games.start(self.game, len(rows))

    def _let_opponents_move(self, rows: Integers, games: Games, chance: Chance) -> Played:
        """One move in each of the games in which it is the opponent's turn."""

        def choose(places: Integers, waiting: Games) -> Actions:
            waiting_rows = rows[places]
            opponents = self.opponent_indices[waiting_rows]
            actions = np.empty(len(waiting), np.int64)
            for opponent in sorted(set(opponents.tolist())):
                its_games = opponents == opponent
                agent = self.setup.opponents.agents[opponent]
                actions[its_games] = chance.act(agent, waiting[its_games], waiting_rows[its_games])
            return actions

        is_opponents_turn = games.seats != self.learner_seats[rows]
        return run_games(games, choose, until=games.plies + is_opponents_turn)

    def step(self, rows: Integers, own_actions: Actions, chance: Chance) -> StepResults:
        """Play the learner's move in each of these games, and the reply. An illegal move loses the game."""
        before = self.games[rows]
        actions = self.setup.numbering.game_actions(own_actions)
        is_legal = before.allows(actions)
        if not is_legal.all():
            self._report_illegal(before[~is_legal], own_actions[~is_legal])

        legal_rows = rows[is_legal]
        after = before[is_legal].play(actions[is_legal].astype(np.int64))
        # A search may be out of reach, so it comes before any game has moved.
        regrets = self._regrets(before, after, is_legal) if self.setup.pays_regret else 0.0
        played = self._let_opponents_move(legal_rows, after, chance)
        self.games = self.games.replaced(legal_rows, played.games)

        rewards = np.full(len(rows), float(_LOSS))
        rewards[is_legal] = played.results(self.learner_seats[legal_rows])
        rewards -= regrets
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
