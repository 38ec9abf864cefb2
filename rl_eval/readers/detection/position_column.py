"""The one column that holds a file's positions, or the moves of its log."""

import math
import statistics
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.readers.checking import Checked, Checker, boards_in
from c4oracle.rl_eval.readers.column_names import (
    BOARD_NAMES,
    COLUMN_NAMES,
    MOVE_NAMES,
    ONE_MOVE_NAMES,
    RESULT_NAMES,
    ZERO_BASED_NAMES,
    columns_named,
    find_column,
    plain_name,
    unclear_column,
)
from c4oracle.rl_eval.readers.detection.cell_columns import stray_cell
from c4oracle.rl_eval.readers.detection.legality import SURE_MARGIN
from c4oracle.rl_eval.readers.move_logs import Log
from c4oracle.rl_eval.readers.notation import is_link, is_one_move
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Records, listed, sample_of
from c4oracle.rl_eval.readers.symbols import count_symbols, plain_symbol
from c4oracle.solver import Board, InputError, PositionError
from c4oracle.solver.common.arrays import NO_ACTION
from c4oracle.solver.common.text import quoted

# What each column of a file holds, by a look at its first rows.

NEARLY_ALL = 0.9
_GLANCE_ROWS = 100
_SHORTEST_TELLING_GAME = 3
"""A score or a label is often a legal game of one or two moves."""
_NO_MOVE = ("", "-1")


def tried(rows: Records, reading: Reading) -> Checked:
    """A fault that would stop the whole file is every row's."""
    try:
        return Checker(reading).check(rows)
    except InputError as error:
        return Checked(Games.start(reading.game, len(rows)), dict.fromkeys(range(len(rows)), str(error)))


class Glance:
    """`first` is the file's first batch, and `rows` a few from it, for the tests that take long."""

    def __init__(self, first: Records, board: Board) -> None:
        self.board = board
        self.first = first
        self.rows = sample_of([first], _GLANCE_ROWS)
        self.names = list(first.columns)

    def symbols_in(self, name: str) -> set[str]:
        return set(count_symbols(listed(self.first.columns[name])))

    def has_single_moves(self, name: str) -> bool:
        """Whether nearly every cell is one move, or none."""
        cells = listed(self.rows.columns[name])
        count = sum(is_one_move(cell, self.board) or plain_symbol(cell) in _NO_MOVE for cell in cells)
        return bool(count >= NEARLY_ALL * len(cells))

    def has_row_numbers(self, name: str) -> bool:
        """Whether three or more cells count up from 0 or 1."""
        cells = [plain_symbol(cell) for cell in listed(self.first.columns[name][:_GLANCE_ROWS])]
        counting = [str(number) for number in range(len(cells) + 1)]
        return len(cells) > 2 and cells in (counting[:-1], counting[1:])

    def self_evident_columns(self, given: Reading) -> list[str]:
        """Those of boards or of links, which could be nothing else; and those of games that are named so."""
        return [
            name
            for name in self.names
            if self._is_named_for_its_games(name) or self._has_links(name) or self._has_boards(name, given)
        ]

    def columns_of_games(self, given: Reading) -> list[str]:
        """Those in which nearly every cell is a legal game, and most are too long to be one by chance."""
        readings = [Reading(given.game, zero_based=zero_based, real_zeros=True) for zero_based in (False, True)]
        return [name for name in self.names if any(self._has_games(replace(each, column=name)) for each in readings)]

    def _is_named_for_its_games(self, name: str) -> bool:
        return plain_name(name) in MOVE_NAMES and not self.has_single_moves(name)

    def _has_links(self, name: str) -> bool:
        cells = listed(self.rows.columns[name])
        return 2 * sum(isinstance(cell, str) and is_link(cell) for cell in cells) > len(cells)

    def _has_boards(self, name: str, given: Reading) -> bool:
        boards = boards_in(self.rows, replace(given, column=name))
        if isinstance(boards, np.ndarray):
            return math.prod(boards.shape[1:]) % given.board.cells == 0
        return 2 * sum(len(board.cells) >= given.board.cells for board in boards) > len(boards)

    def _has_games(self, reading: Reading) -> bool:
        games, faults = tried(replace(self.rows, faults={}), reading)
        fits = len(faults) <= (1 - NEARLY_ALL) * len(self.rows)
        return fits and statistics.median(games.plies.tolist()) >= _SHORTEST_TELLING_GAME


