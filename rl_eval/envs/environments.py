"""`c4oracle/Connect4-v0`, whose behaviour and seeded games never change."""

from typing import Any, Unpack

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from c4oracle.rl_eval.envs.chance import SharedChance
from c4oracle.rl_eval.envs.conventions import Info, observation_space_of, read_autoreset_mode, with_masks
from c4oracle.rl_eval.envs.episodes import ONLY_ROW, Episodes, StepResults
from c4oracle.rl_eval.envs.frames import frame_of
from c4oracle.rl_eval.envs.settings import EnvSettings, Setup
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array, Floats, Mask
from c4oracle.solver.common.checks import named_keywords

_AUTORESET_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)


class Connect4Env(gymnasium.Env[Array, Any]):
    """One game at a time. A step is the learner's move and the opponent's reply.

    `info` has the `action_mask`, the index of this game's `opponent`, the learner's `seat` (1 or 2) and
    the `moves` so far. After a step it has `illegal_action` too.

    Args:
        render_mode: `"ansi"`, for `render` to return the board as text.
        opponent: Any agent, a list of them, or a dict of their weights. One is drawn for each game.
            The default is `"random"`.
        encoding: Of the observations, which are for the player to move. The default is `"planes"`.
        seat: The learner's: `"first"`, `"second"` or `"random"` (default).
        start_plies: A number of random opening moves, or a range `(fewest, most)`. The default is 0.
        start_value: Start only where the learner's true value is this: 1, 0 or -1.
        truth: Add the true `value`, `score` and `move_scores` to `info`.
        reward: `"result"` (default) pays +1, 0 or -1 at the end. `"regret"` also pays -0.5 for each
            step down from win to draw to loss, at the move that takes it.
        illegal: What an illegal action does: `"forfeit"` (default) loses the game, and `"raise"` raises.
        board: Such as `"5x4"` or `"tictactoe"`, if no oracle is given. The default is 7x6.
        oracle: Gives the truth, and is what built-in opponents search with.

    Raises:
        InputError: For an unknown or bad setting, or an opponent that cannot be loaded.

    >>> env = Connect4Env(opponent="perfect:ties=centre", seat="second")
    >>> observation, info = env.reset(seed=0)
    >>> info["moves"]
    '4'
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 2}  # noqa: RUF012

    @named_keywords
    def __init__(self, render_mode: str | None = None, **settings: Unpack[EnvSettings]) -> None:
        setup = Setup.of(settings, default_threads=1)
        self.render_mode = render_mode
        self.observation_space = observation_space_of(setup)
        self.action_space = spaces.Discrete(setup.truth.game.num_actions)
        self._episodes = Episodes(1, setup)
        self._needs_reset = True

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Info]:
        """Start a game with the learner to move, and return its observation and info.

        Args:
            seed: Fixes this game's and later games' opponents, seats, openings and replies.
            options: Not used.

        Raises:
            InputError: If no start can be found that fits the settings.
        """
        super().reset(seed=seed)
        self._episodes.reset(ONLY_ROW, SharedChance(self.np_random))
        self._needs_reset = False
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        """Play a move and the reply. Returns the observation, reward, terminated, truncated (never) and info.

        Args:
            action: The learner's 0-based move.

        Raises:
            InputError: If the game is over or has not begun.
            PositionError: For an illegal action, with `illegal="raise"`.
        """
        if self._needs_reset:
            raise InputError("the game is over or has not begun; call reset()")
        results = self._episodes.step(ONLY_ROW, np.reshape(action, 1), SharedChance(self.np_random))
        terminated = bool(results.ended[0])
        truncated = False
        self._needs_reset = terminated
        info = self._info() | {"illegal_action": bool(results.was_illegal[0])}
        return self._observation(), float(results.rewards[0]), terminated, truncated, info

    def action_masks(self) -> Array:
        """Which actions are legal, as sb3-contrib's maskable algorithms ask for it."""
        return np.asarray(self._episodes.action_masks()[0])

    def render(self) -> Any:
        """The board as text, if the render mode is `"ansi"`."""
        if self.render_mode != "ansi":
            return None
        return frame_of(self._episodes.games, 0, self.render_mode)

    def _observation(self) -> Array:
        return np.asarray(self._episodes.observations()[0])

    def _info(self) -> Info:
        info: Info = {}
        for name, batch in self._episodes.info().items():
            is_number = batch.ndim == 1
            info[name] = int(batch[0]) if is_number else batch[0]
        info["moves"] = self._episodes.games.moves_at(0)
        return info


