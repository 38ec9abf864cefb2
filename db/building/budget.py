"""What a build needs of memory and disk."""

import math
import shutil
from pathlib import Path

import numpy as np

from c4oracle.db.keys import count_images
from c4oracle.solver import InputError, Position, game_for
from c4oracle.solver.common.arrays import Floats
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
_MOST_LISTED_KEYS = 1 << 28
_FEWEST_UNSAVED = 1 << 18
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
        self.most_unsaved = max(self.keys_to_sort // 4, _FEWEST_UNSAVED)
        """How many results may wait for a save, which rewrites every block that has one."""
        self.slots_to_fill = spare // _BYTES_PER_FILLED_SLOT
        """How many slots of a dense ply to hold while it is packed."""
        self.table_megabytes = (spare - for_sorting) // MB
        """The size of the search's table."""


def most_positions(root: Position, depth: int) -> int:
    """An estimate of the most positions that a region stores: every way to place and colour the new stones."""
    placings = _count_placings(root)[: depth - root.ply + 1]
    total = sum(ways * math.comb(added, added // 2) for added, ways in enumerate(placings))
    # A symmetry that leaves the root as it is maps the region onto itself, so those twins fold into one.
    game = game_for(root.board)
    roots_symmetries = (1 + len(game.symmetries)) // int(count_images(game, root.to_states())[0])
    return math.ceil(total / roots_symmetries)


def _count_placings(root: Position) -> Floats:
    """For each number of new stones, the sets of cells that they can fill."""
    is_empty = root.to_array() == 0
    # Without gravity, each empty cell is a pile that takes one stone.
    room_by_pile = is_empty.sum(axis=0) if root.board.gravity else is_empty.ravel().astype(np.int64)
    placings = np.ones(1)  # among the piles so far
    for room in room_by_pile:
        placings = np.convolve(placings, np.ones(room + 1))
    return placings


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
