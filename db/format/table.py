"""Reading and writing the positions in a database or cache file."""

import os
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.db.errors import DamageError
from c4oracle.db.format import blocks, storage
from c4oracle.db.format.blocks import BLOCK_SIZE, Block
from c4oracle.db.format.manifest import Entry, Manifest
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import Scores
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

KEPT_BLOCKS = 384  # decoded blocks take 295 KB each; all of the packaged database fits


class _NotLoadedError(Exception):
    pass


def runs(firsts: Keys, keys: Keys) -> Iterator[tuple[int, slice]]:
    """Share sorted keys out among blocks that start at `firsts`: a block's index, and its slice of the keys."""
    edges = np.concatenate(([0], np.searchsorted(keys, firsts[1:]), [len(keys)]))
    for index in np.flatnonzero(edges[1:] > edges[:-1]):
        yield int(index), slice(edges[index], edges[index + 1])


def _firsts(layer: list[Entry]) -> Keys:
    return np.array([entry.first for entry in layer], np.int64)


class Table:
    """A file of scores by folded key. Safe across threads, forks and pickling, and beside a writer.

    Decoded blocks are kept by checksum, so none can go stale. The manifest is read again whenever
    the file has changed.
    """

    def __init__(self, path: str | os.PathLike[str], kind: str | None = None, kept_blocks: int = KEPT_BLOCKS) -> None:
        self.path = Path(path).expanduser().resolve()
        self.kept_blocks = kept_blocks
        self._blocks: OrderedDict[str, Block] = OrderedDict()
        self._manifest_bytes: bytes | None = None
        self._stamp = (0, 0, 0)
        self.manifest: Manifest
        with self.reading():
            self.board: Board = self.manifest.board
        if kind not in (None, self.manifest.kind):
            raise InputError(f"{self.path} is a c4oracle {self.manifest.kind}, not a {kind}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.path, self.manifest.kind, self.kept_blocks)

    def forget(self) -> None:
        """Free the decoded blocks."""
        self._blocks = OrderedDict()

    def _current_stamp(self) -> tuple[int, int, int]:
        try:
            status = self.path.stat()
        except OSError:
            return 0, 0, 0
        return status.st_ino, status.st_size, status.st_mtime_ns

    @contextmanager
    def reading(self, write: bool = False, room: int = 0) -> Iterator[storage.Transaction]:
        """A transaction, with `manifest` brought up to date."""
        with storage.transaction(self.path, write, room) as transaction:
            data = transaction.manifest_bytes() or b""
            if data != self._manifest_bytes:
                manifest = Manifest.decode(data)
                if self._manifest_bytes and (manifest.board, manifest.kind) != (self.board, self.manifest.kind):
                    raise InputError(f"{self.path} was replaced by a {manifest.board} {manifest.kind} while in use")
                self.manifest, self._manifest_bytes = manifest, data
            self._stamp = self._current_stamp()
            yield transaction

    @contextmanager
    def editing(self, positions: int = 0) -> Iterator["Edit"]:
        """A change of up to about this many positions, saved whole or not at all."""
        with self.reading(write=True, room=16 * (positions + self.manifest.positions)) as transaction:
            edit = Edit(self, transaction, Manifest.decode(self._manifest_bytes or b""))
            yield edit
            transaction.replace_manifest(self.manifest.checksums() | edit.added, edit.manifest)
        self.manifest, self._manifest_bytes = edit.manifest, edit.manifest.encode()

    def load(self, transaction: storage.Transaction | None, ply: int, entry: Entry) -> Block:
        block = self._blocks.get(entry.checksum)
        if block is None:
            if transaction is None:
                raise _NotLoadedError
            block = blocks.decode(self.board, ply, transaction.block(entry.checksum))
            if len(block.keys) != entry.positions or not entry.positions or block.keys[0] != entry.first:
                raise DamageError(f"block {entry.checksum} does not match the manifest")
            kept = self._blocks  # changed only within a transaction, and those run one at a time
            kept[entry.checksum] = block
            while len(kept) > self.kept_blocks:
                kept.popitem(last=False)
        return block

    def lookup(self, keys: Keys) -> Scores:
        """The stored score for each folded key, and NO_SCORE where there is none."""
        if self._stamp == self._current_stamp():
            try:
                return self._lookup(None, keys)
            except _NotLoadedError:
                pass
        with self.reading() as transaction:
            return self._lookup(transaction, keys)

    def _lookup(self, transaction: storage.Transaction | None, keys: Keys) -> Scores:
        layers, plies = self.manifest.layers, bitboards.plies(self.board, keys)
        scores = np.full(len(keys), NO_SCORE, np.int8)
        for ply in np.flatnonzero(np.bincount(plies)).tolist():
            if layer := layers.get(ply):
                rows = np.flatnonzero(plies == ply)
                rows = rows[np.argsort(keys[rows])]
                wanted = keys[rows]
                for index, run in runs(_firsts(layer), wanted):
                    block = self.load(transaction, ply, layer[index])
                    places = block.keys[:-1].searchsorted(wanted[run])
                    scores[rows[run]] = np.where(block.keys[places] == wanted[run], block.scores[places], NO_SCORE)
        return scores

    def scan(self, ply: int) -> Iterator[Block]:
        """A ply's positions in key order, a block at a time. The file is not locked between blocks."""
        last = 0
        while True:
            with self.reading() as transaction:
                layer = self.manifest.layers.get(ply, [])
                start = max(int(np.searchsorted(_firsts(layer), last, "right")) - 1, 0)
                loaded = (self.load(transaction, ply, entry) for entry in layer[start : start + 2])
                block = next((block for block in loaded if block.keys[-1] > last), None)
            if block is None:
                return
            start = int(block.keys.searchsorted(last, "right"))
            yield Block(block.keys[start:], block.scores[start:])
            last = int(block.keys[-1])


class Edit:
    """A change in the making: a copy of the manifest to alter, and ways to store blocks."""

    def __init__(self, table: Table, transaction: storage.Transaction, manifest: Manifest) -> None:
        self.manifest = manifest
        self.added: set[str] = set()
        self._table, self._transaction = table, transaction

    def _add(self, block: Block, same_keys: bytes | None = None) -> Entry:
        data, solved = blocks.encode(self.manifest.board, block, same_keys)
        name = self._transaction.add(data)
        self.added.add(name)
        return Entry(int(block.keys[0]), len(block.keys), solved, name)

    def store(self, keys: Keys, scores: Scores) -> list[Entry]:
        """Write sorted keys of one ply as new blocks of even size."""
        parts = -(-len(keys) // BLOCK_SIZE)
        pieces = zip(np.array_split(keys, parts), np.array_split(scores, parts), strict=True)
        return [self._add(Block(*piece)) for piece in pieces]

    def merge(self, ply: int, keys: Keys, scores: Scores) -> None:
        """Add sorted, distinct keys of one ply. Where a key is there already, the more exact score stays."""
        layer = self.manifest.layers.get(ply)
        if not layer:
            self.manifest.layers[ply] = self.store(keys, scores)
            return
        for index, run in reversed(list(runs(_firsts(layer), keys))):
            old = self._table.load(self._transaction, ply, layer[index])
            places = old.keys[:-1].searchsorted(keys[run])
            if (old.keys[places] != keys[run]).any():
                layer[index : index + 1] = self.store(*most_exact([old, Block(keys[run], scores[run])]))
            elif (better := _vagueness(scores[run]) < _vagueness(old.scores[places])).any():
                block = Block(old.keys, old.scores.copy())
                block.scores[places[better]] = scores[run][better]
                layer[index] = self._add(block, self._transaction.block(layer[index].checksum))


def _vagueness(scores: Scores) -> NDArray[np.int16]:
    """Lowest for an exact score, then a cache's bare result, then NO_SCORE."""
    return np.maximum(np.abs(scores.astype(np.int16)), MAX_SCORE)


def most_exact(parts: list[Block]) -> Block:
    """Join and sort by key, keeping the most exact score of each."""
    keys, scores = np.concatenate([part.keys for part in parts]), np.concatenate([part.scores for part in parts])
    order = np.lexsort((_vagueness(scores), keys))
    keys, scores = keys[order], scores[order]
    first = np.diff(keys, prepend=0) != 0
    return Block(keys[first], scores[first])
