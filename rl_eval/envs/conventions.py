"""The forms that Gymnasium gives to spaces, options, actions and infos."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from c4oracle.rl_eval.envs.settings import Setup
from c4oracle.solver import InputError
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
