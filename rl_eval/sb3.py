"""For Stable-Baselines3: a `VecEnv` of `Connect4-v1`, and a callback that grades. See docs/training.md."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from c4oracle.solver.common.checks import named_keywords, require_extra, whole_number

require_extra("stable_baselines3", "sb3", "c4oracle.rl_eval.sb3")

# ruff: noqa: E402
import gymnasium
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.agents.models.sb3 import LivePolicy
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.envs.conventions import Info, read_options, single_infos
from c4oracle.rl_eval.envs.settings import EnvSettings, View
from c4oracle.rl_eval.envs.vector import Connect4VectorEnv
from c4oracle.rl_eval.grading.grade import grade
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.grading.report import Report
from c4oracle.rl_eval.suites.load import SuiteLike, load_suite
from c4oracle.solver import Board, InputError, Truth
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.outputs import PathLike

__all__ = ["Connect4VecEnv", "GradeCallback"]

_METHODS_WITH_A_ROW_FOR_EACH_GAME = ("action_masks", "render")
_MOST_STEPS = 10**15
_PRINTED_METRICS = (HEADLINE, "score_regret")
_OUTPUTS_FOR_PEOPLE = ("stdout", "log")


class Connect4VecEnv(VecEnv):
    """Many games in one process. It gives what a `DummyVecEnv` of `Connect4-v1` gives, step for step, but sooner.

    Args:
        num_envs: The number of games.
        render_mode: `"ansi"` or `"rgb_array"`.
        max_episode_steps: Truncate a game after this many steps.
        **settings: Those of `Connect4-v1`.

    Raises:
        InputError: For an unknown or bad setting, a bad start, or an opponent that cannot be loaded.
    """

    @named_keywords
    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **settings: Unpack[EnvSettings],
    ) -> None:
        self._envs = Connect4VectorEnv(num_envs, "SameStep", render_mode, max_episode_steps, **settings)
        super().__init__(self._envs.num_envs, self._envs.single_observation_space, self._envs.single_action_space)

    def reset(self) -> Array:
        """Start every game afresh, with what `seed` and `set_options` have been given since the last time."""
        moves = [read_options(options, ["moves"]).get("moves") for options in self._options]
        observations, info = self._envs.reset(seed=self._seeds, options={"moves": moves})
        self.reset_infos = _info_of_each_game(info)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        """Keep `actions`, a 0-based move for each game, for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """The observations, rewards, ends and infos. A game that ends gives its last info and its next observation."""
        observations, rewards, terminated, truncated, info = self._envs.step(self._actions)
        is_over = terminated | truncated
        final_observations = info.pop("final_obs", [])
        final_infos = _info_of_each_game(info.pop("final_info", {}))
        infos = _info_of_each_game(info)
        for row in np.flatnonzero(is_over):
            self.reset_infos[row] = infos[row]
            infos[row] = final_infos[row] | {"terminal_observation": final_observations[row]}
        for own_info, was_cut_short in zip(infos, (truncated & ~terminated).tolist(), strict=True):
            own_info["TimeLimit.truncated"] = was_cut_short
        return observations, rewards.astype(np.float32), is_over, infos

    def action_masks(self) -> Array:
        """(num_envs, num_actions): which actions are legal."""
        return self._envs.action_masks()

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """What `method_name`, which is `"action_masks"` or `"render"`, gives for the games at `indices`."""
        if method_name not in _METHODS_WITH_A_ROW_FOR_EACH_GAME:
            raise AttributeError(f"the games have no method {method_name!r}: choose action_masks or render")
        results = getattr(self._envs, method_name)(*method_args, **kwargs)
        return [results[row] for row in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The attribute `attr_name`, which the games share, once for each of the `indices`."""
        owner = self if attr_name in ("observation_space", "action_space") else self._envs
        attribute = getattr(owner, attr_name)
        return [attribute for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Raises InputError, since the settings are fixed."""
        raise InputError(f"{attr_name} cannot be set: make another Connect4VecEnv, and give it to model.set_env")

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: VecEnvIndices = None
    ) -> list[bool]:
        """No game has a wrapper of its own. `VecMonitor` does the work of `Monitor`."""
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Array | None]:
        """Each game's image, if the render mode is `"rgb_array"`."""
        return list(self._envs.render()) if self.render_mode == "rgb_array" else [None] * self.num_envs

    def close(self) -> None:
        """Close the games."""
        self._envs.close()


def _info_of_each_game(info: Info) -> list[Info]:
    """From Gymnasium's vector form, whose masks are left out."""
    return single_infos({name: batch for name, batch in info.items() if not name.startswith("_")})


