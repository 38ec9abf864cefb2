"""Positions from a batch of observations in memory."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.tensors import CONVERSION_ERRORS, as_array
from c4oracle.solver import Board, InputError, Position, PositionError, Truth
from c4oracle.solver.common.arrays import Array, States

_OBSERVATION_KEY = "observation"


def states_in(observations: Any, encoding: Encoding, truth: Truth) -> States:
    """Of anything that `label` takes. Raises PositionError for the first that is no position in this encoding."""
    if isinstance(observations, list | tuple) and observations and isinstance(observations[0], str | Position):
        return truth.states_of(observations)
    layout = encoding.on(truth.board)
    cells, fits = layout.decode(as_batch(as_numbers(observations), layout, truth.board), truth.board)
    if not fits.all():
        raise PositionError(
            f"board {np.flatnonzero(~fits)[0]}: not a position in the encoding '{layout}', since a cell or the count of"
            f" stones is wrong ({np.count_nonzero(~fits):,} of the {len(fits):,} are not); is that their encoding?"
        )
    return truth.states_of(cells)


def as_numbers(observations: Any) -> Array:
    try:
        array = _as_array(observations)
    except CONVERSION_ERRORS:
        raise InputError("the observations are not one rectangular array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise InputError("observations are arrays of numbers; give move strings or Positions in a list")
    return array


def _as_array(observations: Any) -> Array:
    if isinstance(observations, Mapping) and _OBSERVATION_KEY in observations:
        return _as_array(observations[_OBSERVATION_KEY])
    if isinstance(observations, list | tuple) and observations and not np.isscalar(observations[0]):
        return np.stack([_as_array(item) for item in observations])
    return as_array(observations)


def as_batch(array: Array, layout: Encoding, board: Board) -> Array:
    """With one axis before an observation's own. Those may be flat, and an axis of length one may be there or not."""
    shape = layout.shape(board)
    if array.shape == (0,) or any(layout.takes(array.shape[axis:], board) for axis in range(array.ndim)):
        return array.reshape(-1, *shape)
    raise InputError(f"'{layout}' observations on {board} have shape {shape}, but the batch has shape {array.shape}")
