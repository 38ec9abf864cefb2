"""The move-ordering weights: their file, and their layout for the kernel. `tools/fit_ordering.py` fits them on 7x6.

*Fitted* weights are an array with a row for each situation (see `kernel.ordering.situation_of`) and
a column for each of TERMS.
"""

from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.common.text import text_table
from c4oracle.solver.search.tuned import layout
from c4oracle.solver.search.tuned.features import FEATURES, Counts

WEIGHTS_FILE = Path(__file__).with_name("ordering.txt")

_FITTED_COLUMNS = "abcd"  # the left half of 7x6 and its centre; the other columns mirror them
_FITTED_CELLS = [f"{column}{row + 1}" for column in _FITTED_COLUMNS for row in range(STANDARD.height)]
TERMS = (
    *FEATURES,
    *(f"played_{cell}" for cell in _FITTED_CELLS),
    *(f"threatened_{cell}" for cell in _FITTED_CELLS),
)
"""The names of all that has a weight."""

_WINDOW_LENGTH = 4
_CACHE_LINE = 64
_PREAMBLE = """\
# Move-ordering weights, written by tools/fit_ordering.py. There is a column for each situation, and a row for each
# term: the features of kernel/features.py, the cell played, and the cell of the move's first new threat.
# Cell a1 is at the bottom left. The right half of the board mirrors the left.
#
"""


@cache
def ordering_weights(board: Board) -> NDArray[np.void]:
    """The packaged weights, laid out for a board."""
    return lay_out(board, parse_weights(WEIGHTS_FILE.read_text()))


def parse_weights(text: str) -> Integers:
    """The fitted weights in the text of a weights file."""
    rows = [line.split() for line in text.splitlines() if not line.startswith("#")]
    by_term = {term: weights for term, *weights in rows}
    return np.array([by_term[term] for term in TERMS], np.int64).T


def format_weights(fitted: Integers) -> str:
    """The inverse of `parse_weights`."""
    situations = product(("near", "middle", "far"), ("defend", "attack"), ("even", "odd"))
    distances, roles, parities = zip(*situations, strict=True)
    headings = [["# deadline", *distances], ["# mover's role", *roles], ["# empty cells", *parities]]
    rows = [[term, *map(str, weights)] for term, weights in zip(TERMS, fitted.T, strict=True)]
    return _PREAMBLE + "\n".join(text_table(headings + rows)) + "\n"


def lay_out(board: Board, fitted: Integers) -> NDArray[np.void]:
    """Fitted weights as one `layout.WEIGHTS` record."""
    memory = np.zeros(layout.WEIGHTS.itemsize + _CACHE_LINE, np.uint8)
    weights: NDArray[np.void] = np.ndarray((), layout.WEIGHTS, memory.data, -memory.ctypes.data % _CACHE_LINE)
    weights["windows_through"] = window_masks(board)
    situations = weights["situations"]

    situations["counts"], situations["flags"], by_cell = np.hsplit(fitted, [len(Counts._fields), len(FEATURES)])
    played, threatened = np.hsplit(by_cell, 2)
    for action, row in product(range(board.width), range(board.height)):
        cell = action * board.stride + row
        like_cell = _like_fitted_cell(board, action, row)
        situations["played"][:, cell] = played[:, like_cell]
        situations["threatened"][:, cell] = threatened[:, like_cell]
        weights["windows_by_row"][row, action] = weights["windows_through"][cell]
        weights["windows_above_by_row"][row, action] = weights["windows_through"][cell + 1]
    situations["played_shorts"] = situations["played"].astype(np.int16).view(np.int64)
    situations["threatened_shorts"] = situations["threatened"].astype(np.int16).view(np.int64)
    return weights


def _like_fitted_cell(board: Board, action: int, row: int) -> int:
    """The index of the fitted cell that is as far from the edge, on a row of the same parity from the top."""
    from_edge = min(action, board.width - 1 - action)
    like_column = min(from_edge, len(_FITTED_COLUMNS) - 1)
    like_row = row + STANDARD.height - board.height
    if like_row < 0:
        like_row %= 2
    return like_column * STANDARD.height + like_row


def window_masks(board: Board) -> Integers:
    """For each bit, the set of the flat and diagonal windows through its cell (see `layout.DIAGONAL_SHIFT`)."""
    masks = np.zeros(layout.WORD_BITS + 1, np.uint64)
    first_columns = range(board.width - _WINDOW_LENGTH + 1)
    for action, row, slope in product(first_columns, range(board.height), (-1, 0, 1)):
        last_row = row + (_WINDOW_LENGTH - 1) * slope
        first_cell = action * board.stride + row
        window_bit = first_cell + (layout.DIAGONAL_SHIFT if slope else 0)
        if 0 <= last_row < board.height and window_bit < layout.WORD_BITS:
            cells = first_cell + (board.stride + slope) * np.arange(_WINDOW_LENGTH)
            masks[cells] |= np.uint64(1 << window_bit)
    return masks.view(np.int64)
