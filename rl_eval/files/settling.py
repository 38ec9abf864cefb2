"""Where a file's positions are: from what its columns are named, and from what they hold."""

import math
import statistics
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from c4oracle.rl_eval.files import cell_columns
from c4oracle.rl_eval.files.board_layouts import best_layout
from c4oracle.rl_eval.files.checking import Checked, Checker, boards_in, count_boards
from c4oracle.rl_eval.files.columns import (
    BOARD_NAMES,
    MOVE_NAMES,
    ONE_MOVE_NAMES,
    ZERO_BASED_NAMES,
    columns_named,
    find_column,
    plain_name,
    unclear_column,
)
from c4oracle.rl_eval.files.evidence import SURE_MARGIN, Trial
from c4oracle.rl_eval.files.logs import Log
from c4oracle.rl_eval.files.notation import is_link, is_one_move
from c4oracle.rl_eval.files.options import Reading
from c4oracle.rl_eval.files.records import WHOLE_ROW, Records, listed, sample_of
from c4oracle.rl_eval.files.symbols import count_symbols, plain_symbol
from c4oracle.rl_eval.files.turns import settle_turn
from c4oracle.solver import InputError
from c4oracle.solver.common.text import quoted

SAMPLE_ROWS = 1000
_GLANCE_ROWS = 100
_SHORTEST_TELLING_GAME = 3
"""A score or a label is often a legal game of one or two moves."""
_NEARLY_ALL = 0.9
_FAR_BETTER = 4
"""Another reading fits far better if it has this many times fewer bad rows."""


