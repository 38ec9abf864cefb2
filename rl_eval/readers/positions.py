"""Checked positions from a file of any supported format."""

import logging
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import TypeAlias

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.readers.checking import Checked, Checker
from c4oracle.rl_eval.readers.column_names import GAME_NAMES, cell_range, columns_named
from c4oracle.rl_eval.readers.detection.legality import AmbiguousError
from c4oracle.rl_eval.readers.detection.position_column import NEARLY_ALL, tried
from c4oracle.rl_eval.readers.detection.reading import Settler
from c4oracle.rl_eval.readers.formats.csv_rows import read_table
from c4oracle.rl_eval.readers.formats.grids import grid_symbols, move_symbols, read_grids
from c4oracle.rl_eval.readers.formats.json_rows import read_json
from c4oracle.rl_eval.readers.formats.json_values import JSON_SUFFIXES, is_json
from c4oracle.rl_eval.readers.formats.npz import is_numpy, read_arrays
from c4oracle.rl_eval.readers.formats.parquet import is_parquet, read_parquet
from c4oracle.rl_eval.readers.notation import FileWideError
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Records, cells_at, listed
from c4oracle.rl_eval.readers.source import Source, open_source
from c4oracle.solver import InputError, PositionError, game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns, Missing
from c4oracle.solver.common.text import printable

Skip: TypeAlias = Callable[[str], None]
"""Takes the message about a bad row, which is then left out."""

_MOST_BAD_ROWS_TRIED = 10
_FEW_ROWS = 1000
_ORDER_ASSUMED = (
    "Without gravity, stones do not show which way up a board is. Cells that are not headed by their names are read"
    " row by row from the top left, %s. For another order, give %s with :bottom or :transposed."
)
_log = logging.getLogger("c4oracle")


@dataclass
class Batch:
    """Good rows of a file."""

    games: Games
    columns: Columns
    """The file's own columns for these rows, as lists or arrays."""
    position_column: str
    """The one that shows the positions. It may not be among `columns`."""
    place: Callable[[int], str]
    """Where a row is in the file, for a message."""
    is_from_log: bool = False
    """Each row is then one move on from an earlier row, or the start of a game."""

    def part(self, rows: list[int]) -> "Batch":
        columns = {name: cells_at(cells, rows) for name, cells in self.columns.items()}
        return replace(self, games=self.games[rows], columns=columns, place=lambda row: self.place(rows[row]))

    @property
    def game_names(self) -> list[str]:
        """Empty for a row that names no game."""
        for name in columns_named(list(self.columns), GAME_NAMES):
            if name != self.position_column:
                return ["" if cell is None or cell is Missing else str(cell).strip() for cell in self.columns[name]]
        return [""] * len(self.games)


def log_skipped(message: str) -> None:
    """The usual `Skip`."""
    _log.warning("Skipped %s", printable(message))


def read_games(path: PathLike, reading: Reading, most: int) -> Games:
    """All the positions in a file. Raises InputError if it has a bad row, or more than `most`."""
    return read_games_and_numbers(path, reading, most)[0]


def read_games_and_numbers(path: PathLike, reading: Reading, most: int) -> tuple[Games, Integers | None]:
    """As `read_games`, with a number for the game that each position is from, if the file tells that."""
    parts, game_numbers = _parts_and_numbers(path, reading, most)
    return Games.join(reading.game, parts), game_numbers


def _parts_and_numbers(path: PathLike, reading: Reading, most: int) -> tuple[list[Games], Integers | None]:
    """The games' names are let go before the parts are joined, which takes their size again."""
    parts = []
    game_numbers = array("q")
    numbers_by_name: dict[str, int] = {}
    with open_source(path) as source:
        for batch in PositionFile(source, reading).batches(most=most):
            parts.append(batch.games[:])  # without what it has cached
            for name, plies in zip(batch.game_names, batch.games.plies.tolist(), strict=True):
                if batch.is_from_log and plies == 1:
                    numbers_by_name.pop(name, None)
                own_number = len(game_numbers)
                is_shared = name or batch.is_from_log
                game_numbers.append(numbers_by_name.setdefault(name, own_number) if is_shared else own_number)
    return parts, np.array(game_numbers, np.int64) if numbers_by_name else None


