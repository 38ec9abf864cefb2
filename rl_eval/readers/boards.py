"""Positions that a file gives as boards, under a reading that says all there is to say."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.readers.options import EITHER, NO_TURN, Reading
from c4oracle.rl_eval.readers.records import listed
from c4oracle.rl_eval.readers.symbols import Written, plain_symbol
from c4oracle.solver import Board, Game
from c4oracle.solver.common.arrays import Array, Cells, Floats, Integers, Mask, States
from c4oracle.solver.common.tables import Column
from c4oracle.solver.common.text import counted, quoted
from c4oracle.solver.game import Faults

Boards = Sequence[Written] | Array
"""One for each row: as it was written, or in one array of numbers."""

PLAYER_NUMBERS = ("0", "1", "2", "-1")
_UNKNOWN_TURN = 0


class Movers(NamedTuple):
    """For each of some boards, whether it is a legal position with the first colour to move, and with the other."""

    first: Mask
    other: Mask

    def allow(self, sides: Integers) -> Mask:
        """`sides` is +1 where the first colour is to move, and -1 where the other is."""
        return np.asarray((self.first & (sides == 1)) | (self.other & (sides == -1)))


def read_boards(
    boards: Boards, turns: Column | None, reading: Reading, cell_columns: Sequence[str] = ()
) -> tuple[States, Faults]:
    """The states, with the empty board for each that has a fault. The arguments are those of `decode_boards`."""
    cells, faults = decode_boards(boards, turns, reading, cell_columns)
    states, illegal = reading.game.from_cells(cells)
    faults = illegal | faults
    states[list(faults)] = reading.game.start(len(faults))
    return states, faults


def decode_boards(
    boards: Boards, turns: Column | None, reading: Reading, cell_columns: Sequence[str] = ()
) -> tuple[Cells, Faults]:
    """The boards from the mover's side, legal or not. One that does not fit the reading is left empty.

    `turns` is the column that the reading names, and `cell_columns` says where each cell is, if it has a column.
    """
    assert reading.encoding
    numbers, faults = numbers_of(boards, reading)
    if reading.turn in (None, NO_TURN):
        cells, fits = reading.encoding.decode(numbers, reading.board)
    else:
        colours, fits = reading.encoding.colours(numbers, reading.board)
        sides, reason = _sides(colours, turns, reading)
        faults = dict.fromkeys(np.flatnonzero(fits & (sides == _UNKNOWN_TURN)).tolist(), reason) | faults
        cells = colours * sides.astype(np.int8)[:, None, None]
    for row in np.flatnonzero(~fits).tolist():
        if row not in faults:
            faults[row] = _misfit(boards[row], numbers[row], reading, cell_columns)
    cells[list(faults)] = 0
    return cells, faults


def _misfit(board: Written | Array, numbers: Floats, reading: Reading, cell_columns: Sequence[str]) -> str:
    """Why a board of the right shape does not fit the encoding."""
    encoding = reading.encoding
    assert encoding
    allowed = np.unique(np.concatenate([plane.values(side) for plane in encoding.planes for side in (1, -1)]))
    is_odd = ~np.isin(numbers, allowed * encoding.scale)
    if not is_odd.any():
        return f"its stones do not fit the encoding '{encoding}': one player has too many, or two are on one cell"
    place = int(is_odd.argmax())
    written = board.cells[place] if isinstance(board, Written) else numbers[place]
    where = cell_columns[place] if cell_columns else f"cell {place + 1}"
    wanted = reading.symbols or map(plain_symbol, allowed * encoding.scale)
    return f"{where} is {quoted(plain_symbol(written))}, not one of {', '.join(map(repr, wanted))}"


def size_of(encoding: Encoding | None, board: Board) -> int:
    """The numbers in one observation."""
    return len(encoding.planes) * board.cells if encoding else board.cells


def numbers_of(boards: Boards, reading: Reading) -> tuple[Floats, Faults]:
    """A flat row in the reading's encoding for each board. A cell that cannot be read is NaN."""
    assert reading.encoding
    size = size_of(reading.encoding, reading.board)
    numbers = np.full((len(boards), size), np.nan)
    if isinstance(boards, np.ndarray):
        if not reading.encoding.takes(boards.shape[1:], reading.board):
            return numbers, dict.fromkeys(range(len(boards)), _wrong_shape(boards.shape[1:], reading))
        if reading.symbols is None:
            return boards.reshape(len(boards), size), {}
        boards = [Written((size,), cells) for cells in boards.reshape(len(boards), size).tolist()]

    number_of = _Numbers(reading).__getitem__
    shapes = {shape: reading.encoding.takes(shape, reading.board) for shape in {board.shape for board in boards}}
    faults = {}
    for row, (shape, cells) in enumerate(boards):
        if shapes[shape]:
            numbers[row] = list(map(number_of, cells))
        else:
            faults[row] = _wrong_shape(shape, reading)
    return numbers, faults


