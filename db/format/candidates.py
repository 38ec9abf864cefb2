"""Every board of one ply in key order, whether or not a game reaches it: a dense ply has no keys to scan."""

import math
from collections.abc import Iterator

import numpy as np

from c4oracle.solver.board import Board
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys

_LISTED_AT_ONCE = 1 << 15


def candidate_keys(board: Board, ply: int) -> Iterator[Keys]:
    """The folded keys with the right number of stones for each player, in rising order and in parts."""
    held: list[Keys] = []
    held_count = 0
    for keys in _Lister(board).parts(0, board.width, ply, ply // 2):
        held.append(keys)
        held_count += len(keys)
        if held_count >= _LISTED_AT_ONCE:
            yield _folded_only(board, held)
            held = []
            held_count = 0
    if held:
        yield _folded_only(board, held)


def _folded_only(board: Board, parts: list[Keys]) -> Keys:
    keys = np.concatenate(parts)
    return keys[keys <= bitboards.mirrored(board, keys)]


class _Lister:
    """Lists the ways to fill the first few columns with so many stones, of which so many are the mover's."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self._lists: dict[tuple[int, int, int], Keys] = {}
        self._piles = [np.ones(1, np.int64)]
        """By columns and stones: the ways to pile them up."""
        for _ in range(board.width):
            self._piles.append(np.convolve(self._piles[-1], np.ones(board.height + 1, np.int64)))

    def parts(self, later_columns: int, columns: int, stones: int, movers: int) -> Iterator[Keys]:
        """Each way, joined to the bits of the later columns."""
        if self._piles[columns][stones] * math.comb(stones, movers) <= _LISTED_AT_ONCE:
            yield later_columns | self._listed(columns, stones, movers)
            return
        for last_column, stones_left, movers_left in self._last_columns(columns, stones, movers):
            yield from self.parts(later_columns | last_column, columns - 1, stones_left, movers_left)

    def _listed(self, columns: int, stones: int, movers: int) -> Keys:
        if not columns:
            return np.zeros(1, np.int64)
        if (columns, stones, movers) not in self._lists:
            self._lists[columns, stones, movers] = np.concatenate(
                [
                    last_column | self._listed(columns - 1, stones_left, movers_left)
                    for last_column, stones_left, movers_left in self._last_columns(columns, stones, movers)
                ]
            )
        return self._lists[columns, stones, movers]

    def _last_columns(self, columns: int, stones: int, movers: int) -> Iterator[tuple[int, int, int]]:
        """The bits of each last column that the others can go with, rising; and the stones and movers left for them."""
        board = self._board
        for code in range(1, 2 << min(board.height, stones)):
            stones_left = stones - (code.bit_length() - 1)
            movers_left = movers - (code.bit_count() - 1)
            if 0 <= movers_left <= stones_left <= (columns - 1) * board.height:
                yield code << ((columns - 1) * board.stride), stones_left, movers_left
