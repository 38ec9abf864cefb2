"""What a database holds."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from c4oracle.db.format.manifest import FORMAT
from c4oracle.db.format.table import Table
from c4oracle.db.locate import database_path
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.position import Position
from c4oracle.solver.scores import NO_SCORE


@dataclass(frozen=True)
class Outcomes:
    """Positions of one ply by their result for the first player.

    Mirror images count apart, and finished games are included, as in the published counts.
    """

    ply: int
    won: int
    drawn: int
    lost: int
    unsolved: int
    finished: int


@dataclass(frozen=True)
class Info:
    path: str
    kind: str
    """"database" or "cache"."""
    format: int
    board: str
    root: str
    depth: int | None
    """The depth of the widest region; None for a cache."""
    regions: list[dict[str, Any]]
    """The `root` and `depth` of each region asked for."""
    complete: bool
    positions: int
    """Unfinished positions with a score; a mirror pair counts once."""
    unsolved: int
    """Positions that are listed and have no score yet."""
    bytes: int
    cpu_seconds: float
    outcomes: list[Outcomes]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def info(path: str | os.PathLike[str] | None = None, *, outcomes: bool = True) -> Info:
    """Describe a database or cache; by default `C4ORACLE_DB` or the packaged one.

    Counting `outcomes` by ply reads every block.
    """
    return describe(Table(database_path(path), kept_blocks=4), outcomes)


def describe(table: Table, outcomes: bool) -> Info:
    counts = _count_outcomes(table) if outcomes else []
    manifest = table.manifest
    widest = manifest.regions[0] if manifest.regions else None
    return Info(
        path=str(table.path),
        kind=manifest.kind,
        format=FORMAT,
        board=str(manifest.board),
        root=widest.root if widest else "",
        depth=widest.depth if widest else None,
        regions=[{"root": region.root, "depth": region.depth} for region in manifest.regions],
        complete=manifest.complete,
        positions=manifest.solved,
        unsolved=manifest.positions - manifest.solved,
        bytes=table.path.stat().st_size,
        cpu_seconds=round(manifest.cpu_seconds, 1),
        outcomes=counts,
    )


def _count_outcomes(table: Table) -> list[Outcomes]:
    board, regions = table.board, table.manifest.regions
    first = min((Position.from_moves(region.root, board).ply for region in regions), default=0)
    last = max((region.listed for region in regions), default=max(table.manifest.layers, default=-1))
    rows, ended = [], np.empty(0, np.int64)

    def images(keys: Keys) -> Keys:
        return np.where(keys == bitboards.mirrored(board, keys), 1, 2)

    for ply in range(first, last + 1):
        lost = bitboards.lost(board, ended)
        totals = np.array([images(ended[lost]).sum(), images(ended[~lost]).sum(), 0, 0])
        finished, endings = int(totals.sum()), [ended[:0]]
        for keys, scores in table.scan(ply):
            kinds = np.where(scores == NO_SCORE, 3, np.sign(scores) + 1)
            totals += np.bincount(kinds, images(keys), 4).astype(np.int64)
            if regions and ply < last:
                after, legal = bitboards.children(board, keys[bitboards.can_win(board, keys) | (ply + 1 == board.cells)])
                endings.append(bitboards.distinct(bitboards.folded(board, after[legal][bitboards.finished(board, after[legal])])))
        ended = bitboards.distinct(np.concatenate(endings))
        mover_lost, drawn, mover_won, unsolved = totals.tolist()
        won, beaten = (mover_lost, mover_won) if ply % 2 else (mover_won, mover_lost)
        if totals.any():
            rows.append(Outcomes(ply, won, drawn, beaten, unsolved, finished))
    return rows
