"""A cache's file: quick to ask for one key, and quick to add to."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from operator import getitem

import numpy as np

from c4oracle.db.format.blocks import BLOCK_SIZE, Block
from c4oracle.db.format.manifest import Entry, Layer, count_positions, share_out
from c4oracle.db.format.table import Table
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE

JOURNAL_POSITIONS = 1 << 20  # emptying a journal may rewrite every block, and so many results share the cost
MOST_SMALL_BLOCKS = 48
_KEY_BYTES = 8
_BLOCKS_PER_TRANSACTION = 32  # LMDB holds a transaction's pages in memory


class JournalTable(Table):
    """A Table that grows through its journal, so that a save rewrites none of its layers."""

    def refresh(self) -> None:
        """Take in what has been saved since the file was last read."""
        if self._stamp != self._current_stamp():
            self._read_again()

    def folded(self, key: int) -> int:
        """`Game.canonical` for one key. On a tuned board, it takes a third of the time of `bitboards.folded`."""
        if not self.board.is_tuned:
            return self.game.key_of(self.game.canonical(self.game.state_of(key)))
        image: int = sum(map(getitem, self._images_of_bytes, key.to_bytes(_KEY_BYTES, "little")))
        return min(key, image)

    @cached_property
    def _images_of_bytes(self) -> list[list[int]]:
        """For each byte of a key, the mirror image of each of its values."""
        return [bitboards.mirrored(self.board, np.arange(256) << (8 * place)).tolist() for place in range(_KEY_BYTES)]

    def score_of_folded(self, key: int) -> int:
        """`lookup` for one key, with no look for a change in the file."""
        results = self.journal.results  # before the layers, to which another thread may be moving them
        recent = results.score_of(key) if len(results.keys) else NO_SCORE
        if -MAX_SCORE < recent < MAX_SCORE:
            return recent
        ply = self.game.ply_of(key)
        layer = self.manifest.layers.get(ply)
        if not layer:
            return recent
        block = self._blocks.get(_entry_for(layer, key).checksum) or self._load_ahead(ply, key)
        older = block.score_of(key) if block else NO_SCORE
        return recent if older == NO_SCORE else older

    def append(self, results: Block) -> None:
        """Save sorted, distinct keys of any plies."""
        with self.editing(len(results.keys)) as edit:
            edit.append_to_journal(results)
            # Whoever is emptying a full journal must find its blocks under the same names.
            if count_positions(edit.manifest.journal) < JOURNAL_POSITIONS:
                edit.coalesce_journal(MOST_SMALL_BLOCKS)
        self._read_again()

    def empty_full_journal(self) -> None:
        """If the journal is full, copy it to the layers, and then drop it. The file is whole after every step."""
        journal = self.journal
        if count_positions(journal.entries) < JOURNAL_POSITIONS:
            return
        for ply in journal.plies:
            for part in self._parts_to_merge(ply, journal.of_ply(ply)):
                with self.editing(len(part.keys)) as edit:
                    edit.merge(ply, part)
        with self.editing() as edit:
            edit.manifest.journal = [entry for entry in edit.manifest.journal if entry not in journal.entries]
        self._read_again()

    def _parts_to_merge(self, ply: int, results: Block) -> Iterator[Block]:
        """Runs of keys that each touch few enough blocks for one transaction."""
        shares = [rows for _, rows in share_out(self.manifest.layers.get(ply, []), results.keys)]
        for group in slices(len(shares), _BLOCKS_PER_TRANSACTION):
            yield results.part(slice(shares[group.start].start, shares[group.stop - 1].stop))

    def _read_again(self) -> None:
        with self._transaction():
            pass

    def _load_ahead(self, ply: int, key: int) -> Block | None:
        """The block in which a key belongs.

        Opening the file costs more than decoding a block. So if all of them fit in memory, each
        opening also reads as many more of the ply as have been read so far.
        """
        with self._transaction() as transaction:
            layer = self.manifest.layers.get(ply)
            if not layer:  # the file was replaced
                return None
            if sum(map(count_positions, self.manifest.layers.values())) <= self.kept_blocks * BLOCK_SIZE:
                unread = (entry for entry in layer if entry.checksum not in self._blocks)
                for entry in islice(unread, len(self._blocks)):
                    self._load(transaction, ply, entry)
            return self._load(transaction, ply, _entry_for(layer, key))


def _entry_for(layer: Layer, key: int) -> Entry:
    """The first block takes every key below the second."""
    return layer[bisect_right(layer, (key, math.inf), lo=1) - 1]