# Choosing the column.


def settle_column(glance: Glance, given: Reading) -> Reading:
    """The reading with its column, and as a log if it is one. Raises InputError if that is not clear."""
    log_column = _log_column(glance, given)
    name = _position_column(glance, given) if log_column is None else log_column
    if plain_name(name) in COLUMN_NAMES and not given.board.gravity and given.column is None:
        raise InputError(
            f"{glance.first.source_name}: on {given.board} a move is a cell, which {quoted(name)} alone does not give."
            f" Write cells such as b2 under `move`; or, if it holds whole moves, give --column {name}"
        )
    reading = in_column(glance, given, name)
    return reading if log_column is None else replace(reading, layout="log")


def in_column(glance: Glance, given: Reading, name: str) -> Reading:
    """The reading of one column, which its name may make 0-based."""
    is_named_so = plain_name(name) in ZERO_BASED_NAMES
    if is_named_so and plain_name(name) in ONE_MOVE_NAMES:  # a log's `action` is so less surely
        symbols = glance.symbols_in(name)
        is_named_so = "0" in symbols or str(given.game.num_actions) not in symbols
    return replace(given, column=name or None, zero_based=given.zero_based or is_named_so)


def _log_column(glance: Glance, given: Reading) -> str | None:
    names = glance.names
    where = glance.first.source_name
    is_chosen = given.column is not None or len(names) == 1
    if is_chosen:
        candidates = [names[find_column(names, given.column, where) or 0]]
    else:
        named = columns_named(names, (*ONE_MOVE_NAMES, *MOVE_NAMES))
        candidates = [name for name in named if glance.has_single_moves(name)]
    if given.layout == "log":
        if not candidates:
            raise unclear_column(names, where)
        return candidates[0]

    if given.layout in ("table", "moves") or not candidates:
        return None
    name = candidates[0]
    has_moves = glance.has_single_moves(name) and glance.symbols_in(name) != {""}
    has_rival = given.column is None and glance.self_evident_columns(given)
    if not has_moves or has_rival or not Log(glance.first, name, glance.board).is_evident:
        return None
    if plain_name(name) in MOVE_NAMES:  # such a name is for whole games, however short
        _refuse_repeated_moves(glance, name)
        return None
    return name


def _position_column(glance: Glance, given: Reading) -> str:
    where = glance.first.source_name
    if given.column is not None:
        return glance.names[find_column(glance.names, given.column, where) or 0]
    evident = glance.self_evident_columns(given)
    candidates = _candidates(glance, evident)
    index = find_column(candidates, None, where)
    if index is not None:
        name = candidates[index]
    elif len(evident) > 1:
        raise unclear_column(evident, where)
    else:
        name = evident[0] if evident else _column_of_last_resort(glance, candidates)
    if name not in evident and plain_name(name) not in MOVE_NAMES:
        _check_holds_games(glance, name, given)
    return name


def _candidates(glance: Glance, evident: list[str]) -> list[str]:
    """The columns among which the names are to choose. Single moves are positions only if nothing else is."""
    stated = columns_named(glance.names, MOVE_NAMES)
    if evident and not stated:
        return evident
    longer = [name for name in glance.names if name in stated or not glance.has_single_moves(name)]
    return longer or columns_named(glance.names, ONE_MOVE_NAMES)[:1] or glance.names


