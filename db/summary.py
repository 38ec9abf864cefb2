"""What a database holds."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypedDict

from c4oracle.db.format.manifest import Region
from c4oracle.db.format.table import KEPT_FOR_A_SCAN, Table
from c4oracle.db.locate import database_path
from c4oracle.db.outcomes import Outcomes, count_outcomes, count_up_to_symmetry
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.display import fragment


class RegionInfo(TypedDict):
    """What one build was asked for: every position up to ply `depth` that follows the move string `root`."""

    root: str
    depth: int


@dataclass(frozen=True, repr=False)
class Info:
    """What a database or cache holds. `info` and `build` return it.

    Args:
        path: The file.
        kind: "database" or "cache".
        format: The number of the file format.
        board: The board size, such as "7x6".
        root: The move string that all its positions follow.
        depth: The depth of the widest region of exact scores; None if it has none, as in a cache.
        regions: The `root` and `depth` of each region asked for, the widest first.
        complete: Whether every position of every region has its score, or in a weak one its value.
        positions: Unfinished positions with a score; symmetric twins count once.
        unsolved: Positions that are listed and have no score yet.
        bytes: The size of the file.
        cpu_seconds: The time that building it took, over all threads and machines.
        outcomes: The counts for each ply, if they were asked for.
        up_to_symmetry: The positions in `outcomes`, finished games included, with symmetric twins as one.
            None without `outcomes`, and on the tuned engine's boards, whose files are too large to scan for it.
        weak_regions: The regions in which it knows who wins, beyond `regions`.
        weak_positions: The positions of those with a value and no score.
    """

    path: str
    kind: str
    format: int
    board: str
    root: str
    depth: int | None
    regions: list[RegionInfo]
    complete: bool
    positions: int
    unsolved: int
    bytes: int
    cpu_seconds: float
    outcomes: list[Outcomes]
    up_to_symmetry: int | None = None
    weak_regions: list[RegionInfo] = field(default_factory=list)
    weak_positions: int = 0

    def __repr__(self) -> str:
        holding = f"{self.board} {self.kind}"
        if self.depth is not None:
            holding += f" to ply {self.depth}"
        if self.weak_regions:
            holding += f", weak to ply {self.weak_regions[0]['depth']}"
        if self.root:
            holding += f" under {self.root}"
        state = "complete" if self.complete else "incomplete"
        return f"<Info of {self.path!r}: {holding}, {self.positions:,} positions, {state}>"

    def _repr_html_(self) -> str:
        return fragment(self, Path(__file__).with_name("templates"))

    def to_dict(self) -> dict[str, Any]:
        """The fields, as `db info --json` prints them."""
        return asdict(self)


def info(path: PathLike | None = None, *, outcomes: bool = True) -> Info:
    """Describe a database or cache.

    Args:
        path: The file. The default is `C4ORACLE_DB`, or else the packaged database.
        outcomes: Give the results by ply. Those that its build did not record take a scan.

    Raises:
        InputError: If the file is missing, or is no database or cache.
        DatabaseError: If it is damaged.

    >>> packaged = info(outcomes=False)
    >>> packaged.depth, packaged.positions
    (14, 58339652)
    """
    return describe(Table(database_path(path), kept_blocks=KEPT_FOR_A_SCAN), outcomes)


def describe(table: Table, outcomes: bool) -> Info:
    """As `info`, for a file that is open."""
    weak = table.weak_table()
    tables = [table, weak] if weak else [table]
    manifest = table.manifest
    widest = next((region for each in tables for region in each.manifest.regions), None)
    weak_regions = [region for region in weak.manifest.regions if region not in manifest.regions] if weak else []
    return Info(
        path=str(table.path),
        kind=manifest.kind,
        format=manifest.format,
        board=str(manifest.board),
        root=widest.root if widest else "",
        depth=manifest.regions[0].depth if manifest.regions else None,
        regions=list(map(_region_info, manifest.regions)),
        complete=all(each.manifest.complete for each in tables),
        positions=sum(map(table.count_solved, table.plies)),
        unsolved=sum(each.manifest.positions - each.manifest.solved for each in tables),
        bytes=table.path.stat().st_size,
        cpu_seconds=round(sum(each.manifest.cpu_seconds for each in tables), 1),
        outcomes=_fullest_outcomes(tables) if outcomes else [],
        up_to_symmetry=max(map(count_up_to_symmetry, tables)) if outcomes and not table.board.is_tuned else None,
        weak_regions=list(map(_region_info, weak_regions)),
        weak_positions=sum(max(weak.count_solved(ply) - table.count_solved(ply), 0) for ply in weak.plies)
        if weak
        else 0,
    )


def _region_info(region: Region) -> RegionInfo:
    return RegionInfo(root=region.root, depth=region.depth)


def _fullest_outcomes(tables: list[Table]) -> list[Outcomes]:
    """For each ply, those of the table that has solved the most of it."""
    rows = [row for table in tables for row in count_outcomes(table, Stage(None, "counting outcomes"))]
    rows.sort(key=lambda row: (row.ply, row.won + row.drawn + row.lost))
    return list({row.ply: row for row in rows}.values())
