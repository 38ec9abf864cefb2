"""`c4oracle/Connect4-v1`: one game at a time."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces

from c4oracle.rl_eval.envs.conventions import Info, observation_space_of, read_actions, read_options, single_infos
from c4oracle.rl_eval.envs.frames import FRAMES_PER_SECOND, RENDER_MODES, frame_of, read_render_mode
from c4oracle.rl_eval.envs.infos import truth_info
from c4oracle.rl_eval.envs.lone import LoneEpisode
from c4oracle.rl_eval.envs.settings import EnvSettings, Setup, View
from c4oracle.rl_eval.envs.starts import read_start
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import named_keywords


class Connect4Env(gymnasium.Env[Array, Any]):
    """One game at a time. A step is the learner's move and the opponent's reply. See docs/environments.md.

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
