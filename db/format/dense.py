"""The blocks of a whole ply, as compressed bytes with no keys. See db/format/README.md.

A block is some runs of shapes (see `slots`), and each run can be decoded alone. Decoded, a shape is a row of
scores, with NO_SCORE for a colouring that is no unfinished position. The rules tell where there is a line of
four or a win in one, so only two things are stored: whether the stones can be played in turn, and the other scores.
"""

import math
import mmap
import struct
from collections.abc import Callable, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from c4oracle.db.errors import DamageError
from c4oracle.db.format.blocks import compress, decompress_each
from c4oracle.db.format.manifest import Layer
from c4oracle.db.format.slots import BitSets, Slots, lines_in, packed, slots_of, unpacked, words_per_row
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Integers, Mask, Scores, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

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


# A dense or derived ply in memory: a score for each slot, decoded a run at a time as look-ups need them.

Reader: TypeAlias = Callable[[str], bytes]
"""Gives the bytes of a block, by its name."""

KEYS_AT_ONCE = 1 << 14  # the arrays of so many stay in the CPU's cache
_RUNS_TAKEN_SINGLY = 32


def untouched_memory(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """It is taken a small page at a time, as it is filled. NumPy would ask for huge pages, which are slow to clear."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    return np.frombuffer(mmap.mmap(-1, size, access=mmap.ACCESS_COPY), dtype).reshape(shape)


class KeylessPly(Protocol):
    """A whole ply, in any form."""

    layer: Layer
    slots: Slots

    def scores_of(self, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
        """The score of each key, folded or not, and NO_SCORE for one that is no unfinished position."""

    def score_of(self, key: int, occupied: int, read: Reader) -> int:
        """`scores_of` for one key, whose filled cells are `occupied`."""


def check_blocks(ply: int, layer: Layer, shapes_by_block: list[slice]) -> None:
    """Raises DamageError unless the layer has a block for each run of shapes."""
    if [entry.first for entry in layer] != [shapes.start for shapes in shapes_by_block]:
        raise DamageError(f"the blocks of ply {ply} do not match the manifest")


def derived_scores(next_ply: KeylessPly, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
    """One step of negamax. The mover cannot win at once, so every child is an unfinished position of the next ply."""
    board = next_ply.slots.board
    stones = bitboards.landing_cells(board, occupied, np.arange(board.width)[:, None])
    stones = np.where(stones, stones, stones.max(axis=0))  # in place of a full column, another move twice
    children = bitboards.with_stone(board, keys, occupied, stones)
    child_scores = next_ply.scores_of(children.ravel(), (occupied | stones).ravel(), read)
    return np.asarray(-child_scores.reshape(board.width, -1).min(axis=0))  # NO_SCORE is its own negative


def derived_score(next_ply: KeylessPly, key: int, occupied: int, read: Reader, best: int = MAX_SCORE) -> int:
    """`derived_scores` for one key. It looks no further than a move that scores the `best` there is."""
    board = next_ply.slots.board
    passed = bitboards.with_stone(board, key, occupied, 0)
    playable = (occupied + board.bottom) & board.area
    lowest = MAX_SCORE
    while playable and lowest > -best:
        stone = playable & -playable
        playable ^= stone
        lowest = min(lowest, next_ply.score_of(passed + stone, occupied | stone, read))
    return lowest if lowest == NO_SCORE else -lowest


class WholePly:
    """Threads may share it: a run is marked as decoded only once it is, and a slot only ever gets its one score.

    Args:
        board: The board size.
        ply: The stones on the board.
        layer: Its blocks.
        next_ply: For a derived ply, the one that its scores follow from.
    """

    def __init__(self, board: Board, ply: int, layer: Layer, next_ply: KeylessPly | None) -> None:
        self.layer = layer
        self.slots = slots_of(board, ply)
        self._next_ply = next_ply
        self._shapes_by_block = shapes_by_block(self.slots)
        check_blocks(ply, layer, self._shapes_by_block)
        colourings = len(self.slots.colourings)
        self._slots_per_run = shapes_per_run(self.slots) * colourings
        self._scores = untouched_memory((self.slots.shape_count * colourings,), np.int8)
        self._is_decoded = np.zeros(math.ceil(len(self._scores) / self._slots_per_run), np.bool_)
        self._scores_view = self._scores.data
        self._is_decoded_view = self._is_decoded.data

    def scores_of(self, keys: Keys, occupied: Bitboards, read: Reader) -> Scores:
        slots = np.empty(len(keys), np.int64)
        for part in slices(len(keys), KEYS_AT_ONCE):
            slots[part] = self.slots.of_keys(keys[part], occupied[part])
        if not self._is_decoded.all():
            is_wanted = np.zeros_like(self._is_decoded)
            is_wanted[slots // self._slots_per_run] = True
            self._decode(np.flatnonzero(is_wanted & ~self._is_decoded), read)
        scores = self._scores.take(slots)
        if self._next_ply is not None:
            rows = np.flatnonzero(scores == TO_DERIVE)
            for part in slices(len(rows), KEYS_AT_ONCE):
                scores[rows[part]] = derived_scores(self._next_ply, keys[rows[part]], occupied[rows[part]], read)
            self._scores[slots[rows]] = scores[rows]
        return scores

    def score_of(self, key: int, occupied: int, read: Reader) -> int:
        slot = self.slots.of_key(key, occupied)
        run = slot // self._slots_per_run
        if not self._is_decoded_view[run]:
            self._decode(self._runs_worth_decoding(run), read)
        score: int = self._scores_view[slot]
        if score == TO_DERIVE and self._next_ply is not None:
            score = self._scores_view[slot] = derived_score(self._next_ply, key, occupied, read)
        return score

    def _runs_worth_decoding(self, run: int) -> Integers:
        """A process that asks about one position needs few runs. For one that goes on asking, whole blocks pay."""
        if np.count_nonzero(self._is_decoded) < _RUNS_TAKEN_SINGLY:
            return np.array([run])
        first_run = run - run % RUNS_PER_BLOCK
        return first_run + np.flatnonzero(~self._is_decoded[first_run : first_run + RUNS_PER_BLOCK])

    def _decode(self, runs: Integers, read: Reader) -> None:
        """The runs are sorted. They are decoded about a block's worth at a time, from however many blocks."""
        is_derived = self._next_ply is not None
        rows_by_shape = self._scores.reshape(self.slots.shape_count, -1)
        for part in slices(len(runs), RUNS_PER_BLOCK):
            unzipped = []
            for block, its_runs in groupby(runs[part].tolist(), lambda run: run // RUNS_PER_BLOCK):
                data = read(self.layer[block].checksum)
                places = [run % RUNS_PER_BLOCK for run in its_runs]
                unzipped.append(unzip(self.slots, self._shapes_by_block[block], data, places, is_derived))
            shapes, scores = decode(self.slots, unzipped, is_derived)
            rows_by_shape[shapes] = scores
            self._is_decoded[runs[part]] = True
