"""A layer: the list of one ply's blocks, in key order. It tells which block would hold a key."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from c4oracle.solver.games.bitboards import Keys


class Entry(NamedTuple):
    """What the manifest knows of one block."""

    first: int
    """Its lowest key. In a dense ply, its lowest shape number."""
    positions: int
    solved: int
    checksum: str
    """In hex. It is also the block's key in LMDB."""


Layer: TypeAlias = list[Entry]


def count_positions(layer: Layer) -> int:
    """The keys in all its blocks."""
    return sum(entry.positions for entry in layer)


def count_solved(layer: Layer) -> int:
    """The keys that have a score."""
    return sum(entry.solved for entry in layer)


def block_index(layer: Layer, key: int) -> int:
    """The block in which a key belongs."""
    return int(np.searchsorted(_boundaries(layer), key, "right"))


def share_out(layer: Layer, keys: Keys) -> Iterator[tuple[int, slice]]:
    """For each block in which any of the sorted keys belong: its index, and its slice of the keys."""
    edges = np.concatenate(([0], np.searchsorted(keys, _boundaries(layer)), [len(keys)]))
    has_keys = edges[1:] > edges[:-1]
    for index in np.flatnonzero(has_keys).tolist():
        yield index, slice(edges[index], edges[index + 1])


def _boundaries(layer: Layer) -> Keys:
    """Where each block but the first starts. The first takes every key below the second."""
    return np.array([entry.first for entry in layer[1:]], np.int64)
