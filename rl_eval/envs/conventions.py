"""The forms that Gymnasium gives to spaces, options, actions, infos and renderings."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.envs.settings import Setup
from c4oracle.solver import InputError, Position
from c4oracle.solver.common.arrays import Array, Mask
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.text import quoted

Info: TypeAlias = dict[str, Any]
"""Gymnasium's `info`."""

_NUMBER_KINDS = "iuf"


class BatchedActions(spaces.MultiDiscrete):
    """A MultiDiscrete whose `sample` also takes its masks as one array, which is how `info` has them."""

    def sample(self, mask: Any = None, probability: Any = None) -> Array:
        return super().sample(tuple(mask) if isinstance(mask, np.ndarray) else mask, probability)


def observation_space_of(setup: Setup) -> spaces.Box:
    encoding = setup.encoding
    low, high = encoding.bounds
    return spaces.Box(low, high, encoding.shape(setup.truth.board), np.dtype(encoding.dtype).type)


def read_autoreset_mode(given: AutoresetMode | str, choices: Sequence[AutoresetMode]) -> AutoresetMode:
    by_name = {mode.value.lower(): mode for mode in choices}
    name = given.value if isinstance(given, AutoresetMode) else given
    return by_name[one_of("autoreset mode", name, tuple(by_name))]


def read_options(given: object, names: Sequence[str]) -> Mapping[str, Any]:
    """The options of `reset`, if each has one of these names."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"options must be a dict, such as {{'moves': '4453'}}, not {quoted(given)}")
    for name in given:
        if name not in names:
            raise InputError(f"reset takes no option {quoted(name)}: choose {', '.join(names)}")
    return given


def read_actions(given: ArrayLike, count: int) -> Array:
    """A number for each of `count` games. It need not be a legal action."""
    actions = np.asarray(given)
    if actions.size != count or actions.dtype.kind not in _NUMBER_KINDS:
        wanted = "one action, a number" if count == 1 else f"{count:,} actions, each a number"
        raise InputError(f"step takes {wanted} from 0, not {quoted(given)}")
    return actions.reshape(count)


def with_masks(info: Info, applies: Mask) -> Info:
    """Beside each NAME, Gymnasium wants a _NAME that says which games it applies to."""
    return info | {f"_{name}": applies.copy() for name in info}


def vector_info(batches: Mapping[str, Array], applies: Mask) -> Info:
    """From arrays with a row for each game to which they apply. The other games get zeros, or None."""
    info = {}
    for name, batch in batches.items():
        filler = None if batch.dtype == object else 0
        info[name] = np.full((len(applies), *batch.shape[1:]), filler, batch.dtype)
        info[name][applies] = batch
    return with_masks(info, applies)


def single_infos(batches: Mapping[str, Array]) -> list[Info]:
    """An info for each row of the arrays, as a single environment gives it."""
    columns = [batch.tolist() if batch.ndim == 1 else batch for batch in batches.values()]
    return [dict(zip(batches, row, strict=True)) for row in zip(*columns, strict=True)]


# What an environment tells the learner beside its observation.


def action_masks(games: Games, ended: Mask, setup: Setup) -> Mask:
    """The legal moves. A game that has ended allows every action, so that a masked policy can still draw one."""
    return setup.numbering.to_own(games.legal) | ended[:, None]


def truth_info(games: Games, setup: Setup) -> dict[str, Array]:
    """As much of the truth as the settings ask for, for the player to move in each game."""
    if not setup.reveals_truth:
        return {}
    labels = setup.truth.label_states(games.states, weak=setup.is_truth_weak)
    move_scores = setup.numbering.to_own(labels.move_scores)
    legal = setup.numbering.to_own(labels.legal)
    info: dict[str, Array] = {
        "value": labels.values.astype(np.int64),
        "move_values": np.where(legal, np.sign(move_scores), move_scores),
    }
    if not labels.weak:
        info |= {"score": labels.scores.astype(np.int64), "move_scores": move_scores}
    return info


# What `render` returns.

RENDER_MODES = ("ansi", "rgb_array")
FRAMES_PER_SECOND = 2

_CELL_PIXELS = 48
_STONE_RADIUS = 20
_BOARD_COLOUR = np.array([30, 80, 180], np.uint8)
_CELL_COLOURS = np.array([[255, 255, 255], [215, 50, 45], [245, 200, 40]], np.uint8)
"""Of an empty cell, the first player's stone and the second's."""


def read_render_mode(given: str | None) -> str | None:
    return None if given is None else one_of("render mode", given, RENDER_MODES)


def frame_of(games: Games, row: int, mode: str | None) -> str | Array | None:
    """One of the games as text or as an image; or None, with no render mode."""
    if mode is None:
        return None
    if mode == "ansi":
        return str(Position.from_moves(games.moves_at(row), games.board))
    owners = (games[[row]].cells()[0] * games.sides[row]) % len(_CELL_COLOURS)
    cell_colours = _CELL_COLOURS[owners].repeat(_CELL_PIXELS, axis=0).repeat(_CELL_PIXELS, axis=1)
    offsets = np.arange(_CELL_PIXELS) - (_CELL_PIXELS - 1) / 2
    is_in_disc = np.hypot(offsets[:, None], offsets) <= _STONE_RADIUS
    return np.where(np.tile(is_in_disc, owners.shape)[..., None], cell_colours, _BOARD_COLOUR)
