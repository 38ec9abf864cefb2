"""A whole ply of signs in memory. Its blocks are read, and its shapes indexed, as look-ups need them."""

import numpy as np

from c4oracle.db.errors import DamageError
from c4oracle.db.format import signs
from c4oracle.db.format.layers import Layer
from c4oracle.db.format.lines import WORD_BITS, words_per_row
from c4oracle.db.format.signs import SIGNS_IN_BYTE, SIGNS_PER_BYTE
from c4oracle.db.format.slots import slots_of
from c4oracle.db.format.whole_plies import (
    KEYS_AT_ONCE,
    KeylessPly,
    Reader,
    check_blocks,
    derived_score,
    derived_scores,
    untouched_memory,
)
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Scores, distinct, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys
from c4oracle.solver.scores import NO_SCORE

_WIN = 1
_SHAPES_AT_ONCE = 32  # their working arrays stay in the CPU's cache


class SignPly:
    """A KeylessPly. Threads may share it: a block or a shape is marked as ready only once it is.

    Args:
        board: The board size.
        ply: The stones on the board.
        layer: Its blocks.
        next_ply: For a derived ply, the one that its signs follow from.
    """

    def __init__(self, board: Board, ply: int, layer: Layer, next_ply: KeylessPly | None) -> None:
        self.layer = layer
        self.slots = slots = slots_of(board, ply)
        self._next_ply = next_ply
        self._shapes_by_block = signs.shapes_by_block(slots)
        check_blocks(ply, layer, self._shapes_by_block)
        self._shapes_per_block = self._shapes_by_block[0].stop
        self._bytes_per_block = -(-self._shapes_per_block * len(slots.colourings) // SIGNS_PER_BYTE)
        words = words_per_row(slots)

        # What a block gives, once it is read.
        self._is_read = np.zeros(len(layer), np.bool_)
        self._playable = untouched_memory((slots.shape_count, words), np.uint64)
        """At the first shape of each family in each block."""
        self._first_of_family = np.zeros(slots.shape_count, np.int64)
        self._first_sign = np.zeros(slots.shape_count, np.int64)
        self._counts = np.zeros(slots.shape_count, np.int64)
        self._signs = untouched_memory((len(layer) * self._bytes_per_block,), np.uint8)

        # What the rules give, once a shape is indexed.
        self._is_indexed = np.zeros(slots.shape_count, np.bool_)
        self._has_sign = untouched_memory((slots.shape_count, words), np.uint64)
        self._signs_before = untouched_memory((slots.shape_count, words), np.uint16)
        """For each word of `_has_sign`: the bits in the shape's earlier words."""

    def scores_of(self, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
        scores = np.empty(len(keys), np.int8)
        for part in slices(len(keys), KEYS_AT_ONCE):
            scores[part] = self._scores_of(keys[part], occupied[part], read)
        return scores

    def _scores_of(self, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
        board = self.slots.board
        shapes, ranks = np.divmod(self.slots.of_keys(keys, occupied), len(self.slots.colourings))
        blocks = shapes // self._shapes_per_block
        for block in distinct(blocks[~self._is_read[blocks]]).tolist():
            self._read(block, read)
        words, bits = np.divmod(ranks, WORD_BITS)
        slot_bits = np.uint64(1) << bits.astype(np.uint64)
        mover = keys & occupied
        is_playable = (self._playable[self._first_of_family[shapes], words] & slot_bits) != 0
        has_line = bitboards.has_four(board, mover) | bitboards.has_four(board, mover ^ occupied)
        can_win = (bitboards.threats(board, mover, occupied) & (occupied + board.bottom)) != 0
        scores = np.where(is_playable & ~has_line, np.int8(_WIN), np.int8(NO_SCORE))
        rows = np.flatnonzero((scores == _WIN) & ~can_win)
        if self._next_ply is not None:
            scores[rows] = derived_scores(self._next_ply, keys[rows], occupied[rows], read)
            return scores

        shapes = shapes[rows]
        words = words[rows]
        self._index(distinct(shapes[~self._is_indexed[shapes]]))
        before_in_word = np.bitwise_count(self._has_sign[shapes, words] & (slot_bits[rows] - 1))
        places = self._first_sign[shapes] + self._signs_before[shapes, words] + before_in_word
        octets, digits = np.divmod(places, SIGNS_PER_BYTE)
        scores[rows] = SIGNS_IN_BYTE[self._signs[octets], digits]
        return scores

    def score_of(self, key: int, occupied: int, read: Reader) -> int:
        board = self.slots.board
        shape, rank = divmod(self.slots.of_key(key, occupied), len(self.slots.colourings))
        if not self._is_read[shape // self._shapes_per_block]:
            self._read(shape // self._shapes_per_block, read)
        word, bit = divmod(rank, WORD_BITS)
        mover = key & occupied
        is_playable = self._playable.item(self._first_of_family.item(shape), word) >> bit & 1
        if not is_playable or bitboards.has_four(board, mover) or bitboards.has_four(board, mover ^ occupied):
            return NO_SCORE
        if bitboards.threats(board, mover, occupied) & (occupied + board.bottom):
            return _WIN
        if self._next_ply is not None:
            return derived_score(self._next_ply, key, occupied, read, best=_WIN)

        if not self._is_indexed[shape]:
            self._index(np.array([shape]))
        before_in_word = (self._has_sign.item(shape, word) & ((1 << bit) - 1)).bit_count()
        place = self._first_sign.item(shape) + self._signs_before.item(shape, word) + before_in_word
        octet, digit = divmod(place, SIGNS_PER_BYTE)
        return int(SIGNS_IN_BYTE.item(self._signs.item(octet), digit))

    def _read(self, block: int, read: Reader) -> None:
        shapes = self._shapes_by_block[block]
        starts_family = signs.starts_family(self.slots, shapes)
        firsts = shapes.start + np.flatnonzero(starts_family)
        unzipped = signs.unzip(self.slots, shapes, len(firsts), read(self.layer[block].checksum))
        start = block * self._bytes_per_block
        self._playable[firsts] = unzipped.playable
        self._first_of_family[shapes] = firsts[starts_family.cumsum() - 1]
        self._counts[shapes] = unzipped.counts
        self._first_sign[shapes] = SIGNS_PER_BYTE * start + self._counts[shapes].cumsum() - self._counts[shapes]
        self._signs[start : start + len(unzipped.signs)] = unzipped.signs
        self._is_read[block] = True

    def _index(self, all_shapes: Integers) -> None:
        for part in slices(len(all_shapes), _SHAPES_AT_ONCE):
            shapes = all_shapes[part]
            has_sign = signs.needs_sign(self.slots, shapes, self._playable[self._first_of_family[shapes]])
            in_word = np.bitwise_count(has_sign)
            so_far = in_word.cumsum(axis=1, dtype=np.uint16)
            if (so_far[:, -1] != self._counts[shapes]).any():
                raise DamageError("a block is malformed")
            self._has_sign[shapes] = has_sign
            self._signs_before[shapes] = so_far - in_word
            self._is_indexed[shapes] = True
