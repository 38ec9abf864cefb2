"""Building, resuming and extending a database.

A build lists the region's keys, then fills in missing scores from the deepest ply up: by negamax
where all of a position's children are stored, by search elsewhere. At the end it drops the keys
of the plies that are whole. All its state is in the file.
"""

import math
import time
from contextlib import suppress
from pathlib import Path

from c4oracle.db.building.budget import BLOCKS_IN_HAND, MemoryBudget, check_disk_room, least_memory
from c4oracle.db.building.compacting import compact, needs_compacting
from c4oracle.db.building.listing import list_region
from c4oracle.db.building.regions import add_region, checked_root, new_region, plain_root
from c4oracle.db.building.solving import PlySolver
from c4oracle.db.cluster import Cluster, Workers
from c4oracle.db.format import storage
from c4oracle.db.format.manifest import DATABASE, Manifest
from c4oracle.db.format.table import Table
from c4oracle.db.keys import require_keys
from c4oracle.db.summary import Info, describe
from c4oracle.solver.board import STANDARD, Board
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.outputs import PathLike, sole_writer
from c4oracle.solver.common.progress import Progress
from c4oracle.solver.common.resources import CLIENTS_SHARE, at_most_share, memory_bytes, parse_memory
from c4oracle.solver.search.searcher import Searcher

DEFAULT_MEMORY = at_most_share("1GB", 0.9)


class _TimeIsUpError(Exception):
    """Stops a build at its time limit."""


def build(
    path: PathLike,
    depth: int,
    *,
    weak: bool = False,
    root: str = "",
    zero_based: bool = False,
    board: Board | str | None = None,
    threads: int | None = None,
    memory: int | str = DEFAULT_MEMORY,
    time_limit: float | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Info:
    """Store the exact score, or who wins, of every position up to a ply.

    Called again, it resumes, or extends the database to a greater depth, under a root too.
    However it stops, it saves what is done. On a complete database of format 1, it only packs it anew.
    Its searches have no budget of nodes.

    Args:
        path: The database. It is made if it is missing.
        depth: The last ply to store, counted from the empty board.
        weak: Store only who wins, and not how soon. Any exact scores that the file has stay.
        root: A move string. Only the positions that follow it are stored.
        zero_based: The root gives actions, which count from 0.
        board: Any board with `has_keys`. The default is the file's, or 7x6.
        threads: The threads to search with. The default is the usable cores.
        memory: A bound on the whole process, or on each worker process of a cluster. A bare number counts megabytes.
        time_limit: After this many seconds it saves, and returns with `complete` false.
        scheduler: The address of a Dask scheduler, to search on its cluster.
        progress: Called with the stage, the positions done, and their total once it is known. It may raise to stop.

    Raises:
        InputError: If a setting is impossible, the database would not fit, the path holds anything but
            a database that this extends, or another process is building it.
        DatabaseError: If the file is damaged or cannot be written.

    >>> built = build("small.c4db", 3, board="4x4")
    >>> built.positions, built.complete
    (37, True)
    """
    progress = _stopping_after(time_limit, progress)
    path = Path(path).expanduser().resolve()
    if board is None:
        board = Table(path, DATABASE).board if path.exists() else STANDARD
    board = Board.parse(board)
    require_keys(board, "a database")
    root = plain_root(root, board, zero_based)
    start = checked_root(root, board, depth)
    region = new_region(root, start, depth)
    own_memory = memory if scheduler is None else at_most_share(memory, CLIENTS_SHARE)
    budget = MemoryBudget(memory_bytes(own_memory, least_memory(threads)), threads)
    workers = Workers(Searcher(board, threads, budget.table_megabytes), _cluster(scheduler, memory, threads))
    check_disk_room(path, start, region.depth)

    with sole_writer(path, f"building {path}"):
        if not path.exists():
            storage.create(path, Manifest(DATABASE, board, [] if weak else [region]))
        table = Table(path, DATABASE, BLOCKS_IN_HAND, weak)
        add_region(table, region, start)
        if not table.manifest.complete or needs_compacting(table.manifest):
            with suppress(_TimeIsUpError):
                _list_and_solve(table, workers, budget, progress)
                workers.searcher.release()
                compact(table, budget, progress)
            storage.pack(path)
        return describe(Table(path, DATABASE), outcomes=False)


def _cluster(scheduler: str | None, memory: int | str, threads: int | None) -> Cluster | None:
    if scheduler is None:
        return None
    workers_budget = MemoryBudget(parse_memory(memory, least_memory(threads)), threads)
    return Cluster(scheduler, workers_budget.table_megabytes)


def _stopping_after(time_limit: float | None, progress: Progress | None) -> Progress:
    """The same callback, which also raises once the time is up."""
    seconds = math.inf if time_limit is None else time_limit
    if math.isnan(seconds) or seconds < 0:
        raise InputError(f"the time limit must be 0 seconds or more, not {time_limit}")
    deadline = time.monotonic() + seconds

    def report(stage: str, done: int, total: int | None) -> None:
        if progress:
            progress(stage, done, total)
        if time.monotonic() >= deadline:
            raise _TimeIsUpError

    return report


def _list_and_solve(table: Table, workers: Workers, budget: MemoryBudget, progress: Progress) -> None:
    solver = PlySolver(table, workers, budget, progress)  # made first, since it counts the CPU time of listing too
    for index in range(len(table.manifest.regions)):
        list_region(table, index, budget.keys_to_list, progress)
    for ply in sorted(table.manifest.layers, reverse=True):
        solver.solve(ply)
