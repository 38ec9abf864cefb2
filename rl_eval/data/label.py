"""Labels for observations, as an environment or a network holds them."""

from typing import Any

from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.readers.observations import states_in
from c4oracle.solver import Board, InputError, Labels, Truth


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
    return truth.label_states(states_in(observations, layout, truth), weak=weak, moves=moves)
