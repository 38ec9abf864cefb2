"""The blocks of a whole ply, as compressed bytes with no keys. See docs/database-format.md.

A block is a run of shapes (see `slots`). Decoded, it is a row of scores for each shape, with NO_SCORE for
a colouring that is no unfinished position. The rules tell where there is a line of four or a win in one,
so only two things are stored: whether the stones can be played in turn, and the other scores.
"""

import struct
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.db.errors import DamageError
from c4oracle.db.format.blocks import compress, decompress
from c4oracle.db.format.slots import Slots
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Integers, Mask, Scores, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE

TO_DERIVE = 127
"""In a derived ply, in place of a score: it follows from the next ply's."""

BitSets: TypeAlias = NDArray[np.uint64]
"""A row of words for each set of colourings, with a bit for each rank."""

_SLOTS_PER_BLOCK = 1 << 18  # LMDB wastes half a page on each block, and a look-up decodes a whole one
_HEADER = struct.Struct("<I")  # bytes of the first frame
_COMPRESSION_LEVEL = 19
_WORD_BITS = 64
_LINE_LENGTH = 4


class Encoded(NamedTuple):
    first_shape: int
    positions: int
    """A mirror pair counts once."""
    data: bytes


def shapes_by_block(slots: Slots) -> list[slice]:
    """The shape numbers of each block."""
    return slices(slots.shape_count, max(_SLOTS_PER_BLOCK // len(slots.colourings), 1))


def encode(slots: Slots, shapes: slice, scores: Scores, is_derived: bool) -> Encoded:
    """From the shapes' rows of scores."""
    is_position = scores != NO_SCORE
    # A family's shapes can be played in turn in the same colourings. With the gaps that lines of four leave
    # filled in, their rows are equal, and cost next to nothing.
    families = slots.families[shapes]
    starts_family = np.diff(families, prepend=-1) != 0
    by_family = np.bitwise_or.reduceat(_packed(is_position), np.flatnonzero(starts_family))
    playable = by_family[starts_family.cumsum() - 1]
    first_frame = compress(playable.tobytes(), _COMPRESSION_LEVEL)

    _, needs_score = _kinds_of_slot(slots, shapes, playable)
    second_frame = b"" if is_derived else compress(scores[needs_score].tobytes(), _COMPRESSION_LEVEL)
    data = _HEADER.pack(len(first_frame)) + first_frame + second_frame
    return Encoded(shapes.start, _count_folded(slots, shapes, is_position), data)


def _count_folded(slots: Slots, shapes: slice, is_position: Mask) -> int:
    """A symmetric shape has a slot for each of two twins, of which only the folded one counts."""
    board = slots.board
    occupied = slots.occupied[shapes]
    symmetric = np.flatnonzero(occupied == bitboards.mirrored(board, occupied))
    keys = slots.keys_of(shapes.start + symmetric)
    is_other_twin = is_position[symmetric] & (keys > bitboards.mirrored(board, keys))
    return int(np.count_nonzero(is_position) - np.count_nonzero(is_other_twin))


def decode(slots: Slots, shapes: slice, data: bytes, is_derived: bool) -> Scores:
    """The inverse of `encode`. Raises DamageError for bytes that are no block."""
    shape_count = shapes.stop - shapes.start
    most_bytes = shape_count * (len(slots.colourings) + _WORD_BITS)
    try:
        start_of_scores = _HEADER.size + _HEADER.unpack_from(data)[0]
        words = np.frombuffer(decompress(data[_HEADER.size : start_of_scores], most_bytes), "<u8")
        is_won_at_once, needs_score = _kinds_of_slot(slots, shapes, words.reshape(shape_count, _row_words(slots)))
        win_in_one = (slots.board.cells - slots.ply + 1) // 2
        scores = _chosen(is_won_at_once, win_in_one)
        if is_derived:
            return np.maximum(scores, _chosen(needs_score, TO_DERIVE))
        stored = np.frombuffer(decompress(data[start_of_scores:], most_bytes), np.int8)
        scores.ravel()[np.flatnonzero(needs_score)] = stored
    except (struct.error, ValueError):
        raise DamageError("a block is malformed") from None
    return scores


def _chosen(is_chosen: Mask, score: int) -> Scores:
    """The score where it is chosen, and NO_SCORE elsewhere. `np.where` takes ten times as long."""
    return np.asarray((-is_chosen.view(np.int8) & np.int8(score ^ NO_SCORE)) ^ np.int8(NO_SCORE))


def _kinds_of_slot(slots: Slots, shapes: slice, playable: BitSets) -> tuple[Mask, Mask]:
    """The positions with a win in one, and the other unfinished ones."""
    has_line, can_win = _lines(slots, shapes)
    unfinished = playable & ~has_line
    return _unpacked(slots, unfinished & can_win), _unpacked(slots, unfinished & ~can_win)


def _lines(slots: Slots, shapes: slice) -> tuple[BitSets, BitSets]:
    """For each shape: the colourings with a line of four, and those where the mover can make one."""
    board = slots.board
    cells = _windows(board)
    window_masks = (1 << cells).sum(axis=1)
    occupied = slots.occupied[shapes]
    gaps = window_masks & ~occupied[:, None]
    is_one_move_short = (np.bitwise_count(gaps) == 1) & ((gaps & (occupied + board.bottom)[:, None]) != 0)
    movers, opponents = _owners(slots)

    def owned_throughout(is_counted: Mask, owners: BitSets) -> BitSets:
        """The colourings in which one player has all the stones of a counted window."""
        rows, windows = np.nonzero(is_counted)
        columns, heights = np.divmod(cells[windows], board.stride)
        bits = slots.first_bits[shapes][rows[:, None], columns] + heights
        has_stone = (occupied[rows, None] >> cells[windows]) & 1
        by_window = np.bitwise_and.reduce(owners[np.where(has_stone, bits, slots.ply).T], axis=0)
        by_shape = np.zeros((len(occupied), owners.shape[1]), np.uint64)
        firsts = np.flatnonzero(np.diff(rows, prepend=-1))
        by_shape[rows[firsts]] = np.bitwise_or.reduceat(by_window, firsts)
        return by_shape

    has_line = owned_throughout(gaps == 0, movers) | owned_throughout(gaps == 0, opponents)
    return has_line, owned_throughout(is_one_move_short, movers)


@cache
def _windows(board: Board) -> Integers:
    """A row for each line of four on the board: the bit numbers of its cells."""
    steps = np.array([1, board.stride - 1, board.stride, board.stride + 1])
    lines = np.arange(board.bits)[:, None, None] + steps[:, None] * np.arange(_LINE_LENGTH)
    is_on_board = (lines < board.bits) & (lines % board.stride < board.height)
    return np.asarray(lines[is_on_board.all(axis=2)])


@cache
def _owners(slots: Slots) -> tuple[BitSets, BitSets]:
    """By bit: the colourings that give its stone to the mover, and to the opponent. A last row of each has them all."""
    is_movers = (slots.colourings >> np.arange(slots.ply)[:, None]) & 1 == 1
    every_colouring = np.ones(len(slots.colourings), np.bool_)
    return _packed(np.vstack([is_movers, every_colouring])), _packed(np.vstack([~is_movers, every_colouring]))


def _row_words(slots: Slots) -> int:
    return -(-len(slots.colourings) // _WORD_BITS)


def _packed(flags: Mask) -> BitSets:
    padded = np.pad(flags, [(0, 0), (0, -flags.shape[1] % _WORD_BITS)])
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


def _unpacked(slots: Slots, sets: BitSets) -> Mask:
    return np.unpackbits(sets.view(np.uint8), axis=1, count=len(slots.colourings), bitorder="little").view(np.bool_)
