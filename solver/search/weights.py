"""The move-ordering weights, laid out for the kernel. `tools/fit_ordering.py` fits them on 7x6."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.search.kernel.layout import FEATURES, SITUATIONS

WEIGHTS_FILE = Path(__file__).with_name("ordering.txt")


def window_masks(board: Board) -> NDArray[np.int64]:
    """For each bit, the flat windows through its cell, and 32 bits higher the diagonal ones."""
    masks = [0] * 64
    for action in range(board.width - 3):
        for row in range(board.height):
            for rise in (-1, 0, 1):
                if 0 <= row + 3 * rise < board.height:
                    first = action * board.stride + row
                    for step in range(4):
                        masks[first + step * (board.stride + rise)] |= 1 << first + 32 * abs(rise)
    return np.array([mask % 2**64 for mask in masks], np.uint64).view(np.int64)


def lay_out(board: Board, fitted: NDArray[np.int64]) -> NDArray[np.int64]:
    """The kernel's weights from a row for each situation: features, then 7x6 cells played and threatened.

    A row lists the cells of the left four columns only; the others mirror them. Another board takes
    the weights of the 7x6 cell that is as far from the edge, on a row of the same parity from the top.
    """
    blocks = np.zeros((SITUATIONS, FEATURES + 128), np.int64)
    blocks[:, :FEATURES] = fitted[:, :FEATURES]
    for action in range(board.width):
        for row in range(board.height):
            like_row = row + STANDARD.height - board.height
            cell = min(action, board.width - 1 - action, 3) * 6 + (like_row if like_row >= 0 else like_row % 2)
            for table in range(2):
                blocks[:, FEATURES + 64 * table + action * board.stride + row] = fitted[:, FEATURES + 24 * table + cell]
    return np.concatenate([window_masks(board), blocks.ravel()])


@cache
def ordering_weights(board: Board) -> NDArray[np.int64]:
    return lay_out(board, np.loadtxt(WEIGHTS_FILE, np.int64))
