"""Checked positions from a file of any supported format."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games, replay
from c4oracle.rl_eval.files import arrays
from c4oracle.rl_eval.files.jsons import read_json
from c4oracle.rl_eval.files.notation import FileWideError, MoveReader, cells_in
from c4oracle.rl_eval.files.records import BOARD_NAMES, LAYOUTS, MOVE_NAMES, Fault, Reading, Records, plain_name
from c4oracle.rl_eval.files.source import Source
from c4oracle.rl_eval.files.tables import read_table
from c4oracle.solver import Board, InputError, PositionError
from c4oracle.solver.common.text import printable, quoted
from c4oracle.solver.moves import play_all
from c4oracle.solver.validation import checked_keys

_log = logging.getLogger("c4oracle")

Skip = Callable[[str], None]
"""Takes the message about a bad row, which is then left out."""


@dataclass
class Batch:
    games: Games
    columns: dict[str, Any]
    """The file's own columns for these rows, as lists or arrays."""
    name: str
    """The column that the positions came from; it may not be among `columns`."""
    numbers: Sequence[int]


def reading_of(
    board: Board,
    column: str | int | None = None,
    encoding: str | None = None,
    zero_based: bool = False,
    layout: str | None = None,
    real_zeros: bool = False,
) -> Reading:
    if layout not in (None, *LAYOUTS):
        raise InputError(f"no layout {quoted(layout)}: choose {', '.join(LAYOUTS)}")
    parsed = None if encoding is None else Encoding.parse(encoding)
    return Reading(board, None if column is None else str(column), parsed, zero_based, layout, real_zeros)


def is_json(source: Source) -> bool:
    if source.suffix in (".json", ".jsonl", ".ndjson"):
        return True
    with source.text() as text:
        lines = text.read(1 << 16).splitlines()
    first = next((line.strip() for line in lines if line.strip() and not line.lstrip().startswith(("#", "//"))), "")
    return bool(re.match(r'\{|\[\s*([-0-9"\[\]{]|$)', first))


