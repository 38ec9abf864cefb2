"""A dense or derived ply in memory: a score for each slot, decoded a run at a time as look-ups need them."""

import math
import mmap
from collections.abc import Callable
from itertools import groupby
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from c4oracle.db.errors import DamageError
from c4oracle.db.format import dense
from c4oracle.db.format.dense import RUNS_PER_BLOCK, TO_DERIVE
from c4oracle.db.format.layers import Layer
from c4oracle.db.format.slots import Slots, slots_of
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Array, Integers, Scores, slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Bitboards, Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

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
        self._shapes_by_block = dense.shapes_by_block(self.slots)
        check_blocks(ply, layer, self._shapes_by_block)
        colourings = len(self.slots.colourings)
        self._slots_per_run = dense.shapes_per_run(self.slots) * colourings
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
                unzipped.append(dense.unzip(self.slots, self._shapes_by_block[block], data, places, is_derived))
            shapes, scores = dense.decode(self.slots, unzipped, is_derived)
            rows_by_shape[shapes] = scores
            self._is_decoded[runs[part]] = True
