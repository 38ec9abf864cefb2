"""Building, resuming and extending a database.

A build lists the region's keys, then fills in missing scores from the deepest ply up: by negamax
where all of a position's children are stored, by search elsewhere. All its state is in the file.
"""

import os
import shutil
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from c4oracle.db.building.listing import in_search_order, list_region, most_positions
from c4oracle.db.format import storage
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.manifest import DATABASE, Manifest, Region
from c4oracle.db.format.table import Table, most_exact
from c4oracle.db.summary import Info, describe
from c4oracle.db.verification import negamax
from c4oracle.db.workers import Task, Workers
from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.resources import MB, memory_bytes, thread_count
from c4oracle.solver.common.text import quoted
from c4oracle.solver.games import bitboards
from c4oracle.solver.position import Position
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE
from c4oracle.solver.search.searcher import Searcher

DEFAULT_MEMORY = "1GB"
OVERHEAD = 352 * MB  # Python, Numba while it compiles, and the blocks in hand
SAVE_SECONDS = 30.0
MAX_POSITIONS = 2_000_000_000
BYTES_PER_POSITION = 1.5  # about 0.6 when packed; packing needs room for a second copy
_LEAST_TABLE = 32 * MB
_SORTING_SHARE = 32  # one part in this many of the memory puts the searches in order
_BLOCKS_IN_HAND = 16
_UNSAVED_POSITIONS = 1 << 18


Progress: TypeAlias = tuple[str, int, int | None]


