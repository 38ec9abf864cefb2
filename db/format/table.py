"""The positions in a database or cache file."""

import math
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.db.errors import DamageError
from c4oracle.db.format import blocks, storage
from c4oracle.db.format.blocks import BLOCK_SIZE, Block, more_exact
from c4oracle.db.format.candidates import candidate_keys
from c4oracle.db.format.dense import KeylessPly, WholePly
from c4oracle.db.format.editing import Edit
from c4oracle.db.format.journal import Journal
from c4oracle.db.format.manifest import (
    DERIVED_SIGNS,
    NEXT_FORM,
    SIGNS,
    Entry,
    Manifest,
    block_index,
    count_solved,
    share_out,
)
from c4oracle.db.format.signs import SignPly
from c4oracle.db.format.storage import ONE_AT_A_TIME, Transaction
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.outputs import PathLike, protect
from c4oracle.solver.games import bitboards, game_for
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

KEPT_BLOCKS = 384  # decoded blocks take 295 KB each
KEPT_FOR_A_SCAN = 4


class _NotLoadedError(Exception):
    """A look-up that was tried without opening the file needs a block from it."""


def _without_the_file(name: str) -> bytes:
    raise _NotLoadedError


class Table:
    """A file of scores by folded key. Safe across threads, forks and pickling, and beside a writer.

    Decoded blocks are kept by checksum, so none can go stale. The manifest is read again whenever
    the file has changed.

    Args:
        path: The file.
        kind: DATABASE or CACHE, if only one of them will do.
        kept_blocks: How many full blocks' worth of decoded keys to keep in memory. It may be set later.
            What is decoded of a dense ply is all kept, at a byte for each slot.
        weak: Open a database's weak table instead, whose scores are all 1, 0 or -1. Until that is first edited,
            it is the signs of the exact one.

    Raises:
        InputError: If the file is missing, foreign, newer or of the other kind.
        DatabaseError: If it is damaged, here or at any later use.
    """

    manifest: Manifest
    """That of this table."""
    journal: Journal
    weak_depth: int
    """The last ply of its weak table, or -1."""

    def __init__(
        self, path: PathLike, kind: str | None = None, kept_blocks: int = KEPT_BLOCKS, weak: bool = False
    ) -> None:
        self.is_weak = weak
        self.path = Path(path).expanduser().resolve()
        self.kept_blocks = kept_blocks
        self._blocks: OrderedDict[str, Block] = OrderedDict()
        self._kept_positions = 0
        self._whole_plies: dict[int, KeylessPly] = {}
        self._weak_table: Table | None = None
        self._manifest_bytes: bytes | None = None
        self._stamp: tuple[int, ...] = ()
        with self._transaction():
            self.board: Board = self.manifest.board
        self.game = game_for(self.board)
        if kind not in (None, self.manifest.kind):
            raise InputError(f"{self.path} is a c4oracle {self.manifest.kind}, not a {kind}")
        protect(self, self.path)

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.path, self.manifest.kind, self.kept_blocks, self.is_weak)

    def forget(self) -> None:
        """Free the decoded blocks."""
        self._blocks = OrderedDict()
        self._kept_positions = 0
        self._whole_plies = {}
        self._weak_table = None

    def weak_table(self, ply: int = 0) -> "Table | None":
        """That of the same file, if it has one that reaches this ply."""
        if ply > self.weak_depth:
            return None
        self._weak_table = self._weak_table or Table(self.path, kept_blocks=self.kept_blocks, weak=True)
        return self._weak_table

    @property
    def score_limit(self) -> int:
        """The range of its scores, either way."""
        return 1 if self.is_weak else MAX_SCORE

    def clamped(self, scores: Scores) -> Scores:
        """Scores as it holds them. NO_SCORE stays."""
        return np.where(scores == NO_SCORE, scores, np.sign(scores)) if self.is_weak else scores

    @property
    def plies(self) -> list[int]:
        """Those of which it holds a position, in order."""
        return sorted({*self.journal.plies, *self.manifest.layers})

    def count_solved(self, ply: int) -> int:
        """The distinct positions of a ply that have a score."""
        recent_keys = self.journal.of_ply(ply).keys
        if not len(recent_keys):
            return count_solved(self.manifest.layers.get(ply, []))
        with self._transaction() as transaction:
            is_new = self._lookup_in_layers(transaction, recent_keys) == NO_SCORE
            return count_solved(self.manifest.layers.get(ply, [])) + int(is_new.sum())

    def lookup(self, keys: Keys) -> Scores:
        """The stored score for each folded key, and NO_SCORE where there is none."""
        if self._stamp == self._current_stamp():
            with suppress(_NotLoadedError):
                return self._lookup(None, keys)
        with self._transaction() as transaction:
            return self._lookup(transaction, keys)

    def score_of(self, key: int, occupied: int) -> int:
        """`lookup` in a tuned board's database for one key, folded or not, whose filled cells are `occupied`.

        A score never changes, so it looks for a change in the file only after a miss in one that is being built.
        """
        try:
            score = self._score_of(None, key, occupied)
            if score != NO_SCORE or not self._is_growing or self._stamp == self._current_stamp():
                return score
        except _NotLoadedError:
            pass
        with self._transaction() as transaction:
            return self._score_of(transaction, key, occupied)

    def scan(self, ply: int) -> Iterator[Block]:
        """A ply's positions in key order, a block at a time. The file is not locked between blocks."""
        return self.journal.woven_into(ply, self._scan_layer(ply)) if self.journal.entries else self._scan_layer(ply)

    def _scan_layer(self, ply: int) -> Iterator[Block]:
        last_key = 0
        while (block := self._next_above(ply, last_key)) is not None:
            yield block
            last_key = int(block.keys[-1])
        if ply not in self.manifest.forms:  # a builder may also have dropped its keys during the scan
            return
        for candidates in candidate_keys(self.board, ply):
            keys = candidates[candidates > last_key]
            block = Block(keys, self.lookup(keys)).solved()
            if len(block.keys):
                yield block

    def block(self, ply: int, entry: Entry) -> Block:
        """One of the blocks in the manifest. Only the file's sole writer can be sure that it is still there."""
        with self._transaction() as transaction:
            return self._load(transaction, ply, entry)

    @contextmanager
    def editing(self, positions: int = 0) -> Iterator[Edit]:
        """A change that adds up to about this many positions, saved whole or not at all."""
        with ONE_AT_A_TIME:  # until the new manifest is adopted, no other thread's transaction may begin
            with self._transaction(write=True, positions=positions + self.manifest.positions) as transaction:
                edit = Edit(transaction, partial(self._load, transaction), self.is_weak)
                yield edit
                edit.finish()
            self._adopt(edit.whole, edit.whole.encode())

    def _lookup(self, transaction: Transaction | None, keys: Keys) -> Scores:
        recent = self.journal.results  # before the layers, to which another thread may be moving them
        scores = self._lookup_in_layers(transaction, keys)
        return more_exact(scores, recent.scores_of(keys)) if len(recent.keys) else scores

    def _lookup_in_layers(self, transaction: Transaction | None, keys: Keys) -> Scores:
        manifest = self.manifest
        occupied = bitboards.filled(self.board, keys) if manifest.forms else None  # dense plies need them
        plies = self.game.plies(keys) if occupied is None else np.bitwise_count(occupied)
        scores = np.full(len(keys), NO_SCORE, np.int8)
        for ply in np.flatnonzero(np.bincount(plies)).tolist():
            layer = manifest.layers.get(ply)
            if not layer:
                continue
            rows = np.flatnonzero(plies == ply)
            if occupied is not None and ply in manifest.forms:
                read = transaction.block if transaction else _without_the_file
                whole_ply = self._whole_ply(transaction, ply)
                scores[rows] = self.clamped(whole_ply.scores_of(keys[rows], occupied[rows], read))
                continue
            rows = rows[np.argsort(keys[rows])]
            wanted = keys[rows]
            for index, part in share_out(layer, wanted):
                block = self._load(transaction, ply, layer[index])
                scores[rows[part]] = block.scores_of(wanted[part])
        return scores

    def _score_of(self, transaction: Transaction | None, key: int, occupied: int) -> int:
        manifest = self.manifest
        ply = occupied.bit_count()
        if ply in manifest.forms:
            read = transaction.block if transaction else _without_the_file
            score = self._whole_ply(transaction, ply).score_of(key, occupied, read)
            return (score > 0) - (score < 0) if self.is_weak and score != NO_SCORE else score
        layer = manifest.layers.get(ply)
        if not layer:
            return NO_SCORE
        folded = min(key, bitboards.mirrored(self.board, key))
        entry = layer[max(bisect_right(layer, (folded, math.inf)) - 1, 0)]
        return self._load(transaction, ply, entry).score_of(folded)

    def _whole_ply(self, transaction: Transaction | None, ply: int) -> KeylessPly:
        whole = self._whole_plies.get(ply)
        if whole is not None:
            return whole
        if transaction is None:
            raise _NotLoadedError
        manifest = self.manifest
        form = manifest.forms[ply]
        next_ply = self._whole_ply(transaction, ply + 1) if form in NEXT_FORM else None
        kind = SignPly if form in (SIGNS, DERIVED_SIGNS) else WholePly
        whole = self._whole_plies[ply] = kind(self.board, ply, manifest.layers[ply], next_ply)
        return whole

    def _next_above(self, ply: int, key: int) -> Block | None:
        """The keys above `key` in the first block that has any. A writer may have split the blocks since the last."""
        with self._transaction() as transaction:
            layer = [] if ply in self.manifest.forms else self.manifest.layers.get(ply, [])
            for entry in layer[block_index(layer, key) :]:
                block = self._load(transaction, ply, entry)
                if block.keys[-1] > key:
                    first_above = block.keys.searchsorted(key, "right")
                    return block.part(slice(first_above, None))
        return None

    def _load(self, transaction: Transaction | None, ply: int, entry: Entry) -> Block:
        kept = self._blocks  # changed only within a transaction, and those run one at a time
        block = kept.get(entry.checksum)
        if block is not None:
            return block
        if transaction is None:
            raise _NotLoadedError
        block = blocks.decode(self.board, ply, transaction.block(entry.checksum))
        if len(block.keys) != entry.positions or block.keys[0] != entry.first:
            raise DamageError(f"block {entry.checksum} does not match the manifest")
        block = kept[entry.checksum] = Block(block.keys, self.clamped(block.scores))
        self._kept_positions += len(block.keys)
        while kept and self._kept_positions > self.kept_blocks * BLOCK_SIZE:
            _, oldest = kept.popitem(last=False)
            self._kept_positions -= len(oldest.keys)
        return block

    @contextmanager
    def _transaction(self, write: bool = False, positions: int = 0) -> Iterator[Transaction]:
        """A transaction, with `manifest` and `journal` brought up to date."""
        with storage.transaction(self.path, write, positions) as transaction:
            if transaction.manifest_bytes != self._manifest_bytes:
                self._take_manifest(transaction.manifest_bytes)
            self.journal = self.journal.updated(self.manifest.journal, transaction.block)
            self._stamp = self._current_stamp()
            yield transaction

    def _take_manifest(self, data: bytes) -> None:
        manifest = Manifest.decode(data)
        is_in_use = self._manifest_bytes is not None
        if is_in_use and (manifest.board, manifest.kind) != (self.board, self.manifest.kind):
            raise InputError(f"{self.path} was replaced by a {manifest.board} {manifest.kind} while in use")
        if not is_in_use:
            self.journal = Journal(manifest.board)
        self._adopt(manifest, data)

    def _adopt(self, manifest: Manifest, data: bytes) -> None:
        if self.is_weak:
            manifest = manifest.weak or manifest
        if any(manifest.layers.get(ply) != whole.layer for ply, whole in self._whole_plies.copy().items()):
            self._whole_plies = {}
        self.manifest = manifest
        self.weak_depth = max(region.depth for region in manifest.weak.regions) if manifest.weak else -1
        self._manifest_bytes = data
        self._is_growing = not manifest.complete

    def _current_stamp(self) -> tuple[int, ...]:
        """It changes when the file does."""
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_mtime_ns