def _records(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    start = source.start(8)
    if start.startswith((arrays.NPY, arrays.NPZ)):
        return arrays.read_arrays(source, reading, quiet)
    if start.startswith(arrays.PARQUET):
        return arrays.read_parquet(source, reading)
    if source.suffix in (".npy", ".npz", ".parquet"):
        raise InputError(f"{source.name} is not a {source.suffix} file, whatever its name")
    if reading.layout == "json" or (reading.layout is None and is_json(source)):
        return read_json(source, reading)
    return read_table(source, reading, quiet)


def read_positions(source: Source, reading: Reading, skip: Skip | None = None, quiet: bool = False) -> Iterator[Batch]:
    """Batches in file order. A bad row raises PositionError with its place, unless there is a `skip`."""
    moves, warned = None, quiet or reading.first_word
    for records in _records(source, reading, quiet):
        # The project's own word for 0-based moves says so itself.
        moves = moves or MoveReader(reading, reading.zero_based or plain_name(records.name) == "actions")
        games, faults = _Converter(source, records, reading, moves).convert()
        for row in sorted(faults):
            message = f"{_place(source, records, row)}: {faults[row]}"
            if skip is None:
                raise PositionError(message)
            skip(message)
        columns, numbers = records.columns, records.numbers
        if not warned and len(columns) > 1 and games.has_history:  # a cell may be blank by accident
            for row in [row for row in np.flatnonzero(games.plies == 0).tolist() if row not in faults][:1]:
                _log.warning("%s has no moves, so it is the empty board.", printable(_place(source, records, row)))
                warned = True
        if faults:
            good = [row for row in range(len(games)) if row not in faults]
            columns = {name: _taken(cells, good) for name, cells in columns.items()}
            games, numbers = games[good], _taken(numbers, good)
        if len(games):
            yield Batch(games, columns, records.name, numbers)
    try:
        if moves:
            moves.check_zeros()
    except FileWideError as error:
        raise PositionError(f"{source.name}: {error}") from None


def _taken(cells: Any, rows: list[int]) -> Any:
    return cells[rows] if isinstance(cells, np.ndarray) else [cells[row] for row in rows]


def _place(source: Source, records: Records, row: int) -> str:
    number = records.numbers[row]
    shared = records.unit == "line" and records.numbers.count(number) > 1
    item = f", item {row - records.numbers.index(number) + 1}" if shared and row < 8000 else ""
    return f"{source.name}, {records.unit} {number}{item}"


class _Converter:
    """Turns one Records into Games. A row with a fault is left as the empty board."""

    def __init__(self, source: Source, records: Records, reading: Reading, moves: MoveReader) -> None:
        self.source, self.records, self.reading, self.moves = source, records, reading, moves
        self.board, self.name = reading.board, plain_name(records.name)
        self.faults: dict[int, str] = {}

    def convert(self) -> tuple[Games, dict[int, str]]:
        positions = self.records.positions
        if isinstance(positions, np.ndarray):
            if positions.ndim > 1 and positions.dtype.kind in "biuf" and self.name not in MOVE_NAMES:
                return Games(self.board, self._keys(positions, np.arange(len(positions)))), self.faults
            positions = positions.tolist()
            if positions and isinstance(positions[0], list):  # moves, padded to one length
                positions = [[move for move in row if move != -1] for row in positions]
        played, boards = [b""] * len(positions), dict[tuple[int, ...], dict[int, NDArray[Any]]]()
        for row, position in enumerate(positions):
            try:
                if isinstance(position, Fault):
                    raise PositionError(position.reason)
                if (cells := self._as_board(position)) is None:
                    played[row] = self.moves.read(position)
                else:
                    boards.setdefault(cells.shape, {})[row] = cells
            except FileWideError as error:
                raise PositionError(f"{_place(self.source, self.records, row)}: {error}") from None
            except PositionError as error:
                self.faults[row] = str(error)
        keys, actions = self._replayed(played)
        for group in boards.values():
            rows = np.array(list(group))
            keys[rows] = self._keys(np.array(list(group.values())), rows)
            if any(played):
                actions[rows] = Games(self.board, keys[rows]).actions
        return Games(self.board, keys, actions if any(played) or not boards else None), self.faults

    def _replayed(self, played: list[bytes]) -> tuple[NDArray[np.int64], NDArray[np.int8]]:
        joined = b"".join(game.ljust(self.board.cells, b"\xff") for game in played)
        actions = np.frombuffer(joined, np.int8).reshape(len(played), self.board.cells).copy()
        keys, sound = replay(self.board, actions)
        for row in np.flatnonzero(~sound).tolist():
            try:
                play_all(self.board, self.board.bottom, played[row])
            except PositionError as error:
                self.faults[row] = str(error)
        keys[~sound], actions[~sound] = self.board.bottom, -1
        return keys, actions

    def _as_board(self, position: Any) -> NDArray[Any] | None:
        """The numbers of a position that is written as a board; None if it is written as moves."""
        named = self.name in BOARD_NAMES
        if (
            self.name in MOVE_NAMES
            or not isinstance(position, str | list)
            or (len(position) < 16 and isinstance(position, str))
        ):
            return None
        if isinstance(position, str):
            position = (
                cells_in(position)
                if named or self.reading.encoding or position.count("0") > self.board.height
                else None
            )
            if position is None or len(position) % self.board.cells or max(position) > 2:
                return None
        try:
            cells = np.array(position, np.float64)
        except (ValueError, TypeError, OverflowError):
            if named or any(isinstance(item, list) for item in position):
                raise PositionError("the board is not a rectangular array of numbers") from None
            return None
        # No game fills the board from the first two or three columns, so such a list is not moves.
        whole = cells.size >= self.board.cells and not (cells > 2).any()
        return cells if named or cells.ndim > 1 or whole else None

    def _keys(self, observations: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.int64]:
        try:
            boards, fits = self._decoded(observations)
        except InputError as error:
            if len(rows) == len(self.records.positions):
                raise PositionError(f"{_place(self.source, self.records, 0)}: {error}") from None
            self.faults.update(dict.fromkeys(rows.tolist(), str(error)))
            return np.full(len(rows), self.board.bottom)
        keys, faults = checked_keys(self.board, boards)
        faults = {index: f"{fault} (--encoding names other layouts)" for index, fault in faults.items()}
        for index in np.flatnonzero(~fits).tolist():
            faults[index] = f"not a board in the encoding '{self._encoding(observations[index : index + 1])}'"
            faults[index] += ": a cell or the count of stones is wrong (--encoding names other layouts)"
        self.faults.update({int(rows[index]): fault for index, fault in faults.items()})
        keys[list(faults)] = self.board.bottom
        return keys

    def _encoding(self, observations: NDArray[Any]) -> Encoding:
        height, width, shape = self.board.height, self.board.width, observations.shape[1:]
        if self.reading.encoding:
            return self.reading.encoding
        if shape in ((height, width), (height * width,)):
            return Encoding.parse("canonical" if (observations < 0).any() else "kaggle")
        if shape in ((2, height, width), (height, width, 2)):
            return Encoding.parse("planes" if shape[0] == 2 else "pettingzoo")
        raise InputError(f"boards of shape {shape} have no single meaning on {self.board}; give --encoding or --board")

    def _decoded(self, observations: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        # No board is valid both with -1 for the opponent and with 1 and 2 for the players, bar the empty one.
        signed = (observations < 0).reshape(len(observations), -1).any(axis=1)
        boards = np.zeros((len(observations), self.board.height, self.board.width), np.int8)
        fits = np.zeros(len(observations), np.bool_)
        for rows in (signed, ~signed):
            if rows.any():
                encoding, part = self._encoding(observations[rows]), observations[rows]
                if (
                    part.shape[1:] == boards.shape[1:]
                    and "flat" in encoding.layout
                    and "transposed" not in encoding.layout
                ):
                    part = part.reshape(len(part), -1)
                boards[rows], fits[rows] = encoding.decode(part, self.board)
        return boards, fits
