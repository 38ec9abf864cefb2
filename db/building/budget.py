"""What a build needs of memory and disk."""

import math
import shutil
from pathlib import Path

import numpy as np

from c4oracle.solver import InputError, Position
from c4oracle.solver.common.resources import MB, thread_count

MAX_POSITIONS = 2_000_000_000
BLOCKS_IN_HAND = 16

_DISK_BYTES_PER_POSITION = 1.5  # about 0.6 when packed; packing needs room for a second copy
_OVERHEAD = 352 * MB  # Python, Numba while it compiles, and the blocks in hand
_OVERHEAD_PER_THREAD = 2 * MB  # each has a small table of its own
_LEAST_SPARE = 32 * MB
_SORTING_SHARE = 32  # one part in this many of the spare memory puts the searches in order
_BYTES_PER_SORTED_KEY = 32
_BYTES_PER_LISTED_KEY = 64
_MOST_LISTED_KEYS = 1 << 24
_BYTES_PER_FILLED_SLOT = 4  # one for its score, and the rest for the compressed ply, which LMDB copies
_BYTES_PER_KEPT_BLOCK = MB // 2


def _overhead(threads: int | None) -> int:
    return _OVERHEAD + thread_count(threads) * _OVERHEAD_PER_THREAD


def least_memory(threads: int | None) -> int:
    """The bytes that a build needs."""
    return _overhead(threads) + _LEAST_SPARE


class MemoryBudget:
    """How the memory is spent. Listing, negamax, searching and packing take turns to have what is spare.

    Args:
        memory_bytes: A bound on the whole process, of at least `least_memory`.
        threads: The threads that search.
    """

    def __init__(self, memory_bytes: int, threads: int | None) -> None:
        spare = memory_bytes - _overhead(threads)
        for_sorting = spare // _SORTING_SHARE
        self.keys_to_list = min(spare // _BYTES_PER_LISTED_KEY, _MOST_LISTED_KEYS)
        """How many keys one pass over a ply may list."""
        self.blocks_for_negamax = BLOCKS_IN_HAND + spare // _BYTES_PER_KEPT_BLOCK
        """How many decoded blocks to keep while the search has no table."""
        self.keys_to_sort = for_sorting // _BYTES_PER_SORTED_KEY
        """How many keys to put in search order at a time."""
        self.slots_to_fill = spare // _BYTES_PER_FILLED_SLOT
        """How many slots of a dense ply to hold while it is packed."""
        self.table_megabytes = (spare - for_sorting) // MB
        """The size of the search's table."""


def most_positions(root: Position, depth: int) -> int:
    """A bound on the positions stored for a region: every way to pile up and colour the new stones."""
    free_cells_by_column = (root.to_array() == 0).sum(axis=0)
    piles = np.ones(1)  # piles[n] is the number of ways to share n stones among the columns so far
    for free_cells in free_cells_by_column:
        piles = np.convolve(piles, np.ones(free_cells + 1))
    most_added = depth - root.ply
    total = sum(ways * math.comb(added, added // 2) for added, ways in enumerate(piles[: most_added + 1]))
    if root == root.mirror():  # then a position's mirror image is in the region too, and the two fold into one
        total /= 2
    return math.ceil(total)


def check_disk_room(path: Path, root: Position, depth: int) -> None:
    """Raise InputError, with the estimate, if a region could be too large for a file at this path."""
    if not path.parent.is_dir():
        raise InputError(f"cannot create {path}: there is no folder {path.parent}")
    positions = most_positions(root, depth)
    size = positions * _DISK_BYTES_PER_POSITION
    room = shutil.disk_usage(path.parent).free
    if path.exists():
        room += path.stat().st_size
    megabytes = math.ceil(size / MB)
    estimate = f"depth {depth} cannot fit: its size is an estimated {megabytes:,} MB for {positions:,} positions"
    if positions > MAX_POSITIONS:
        raise InputError(f"{estimate}, and the limit is {MAX_POSITIONS:,}. Choose a lower depth or a longer root")
    if size > room:
        raise InputError(f"{estimate}, and {path.parent} has room for {room // MB:,} MB")
