"""The one game of a single environment, in plain numbers.

A NumPy call takes as long for one game as for hundreds, and a step of `Episodes` makes hundreds of calls. So the
common starts and steps are worked out here, with the same draws and results, and `Episodes` is left the others.
"""

from functools import lru_cache

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played
from c4oracle.rl_eval.envs.chance import Chance, plays_at_random
from c4oracle.rl_eval.envs.episodes import ONLY_ROW, Episodes
from c4oracle.rl_eval.envs.settings import MOVER, SEATS, Setup
from c4oracle.solver.common.arrays import Array, Mask

_MASKS_KEPT = 1 << 9
"""All that nine columns can have. Where a move is a cell, there is no end to them."""


class LoneEpisode:
    """Unless the game has ended, the learner is to move."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.game = setup.truth.game
        self.opponent_index = 0
        self.learner_seat = 0
        """0 if the learner is the first player, and 1 if it is the second."""
        self._batch = Episodes(1, setup)
        self._empty_board = self._batch.games
        self._planes_show_the_board = all(plane.shows_the_board for plane in setup.encoding.planes)
        self._has_ended = False
        self._move_to(self._empty_board)

    def observation(self) -> Array:
        if not self._planes_show_the_board:
            return np.asarray(self.setup.encoding.encode(self.games)[0])
        side = -1 if self._ply % 2 else 1
        return self.setup.encoding.encode_board(self.games.cells()[0], side)

    def action_mask(self) -> Mask:
        """As `infos.action_masks`, in an array that the caller may keep and change."""
        count = self.game.num_actions
        if self._has_ended:
            return np.ones(count, np.bool_)
        return self.setup.numbering.to_own(_mask_of(self._legal_actions, count)).copy()

    def reset(self, rng: np.random.Generator, start: Games | None) -> None:
        """As `Episodes.reset`."""
        setup = self.setup
        self._has_ended = False
        if start is None and setup.starts is None and not setup.start_plies.most and setup.start_value is None:
            self._start_from_empty_board(rng)
        else:
            self._start_in_batch(rng, start)

    def step(self, action: int | float, rng: np.random.Generator) -> tuple[float, bool, bool]:
        """As `Episodes.step`: the reward, whether the game has ended, and whether the action was illegal."""
        is_renumbered = self.setup.numbering.actions is not None
        if self.setup.pays_regret or is_renumbered or action not in self._legal_actions:
            return self._step_in_batch(action, rng)
        before = self.games
        try:
            self._play(int(action))
            has_forfeited = bool(self._legal_actions) and not self._let_opponent_move(rng)
        except BaseException:  # if the opponent fails, it must still be the learner's turn
            self._move_to(before)
            raise
        self._has_ended = has_forfeited or not self._legal_actions
        if not self._has_ended:
            return 0.0, False, False
        results = Played(self.games, np.array([has_forfeited])).results(np.array([self.learner_seat]))
        return float(results[0]), True, False

    def _start_from_empty_board(self, rng: np.random.Generator) -> None:
        self.opponent_index = self.setup.opponents.drawn(rng.random()).item()
        seat = "first" if self.setup.seat == MOVER else self.setup.seat
        self.learner_seat = int(rng.integers(0, 2)) if seat == "random" else SEATS.index(seat)
        self._move_to(self._empty_board)
        if self.learner_seat and not self._let_opponent_move(rng):
            self._batch.opponent_indices[0] = self.opponent_index
            self._batch.find_starts(ONLY_ROW, Chance([rng]))
            self._take_from_batch()

    def _start_in_batch(self, rng: np.random.Generator, start: Games | None) -> None:
        self._batch.reset(ONLY_ROW, Chance([rng]), start)
        self._take_from_batch()

    def _step_in_batch(self, action: int | float, rng: np.random.Generator) -> tuple[float, bool, bool]:
        batch = self._batch
        batch.games = self.games
        batch.opponent_indices[0] = self.opponent_index
        batch.learner_seats[0] = self.learner_seat
        results = batch.step(ONLY_ROW, np.array([action]), Chance([rng]))
        self._take_from_batch()
        self._has_ended = results.ended.item()
        return results.rewards.item(), self._has_ended, results.was_illegal.item()

    def _take_from_batch(self) -> None:
        self.opponent_index = self._batch.opponent_indices.item()
        self.learner_seat = self._batch.learner_seats.item()
        self._move_to(self._batch.games)

    def _move_to(self, games: Games) -> None:
        self.games = games
        self.moves = games.moves()[0]
        self._ply = games.plies.item()
        self._legal_actions = self.game.legal_actions(games.states)

    def _let_opponent_move(self, rng: np.random.Generator) -> bool:
        """Returns whether its move was legal."""
        agent = self.setup.opponents.agents[self.opponent_index]
        if plays_at_random(agent):
            action = self._legal_actions[int(rng.random() * len(self._legal_actions))]
        else:
            action = agent.act(self.games, rng).item()
        is_legal = action in self._legal_actions
        if is_legal:
            self._play(int(action))
        return is_legal

    def _play(self, action: int) -> None:
        states, self._legal_actions = self.game.play_one(self.games.states, action)
        histories = self.games.histories.copy()
        histories[0, self._ply] = action
        self.games = Games(self.game, states, histories)
        self.moves += self.game.action_names[action]
        self._ply += 1


@lru_cache(_MASKS_KEPT)
def _mask_of(actions: tuple[int, ...], count: int) -> Mask:
    return np.isin(np.arange(count), actions)