class Settler:
    """Settles what a reading leaves open.

    Args:
        first: The file's first rows.
        read_again: Gives all its rows. It is called at most once, and only if they are needed.
    """

    def __init__(self, first: Records, read_again: Callable[[], Iterator[Records]]) -> None:
        self._first = first
        self._glance = sample_of([first], _GLANCE_ROWS)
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
        log = self._of_a_log(given)
        if log:
            return log
        place = self._in_column(given, self._position_column(given))
        if count_boards(boards_in(self._glance, place)):
            return self._of_boards([place], given)
        return replace(place, encoding=None, symbols=None, turn=None)

    def add_to_sample(self, bad_rows: Records) -> None:
        """Few boards show who is to move, so those that are found bad may be all the evidence there is."""
        if len(self.sample) >= SAMPLE_ROWS:  # or else it is the whole file
            known = set(self.sample.numbers)
            new_rows = [row for row, number in enumerate(bad_rows.numbers) if number not in known]
            self.sample = self.sample.followed_by(bad_rows.part(new_rows))

    def far_better_than(self, settled: Reading) -> str | None:
        """For a file with a bad row: in words, a reading that fits it far better, if there is one."""
        misfits = len(self._tried(self.sample, settled).faults)
        for other in self._other_readings(settled):
            others_misfits = len(self._tried(self.sample, other).faults)
            is_sure = misfits - others_misfits >= SURE_MARGIN or 2 * misfits > len(self.sample)
            fits_nearly_all = others_misfits <= (1 - _NEARLY_ALL) * len(self.sample)
            if is_sure and fits_nearly_all and _FAR_BETTER * others_misfits < misfits:
                fitting = [f"{len(self.sample) - count:,}" for count in (misfits, others_misfits)]
                return (
                    f"Of {len(self.sample):,} rows tried, {fitting[0]} are legal as read, and {fitting[1]} with {other}"
                )
        return None

    def _other_readings(self, settled: Reading) -> Iterator[Reading]:
        unaided = Reading(settled.game, encoding_flag=settled.encoding_flag, first_word=settled.first_word)
        same_place = replace(unaided, column=settled.column, cells=settled.cells)
        for reading in (unaided, same_place):
            with suppress(InputError):
                yield self.settle(reading)
        for name in self._columns_of_games(unaided):
            yield self._in_column(unaided, name)

    def _tried(self, rows: Records, reading: Reading) -> Checked:
        """The rows of a log make sense only in their own order."""
        rows = self._first if reading.layout == "log" else rows
        try:
            return Checker(reading).check(rows)
        except InputError as error:
            return Checked(Checker(reading).check(rows.part([])).games, dict.fromkeys(range(len(rows)), str(error)))

    # Boards.

    def _of_boards(self, places: list[Reading], given: Reading) -> Reading:
        return self._with_turn(best_layout(self.sample, places), given)

    def _with_turn(self, layout: Trial, given: Reading) -> Reading:
        board_count = count_boards(boards_in(self.sample, layout.reading))
        is_guessed = given.encoding is None
        if is_guessed and 2 * layout.fits.sum() < board_count:
            faults = self._tried(self.sample, layout.reading).faults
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
            if not self._has_single_moves(name):
                return self._in_column(given, name)
        return None

    def _has_as_many_stones(self, stated: Reading, place: Reading) -> bool:
        if count_boards(boards_in(self._glance, stated)):
            return True
        games, faults = self._tried(self._glance, stated)
        if 2 * len(faults) > len(self._glance):
            return False
        symbols = np.array([list(map(plain_symbol, board.cells)) for board in boards_in(self._glance, place)])
        stones_by_blank = ((symbols != blank).sum(axis=1) for blank in np.unique(symbols))
        return any(2 * np.count_nonzero(stones == games.plies) > len(games) for stones in stones_by_blank)

    # Logs.

    def _of_a_log(self, given: Reading) -> Reading | None:
        names = list(self._first.columns)
        if given.column is not None or len(names) == 1:
            candidates = [names[find_column(names, given.column, self._name) or 0]]
        else:
            candidates = columns_named(names, (*ONE_MOVE_NAMES, *MOVE_NAMES))
        candidates = [name for name in candidates if self._has_single_moves(name) and self._symbols_in(name) - {""}]
        if given.layout == "log":
            if not candidates and given.column is None:
                raise unclear_column(names, self._name)
            return self._in_column(given, candidates[0] if candidates else self._position_column(given))
        if (
            not candidates
            or given.layout in ("table", "moves")
            or (given.column is None and self._self_evident_columns(given))
        ):
            return None
        log = replace(self._in_column(given, candidates[0]), layout="log")
        return log if Log(self._first, candidates[0]).is_evident else None

    # One column.

    def _in_column(self, given: Reading, name: str) -> Reading:
        zero_based = given.zero_based or plain_name(name) in ZERO_BASED_NAMES
        if plain_name(name) in ONE_MOVE_NAMES and not given.zero_based:  # a log's `action` is 0-based less surely
            symbols = self._symbols_in(name)
            zero_based &= "0" in symbols or given.game.action_names[-1] not in symbols
        return replace(given, column=name or None, zero_based=zero_based)

    def _position_column(self, given: Reading) -> str:
        names = list(self._first.columns)
        if given.column is not None:
            return names[find_column(names, given.column, self._name) or 0]
        evident = self._self_evident_columns(given)
        stated = columns_named(names, MOVE_NAMES)
        if evident and not stated:
            names = evident
        elif len(names) > 1:
            longer = [name for name in names if name in stated or not self._has_single_moves(name)]
            names = longer or columns_named(names, ONE_MOVE_NAMES)[:1] or names
        index = find_column(names, None, self._name)
        if index is None and len(evident) > 1:
            raise unclear_column(evident, self._name)
        name = evident[0] if index is None and evident else self._likeliest_column(names, index)
        if name not in evident:
            self._check_holds_games(name, given)
        return name

    def _likeliest_column(self, candidates: list[str], index: int | None) -> str:
        names = list(self._first.columns)
        if index is not None or (len(candidates) == 1 and plain_name(candidates[0]) in ONE_MOVE_NAMES):
            return candidates[index or 0]
        if WHOLE_ROW in names or len(names) == 1 or not self._first.has_header:
            return WHOLE_ROW if WHOLE_ROW in names else names[0]
        index = find_column(names, None, self._name)
        if index is None:
            raise unclear_column(names, self._name)
        return names[index]

    def _self_evident_columns(self, given: Reading) -> list[str]:
        """Those of boards or of links, which could be nothing else; and those of games that are named so."""
        half = len(self._glance) / 2
        evident = []
        for name, cells in self._glance.columns.items():
            is_named_for_games = plain_name(name) in MOVE_NAMES and not self._has_single_moves(name)
            has_links = sum(isinstance(cell, str) and is_link(cell) for cell in listed(cells)) > half
            if is_named_for_games or has_links or self._holds_boards(name, given):
                evident.append(name)
        return evident

    def _holds_boards(self, name: str, given: Reading) -> bool:
        boards = boards_in(self._glance, replace(given, column=name))
        if isinstance(boards, np.ndarray):
            return math.prod(boards.shape[1:]) % given.board.cells == 0
        return 2 * sum(len(board.cells) >= given.board.cells for board in boards) > len(boards)

    def _check_holds_games(self, name: str, given: Reading) -> None:
        """Row numbers and single moves are legal games too, so the rules cannot refuse them."""
        cells = [plain_symbol(cell) for cell in listed(self._first.columns[name])[:SAMPLE_ROWS]]
        counting = [str(number) for number in range(len(cells) + 1)]
        are_row_numbers = len(cells) > 2 and cells in (counting[:-1], counting[1:])
        are_single_moves = self._has_single_moves(name)
        is_named_for_games = plain_name(name) in MOVE_NAMES
        if is_named_for_games or not (are_row_numbers or are_single_moves):
            return
        if len(self._first.columns) >= given.board.cells:
            raise InputError(
                f"{self._name} has enough columns for a board, but not in three symbols."
                " Name its cells with --cells FIRST-LAST, or a column of positions with --column"
            )
        others = [other for other in self._columns_of_games(given) if other != name]
        if others:
            what = "row numbers" if are_row_numbers else "single moves or labels"
            raise InputError(
                f"{self._name}: {quoted(name)} looks like {what}, and {quoted(others[0])} like games;"
                " say which holds the positions with --column"
            )
        moves = [cell for cell in cells if cell]
        if are_single_moves and len(moves) > max(len(set(moves)), SURE_MARGIN) and given.layout is None:
            raise InputError(
                f"{self._name} has one move on each row. Give --layout log if they make up one game,"
                " or --layout table if each is a game of its own"
            )

    def _symbols_in(self, name: str) -> set[str]:
        return set(count_symbols(listed(self._first.columns[name])))

    def _has_single_moves(self, name: str) -> bool:
        """Whether nearly every cell of a column is one move."""
        cells = listed(self._glance.columns[name])
        count = sum(is_one_move(cell) or plain_symbol(cell) in ("", "-1") for cell in cells)
        return bool(count >= _NEARLY_ALL * len(cells))

    def _columns_of_games(self, given: Reading) -> list[str]:
        """Those in which nearly every cell is a legal game, and most are too long to be one by chance."""
        found = []
        for name in self._glance.columns:
            for zero_based in dict.fromkeys([given.zero_based, True]):
                as_moves = Reading(given.game, column=name, zero_based=zero_based, real_zeros=True)
                games, faults = self._tried(replace(self._glance, faults={}), as_moves)
                fits = len(faults) <= (1 - _NEARLY_ALL) * len(self._glance)
                if fits and statistics.median(games.plies.tolist()) >= _SHORTEST_TELLING_GAME and name not in found:
                    found.append(name)
        return found