def _column_of_last_resort(glance: Glance, candidates: list[str]) -> str:
    names = glance.names
    if len(candidates) == 1 and plain_name(candidates[0]) in ONE_MOVE_NAMES:
        return candidates[0]
    if WHOLE_ROW in names:
        return WHOLE_ROW
    if len(names) == 1 or not glance.first.has_header:
        return names[0]
    index = find_column(names, None, glance.first.source_name)
    if index is None:
        is_wide = len(names) >= glance.board.cells and stray_cell(glance.rows)
        raise _not_in_three_symbols(glance) if is_wide else unclear_column(names, glance.first.source_name)
    return names[index]


def _not_in_three_symbols(glance: Glance) -> InputError:
    return InputError(
        f"{stray_cell(glance.rows) or glance.first.source_name}: there are enough columns for a board, but not in three"
        " symbols. Name its cells with --cells FIRST-LAST, or a column of positions with --column"
    )


def _check_holds_games(glance: Glance, name: str, given: Reading) -> None:
    """Row numbers and single moves are legal games too, so the rules cannot refuse them."""
    where = glance.first.source_name
    are_row_numbers = glance.has_row_numbers(name)
    are_single_moves = glance.has_single_moves(name)
    if not (are_row_numbers or are_single_moves):
        return
    if len(glance.names) >= given.board.cells:
        raise _not_in_three_symbols(glance)
    others = [other for other in glance.columns_of_games(given) if other != name]
    if others:
        what = "row numbers" if are_row_numbers else "single moves or labels"
        raise InputError(
            f"{where}: {quoted(name)} looks like {what}, and {quoted(others[0])} like games;"
            " say which holds the positions with --column"
        )
    if are_single_moves and given.layout is None:
        _refuse_repeated_moves(glance, name)


def _refuse_repeated_moves(glance: Glance, name: str) -> None:
    """A list of openings has each first move once."""
    moves = [symbol for symbol in map(plain_symbol, listed(glance.first.columns[name])) if symbol]
    if len(moves) > max(len(set(moves)), SURE_MARGIN):
        raise InputError(
            f"{glance.first.source_name} has one move on each row. Give --layout log if they follow one another,"
            " or --layout table if each is a game of its own"
        )


def check_holds_moves(glance: Glance, place: Reading) -> None:
    """For the column that was chosen, where it holds no board. Raises InputError if its rows are not whole games."""
    games, faults = tried(glance.rows, place)
    name = place.column or WHOLE_ROW
    if plain_name(name) in (*BOARD_NAMES, "state", "states") and len(faults) == len(games):
        if name not in glance.columns_of_games(place):
            raise PositionError(
                f"{glance.rows.place(0)}: {quoted(name)} holds boards in no form that is read. A board is a string, a"
                f" list or rows of its {place.board.cells} cells in three symbols, such as . X O or 0 1 2; or two"
                f" planes of 0 and 1. As moves, {faults[0]}"
            )
    elif place.layout is None and not games.finished.any() and _are_meant_as_finished(glance, place):
        raise InputError(
            f"{glance.first.source_name}: each row has a result, yet none is a finished game. If a row has only one"
            " player's moves, write both players' in turn. If each is a position, give --layout table"
        )


def _are_meant_as_finished(glance: Glance, place: Reading) -> bool:
    """Whether rows with a result have a column for each ply, or make a finished game of each pair."""
    if glance.first.layout != "table" or not columns_named(glance.names, RESULT_NAMES):
        return False
    games, faults = tried(glance.first.part(list(range(min(len(glance.first), _GLANCE_ROWS)))), place)
    if 2 * len(faults) > len(games):
        return False
    if place.column is None:
        return True
    pairs = games.histories[: len(games) // 2 * 2].reshape(-1, 2, place.game.max_plies)
    finished = np.zeros(len(pairs), np.bool_)
    for order in (pairs, pairs[:, ::-1]):
        in_turn = order.swapaxes(1, 2).reshape(len(pairs), -1)
        states, is_legal = place.game.replay(in_turn[:, : place.game.max_plies])
        uses_all = place.game.plies(states) == (in_turn != NO_ACTION).sum(axis=1)
        finished |= is_legal & uses_all & place.game.finished(states)
    return len(pairs) > 1 and bool(finished.mean() >= NEARLY_ALL)
