"""Checked positions from a file of any supported format."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.files.arrays import is_numpy, read_arrays
from c4oracle.rl_eval.files.checking import Checked, check_positions
from c4oracle.rl_eval.files.columns import plain_name
from c4oracle.rl_eval.files.json_rows import read_json
from c4oracle.rl_eval.files.jsons import is_json
from c4oracle.rl_eval.files.notation import FileWideError, MoveReader
from c4oracle.rl_eval.files.parquet import is_parquet, read_parquet
from c4oracle.rl_eval.files.records import Reading, Records
from c4oracle.rl_eval.files.source import Source, open_source
from c4oracle.rl_eval.files.tables import read_table
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.arrays import Array, Integers
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns, Missing
from c4oracle.solver.common.text import printable

Skip: TypeAlias = Callable[[str], None]
"""Takes the message about a bad row, which is then left out."""

_ZERO_BASED_COLUMN = "actions"
"""The project's own word for 0-based moves says so itself."""
_GAME_COLUMNS = ("game", "game_id", "gameid", "game_number", "episode", "episode_id")
_log = logging.getLogger("c4oracle")


@dataclass
class Batch:
    """Good rows of a file."""

    games: Games
    columns: Columns
    """The file's own columns for these rows, as lists or arrays."""
    position_column: str
    """The column that the positions came from. It may not be among `columns`."""


def read_games(path: PathLike, reading: Reading, most: int) -> Games:
    """All the positions in a file. Raises InputError if it has a bad row, or more than `most`."""
    return read_games_and_numbers(path, reading, most)[0]


def read_games_and_numbers(path: PathLike, reading: Reading, most: int) -> tuple[Games, Integers | None]:
    """As `read_games`, with a number for the game that each position is from, if the file has a column for that."""
    parts = []
    game_numbers: list[int] = []
    numbers_by_name: dict[str, int] = {}
    with open_source(path) as source:
        for batch in read_positions(source, reading):
            parts.append(batch.games)
            for name in _game_names(batch):
                own_number = len(game_numbers)
                game_numbers.append(numbers_by_name.setdefault(name, own_number) if name else own_number)
            if len(game_numbers) > most:
                raise InputError(f"{source.name} holds more than the limit of {most:,} positions")
    return Games.join(reading.game, parts), np.array(game_numbers) if numbers_by_name else None


def _game_names(batch: Batch) -> list[str]:
    """Empty for a row that names no game."""
    for column, cells in batch.columns.items():
        if plain_name(column) in _GAME_COLUMNS and column != batch.position_column:
            return ["" if cell is None or cell is Missing else str(cell).strip() for cell in cells]
    return [""] * len(batch.games)


def read_positions(source: Source, reading: Reading, skip: Skip | None = None, quiet: bool = False) -> Iterator[Batch]:
    """A file's positions, in batches and in order.

    Args:
        source: The file.
        reading: How to read it.
        skip: Is told of each bad row. Without it, the first is an error.
        quiet: Log no warnings, as on a second pass.

    Raises:
        PositionError: For a bad row, with its place; or if the moves of the whole file are in doubt.
        InputError: If the file is damaged, over a limit, or can be read in two ways.
    """
    move_reader = None
    should_warn_of_blank = not (quiet or reading.first_word)
    for records in _read_records(source, reading, quiet):
        if move_reader is None:
            zero_based = reading.zero_based or plain_name(records.position_column) == _ZERO_BASED_COLUMN
            move_reader = MoveReader(reading, zero_based)
        checked = check_positions(records, reading, move_reader)
        _report_faults(records, checked, skip)
        blank_row = _first_blank_row(records, checked) if should_warn_of_blank else None
        if blank_row is not None:
            _log.warning("%s has no moves, so it is the empty board.", printable(records.place(blank_row)))
            should_warn_of_blank = False
        batch = _good_rows(records, checked)
        if len(batch.games):
            yield batch
    if move_reader is not None:
        try:
            move_reader.check_not_rounded()
        except FileWideError as error:
            raise PositionError(f"{source.name}: {error}") from None


def _read_records(source: Source, reading: Reading, quiet: bool) -> Iterator[Records]:
    if is_numpy(source):
        return read_arrays(source, reading, quiet)
    if is_parquet(source):
        return read_parquet(source, reading)
    if source.suffix in (".npy", ".npz", ".parquet"):
        raise InputError(f"{source.name} is not a {source.suffix} file, whatever its name")
    if reading.layout == "json" or (reading.layout is None and is_json(source)):
        return read_json(source, reading)
    return read_table(source, reading, quiet)


def _report_faults(records: Records, checked: Checked, skip: Skip | None) -> None:
    for row, fault in sorted(checked.faults.items()):
        message = f"{records.place(row)}: {fault}"
        if skip is None:
            raise PositionError(message)
        skip(message)


def _first_blank_row(records: Records, checked: Checked) -> int | None:
    """The first good row with no moves, in a table of several columns. There a cell may be blank by accident."""
    if len(records.columns) < 2 or not checked.games.has_history:
        return None
    empty_rows: list[int] = np.flatnonzero(checked.games.plies == 0).tolist()
    return next((row for row in empty_rows if row not in checked.faults), None)


def _good_rows(records: Records, checked: Checked) -> Batch:
    if not checked.faults:
        return Batch(checked.games, records.columns, records.position_column)
    rows = [row for row in range(len(checked.games)) if row not in checked.faults]
    columns = {name: _cells_at(cells, rows) for name, cells in records.columns.items()}
    return Batch(checked.games[rows], columns, records.position_column)


def _cells_at(cells: list[Any] | Array, rows: list[int]) -> list[Any] | Array:
    if isinstance(cells, np.ndarray):
        return cells[rows]
    return [cells[row] for row in rows]