class Connect4VectorEnv(VectorEnv):
    """Many games in one process, so that an opponent sees batches. A game that ends restarts by itself.

    `info` is that of `Connect4Env` without `moves`, with a row for each game.

    Args:
        num_envs: The number of games.
        autoreset_mode: When an ended game restarts: `"NextStep"` or `"SameStep"`, as Gymnasium defines them.
        **settings: Those of `Connect4Env`.

    Raises:
        InputError: For an unknown or bad setting, or an opponent that cannot be loaded.

    >>> envs = Connect4VectorEnv(8, board="5x4")
    >>> observations, info = envs.reset(seed=0)
    >>> observations.shape
    (8, 2, 4, 5)
    """

    @named_keywords
    def __init__(
        self, num_envs: int = 1, autoreset_mode: AutoresetMode | str = "NextStep", **settings: Unpack[EnvSettings]
    ) -> None:
        mode = read_autoreset_mode(autoreset_mode, _AUTORESET_MODES)
        setup = Setup.of(settings, default_threads=1 if num_envs == 1 else None)
        self.metadata = {"autoreset_mode": mode}
        self.num_envs = num_envs
        self.single_observation_space = observation_space_of(setup)
        self.single_action_space = spaces.Discrete(setup.truth.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._episodes = Episodes(num_envs, setup)
        self._restarts_in_same_step = mode == AutoresetMode.SAME_STEP
        self._needs_reset = np.ones(num_envs, np.bool_)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Info]:
        """Start every game afresh, and return the observations and info.

        Args:
            seed: One seed, for all the games together.
            options: Not used.

        Raises:
            InputError: If no start can be found that fits the settings.
        """
        super().reset(seed=seed)
        self._restart(np.ones(self.num_envs, np.bool_))
        return self._episodes.observations(), self._info()

    def step(self, actions: ArrayLike) -> tuple[Array, Floats, Mask, Mask, Info]:
        """A step in each game. Returns the observations, rewards, terminations, truncations (none) and info.

        Args:
            actions: A 0-based move for each game. It is ignored in a game that this step restarts.

        Raises:
            PositionError: For an illegal action, with `illegal="raise"`.
        """
        is_going = ~self._needs_reset
        self._restart(self._needs_reset)
        results = self._step_where(is_going, np.asarray(actions))
        self._needs_reset = results.ended.copy()
        final_info: Info = {}
        if self._restarts_in_same_step and results.ended.any():
            final_info = self._final_info(results)
            self._restart(results.ended)
        truncated = np.zeros(self.num_envs, np.bool_)
        info = self._info(illegal_action=results.was_illegal) | final_info
        return self._episodes.observations(), results.rewards, results.ended, truncated, info

    def action_masks(self) -> Mask:
        """(num_envs, num_actions): which actions are legal."""
        return self._episodes.action_masks()

    def _restart(self, which: Mask) -> None:
        rows = np.flatnonzero(which)
        self._episodes.reset(rows, SharedChance(self.np_random))
        self._needs_reset[rows] = False

    def _step_where(self, is_going: Mask, actions: Array) -> StepResults:
        """With a row for every game. In one that is not going, nothing happens."""
        rows = np.flatnonzero(is_going)
        stepped = self._episodes.step(rows, actions[rows], SharedChance(self.np_random))
        return stepped.spread(rows, self.num_envs)

    def _info(self, **more: Array) -> Info:
        return with_masks(self._episodes.info() | more, np.ones(self.num_envs, np.bool_))

    def _final_info(self, results: StepResults) -> Info:
        """The last sight of the games that have just ended."""
        final = {
            "final_obs": self._episodes.observations(),
            "final_info": self._info(illegal_action=results.was_illegal),
        }
        return with_masks(final, results.ended)
