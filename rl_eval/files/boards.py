"""Positions that a file gives as boards."""

from typing import Any

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.files.columns import BOARD_NAMES, MOVE_NAMES
from c4oracle.rl_eval.files.notation import cells_in
from c4oracle.rl_eval.files.records import Reading
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.arrays import Array, States
from c4oracle.solver.game import Faults

_FEWEST_CELLS = 16
"""Those of the smallest board."""
_HIGHEST_CELL = 2
_OTHER_LAYOUTS = "(--encoding names other layouts)"


def as_board(position: Any, column: str, reading: Reading) -> Array | None:
    """The numbers of a position that is written as a board; None if it is written as moves.

    `column` is the plain name of its column. Raises PositionError for a ragged board.
    """
    if column in MOVE_NAMES:
        return None
    is_named_board = column in BOARD_NAMES
    if isinstance(position, str):
        position = _cells_in_text(position, is_named_board, reading)
    if not isinstance(position, list):
        return None
    try:
        cells = np.array(position, np.float64)
    except (ValueError, TypeError, OverflowError):
        if is_named_board or any(isinstance(item, list) for item in position):
            raise PositionError("the board is not a rectangular array of numbers") from None
        return None
    if is_named_board or cells.ndim > 1:
        return cells
    # No game fills the board from the first two or three columns, so such a list is not moves.
    is_whole_board = cells.size >= reading.board.cells and not (cells > _HIGHEST_CELL).any()
    return cells if is_whole_board else None


def _cells_in_text(text: str, is_named_board: bool, reading: Reading) -> list[float] | None:
    if len(text) < _FEWEST_CELLS:
        return None
    zeros_overfill_a_column = text.count("0") > reading.board.height
    if not (is_named_board or reading.encoding or zeros_overfill_a_column):
        return None
    cells = cells_in(text)
    if not cells:
        return None
    fills_whole_planes = len(cells) % reading.board.cells == 0
    if not fills_whole_planes or max(cells) > _HIGHEST_CELL:
        return None
    return cells


def read_boards(observations: Array, reading: Reading) -> tuple[States, Faults]:
    """The states of boards of one shape, with the empty board for each that has a fault.

    Raises InputError if boards of this shape cannot be read at all.
    """
    board = reading.board
    cells = np.zeros((len(observations), board.height, board.width), np.int8)
    misfits: Faults = {}
    # No board is valid both with -1 for the opponent and with 1 and 2 for the players, bar the empty one.
    has_negatives = (observations < 0).reshape(len(observations), -1).any(axis=1)
    for is_signed in (True, False):
        rows = np.flatnonzero(has_negatives == is_signed)
        if not len(rows):
            continue
        encoding = reading.encoding or _usual_encoding(observations.shape[1:], is_signed, reading)
        cells[rows], fits = encoding.decode(_shaped_for(encoding, observations[rows], reading), board)
        if not fits.all():
            misfit = f"not a board in the encoding '{encoding}': a cell or the count of stones is wrong"
            misfits |= dict.fromkeys(rows[~fits].tolist(), misfit)
    states, faults = reading.game.from_cells(cells)
    faults |= misfits
    states[list(faults)] = reading.game.start(len(faults))
    return states, {row: f"{fault} {_OTHER_LAYOUTS}" for row, fault in faults.items()}


def _usual_encoding(shape: tuple[int, ...], is_signed: bool, reading: Reading) -> Encoding:
    board = reading.board
    grid = (board.height, board.width)
    if shape in (grid, (board.cells,)):
        return Encoding.parse("canonical" if is_signed else "kaggle")
    if shape in ((2, *grid), (*grid, 2)):
        return Encoding.parse("planes" if shape[0] == 2 else "pettingzoo")
    raise InputError(f"boards of shape {shape} have no single meaning on {board}; give --encoding or --board")


def _shaped_for(encoding: Encoding, observations: Array, reading: Reading) -> Array:
    """An encoding that is one grid, flattened row by row, also reads that grid."""
    are_grids = observations.shape[1:] == (reading.board.height, reading.board.width)
    if are_grids and "flat" in encoding.layout and "transposed" not in encoding.layout:
        return observations.reshape(len(observations), -1)
    return observations
