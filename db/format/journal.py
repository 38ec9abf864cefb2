"""A cache's journal: its latest results, in blocks of mixed plies. See db/format/README.md."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from c4oracle.db.errors import DamageError
from c4oracle.db.format import blocks
from c4oracle.db.format.blocks import BLOCK_SIZE, EMPTY, Block, merged, most_exact
from c4oracle.db.format.manifest import Entry, count_positions
from c4oracle.solver.board import Board
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.games import game_for

ReadBlock = Callable[[str], bytes]
"""Gives the bytes of the block that has a checksum."""


def read_merged(entries: list[Entry], read: ReadBlock) -> Block:
    """Some of a journal's blocks as one. Raises DamageError."""
    return most_exact([EMPTY, *(_read_block(entry, read) for entry in entries)])


def _read_block(entry: Entry, read: ReadBlock) -> Block:
    block = blocks.decode_plain(read(entry.checksum))
    if len(block.keys) != entry.positions or block.keys[0] != entry.first:
        raise DamageError(f"block {entry.checksum} does not match the manifest")
    return block


@dataclass(frozen=True, eq=False)
class Journal:
    """The journal of one manifest, merged in memory. It never changes, so threads may share it."""

    board: Board
    entries: list[Entry] = field(default_factory=list)
    results: Block = EMPTY
    """Sorted and distinct. It may also have some that a writer has moved to the layers."""

    def updated(self, entries: list[Entry], read: ReadBlock) -> "Journal":
        """The journal of a later manifest. Unless it was emptied in between, only its new blocks are read."""
        if entries == self.entries:
            return self
        was_emptied = count_positions(entries) < len(self.results.keys)
        if was_emptied:
            return Journal(self.board, entries, read_merged(entries, read))
        known = set(self.entries)
        news = read_merged([entry for entry in entries if entry not in known], read)
        return Journal(self.board, entries, merged(self.results, news))

    @property
    def plies(self) -> list[int]:
        """Those of which it has a position, in order."""
        return np.flatnonzero(np.bincount(self._ply_of_each)).tolist()

    def of_ply(self, ply: int) -> Block:
        """Its positions of one ply."""
        return self.results.part(self._ply_of_each == ply)

    def woven_into(self, ply: int, layer: Iterable[Block]) -> Iterator[Block]:
        """A ply's blocks in key order, with the journal's positions of that ply among them."""
        waiting = self.of_ply(ply)
        for block in layer:
            due = waiting.keys.searchsorted(block.keys[-1], "right")
            yield from _cut(merged(block, waiting.part(slice(due))))
            waiting = waiting.part(slice(due, None))
        yield from _cut(waiting)

    @cached_property
    def _ply_of_each(self) -> NDArray[np.int8]:
        plies = np.empty(len(self.results.keys), np.int8)
        for rows in slices(len(plies), BLOCK_SIZE):
            plies[rows] = game_for(self.board).plies(self.results.keys[rows])
        return plies


def _cut(block: Block) -> Iterator[Block]:
    return map(block.part, slices(len(block.keys), BLOCK_SIZE))