class PositionFile:
    """A file whose positions may be gone through several times. The first pass settles how to read it, and says so.

    Args:
        source: The file.
        given: What the user says of how to read it.
    """

    def __init__(self, source: Source, given: Reading) -> None:
        self._source = source
        self._given = given
        self._settled: Reading | None = None

    def batches(self, skip: Skip | None = None, most: int | None = None) -> Iterator[Batch]:
        """Its positions, in order. `skip` is told of each bad row; without it, the first is an error.

        `most` is a limit on its rows.

        Raises:
            PositionError: For a bad row, with its place; or if the whole file seems to be misread.
            InputError: If the file is damaged, over a limit, changing, or can be read in two ways.
        """
        is_first_pass = self._settled is None
        all_records = self.records(quiet=not is_first_pass)
        first = next(all_records, None)
        if first is None:
            self._source.check_unchanged()
            return
        if most is not None and len(first) >= _FEW_ROWS:
            self._check_length(self._quick_count(first), most)
        settler = Settler(first, lambda: self.records(quiet=True), self._given.board)
        try:
            reading = self._settled = self._settled or settler.settle(self._given)
        except InputError:
            self._refuse_tictactoe()
            raise
        checker = Checker(reading)
        remarks = _Remarks(reading, settler, self._given) if is_first_pass else None
        rows = 0
        for records in chain([first], all_records):
            self._source.check_unchanged()
            rows += len(records)
            self._check_length(rows, most)
            checked = checker.check(records)
            if records is first and 2 * len(checked.faults) > len(first):
                self._refuse_tictactoe()
            if remarks:
                remarks.on(records, checked)
            _report_faults(records, checked, skip)
            batch = _good_rows(records, checked, reading)
            if len(batch.games):
                yield batch
        self._source.check_unchanged()
        try:
            checker.move_reader.check_not_rounded()
        except FileWideError as error:
            raise PositionError(f"{self._source.name}: {error}") from None

    def _refuse_tictactoe(self) -> None:
        """For a file that the default board does not read. Its digits could be 0-based actions by chance."""
        other = replace(self._given, game=game_for("tictactoe"), zero_based=False)
        if self._given.board == STANDARD and self._fits(other):
            raise PositionError(f"{self._source.name} holds positions of tic-tac-toe; give --board tictactoe")

    def _fits(self, given: Reading) -> bool:
        """Whether nearly all its first rows are legal under some reading with these options."""
        try:
            first = next(PositionFile(self._source, given).records(quiet=True))
            reading = Settler(first, lambda: iter([first]), given.board).settle(given)
        except AmbiguousError:
            return True
        except (InputError, StopIteration):
            return False
        return len(tried(first, reading).faults) <= (1 - NEARLY_ALL) * len(first)

    def _is_drawn(self) -> bool:
        """Raises InputError if its lines are legal both as games and as the rows of boards."""
        given = self._given
        if given.layout or given.column or given.cells or self._source.suffix in JSON_SUFFIXES:
            return given.layout == "grid"
        symbols = grid_symbols(self._source, given)
        if not symbols <= move_symbols(given):
            return True
        if symbols and self._fits(replace(given, layout="grid")):
            raise AmbiguousError(
                f"{self._source.name}: its lines may be the rows of boards, or each a game."
                " Say which with --layout grid or --layout table"
            )
        return False

    def _check_length(self, rows: int, most: int | None) -> None:
        if most is not None and rows > most:
            raise InputError(f"{self._source.name} holds more than the limit of {most:,} positions")

    def _quick_count(self, first: Records) -> int:
        """Its rows, with none checked; or 0 if, by the `first` of them, they cannot be told from its lines."""
        if first.unit == "row":
            return sum(map(len, self.records(quiet=True)))
        lines = first.numbers
        has_a_line_each = len(set(lines)) == len(lines) == lines[-1] - lines[0] + 1
        return self._source.filled_lines() - (lines[0] - 1) if has_a_line_each else 0

    def records(self, quiet: bool) -> Iterator[Records]:
        """Its rows, with nothing yet known of where their positions are."""
        source = self._source
        given = self._given
        if is_numpy(source):
            return read_arrays(source, given, quiet)
        if is_parquet(source):
            return read_parquet(source)
        if source.suffix in (".npy", ".npz", ".parquet"):
            raise InputError(f"{source.name} is not a {source.suffix} file, whatever its name")
        if self._is_drawn():
            return read_grids(source, given)
        if given.layout == "json" or (given.layout in (None, "log") and is_json(source)):
            return read_json(source, given)
        return read_table(source, given, quiet)


