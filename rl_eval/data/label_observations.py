"""Labels for observations, as an environment or a network holds them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.agents.outputs import CONVERSION_ERRORS, as_array
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board, InputError, Labels, Position, PositionError, Truth
from c4oracle.solver.common.arrays import Array

_OBSERVATION_KEY = "observation"


def label(
    observations: Any,
    encoding: str = "canonical",
    *,
    weak: bool = False,
    moves: bool = True,
    board: Board | str | None = None,
    oracle: Truth | None = None,
) -> Labels:
    """The true values and moves of a batch of observations: the inverse of `encode`, and then the oracle.

    Args:
        observations: A NumPy or JAX array, a PyTorch tensor on any device, or a list of them. Axes before
            an observation's own, such as a rollout's steps and environments, are flattened in row order.
            Of a dict, as PettingZoo gives, its `observation` is taken. Or a list of move strings or Positions.
        encoding: Their layout, as in docs/encodings.md.
        weak: Find only who wins, and not how soon, which is several times as fast.
        moves: Label each move too.
        board: The board size. The default is the oracle's, or 7x6.
        oracle: What gives the labels. One that is kept between calls reuses its searches.

    Raises:
        PositionError: For the first observation that is no position in this encoding. The message gives its index.
        InputError: For a shape that does not fit the encoding.

    >>> from c4oracle.rl_eval import encode
    >>> labels = label(encode(["", "4"], "planes"), encoding="planes")
    >>> labels.values.tolist(), labels.good[0].tolist()
    ([1, -1], [False, False, False, True, False, False, False])
    """
    layout = Encoding.parse(encoding)
    truth = truth_for(oracle, board=board)
    if board is not None and Board.parse(board) != truth.board:
        raise InputError(f"the oracle is for {truth.board}, not {board}")
    if isinstance(observations, list | tuple) and observations and isinstance(observations[0], str | Position):
        return truth.label_states(truth.states_of(observations), weak=weak, moves=moves)
    layout = layout.on(truth.board)
    batch = _as_batch(_as_numbers(observations), layout, truth.board)
    cells, fits = layout.decode(batch, truth.board)
    if not fits.all():
        raise PositionError(
            f"board {np.flatnonzero(~fits)[0]}: not a position in the encoding '{layout}', since a cell or the count of"
            f" stones is wrong ({np.count_nonzero(~fits):,} of the {len(fits):,} are not); is that their encoding?"
        )
    return truth.label_states(truth.states_of(cells), weak=weak, moves=moves)


def _as_numbers(observations: Any) -> Array:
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


def _as_batch(array: Array, layout: Encoding, board: Board) -> Array:
    """With one axis before an observation's own. Those may be flat, and an axis of length one may be there or not."""
    shape = layout.shape(board)
    if array.shape == (0,) or any(layout.takes(array.shape[axis:], board) for axis in range(array.ndim)):
        return array.reshape(-1, *shape)
    raise InputError(f"'{layout}' observations on {board} have shape {shape}, but the batch has shape {array.shape}")
