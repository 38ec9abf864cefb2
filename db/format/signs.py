"""The blocks of a whole ply of a weak table: who wins, five positions to a byte. See db/format/README.md.

As in a dense ply, only the positions that the rules do not settle are stored. Unlike there, they stay packed
in memory, and a look-up counts its way to one. A byte for each slot of ply 16 would take 400 MB.
"""

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from c4oracle.db.errors import DamageError
from c4oracle.db.format.blocks import compress, decompress_each
from c4oracle.db.format.dense import (
    KEYS_AT_ONCE,
    Encoded,
    KeylessPly,
    Reader,
    check_blocks,
    count_folded,
    derived_score,
    derived_scores,
    untouched_memory,
)
from c4oracle.db.format.manifest import Layer
from c4oracle.db.format.slots import WORD_BITS, BitSets, Slots, lines_in, packed, slots_of, unpacked, words_per_row
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Mask, Scores, distinct, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys
from c4oracle.solver.scores import NO_SCORE

SIGNS_PER_BYTE = 5
_PLACE_VALUES = 3 ** np.arange(SIGNS_PER_BYTE)
SIGNS_IN_BYTE = (np.arange(256)[:, None] // _PLACE_VALUES % 3 - 1).astype(np.int8)
"""By byte and place in it."""

_SLOTS_PER_BLOCK = 1 << 20  # LMDB wastes half a page on each block, and a first look-up reads a whole one
_HEADER = struct.Struct("<I")  # the bytes in the first frame
_COMPRESSION_LEVEL = 19


class Unzipped(NamedTuple):
    """What is stored of one block's shapes."""

    playable: BitSets
    """A row for each family."""
    counts: NDArray[np.uint32]
    """By shape: its stored signs."""
    signs: NDArray[np.uint8]


def shapes_by_block(slots: Slots) -> list[slice]:
    """The shape numbers of each block."""
    return slices(slots.shape_count, max(_SLOTS_PER_BLOCK // len(slots.colourings), 1))


def starts_family(slots: Slots, shapes: slice) -> Mask:
    """By shape of one block: whether it is the block's first of its family."""
    return np.asarray(np.diff(slots.families[shapes], prepend=-1) != 0)


def needs_sign(slots: Slots, shapes: Integers, playable: BitSets) -> BitSets:
    """The unfinished positions with no win in one."""
    has_line, can_win = lines_in(slots, shapes)
    return playable & ~(has_line | can_win)


def encode(slots: Slots, shapes: slice, signs: Scores, is_derived: bool) -> Encoded:
    """One block, from its shapes' rows of signs."""
    is_position = signs != NO_SCORE
    is_first = starts_family(slots, shapes)
    playable = np.bitwise_or.reduceat(packed(is_position), np.flatnonzero(is_first))
    is_stored = np.zeros_like(is_position)
    if not is_derived:
        numbers = np.arange(shapes.start, shapes.stop)
        is_stored = unpacked(slots, needs_sign(slots, numbers, playable[is_first.cumsum() - 1]))
    digits = signs[is_stored] + 1
    digits = np.pad(digits, (0, -len(digits) % SIGNS_PER_BYTE)).reshape(-1, SIGNS_PER_BYTE)
    index = compress(playable.tobytes() + is_stored.sum(axis=1).astype("<u4").tobytes(), _COMPRESSION_LEVEL)
    body = compress((digits @ _PLACE_VALUES).astype(np.uint8).tobytes(), _COMPRESSION_LEVEL)
    return Encoded(shapes.start, count_folded(slots, shapes, is_position), _HEADER.pack(len(index)) + index + body)


def unzip(slots: Slots, shapes: slice, families: int, data: bytes) -> Unzipped:
    """The block of these shapes, which are of so many `families`. Raises DamageError if it is no such block."""
    words = words_per_row(slots)
    try:
        end_of_index = _HEADER.size + _HEADER.unpack_from(data)[0]
        most_bytes = (shapes.stop - shapes.start) * (words + 1) * WORD_BITS
        index, body = decompress_each([data[_HEADER.size : end_of_index], data[end_of_index:]], most_bytes)
        playable = np.frombuffer(index, "<u8", families * words).reshape(families, words)
        counts = np.frombuffer(index, "<u4", offset=playable.nbytes)
    except (struct.error, ValueError):
        raise DamageError("a block is malformed") from None
    total = int(counts.sum())
    fits = len(counts) == shapes.stop - shapes.start and counts.max() <= len(slots.colourings)
    if not fits or len(body) != -(-total // SIGNS_PER_BYTE):
        raise DamageError("a block is malformed")
    return Unzipped(playable, counts, np.frombuffer(body, np.uint8))


# A whole ply of signs in memory. Its blocks are read, and its shapes indexed, as look-ups need them.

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
        self._shapes_by_block = shapes_by_block(slots)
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
        is_first = starts_family(self.slots, shapes)
        firsts = shapes.start + np.flatnonzero(is_first)
        unzipped = unzip(self.slots, shapes, len(firsts), read(self.layer[block].checksum))
        start = block * self._bytes_per_block
        self._playable[firsts] = unzipped.playable
        self._first_of_family[shapes] = firsts[is_first.cumsum() - 1]
        self._counts[shapes] = unzipped.counts
        self._first_sign[shapes] = SIGNS_PER_BYTE * start + self._counts[shapes].cumsum() - self._counts[shapes]
        self._signs[start : start + len(unzipped.signs)] = unzipped.signs
        self._is_read[block] = True

    def _index(self, all_shapes: Integers) -> None:
        for part in slices(len(all_shapes), _SHAPES_AT_ONCE):
            shapes = all_shapes[part]
            has_sign = needs_sign(self.slots, shapes, self._playable[self._first_of_family[shapes]])
            in_word = np.bitwise_count(has_sign)
            so_far = in_word.cumsum(axis=1, dtype=np.uint16)
            if (so_far[:, -1] != self._counts[shapes]).any():
                raise DamageError("a block is malformed")
            self._has_sign[shapes] = has_sign
            self._signs_before[shapes] = so_far - in_word
            self._is_indexed[shapes] = True
