"""Settling how to read a file: as a board's worth of columns, or else as one column."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from c4oracle.rl_eval.readers.checking import boards_in, count_boards
from c4oracle.rl_eval.readers.column_names import (
    BOARD_NAMES,
    MOVE_NAMES,
    columns_named,
)
from c4oracle.rl_eval.readers.detection import cell_columns
from c4oracle.rl_eval.readers.detection.board_layout import best_layout
from c4oracle.rl_eval.readers.detection.legality import SURE_MARGIN, Trial
from c4oracle.rl_eval.readers.detection.player_to_move import settle_turn
from c4oracle.rl_eval.readers.detection.position_column import (
    NEARLY_ALL,
    Glance,
    check_holds_moves,
    in_column,
    settle_column,
    tried,
)
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import Records, sample_of
from c4oracle.rl_eval.readers.symbols import plain_symbol
from c4oracle.solver import Board, InputError

SAMPLE_ROWS = 1000
_FAR_BETTER = 4
"""Another reading fits far better if it has this many times fewer bad rows."""


class Settler:
    """Settles what a reading leaves open.

    Args:
        first: The file's first rows.
        read_again: Gives all its rows. It is called at most once, and only if they are needed.
        board: That of its positions.
    """

    def __init__(self, first: Records, read_again: Callable[[], Iterator[Records]], board: Board) -> None:
        self._first = first
        self._glance = Glance(first, board)
        self._read_again = read_again
        self._name = first.source_name

    @cached_property
    def sample(self) -> Records:
        """Rows from all through the file."""
        return sample_of(self._read_again(), SAMPLE_ROWS)

    def settle(self, given: Reading) -> Reading:
        """The one reading that the rows single out. If none is, it raises InputError, naming the options to give."""
        settled = self._settled(given)
        return replace(settled, layout=settled.layout or self._first.layout)

    def _settled(self, given: Reading) -> Reading:
        if given.cells:
            return self._of_boards([given], given)
        if given.column is None and given.layout != "log":
            by_cells = self._of_cell_columns(given)
            if by_cells:
                return by_cells
        place = settle_column(self._glance, given)
        if place.layout != "log" and count_boards(boards_in(self._glance.rows, place)):
            return self._of_boards([place], given)
        place = replace(place, encoding=None, symbols=None, turn=None)
        check_holds_moves(self._glance, place)
        return place

    def add_to_sample(self, bad_rows: Records) -> None:
        """Few boards show who is to move, so those that are found bad may be all the evidence there is."""
        if len(self.sample) >= SAMPLE_ROWS:  # or else it is the whole file
            known = set(self.sample.numbers)
            new_rows = [row for row, number in enumerate(bad_rows.numbers) if number not in known]
            self.sample = self.sample.followed_by(bad_rows.part(new_rows))

    def far_better_than(self, settled: Reading) -> str | None:
        """For a file with a bad row: in words, a reading that fits it far better, if there is one."""
        misfits, rows = self._misfits(settled)
        for other in self._other_readings(settled):
            others_misfits, others_rows = self._misfits(other)
            is_sure = misfits - others_misfits >= SURE_MARGIN or 2 * misfits > rows
            fits_nearly_all = others_misfits <= (1 - NEARLY_ALL) * others_rows
            if is_sure and fits_nearly_all and others_rows == rows and _FAR_BETTER * others_misfits < misfits:
                as_read = f"{rows - misfits:,} are legal as read"
                return f"Of {rows:,} rows tried, {as_read}, and {rows - others_misfits:,} with {other}"
        return None

    def _other_readings(self, settled: Reading) -> Iterator[Reading]:
        unaided = Reading(settled.game, encoding_flag=settled.encoding_flag, first_word=settled.first_word)
        same_place = replace(unaided, column=settled.column, cells=settled.cells)
        for reading in (unaided, same_place):
            with suppress(InputError):
                yield self.settle(reading)
        for name in self._glance.columns_of_games(unaided):
            yield in_column(self._glance, unaided, name)

    def _misfits(self, reading: Reading) -> tuple[int, int]:
        """The bad rows, and all that were tried. Those of a log make sense only in their own order."""
        rows = self._first if reading.layout == "log" else self.sample
        return len(tried(rows, reading).faults), len(rows)

    def _of_boards(self, places: list[Reading], given: Reading) -> Reading:
        return self._with_turn(best_layout(self.sample, places), given)

    def _with_turn(self, layout: Trial, given: Reading) -> Reading:
        board_count = count_boards(boards_in(self.sample, layout.reading))
        is_guessed = given.encoding is None
        if is_guessed and 2 * layout.fits.sum() < board_count:
            faults = tried(self.sample, layout.reading).faults
            raise InputError(
                f"{self._name}: no reading makes even half of its boards legal positions. With {layout.reading},"
                f" {self.sample.place(min(faults)).removeprefix(f'{self._name}, ')}: {faults[min(faults)]}."
                f" Give --board if they are of another size, or name their layout with {given.encoding_flag}"
            )
        return settle_turn(self.sample, layout, given)

    def _of_cell_columns(self, given: Reading) -> Reading | None:
        """A board's worth of columns is never passed over, unless another column has the same positions."""
        if len(self._first.columns) < given.board.cells:
            return None
        runs = cell_columns.cell_runs(self.sample, given)
        if not runs:
            return None
        stated = self._stated_positions(given)
        if stated and all(len(run) >= 2 * given.board.cells for run in runs):  # they are its planes, or its features
            return None
        windows = [window for run in runs for window in cell_columns.windows_in(run, self.sample, given)]
        places = [replace(given, cells=cell_columns.as_option(window)) for window in windows]
        if stated and any(self._has_as_many_stones(stated, place) for place in places):
            return None
        layout = best_layout(self.sample, places)
        return None if stated and not layout.fits.any() else self._with_turn(layout, given)

    def _stated_positions(self, given: Reading) -> Reading | None:
        """The column that is named for positions, if it has more than single moves."""
        for name in columns_named(list(self._first.columns), (*MOVE_NAMES, *BOARD_NAMES)):
            if not self._glance.has_single_moves(name):
                return in_column(self._glance, given, name)
        return None

    def _has_as_many_stones(self, stated: Reading, place: Reading) -> bool:
        if count_boards(boards_in(self._glance.rows, stated)):
            return True
        games, faults = tried(self._glance.rows, stated)
        if 2 * len(faults) > len(self._glance.rows):
            return False
        symbols = np.array([list(map(plain_symbol, board.cells)) for board in boards_in(self._glance.rows, place)])
        stones_by_blank = ((symbols != blank).sum(axis=1) for blank in np.unique(symbols))
        return any(2 * np.count_nonzero(stones == games.plies) > len(games) for stones in stones_by_blank)