class _Numbers(dict[Any, float]):
    """The number that each way to write a cell stands for, or NaN."""

    def __init__(self, reading: Reading) -> None:
        assert reading.encoding
        values = (reading.encoding.planes[0].values(side=1) * reading.encoding.scale).tolist()
        self._by_symbol = dict(zip(reading.symbols, values, strict=True)) if reading.symbols else None

    def __missing__(self, cell: Any) -> float:
        symbol = plain_symbol(cell)
        try:
            number = float(symbol) if self._by_symbol is None else self._by_symbol[symbol]
        except (ValueError, KeyError):
            number = math.nan
        self[cell] = number
        return number


def _wrong_shape(shape: tuple[int, ...], reading: Reading) -> str:
    assert reading.encoding
    has = counted(shape[0], "cell") if len(shape) == 1 else f"the shape {shape}"
    wanted = size_of(reading.encoding, reading.board) if len(shape) == 1 else reading.encoding.shape(reading.board)
    return f"the board has {has}, but '{reading.encoding}' on {reading.board} has {wanted}"


# Who is to move, where the encoding does not say.


def legal_movers(colours: Cells, game: Game) -> Movers:
    """`colours` is +1 for the first colour's stones and -1 for the other's."""
    lead = colours.sum(axis=(1, 2))
    movers = []
    for side in (1, -1):
        is_legal = (lead == 0) | (lead == -side)
        rows = np.flatnonzero(is_legal)
        _, faults = game.from_cells(side * colours[rows])
        is_legal[rows[list(faults)]] = False
        movers.append(is_legal)
    return Movers(*movers)


def sides_by_the_rules(colours: Cells, movers: Movers) -> Integers:
    """0 where either colour could be to move. A full board is the same position both ways."""
    is_open = movers.first & movers.other & (colours == 0).any(axis=(1, 2)) & (colours != 0).any(axis=(1, 2))
    return np.where(is_open, _UNKNOWN_TURN, np.where(movers.first, 1, -1))


def sides_by_column(turns: Column, first_colours_value: str) -> Integers:
    """0 for a blank cell; and among players' numbers, for any other."""
    wanted = plain_symbol(first_colours_value)
    values = np.array([plain_symbol(cell) for cell in listed(turns)], str)
    is_known = np.isin(values, PLAYER_NUMBERS) if wanted in PLAYER_NUMBERS else values != ""
    return np.where(is_known, np.where(values == wanted, 1, -1), _UNKNOWN_TURN)


def _sides(colours: Cells, turns: Column | None, reading: Reading) -> tuple[Integers, str]:
    """Who is to move, and why that may not be known."""
    assert reading.turn
    if reading.turn == EITHER:
        sides = sides_by_the_rules(colours, legal_movers(colours, reading.game))
        return sides, "either colour could be to move on this board; name a column that says which with --turn"
    assert turns is not None
    column, _, value = reading.turn.rpartition("=")
    return sides_by_column(turns, value), f"its {quoted(column)} does not say who is to move"