class _Remarks:
    """What is said once of a file: how it is read, that another reading fits it better, and that a cell is blank."""

    def __init__(self, reading: Reading, settler: Settler, given: Reading) -> None:
        self._is_order_assumed = bool(reading.encoding and not given.encoding and not reading.board.gravity)
        self._reading = reading
        self._settler = settler
        self._has_said_how = False
        self._bad_rows = 0
        self._has_met_a_blank = reading.first_word

    def on(self, records: Records, checked: Checked) -> None:
        """Raises PositionError at a bad row, even if it would be skipped, if another reading is far better."""
        if not self._has_said_how:
            self._has_said_how = True
            self._say_how(records, checked)
        if checked.faults and self._bad_rows < _MOST_BAD_ROWS_TRIED:
            self._try_other_readings(records, checked)
        if not self._has_met_a_blank and len(records.columns) > 1 and checked.games.has_history:
            self._warn_of_blank(records, checked)

    def _try_other_readings(self, records: Records, checked: Checked) -> None:
        rows = sorted(checked.faults)[:_MOST_BAD_ROWS_TRIED]
        self._bad_rows += len(rows)
        self._settler.add_to_sample(records.part(rows))
        better = self._settler.far_better_than(self._reading)
        if better:
            raise PositionError(f"{records.place(rows[0])}: {checked.faults[rows[0]]}. {better}")

    def _say_how(self, records: Records, checked: Checked) -> None:
        reading = self._reading
        what = "boards" if reading.encoding else "a log of moves" if reading.layout == "log" else "moves"
        good_rows = (row for row in range(len(records)) if row not in checked.faults)
        row = next(good_rows, None)
        picture = None if row is None else _drawn(checked.games[[row]], records.place(row))
        message = f"Reading {records.source_name} as {what}{': ' if str(reading) else ''}{reading}"
        _log.info("%s", printable(message), extra={"picture": picture})
        if self._is_order_assumed:
            _log.info(_ORDER_ASSUMED, reading.game.action_names[0], reading.encoding_flag)

    def _warn_of_blank(self, records: Records, checked: Checked) -> None:
        """In a table of several columns, a cell may be blank by accident."""
        empty_rows = [row for row in np.flatnonzero(checked.games.plies == 0).tolist() if row not in checked.faults]
        if empty_rows:
            self._has_met_a_blank = True
            _log.warning("%s has no moves, so it is the empty board.", printable(records.place(empty_rows[0])))


def _drawn(one: Games, place: str) -> str:
    """X is the first player, whichever colour the file gives it."""
    marks = (one.cells()[0] * one.sides[0]) % 3
    rows = [" ".join(".XO"[mark] for mark in row) for row in marks.tolist()]
    state = "the game is over" if one.finished[0] else f"{'XO'[one.seats[0]]} is to move"
    return "\n".join([*rows, printable(f"{place}: X moved first, and {state}.")])


def _report_faults(records: Records, checked: Checked, skip: Skip | None) -> None:
    for row, fault in sorted(checked.faults.items()):
        message = f"{records.place(row)}: {fault}"
        if skip is None:
            raise PositionError(message)
        skip(message)


def _good_rows(records: Records, checked: Checked, reading: Reading) -> Batch:
    """A column with no name is left out if it spells the position, or is empty."""
    games = checked.games
    if checked.faults:
        rows = [row for row in range(len(records)) if row not in checked.faults]
        records = records.part(rows)
        games = games[rows]
    names = list(records.columns)
    spelling = cell_range(names, reading.cells, records.source_name) if reading.cells else [reading.column]

    def is_kept(name: str) -> bool:
        if name not in records.unnamed:
            return True
        is_used = name == WHOLE_ROW or name in spelling
        return not is_used and any(cell not in (Missing, "") for cell in listed(records.columns[name]))

    is_log = reading.layout == "log"
    position_column = WHOLE_ROW if is_log else reading.column or WHOLE_ROW
    columns = {name: records.columns[name] for name in names if is_kept(name)}
    return Batch(games, columns, position_column, records.place, is_log)
