"""The blocks of a whole ply of a weak table: who wins, five positions to a byte. See docs/database-format.md.

As in a dense ply, only the positions that the rules do not settle are stored. Unlike there, they stay packed
in memory, and a look-up counts its way to one. A byte for each slot of ply 16 would take 400 MB.
"""

import struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from c4oracle.db.errors import DamageError
from c4oracle.db.format.blocks import compress, decompress_each
from c4oracle.db.format.dense import Encoded, count_folded
from c4oracle.db.format.lines import WORD_BITS, BitSets, lines_in, packed, unpacked, words_per_row
from c4oracle.db.format.slots import Slots
from c4oracle.solver.common.arrays import Integers, Mask, Scores, slices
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