def build(
    path: str | os.PathLike[str],
    depth: int,
    *,
    root: str = "",
    board: Board | str | None = None,
    threads: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    time_limit: float | None = None,
    scheduler: str | None = None,
    progress: Callable[[str, int, int | None], None] | None = None,
) -> Info:
    """Store the exact score of every position up to ply `depth` that follows the move string `root`.

    Called again, it resumes, or extends the database to a greater depth, under a root too. `board`
    defaults to the file's, or 7x6. `memory` bounds the whole process, or each worker process of the
    Dask cluster at `scheduler`. After `time_limit` seconds it saves and returns with `complete` false.
    `progress` is called with the stage, the positions done, and their total once it is known.
    """
    if time_limit is not None and not time_limit >= 0:
        raise InputError(f"the time limit must be 0 seconds or more, not {time_limit}")
    deadline = time.monotonic() + (float("inf") if time_limit is None else time_limit)
    path = Path(path).expanduser().resolve()
    if board is None:
        board = Table(path, DATABASE).board if path.exists() else STANDARD
    start = _checked_root(root, Board.parse(board), depth)
    depth = min(depth, start.board.cells)
    overhead = OVERHEAD + thread_count(threads) * 2 * MB  # each thread has a small table of its own
    spare = memory_bytes(memory, overhead + _LEAST_TABLE) - overhead
    workers = Workers(Searcher(start.board, threads=threads, memory=(spare - spare // _SORTING_SHARE) // MB), scheduler)
    _check_room(path, start, depth)
    with storage.sole_writer(path, f"building {path}"):
        if not path.exists():
            storage.create(path, Manifest(DATABASE, start.board, [Region(root.strip(), depth, start.ply - 1)]))
        table = Table(path, DATABASE, _BLOCKS_IN_HAND)
        _add_region(table, root.strip(), start, depth)
        if not table.manifest.complete:
            with closing(_Build(table, workers, spare).steps()) as steps:
                for step in steps:
                    if progress:
                        progress(*step)
                    if time.monotonic() >= deadline:
                        break
            storage.pack(path)
        return describe(table, outcomes=False)


def _checked_root(root: str, board: Board, depth: int) -> Position:
    try:
        start = Position.from_moves(root, board)
    except InputError as error:
        raise type(error)(f"the root {quoted(root)}: {error}") from None
    if start.is_over:
        raise InputError(f"the root {quoted(root)} is a finished game, so no position follows it")
    if not isinstance(depth, int) or depth < start.ply:
        raise InputError(f"the depth counts stones on the board, so it must be at least {start.ply}, not {depth}")
    return start


def _check_room(path: Path, root: Position, depth: int) -> None:
    if not path.parent.is_dir():
        raise InputError(f"cannot create {path}: there is no folder {path.parent}")
    positions = most_positions(root, depth)
    size = positions * BYTES_PER_POSITION
    room = shutil.disk_usage(path.parent).free + (path.stat().st_size if path.exists() else 0)
    estimate = f"depth {depth} cannot fit: its size is an estimated {size / MB:,.0f} MB for {positions:,} positions"
    if positions > MAX_POSITIONS:
        raise InputError(f"{estimate}, and the limit is {MAX_POSITIONS:,}. Choose a lower depth or a longer root")
    if size > room:
        raise InputError(f"{estimate}, and {path.parent} has room for {room / MB:,.0f} MB")


def _follows(position: Position, root: Position) -> bool:
    """Whether some moves lead from the root to the position or to its mirror image."""
    board, ply, seen = root.board, root.ply, np.array([root.key])
    targets = [bitboards.filled(board, end.key) for end in (position, position.mirror())]
    stones = [end.key & occupied for end, occupied in zip((position, position.mirror()), targets, strict=True)]
    for ply in range(root.ply + 1, position.ply + 1):
        after, legal = bitboards.children(board, seen)
        seen = bitboards.distinct(after[legal])
        occupied, fits = bitboards.filled(board, seen), np.zeros(len(seen), np.bool_)
        for target, mover in zip(targets, stones, strict=True):
            same_side = mover ^ (target if (position.ply - ply) % 2 else 0)
            fits |= (occupied & ~target == 0) & ((seen ^ same_side) & occupied == 0)
        seen = seen[fits]
    return bool(np.isin(seen, [position.key, position.mirror().key]).any())


def _add_region(table: Table, moves: str, root: Position, depth: int) -> None:
    regions = table.manifest.regions
    if table.board != root.board:
        raise InputError(f"{table.path} is a different database, for {table.board}; choose another path")
    above = [region for region in regions if _follows(root, Position.from_moves(region.root, table.board))]
    if not above:
        raise InputError(
            f"{table.path} is a different database, under the root {quoted(regions[0].root)}; choose another path"
        )
    if depth > max(region.depth for region in above):
        with table.editing() as edit:
            # Regions inside the new one need no record of their own, and their scores stay.
            edit.manifest.regions = [
                *(
                    region
                    for region in regions
                    if region.depth > depth or not _follows(Position.from_moves(region.root, table.board), root)
                ),
                Region(moves, depth, root.ply - 1),
            ]
            edit.manifest.regions.sort(key=lambda region: len(region.root))


class _Build:
    def __init__(self, table: Table, workers: Workers, spare: int) -> None:
        self.table, self.workers, self.spare = table, workers, spare
        self.unsaved: list[Block] = []
        self.saved_at, self.counted = time.monotonic(), self._cpu_seconds()

    def _cpu_seconds(self) -> float:
        return time.process_time() + self.workers.remote_seconds

    def steps(self) -> Generator[Progress]:
        """Do the work, yielding often. Closing the iterator, or any error, saves what is done."""
        table = self.table
        for index in range(len(table.manifest.regions)):
            for _ in list_region(table, index, min(self.spare // 64, 1 << 24)):
                ply = min(table.manifest.regions[index].listed + 1, table.manifest.regions[index].depth)
                yield f"listing ply {ply}", table.manifest.positions, None
        for ply in sorted(table.manifest.layers, reverse=True):
            if any(entry.solved < entry.positions for entry in table.manifest.layers[ply]):
                try:
                    yield from self._solve(ply)
                finally:
                    self._save(ply)

    def _solve(self, ply: int) -> Iterator[Progress]:
        table = self.table
        if ply + 1 in table.manifest.layers or ply + 1 == table.board.cells:
            self.workers.solver.release()  # its memory goes to the children's blocks
            table.kept_blocks = _BLOCKS_IN_HAND + self.spare // (MB // 2)
            for keys in self._unsolved(ply):
                scores = negamax(table, keys)
                yield self._record(ply, Block(keys[scores != NO_SCORE], scores[scores != NO_SCORE]))
            self._save(ply)
            table.kept_blocks = _BLOCKS_IN_HAND
            table.forget()
        if any(entry.solved < entry.positions for entry in table.manifest.layers[ply]):
            with closing(self.workers.run(self._batches(ply))) as results:
                for result in results:
                    yield self._record(ply, result and Block(result[0].states, result[1]))

    def _unsolved(self, ply: int) -> Iterator[bitboards.Keys]:
        for block in self.table.scan(ply):
            if (block.scores == NO_SCORE).any():
                yield block.keys[block.scores == NO_SCORE]

    def _batches(self, ply: int) -> Iterator[Task]:
        """The unsolved positions, as many at a time as memory allows, with like ones together."""
        held: list[bitboards.Keys] = []
        for keys in chain(self._unsolved(ply), [None]):
            held += [] if keys is None else [keys]
            if held and (keys is None or sum(map(len, held)) > self.spare // _SORTING_SHARE // 32):
                batch, held = in_search_order(self.table.board, held), []
                yield Task(batch, np.broadcast_to(-MAX_SCORE, len(batch)), np.broadcast_to(MAX_SCORE, len(batch)))

    def _record(self, ply: int, found: Block | None) -> Progress:
        if found is not None:
            self.unsaved.append(found)
        waiting = sum(len(part.keys) for part in self.unsaved)
        layer = self.table.manifest.layers[ply]
        step = (
            f"solving ply {ply}",
            sum(entry.solved for entry in layer) + waiting,
            sum(entry.positions for entry in layer),
        )
        if waiting > _UNSAVED_POSITIONS or time.monotonic() > self.saved_at + SAVE_SECONDS:
            self._save(ply)
        return step

    def _save(self, ply: int) -> None:
        spent = self._cpu_seconds()
        with self.table.editing() as edit:
            if self.unsaved:
                edit.merge(ply, *most_exact(self.unsaved))
            edit.manifest.cpu_seconds += spent - self.counted
        self.unsaved, self.saved_at, self.counted = [], time.monotonic(), spent
