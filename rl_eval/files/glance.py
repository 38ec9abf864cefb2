"""What each column of a file holds, by a look at its first rows."""

import math
import statistics
from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.files.checking import Checked, Checker, boards_in
from c4oracle.rl_eval.files.columns import MOVE_NAMES, plain_name
from c4oracle.rl_eval.files.notation import is_link, is_one_move
from c4oracle.rl_eval.files.options import Reading
from c4oracle.rl_eval.files.records import Records, listed, sample_of
from c4oracle.rl_eval.files.symbols import count_symbols, plain_symbol
from c4oracle.solver import Board, InputError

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
        self._board = board
        self.first = first
        self.rows = sample_of([first], _GLANCE_ROWS)
        self.names = list(first.columns)

    def symbols_in(self, name: str) -> set[str]:
        return set(count_symbols(listed(self.first.columns[name])))

    def has_single_moves(self, name: str) -> bool:
        """Whether nearly every cell is one move, or none."""
        cells = listed(self.rows.columns[name])
        count = sum(is_one_move(cell, self._board) or plain_symbol(cell) in _NO_MOVE for cell in cells)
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
