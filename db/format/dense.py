"""The blocks of a whole ply, as compressed bytes with no keys. See docs/database-format.md.

A block is some runs of shapes (see `slots`), and each run can be decoded alone. Decoded, a shape is a row of
scores, with NO_SCORE for a colouring that is no unfinished position. The rules tell where there is a line of
four or a win in one, so only two things are stored: whether the stones can be played in turn, and the other scores.
"""

import struct
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from c4oracle.db.errors import DamageError
from c4oracle.db.format.blocks import compress, decompress_each
from c4oracle.db.format.lines import BitSets, lines_in, packed, unpacked, words_per_row
from c4oracle.db.format.slots import Slots
from c4oracle.solver.common.arrays import Integers, Mask, Scores, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import NO_SCORE

TO_DERIVE = 127
"""In a derived ply, in place of a score: it follows from the next ply's."""
RUNS_PER_BLOCK = 32  # LMDB wastes half a page on each block

_SLOTS_PER_RUN = 1 << 13  # each run costs the header of a zstd frame
_HEADER = struct.Struct(f"<{1 + RUNS_PER_BLOCK}I")  # the bytes in each frame
_COMPRESSION_LEVEL = 19
_WORD_BYTES = 8


class Encoded(NamedTuple):
    first_shape: int
    positions: int
    """A mirror pair counts once."""
    data: bytes


class Unzipped(NamedTuple):
    """What is stored of some shapes."""

    shapes: Integers
    playable: BitSets
    stored_scores: bytes


def shapes_per_run(slots: Slots) -> int:
    return max(_SLOTS_PER_RUN // len(slots.colourings), 1)


def shapes_by_block(slots: Slots) -> list[slice]:
    """The shape numbers of each block."""
    return slices(slots.shape_count, RUNS_PER_BLOCK * shapes_per_run(slots))


def encode(slots: Slots, shapes: slice, scores: Scores, is_derived: bool) -> Encoded:
    """One block, from its shapes' rows of scores."""
    is_position = scores != NO_SCORE
    # A family's shapes can be played in turn in the same colourings. With the gaps that lines of four leave
    # filled in, their rows are equal, and cost next to nothing.
    starts_family = np.diff(slots.families[shapes], prepend=-1) != 0
    by_family = np.bitwise_or.reduceat(packed(is_position), np.flatnonzero(starts_family))
    playable = by_family[starts_family.cumsum() - 1]

    contents = [playable.tobytes()]
    if not is_derived:
        _, needs_score = _kinds_of_slot(slots, np.arange(shapes.start, shapes.stop), playable)
        contents += [scores[run][needs_score[run]].tobytes() for run in slices(len(scores), shapes_per_run(slots))]
    frames = [compress(content, _COMPRESSION_LEVEL) for content in contents]
    sizes = [*map(len, frames), *[0] * (1 + RUNS_PER_BLOCK - len(frames))]
    return Encoded(shapes.start, count_folded(slots, shapes, is_position), _HEADER.pack(*sizes) + b"".join(frames))


def count_folded(slots: Slots, shapes: slice, is_position: Mask) -> int:
    """A symmetric shape has a slot for each of two twins, of which only the folded one counts."""
    board = slots.board
    occupied = slots.occupied[shapes]
    symmetric = np.flatnonzero(occupied == bitboards.mirrored(board, occupied))
    keys = slots.keys_of(shapes.start + symmetric)
    is_other_twin = is_position[symmetric] & (keys > bitboards.mirrored(board, keys))
    return int(np.count_nonzero(is_position) - np.count_nonzero(is_other_twin))


def unzip(slots: Slots, shapes: slice, data: bytes, runs: Sequence[int], is_derived: bool) -> Unzipped:
    """Some runs of the block of these shapes, counted from its first. Raises DamageError if it is no such block."""
    shape_count = shapes.stop - shapes.start
    row_bytes = words_per_row(slots) * _WORD_BYTES
    if len(data) < _HEADER.size:
        raise DamageError("a block is malformed")
    frames = list(pairwise(accumulate(_HEADER.unpack_from(data), initial=_HEADER.size)))
    wanted = [frames[0]] if is_derived else [frames[0], *(frames[1 + run] for run in runs)]
    most_bytes = shape_count * max(row_bytes, len(slots.colourings))
    playable, *scores = decompress_each([data[start:end] for start, end in wanted], most_bytes)
    if len(playable) != shape_count * row_bytes:
        raise DamageError("a block is malformed")

    run_length = shapes_per_run(slots)
    rows = np.add.outer(np.multiply(runs, run_length), np.arange(run_length))
    rows = rows[rows < shape_count]
    return Unzipped(
        shapes.start + rows, np.frombuffer(playable, "<u8").reshape(shape_count, -1)[rows], b"".join(scores)
    )


def decode(slots: Slots, parts: Sequence[Unzipped], is_derived: bool) -> tuple[Integers, Scores]:
    """The parts' shape numbers, and a row of scores for each. Raises DamageError if they hold too few or too many."""
    shapes = np.concatenate([part.shapes for part in parts])
    is_won_at_once, needs_score = _kinds_of_slot(slots, shapes, np.concatenate([part.playable for part in parts]))
    win_in_one = (slots.board.cells - slots.ply + 1) // 2
    scores = _chosen(is_won_at_once, win_in_one)
    if is_derived:
        return shapes, np.maximum(scores, _chosen(needs_score, TO_DERIVE))
    places = np.flatnonzero(needs_score)
    stored = np.frombuffer(b"".join(part.stored_scores for part in parts), np.int8)
    if len(stored) != len(places):
        raise DamageError("a block is malformed")
    scores.ravel()[places] = stored
    return shapes, scores


def _chosen(is_chosen: Mask, score: int) -> Scores:
    """The score where it is chosen, and NO_SCORE elsewhere. `np.where` takes several times as long."""
    return np.asarray((-is_chosen.view(np.int8) & np.int8(score ^ NO_SCORE)) ^ np.int8(NO_SCORE))


def _kinds_of_slot(slots: Slots, shapes: Integers, playable: BitSets) -> tuple[Mask, Mask]:
    """The positions with a win in one, and the other unfinished ones."""
    has_line, can_win = lines_in(slots, shapes)
    unfinished = playable & ~has_line
    return unpacked(slots, unfinished & can_win), unpacked(slots, unfinished & ~can_win)
