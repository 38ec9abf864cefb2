"""The Gymnasium wrappers."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from c4oracle.rl_eval.envs.episodes import Episodes
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import one_of

Array = NDArray[Any]
_ONLY = np.zeros(1, np.int64)


def _observation_space(episodes: Episodes) -> spaces.Box:
    encoding, names = episodes.encoding, [name for name, _ in episodes.encoding.planes]
    low = -1 if any(name.startswith(("signed", "turn")) for name in names) else 0
    high = 2 if any(name.startswith(("marks", "player")) for name in names) else 1
    return spaces.Box(low, high, encoding.shape(episodes.board), np.dtype(encoding.dtype).type)


class Connect4Env(gymnasium.Env[Array, Any]):
    """One game at a time. A step is the learner's move and the opponent's reply."""

    metadata: dict[str, Any] = {"render_modes": ["ansi"], "render_fps": 2}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self._episodes, self._over, self.render_mode = Episodes(1, **settings), True, render_mode
        self.observation_space = _observation_space(self._episodes)
        self.action_space = spaces.Discrete(self._episodes.board.width)

    def _info(self, **more: Any) -> dict[str, Any]:
        rows = {name: array[0] if array.ndim > 1 else int(array[0]) for name, array in self._episodes.info().items()}
        return rows | {"moves": self._episodes.games.moves()[0]} | more

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.reset(_ONLY, self.np_random)
        self._over = False
        return self._episodes.observations()[0], self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise InputError("the game is over or has not begun; call reset()")
        (reward,), (ended,), (illegal,) = self._episodes.step(_ONLY, np.reshape(action, 1), self.np_random)
        self._over = bool(ended)
        info = self._info(illegal_action=bool(illegal))
        return self._episodes.observations()[0], float(reward), self._over, False, info

    def action_masks(self) -> Array:
        """Which actions are legal, as sb3-contrib's maskable algorithms ask for it."""
        return np.array(self._episodes.games.legal[0])

    def render(self) -> Any:
        return str(self._episodes.games.position(0)) if self.render_mode == "ansi" else None


class Connect4VectorEnv(VectorEnv):
    """Many games in one process, so that an opponent sees batches. A game that ends restarts by itself."""

    def __init__(self, num_envs: int = 1, autoreset_mode: AutoresetMode | str = "NextStep", **settings: Any) -> None:
        mode = one_of("autoreset mode", getattr(autoreset_mode, "value", autoreset_mode), ("nextstep", "samestep"))
        self._same_step = mode == "samestep"
        self.metadata = {"autoreset_mode": AutoresetMode.SAME_STEP if self._same_step else AutoresetMode.NEXT_STEP}
        self.num_envs, self._episodes = num_envs, Episodes(num_envs, **settings)
        self._over = np.ones(num_envs, np.bool_)
        self.single_observation_space = _observation_space(self._episodes)
        self.single_action_space = spaces.Discrete(self._episodes.board.width)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def _info(self, **more: Array) -> dict[str, Array]:
        found = self._episodes.info() | more
        return found | {f"_{name}": np.ones(self.num_envs, np.bool_) for name in found}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._episodes.reset(np.arange(self.num_envs), self.np_random)
        self._over[:] = False
        return self._episodes.observations(), self._info()

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        going, rewards = np.flatnonzero(~self._over), np.zeros(self.num_envs)
        ended, illegal, truncated = np.zeros((3, self.num_envs), np.bool_)
        self._episodes.reset(np.flatnonzero(self._over), self.np_random)
        rewards[going], ended[going], illegal[going] = self._episodes.step(
            going, np.asarray(actions)[going], self.np_random
        )
        self._over = ended.copy()
        final: dict[str, Any] = {}
        if self._same_step and ended.any():
            final = {"final_obs": self._episodes.observations(), "final_info": self._info(illegal_action=illegal)}
            final |= {f"_{name}": ended.copy() for name in final}
            self._episodes.reset(np.flatnonzero(ended), self.np_random)
            self._over[:] = False
        return self._episodes.observations(), rewards, ended, truncated, self._info(illegal_action=illegal) | final

    def action_masks(self) -> Array:
        return np.array(self._episodes.games.legal)
