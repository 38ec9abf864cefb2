"""A dense or derived ply in memory: a score for each slot, decoded a block at a time as look-ups need them."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from c4oracle.db.errors import DamageError
from c4oracle.db.format import dense
from c4oracle.db.format.dense import TO_DERIVE
from c4oracle.db.format.layers import Layer
from c4oracle.db.format.slots import slots_of
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Scores, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

Reader: TypeAlias = Callable[[str], bytes]
"""Gives the bytes of a block, by its name."""

_KEYS_AT_ONCE = 1 << 14  # the arrays of so many stay in the CPU's cache


class WholePly:
    """Threads may share it: a block is marked as decoded only once it is, and a slot only ever gets its one score.

    Args:
        board: The board size.
        ply: The stones on the board.
        layer: Its blocks.
        next_ply: For a derived ply, the one that its scores follow from.
    """

    def __init__(self, board: Board, ply: int, layer: Layer, next_ply: "WholePly | None") -> None:
        self.layer = layer
        self.slots = slots_of(board, ply)
        self._next_ply = next_ply
        self._shapes_by_block = dense.shapes_by_block(self.slots)
        if [entry.first for entry in layer] != [shapes.start for shapes in self._shapes_by_block]:
            raise DamageError(f"the blocks of ply {ply} do not match the manifest")
        self._slots_per_block = self._shapes_by_block[0].stop * len(self.slots.colourings)
        self._is_decoded = bytearray(len(layer))
        self._scores = np.empty(self.slots.shape_count * len(self.slots.colourings), np.int8)  # takes memory as used
        self._scores_view = self._scores.data

    def scores_of(self, keys: Keys, read: Reader) -> Scores:
        """The score of each key, folded or not, and NO_SCORE for one that is no unfinished position."""
        scores = np.empty(len(keys), np.int8)
        for rows in slices(len(keys), _KEYS_AT_ONCE):
            scores[rows] = self._scores_of(keys[rows], bitboards.filled(self.slots.board, keys[rows]), read)
        return scores

    def score_of(self, key: int, occupied: int, read: Reader) -> int:
        """`scores_of` for one key, whose filled cells are `occupied`."""
        slot = self.slots.of_key(key, occupied)
        block = slot // self._slots_per_block
        if not self._is_decoded[block]:
            self._decode(block, read)
        score = self._scores_view[slot]
        if score == TO_DERIVE:
            score = self._scores_view[slot] = self._derived_score(key, occupied, read)
        return score

    def _scores_of(self, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
        slots = self.slots.of_keys(keys, occupied)
        self._decode_all(slots, read)
        scores = self._scores.take(slots)
        if self._next_ply is not None:
            rows = np.flatnonzero(scores == TO_DERIVE)
            scores[rows] = self._scores[slots[rows]] = self._derived_scores(keys[rows], occupied[rows], read)
        return scores

    def _decode_all(self, slots: Integers, read: Reader) -> None:
        if all(self._is_decoded):
            return
        for block in np.flatnonzero(np.bincount(slots // self._slots_per_block)).tolist():
            if not self._is_decoded[block]:
                self._decode(block, read)

    def _decode(self, block: int, read: Reader) -> None:
        data = read(self.layer[block].checksum)
        scores = dense.decode(self.slots, self._shapes_by_block[block], data, self._next_ply is not None)
        start = block * self._slots_per_block
        self._scores[start : start + scores.size] = scores.ravel()
        self._is_decoded[block] = True

    # One step of negamax. The mover cannot win at once, so every child is an unfinished position of the next ply.

    def _derived_scores(self, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
        assert self._next_ply is not None
        board = self.slots.board
        lowest = np.full(len(keys), MAX_SCORE, np.int8)
        for action in range(board.width):
            stones = (occupied + board.bottom) & board.column(action)
            rows = np.flatnonzero(stones)
            children = bitboards.with_stone(board, keys[rows], occupied[rows], stones[rows])
            child_scores = self._next_ply._scores_of(children, occupied[rows] | stones[rows], read)
            lowest[rows] = np.minimum(lowest[rows], child_scores)
        return -lowest  # NO_SCORE is its own negative in eight bits

    def _derived_score(self, key: int, occupied: int, read: Reader) -> int:
        assert self._next_ply is not None
        board = self.slots.board
        passed = bitboards.with_stone(board, key, occupied, 0)
        playable = (occupied + board.bottom) & board.area
        lowest = MAX_SCORE
        while playable:
            stone = playable & -playable
            playable ^= stone
            lowest = min(lowest, self._next_ply.score_of(passed + stone, occupied | stone, read))
        return lowest if lowest == NO_SCORE else -lowest
