"""`c4oracle/Connect4-v1`: one game at a time."""

from functools import lru_cache
from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import Played
from c4oracle.rl_eval.envs.chance import Chance, plays_at_random
from c4oracle.rl_eval.envs.conventions import (
    FRAMES_PER_SECOND,
    RENDER_MODES,
    Info,
    frame_of,
    observation_space_of,
    read_actions,
    read_options,
    read_render_mode,
    single_infos,
    truth_info,
)
from c4oracle.rl_eval.envs.episodes import ONLY_ROW, Episodes
from c4oracle.rl_eval.envs.settings import MOVER, SEATS, EnvSettings, Setup, View, read_start
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array, Mask
from c4oracle.solver.common.checks import named_keywords

# The one game of a single environment, in plain numbers.
#
# A NumPy call takes as long for one game as for hundreds, and a step of `Episodes` makes hundreds of calls. So the
# common starts and steps are worked out here, with the same draws and results, and `Episodes` is left the others.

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


# The environment.


class Connect4Env(gymnasium.Env[Array, Any]):
    """One game at a time. A step is the learner's move and the opponent's reply. See docs/training.md.

    `info` has the int8 `action_mask`, the index of this game's `opponent`, the learner's `seat` (1 or 2),
    the `moves` so far, and `illegal_action`.

    Args:
        render_mode: What `render` returns: `"ansi"` for text, or `"rgb_array"` for an image.
        starts: Unfinished positions, of which one is drawn for each game: a file that `label` reads, a Suite,
            what `mine_mistakes` returns, or positions as `Oracle.label` takes them. At most 1,000,000.
        reading: How to read the file of `starts`: the reading options of `label_file`.
        seat: The learner's: `"first"`, `"second"`, `"random"`, or `"mover"` for whoever is to move at the start.
            The default is `"mover"` in a position that was given, and otherwise `"random"`.
            If the start is the opponent's turn, `reset` lets it move.
        truth: `"weak"` adds the true `value` and `move_values` to `info`.
            True adds the `score` and `move_scores` too, which take longer to find.
        opponent: Any agent, a list of them, or a dict of their weights. One is drawn for each game.
            The default is `"random"`.
        encoding: Of the observations, which are for the player to move. The default is `"planes"`.
        start_plies: A number of random opening moves, or a range `(fewest, most)`. The default is 0.
        start_value: Start only where the learner's true value is this: 1, 0 or -1.
        reward: `"result"` (default) pays +1, 0 or -1 at the end. `"regret"` also pays -0.5 for each
            step down from win to draw to loss, at the move that takes it.
        illegal: What an illegal action does: `"forfeit"` (default) loses the game, and `"raise"` raises.
        board: Such as `"5x4"` or `"tictactoe"`, if no oracle is given. The default is 7x6.
        oracle: Gives the truth, and is what built-in opponents search with.

    Raises:
        InputError: For an unknown or bad setting, a bad start, or an opponent that cannot be loaded.

    >>> env = Connect4Env(truth="weak")
    >>> observation, info = env.reset(options={"moves": "4"})
    >>> info["seat"], info["value"]
    (2, -1)
    """

    metadata: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": FRAMES_PER_SECOND}  # noqa: RUF012

    @named_keywords
    def __init__(self, render_mode: str | None = None, **settings: Unpack[EnvSettings]) -> None:
        self.render_mode = read_render_mode(render_mode)
        setup = Setup.of(settings, default_threads=1)
        self.view = View.of(setup)
        self.observation_space = observation_space_of(setup)
        self.action_space = spaces.Discrete(setup.truth.game.num_actions)
        self._episode = LoneEpisode(setup)
        self._needs_reset = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Info]:
        """Start a game with the learner to move, and return its observation and info.

        Args:
            seed: Fixes this game's and later games' opponents, seats, starts and replies.
            options: `{"moves": "4453"}` starts this game from a move string or Position,
                whatever `starts`, `start_plies` and `start_value` say.

        Raises:
            InputError: For an unknown option, a finished start, or if no start can be found that fits the settings.
            PositionError: For illegal moves.
        """
        start = read_start(read_options(options, ["moves"]).get("moves"), self._episode.game)
        super().reset(seed=seed)
        self._needs_reset = True  # until a start is found
        self._episode.reset(self.np_random, start)
        self._needs_reset = False
        return self._episode.observation(), self._info(was_illegal=False)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Play a move and the reply. Returns the observation, reward, terminated, truncated (never) and info.

        Args:
            action: The learner's 0-based move.

        Raises:
            InputError: If the action is not a number, or the game is over or has not begun.
            PositionError: For an illegal action, with `illegal="raise"`.
        """
        if self._needs_reset:
            raise InputError("the game is over or has not begun; call reset()")
        number = read_actions(action, 1).item()
        reward, terminated, was_illegal = self._episode.step(number, self.np_random)
        truncated = False
        self._needs_reset = terminated
        return self._episode.observation(), reward, terminated, truncated, self._info(was_illegal)

    def action_masks(self) -> Array:
        """`info["action_mask"]` as bools, which is how sb3-contrib's maskable algorithms ask for it."""
        return self._episode.action_mask()

    def render(self) -> Any:
        """The board, in the form that the render mode names."""
        return frame_of(self._episode.games, 0, self.render_mode)

    def close(self) -> None:
        """Stop any processes that the opponents run in."""
        self._episode.setup.opponents.close()

    def _info(self, was_illegal: bool) -> Info:
        episode = self._episode
        info = {
            "action_mask": self.action_masks().view(np.int8),
            "opponent": episode.opponent_index,
            "seat": episode.learner_seat + 1,
            "moves": episode.moves,
            "illegal_action": was_illegal,
        }
        truth = truth_info(episode.games, episode.setup)
        return info | single_infos(truth)[0] if truth else info