class GradeCallback(BaseCallback):
    """Grades the policy as it learns, and logs each number of `Report.to_dict` as `grade/NAME`.

    It grades at the start, between updates once `every` steps have passed, and at the end. The critic is left out:
    it predicts returns against the training opponents, not results under perfect play.

    Args:
        every: The steps between grades, counted over all environments.
        suite: Anything that `load_suite` takes.
        encoding: Of the model's observations. The default is that of its `Connect4-v1`.
        oracle: Sets the board, and labels a suite that needs it. The default is on the board of the `Connect4-v1`,
            or on 7x6 in another environment.
        save_to: A folder, which gets each report as `step-N.json`.

    Attributes:
        reports: Each Report, by the steps that the model had taken, over all calls of `learn`.

    Raises:
        InputError: For a bad setting; or, as training starts, if the encoding is not known.
    """

    def __init__(
        self,
        every: int = 50_000,
        suite: SuiteLike = "quick",
        *,
        encoding: str | None = None,
        oracle: Truth | None = None,
        save_to: PathLike | None = None,
    ) -> None:
        super().__init__()
        self.every = whole_number("number of steps between grades", every, 1, _MOST_STEPS)
        self.reports: dict[int, Report] = {}
        self._suite = suite
        self._encoding = encoding
        self._checks_wiring = encoding is not None  # the environment's own encoding cannot be wrong
        self._oracle = oracle
        self._folder = None if save_to is None else Path(save_to).expanduser()
        self._last_step: int | None = None
        self._earlier_steps = 0
        self._graded_model: object = None

    def _init_callback(self) -> None:
        env = self.training_env
        view = env.get_attr("view", [0])[0] if env.has_attr("view") else None
        if isinstance(view, View):
            self._encoding = self._encoding or view.encoding
            self._oracle = truth_for(self._oracle, board=view.board)
        if self._encoding is None:
            raise InputError("the environment is no Connect4-v1, so give GradeCallback its encoding")
        self._oracle = truth_for(self._oracle)
        self._fit_the_policys_input(Encoding.parse(self._encoding).on(self._oracle.board), self._oracle.board)
        self._count_on()
        if not (isinstance(self._suite, str) and self._suite == "own"):
            self._suite = load_suite(self._suite, self._oracle)
        if self._folder is not None:
            self._folder.mkdir(parents=True, exist_ok=True)

    def _fit_the_policys_input(self, encoding: Encoding, board: Board) -> None:
        """A wrapper may have flattened the observations. What else one did to them cannot be known."""
        shape = encoding.shape(board)
        policys_shape = self.model.observation_space.shape
        if policys_shape in (None, shape):
            return
        if policys_shape != (math.prod(shape),):
            raise InputError(
                f"the policy takes observations of shape {policys_shape}, but those of '{encoding}' have {shape};"
                " give GradeCallback the encoding that the policy sees"
            )
        self._encoding = f"{encoding}:flat"

    def _count_on(self) -> None:
        """Each `learn` sets the model's count of steps back to 0, unless it is told not to."""
        if self._last_step is not None and self._steps < self._last_step:
            if self.model is not self._graded_model:
                raise InputError("this GradeCallback holds another model's grades; make one for each run")
            self._earlier_steps = self._last_step - self.model.num_timesteps
        self._graded_model = self.model

    @property
    def _steps(self) -> int:
        return self._earlier_steps + self.model.num_timesteps

    def _on_rollout_start(self) -> None:
        if self._last_step is None or self._steps - self._last_step >= self.every:
            self._grade()

    def _on_step(self) -> bool:
        return True

    def _on_training_end(self) -> None:
        if self._steps != self._last_step:
            self._grade()

    def _grade(self) -> None:
        steps = self._steps
        report = grade(
            self._outputs,
            self._suite,
            oracle=self._oracle,
            encoding=self._encoding,
            check_wiring=self._checks_wiring,
            name=f"step-{steps}",
        )
        self.reports[steps] = report
        self._last_step = steps
        for name, number in report.to_dict().items():
            self.logger.record(f"grade/{name}", number, None if name in _PRINTED_METRICS else _OUTPUTS_FOR_PEOPLE)
        self.logger.record("time/total_timesteps", self.model.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.model.num_timesteps)
        if self._folder is not None:
            report.save_json(self._folder / f"step-{steps}.json")

    def _outputs(self, observations: Array) -> Mapping[str, Any]:
        """The policy sees the observations as it does in training, through any `VecNormalize`."""
        normaliser = self.model.get_vec_normalize_env()
        inputs: Any = observations if normaliser is None else normaliser.normalize_obs(observations)
        outputs: Mapping[str, Any] = LivePolicy(self.model.policy)(inputs)
        return outputs
