"""`c4oracle/Connect4-v1`: many games at once."""

from collections.abc import Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.envs.chance import Chance
from c4oracle.rl_eval.envs.conventions import (
    FRAMES_PER_SECOND,
    RENDER_MODES,
    BatchedActions,
    Info,
    action_masks,
    frame_of,
    observation_space_of,
    read_actions,
    read_autoreset_mode,
    read_options,
    read_render_mode,
    truth_info,
    vector_info,
    with_masks,
)
from c4oracle.rl_eval.envs.episodes import Episodes
from c4oracle.rl_eval.envs.settings import EnvSettings, Opponents, Setup, View, read_start
from c4oracle.solver import InputError
from c4oracle.solver.common.arrays import Array, Floats, Mask
from c4oracle.solver.common.checks import named_keywords, whole_number

MAX_ENVS = 100_000
_MOST_STEPS = 10**9
_NO_LIMIT = (None, -1)
"""The values of `max_episode_steps` that `gymnasium.make` reads so."""

Seeds: TypeAlias = int | Sequence[int | None] | None


class Connect4VectorEnv(VectorEnv):
    """Many games in one process, so that an opponent sees batches.

    It gives what a `SyncVectorEnv` of `Connect4Env` gives, step for step, since each game has its own random stream.

    Args:
        num_envs: The number of games, at most 100,000.
        autoreset_mode: When an ended game restarts: `"NextStep"`, `"SameStep"` or `"Disabled"`, as in Gymnasium.
        render_mode: As in `Connect4Env`.
        max_episode_steps: Truncate a game after this many steps.
        **settings: Those of `Connect4Env`.

    Raises:
        InputError: For an unknown or bad setting, a bad start, or an opponent that cannot be loaded.

    >>> envs = Connect4VectorEnv(2)
    >>> observations, info = envs.reset(options={"moves": ["4453", "1"]})
    >>> info["seat"].tolist()
    [1, 2]
    """

    _opponents: Opponents | None = None  # Gymnasium closes even an environment whose constructor failed

    @named_keywords
    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = "NextStep",
        render_mode: str | None = None,
        max_episode_steps: int | None = None,
        **settings: Unpack[EnvSettings],
    ) -> None:
        self.num_envs = whole_number("number of environments", num_envs, 1, MAX_ENVS)
        self.autoreset_mode = read_autoreset_mode(autoreset_mode, list(AutoresetMode))
        self.render_mode = read_render_mode(render_mode)
        self.metadata = {
            "render_modes": list(RENDER_MODES),
            "render_fps": FRAMES_PER_SECOND,
            "autoreset_mode": self.autoreset_mode,
        }
        self._most_steps = _read_step_limit(max_episode_steps)

        setup = Setup.of(settings, default_threads=1 if self.num_envs == 1 else None)
        self._opponents = setup.opponents
        self.view = View.of(setup)
        self.single_observation_space = observation_space_of(setup)
        self.single_action_space = spaces.Discrete(setup.truth.game.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = BatchedActions(np.full(self.num_envs, setup.truth.game.num_actions))

        self._episodes = Episodes(self.num_envs, setup)
        self._streams = [np.random.default_rng() for _ in range(self.num_envs)]
        self._chance = Chance(self._streams)
        self._steps_taken = np.zeros(self.num_envs, np.int64)
        self._has_begun = np.zeros(self.num_envs, np.bool_)
        self._terminated = np.zeros(self.num_envs, np.bool_)
        self._was_illegal = np.zeros(self.num_envs, np.bool_)

    def reset(self, *, seed: Seeds = None, options: dict[str, Any] | None = None) -> tuple[Array, Info]:
        """Start games afresh. Returns every game's observation, and the info of those that were started.

        Args:
            seed: The first game's, with one more for each later game; or a list with a seed or None for each.
            options: `reset_mask` is an array of bools that says which games to start; the default is all.
                `moves` is a start for them all, as in `Connect4Env`, or a list with a start or None for each game.

        Raises:
            InputError: For an unknown or bad option, or if no start can be found that fits the settings.
            PositionError: For illegal moves.
        """
        given = read_options(options, ["moves", "reset_mask"])
        which = self._read_reset_mask(given.get("reset_mask"))
        starts = self._read_moves(given.get("moves"), which)
        self._seed(seed, which)
        for its_games, start in starts:
            self._restart(its_games, start)
        return self._episodes.observations(), self._info(which)

    def step(self, actions: ArrayLike) -> tuple[Array, Floats, Mask, Mask, Info]:
        """A step in each game. Returns the observations, rewards, terminations, truncations and info.

        Args:
            actions: A 0-based move for each game. It is ignored in a game that this step restarts.

        Raises:
            InputError: Unless there is a number for each game; or if a game needs a `reset`.
            PositionError: For an illegal action, with `illegal="raise"`. No game has then moved.
        """
        was_over = self._terminated | self._truncated()
        self._check_can_step(was_over)
        rewards = self._play(~was_over, read_actions(actions, self.num_envs))
        self._restart(was_over)
        terminated = self._terminated.copy()
        truncated = self._truncated()
        is_over = terminated | truncated
        final_info: Info = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and is_over.any():
            final_info = self._final_info(is_over)
            self._restart(is_over)
        info = self._info(np.ones(self.num_envs, np.bool_)) | final_info
        return self._episodes.observations(), rewards, terminated, truncated, info

    def action_masks(self) -> Mask:
        """(num_envs, num_actions): `info["action_mask"]` as bools."""
        return action_masks(self._episodes.games, self._terminated, self._episodes.setup)

    def render(self) -> tuple[Any, ...]:
        """Each game's board, in the form that the render mode names."""
        return tuple(frame_of(self._episodes.games, row, self.render_mode) for row in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        """Stop any processes that the opponents run in."""
        if self._opponents is not None:
            self._opponents.close()

    def _read_reset_mask(self, given: ArrayLike | None) -> Mask:
        which = np.ones(self.num_envs, np.bool_) if given is None else np.asarray(given)
        if which.shape != (self.num_envs,) or which.dtype != np.bool_:
            raise InputError(f"reset_mask must hold {self.num_envs:,} bools, not {which.dtype} of shape {which.shape}")
        return which

    def _read_moves(self, given: object, which: Mask) -> list[tuple[Mask, Games | None]]:
        """Each start, after the games that are to begin from it."""
        game = self._episodes.game
        if not isinstance(given, list | tuple | np.ndarray):
            return [(which, read_start(given, game))]
        self._check_one_for_each_game("moves", len(given))
        rows = np.arange(self.num_envs)
        return [(rows == row, read_start(given[row], game)) for row in rows[which]]

    def _seed(self, seed: Seeds, which: Mask) -> None:
        if seed is None:
            return
        seeds: Sequence[int | None]
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            seeds = range(seed, seed + self.num_envs)
        else:
            seeds = seed
        self._check_one_for_each_game("seeds", len(seeds))
        for row, own_seed in enumerate(seeds):
            if which[row] and own_seed is not None:
                self._streams[row], _ = seeding.np_random(own_seed)

    def _check_one_for_each_game(self, what: str, count: int) -> None:
        if count != self.num_envs:
            raise InputError(f"a list of {what} needs one for each of the {self.num_envs:,} games, not {count:,}")

    def _check_can_step(self, was_over: Mask) -> None:
        if not self._has_begun.all():
            raise InputError(f"game {self._has_begun.argmin()} has not begun; call reset()")
        if self.autoreset_mode == AutoresetMode.DISABLED and was_over.any():
            raise InputError(
                f"game {was_over.argmax()} is over, and autoreset is disabled; call reset with a reset_mask"
            )

    def _restart(self, which: Mask, start: Games | None = None) -> None:
        rows = np.flatnonzero(which)
        self._has_begun[rows] = False  # until a start is found
        self._episodes.reset(rows, self._chance, start)
        self._has_begun[rows] = True
        self._steps_taken[rows] = 0
        self._terminated[rows] = False
        self._was_illegal[rows] = False

    def _play(self, which: Mask, actions: Array) -> Floats:
        """A step in some of the games. Returns a reward for every game."""
        rows = np.flatnonzero(which)
        results = self._episodes.step(rows, actions[rows], self._chance).spread(rows, self.num_envs)
        self._steps_taken[rows] += 1
        self._terminated = results.ended
        self._was_illegal = results.was_illegal
        return results.rewards

    def _truncated(self) -> Mask:
        """As with Gymnasium's `TimeLimit`, a game that ends on its last step is truncated too."""
        return self._steps_taken >= self._most_steps

    def _info(self, which: Mask) -> Info:
        episodes = self._episodes
        games = episodes.games[which]
        batches: dict[str, Array] = {
            "action_mask": self.action_masks()[which].view(np.int8),
            "opponent": episodes.opponent_indices[which],
            "seat": episodes.learner_seats[which] + 1,
            "moves": np.array(games.moves(), object),
            "illegal_action": self._was_illegal[which],
        }
        return vector_info(batches | truth_info(games, episodes.setup), which)

    def _final_info(self, is_over: Mask) -> Info:
        """The last sight of the games that are about to restart."""
        observations = self._episodes.setup.encoding.encode(self._episodes.games[is_over])
        final_observations = np.full(self.num_envs, None, object)
        for row, observation in zip(np.flatnonzero(is_over), observations, strict=True):
            final_observations[row] = observation
        return with_masks({"final_obs": final_observations, "final_info": self._info(is_over)}, is_over)


def _read_step_limit(given: int | None) -> int:
    return _MOST_STEPS if given in _NO_LIMIT else whole_number("max_episode_steps", given, 1, _MOST_STEPS)
