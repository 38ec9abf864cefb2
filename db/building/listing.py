"""Listing a region's positions ply by ply, in bounded memory.

A ply is listed in passes. Each pass goes over the whole ply before, keeps the lowest successors
that are not stored yet, as many as memory allows, and saves them. So a build can resume from any save.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from c4oracle.db.format.blocks import BLOCK_SIZE, Block
from c4oracle.db.format.editing import Edit
from c4oracle.db.format.manifest import Region
from c4oracle.db.format.table import Table
from c4oracle.db.keys import folded_successors
from c4oracle.solver import Position
from c4oracle.solver.common.arrays import distinct, slices
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE

_KEYS_PER_SAVE = 16 * BLOCK_SIZE


class _Pass(NamedTuple):
    keys: Keys
    """Folded, sorted and distinct."""
    ends_ply: bool


def list_region(table: Table, index: int, capacity: int, progress: Progress | None) -> None:
    """Store the keys of one of the manifest's regions, without scores, holding about `capacity` of them at a time."""

    def region() -> Region:
        return table.manifest.regions[index]  # each save makes a new manifest

    def report() -> None:
        ply = min(region().listed + 1, region().depth)
        Stage(progress, f"listing ply {ply}").reach(table.manifest.positions)

    while region().listed < region().depth:
        found = _next_pass(table, region(), capacity, report) if region().frontier else _root_pass(table, region())
        parts = slices(len(found.keys), _KEYS_PER_SAVE) or [slice(0, 0)]  # with no keys, the ply must still be ended
        for part in parts:
            _save(table, index, found.keys[part], ends_ply=found.ends_ply and part == parts[-1])
            report()


def _root_pass(table: Table, region: Region) -> _Pass:
    root = Position.from_moves(region.root, table.board)
    keys = [root.key] if region.listed + 1 == root.ply else []
    return _Pass(table.game.canonical(np.array(keys, np.int64)), ends_ply=True)


def _next_pass(table: Table, region: Region, capacity: int, report: Callable[[], None]) -> _Pass:
    """The lowest successors of the frontier that the region does not have yet."""
    highest_stored = 0
    if region.successors:
        highest_stored = int(table.block(region.listed + 1, region.successors[-1]).keys[-1])
    lowest = _LowestKeys(capacity)
    for entry in region.frontier:
        successors = folded_successors(table.game, table.block(region.listed, entry).keys)
        lowest.add(successors[successors > highest_stored])
        report()
    keys = lowest.sorted()
    return _Pass(keys, ends_ply=not lowest.has_overflowed)


class _LowestKeys:
    """The lowest `capacity` distinct keys of all that are added. It holds about twice as many at most."""

    def __init__(self, capacity: int) -> None:
        self.has_overflowed = False
        self._capacity = capacity
        self._ceiling = int(np.iinfo(np.int64).max)
        self._parts: list[Keys] = []
        self._held = 0

    def add(self, keys: Keys) -> None:
        keys = keys[keys <= self._ceiling]
        self._parts.append(keys)
        self._held += len(keys)
        if self._held > 2 * self._capacity:
            self._compact()

    def sorted(self) -> Keys:
        self._compact()
        return self._parts[0]

    def _compact(self) -> None:
        keys = np.concatenate(self._parts)
        self._parts = []  # their memory is needed for the sort
        keys = distinct(keys)
        if len(keys) > self._capacity:
            keys = keys[: self._capacity].copy()
            self._ceiling = int(keys[-1])
            self.has_overflowed = True
        self._parts = [keys]
        self._held = len(keys)


def _save(table: Table, index: int, keys: Keys, ends_ply: bool) -> None:
    with table.editing(2 * len(keys)) as edit:  # once for the region, and perhaps once more for the ply's layer
        region = edit.manifest.regions[index]
        if len(keys):
            _add_successors(edit, region, keys)
        if ends_ply:
            _end_ply(region)


def _add_successors(edit: Edit, region: Region, keys: Keys) -> None:
    ply = region.listed + 1
    unsolved = Block(keys, np.full(len(keys), NO_SCORE, np.int8))
    entries = edit.store(unsolved)
    has_ply_to_itself = edit.manifest.layers.get(ply, []) == region.successors
    if has_ply_to_itself:  # the usual case, in which the layer can share the region's blocks
        edit.manifest.layers[ply] = region.successors + entries
    else:
        edit.merge(ply, unsolved)
    region.successors += entries


def _end_ply(region: Region) -> None:
    """The successors become the frontier. If there are none, every game has ended and the region is all listed."""
    region.listed = region.listed + 1 if region.successors else region.depth
    region.frontier = region.successors if region.listed < region.depth else []
    region.successors = []
