"""Adding positions and scores to a file."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from c4oracle.db.format import blocks, dense, journal
from c4oracle.db.format.blocks import BLOCK_SIZE, Block, merged, vagueness
from c4oracle.db.format.manifest import CACHE, Entry, Layer, Manifest, share_out
from c4oracle.db.format.storage import Transaction


class Edit:
    """A change in the making: a copy of the manifest to alter, and ways to store blocks. See `Table.editing`."""

    def __init__(self, transaction: Transaction, load: Callable[[int, Entry], Block], weak: bool) -> None:
        """`load` gives the decoded block for a ply and an entry. With `weak`, the change is to the weak table."""
        self.whole = Manifest.decode(transaction.manifest_bytes)
        """The file's manifest."""
        if weak and self.whole.weak is None:
            self.whole.weak = replace(copy.deepcopy(self.whole), cpu_seconds=0.0)
        self.manifest = self.whole.weak if weak and self.whole.weak else self.whole
        """That of the table."""
        self._transaction = transaction
        self._load = load
        self._stored_blocks = self.whole.checksums()

    def finish(self) -> None:
        """Store the manifest, and drop the blocks that it does not need."""
        self.whole.format = self.whole.format_to_write
        self._transaction.replace_manifest(self._stored_blocks, self.whole)

    def store(self, new: Block) -> Layer:
        """Write sorted keys as new blocks of even size. The caller puts them in the manifest."""
        block_count = math.ceil(len(new.keys) / BLOCK_SIZE)
        key_parts = np.array_split(new.keys, block_count)
        score_parts = np.array_split(new.scores, block_count)
        return [self._add(Block(keys, scores)) for keys, scores in zip(key_parts, score_parts, strict=True)]

    def merge(self, ply: int, new: Block) -> None:
        """Add sorted, distinct keys of one ply. Where a key is there already, the more exact score stays."""
        if ply in self.manifest.forms:  # it is whole
            return
        layer = self.manifest.layers.get(ply)
        if not layer:
            self.manifest.layers[ply] = self.store(new)
            return
        # From the last block back, since one that splits moves those after it.
        for index, rows in reversed(list(share_out(layer, new.keys))):
            layer[index : index + 1] = self._merged(ply, layer[index], new.part(rows))

    def append_to_journal(self, new: Block) -> None:
        """Add sorted, distinct keys of any plies to a cache, with no look at what it holds."""
        self.manifest.journal += self.store(new)

    def coalesce_journal(self, most_small_blocks: int) -> None:
        """If the journal has more than so many blocks that are under half full, join them."""
        small = [entry for entry in self.manifest.journal if entry.positions < BLOCK_SIZE // 2]
        if len(small) > most_small_blocks:
            self.manifest.journal = [entry for entry in self.manifest.journal if entry not in small]
            self.append_to_journal(journal.read_merged(small, self._transaction.block))

    def replace_keyed(self, ply: int, form: str, encoded: Sequence[dense.Encoded]) -> None:
        """Put the blocks of a whole ply, in a form with no keys, in the place of those that it has."""
        layer = []
        for block in encoded:
            name = self._transaction.add(block.data)
            layer.append(Entry(block.first_shape, block.positions, block.positions, name))
        self.manifest.layers[ply] = layer
        self.manifest.forms[ply] = form

    def _merged(self, ply: int, entry: Entry, new: Block) -> Layer:
        """The blocks that take the place of one."""
        old = self._load(ply, entry)
        places = old.places(new.keys)
        has_new_keys = (old.keys[places] != new.keys).any()
        if has_new_keys:
            return self.store(merged(old, new))
        is_better = vagueness(new.scores) < vagueness(old.scores[places])
        if not is_better.any():
            return [entry]
        scores = old.scores.copy()
        scores[places[is_better]] = new.scores[is_better]
        return [self._add(Block(old.keys, scores), same_keys=self._transaction.block(entry.checksum))]

    def _add(self, block: Block, same_keys: bytes | None = None) -> Entry:
        is_cache = self.manifest.kind == CACHE
        encoded = blocks.encode_plain(block) if is_cache else blocks.encode(self.manifest.board, block, same_keys)
        name = self._transaction.add(encoded.data)
        self._stored_blocks.add(name)
        return Entry(first=int(block.keys[0]), positions=len(block.keys), solved=encoded.solved, checksum=name)
