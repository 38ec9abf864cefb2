"""What a database holds."""

from dataclasses import asdict, astuple, dataclass, fields
from typing import Any, TypedDict

import numpy as np

from c4oracle.db.format.manifest import FORMAT, Manifest
from c4oracle.db.format.table import KEPT_FOR_A_SCAN, Table
from c4oracle.db.locate import database_path
from c4oracle.solver import Board, Position
from c4oracle.solver.common import markup
from c4oracle.solver.common.arrays import Integers, Scores, distinct
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE

_NO_KEYS: Keys = np.empty(0, np.int64)


@dataclass(frozen=True)
class Outcomes:
    """Positions of one ply by their result for the first player.

    Mirror images count apart, and finished games are included, as in the published counts.

    Args:
        ply: The stones on the board.
        won: Positions that the first player wins with perfect play, or has won.
        drawn: Likewise, draws.
        lost: Likewise, losses.
        unsolved: Positions that are listed and have no score yet.
        finished: How many of the won, drawn and lost are finished games.
    """

    ply: int
    won: int
    drawn: int
    lost: int
    unsolved: int
    finished: int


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
        depth: The depth of the widest region; None for a cache.
        regions: The `root` and `depth` of each region asked for, the widest first.
        complete: Whether every position of every region has its score.
        positions: Unfinished positions with a score; a mirror pair counts once.
        unsolved: Positions that are listed and have no score yet.
        bytes: The size of the file.
        cpu_seconds: The time that building it took, over all threads and machines.
        outcomes: The counts for each ply, if they were asked for.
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

    def __repr__(self) -> str:
        holding = f"{self.board} {self.kind}"
        if self.depth is not None:
            holding += f" to ply {self.depth}"
        if self.root:
            holding += f" under {self.root}"
        state = "complete" if self.complete else "incomplete"
        return f"<Info of {self.path!r}: {holding}, {self.positions:,} positions, {state}>"

    def _repr_html_(self) -> str:
        facts = {name: value for name, value in vars(self).items() if name not in ("path", "regions", "outcomes")}
        headings = [member.name for member in fields(Outcomes)]
        rows = [[f"{count:,}" for count in astuple(counts)] for counts in self.outcomes]
        by_ply = markup.folded("Outcomes by ply", markup.table([headings, *rows], most=len(rows))) if rows else ""
        return markup.card(self.path, markup.facts(facts), by_ply)

    def to_dict(self) -> dict[str, Any]:
        """The fields, as `db info --json` prints them."""
        return asdict(self)


def info(path: PathLike | None = None, *, outcomes: bool = True) -> Info:
    """Describe a database or cache.

    Args:
        path: The file. The default is `C4ORACLE_DB`, or else the packaged database.
        outcomes: Count the results by ply, which reads every block.

    Raises:
        InputError: If the file is missing, or is no database or cache.
        DatabaseError: If it is damaged.

    >>> packaged = info(outcomes=False)
    >>> packaged.depth, packaged.positions
    (12, 9188816)
    """
    return describe(Table(database_path(path), kept_blocks=KEPT_FOR_A_SCAN), outcomes)


def describe(table: Table, outcomes: bool) -> Info:
    """As `info`, for a file that is open."""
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
        regions=[RegionInfo(root=region.root, depth=region.depth) for region in manifest.regions],
        complete=manifest.complete,
        positions=manifest.solved,
        unsolved=manifest.positions - manifest.solved,
        bytes=table.path.stat().st_size,
        cpu_seconds=round(manifest.cpu_seconds, 1),
        outcomes=counts,
    )


def _count_outcomes(table: Table) -> list[Outcomes]:
    """Finished games are not stored, so each ply's are made from the positions of the ply before."""
    board = table.board
    plies = _listed_plies(table.manifest)
    is_database = bool(table.manifest.regions)
    rows = []
    finished = _NO_KEYS
    for ply in plies:
        tally = _Tally(board)
        tally.add_finished(finished)
        next_finished = [_NO_KEYS]
        for block in table.scan(ply):
            tally.add_stored(block.keys, block.scores)
            if is_database and ply + 1 in plies:
                next_finished.append(_finished_children(board, ply, block.keys))
        finished = distinct(np.concatenate(next_finished))
        if tally.total:
            rows.append(tally.outcomes(ply))
    return rows


def _listed_plies(manifest: Manifest) -> range:
    if not manifest.regions:
        return range(max(manifest.layers, default=-1) + 1)
    first = min(Position.from_moves(region.root, manifest.board).ply for region in manifest.regions)
    last = max(region.listed for region in manifest.regions)
    return range(first, last + 1)


def _finished_children(board: Board, ply: int, keys: Keys) -> Keys:
    """The finished games one move on: folded, sorted and distinct."""
    fills_the_board = ply + 1 == board.cells
    parents = keys if fills_the_board else keys[bitboards.can_win(board, keys)]
    children, legal = bitboards.children(board, parents)
    children = children[legal]
    return distinct(bitboards.folded(board, children[bitboards.finished(board, children)]))


class _Tally:
    """One ply's positions by their result for the mover. A folded key counts for its mirror image too."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.wins = 0
        self.draws = 0
        self.losses = 0
        self.unsolved = 0
        self.finished = 0

    @property
    def total(self) -> int:
        return self.wins + self.draws + self.losses + self.unsolved

    def add_finished(self, keys: Keys) -> None:
        images = self._images(keys)
        is_lost = bitboards.lost(self.board, keys)
        self.losses += int(images @ is_lost)
        self.draws += int(images @ ~is_lost)
        self.finished += int(images.sum())

    def add_stored(self, keys: Keys, scores: Scores) -> None:
        images = self._images(keys)
        is_unsolved = scores == NO_SCORE
        self.wins += int(images @ (scores > 0))
        self.draws += int(images @ (scores == 0))
        self.losses += int(images @ ((scores < 0) & ~is_unsolved))
        self.unsolved += int(images @ is_unsolved)

    def _images(self, keys: Keys) -> Integers:
        """How many positions each key stands for."""
        return np.where(keys == bitboards.mirrored(self.board, keys), 1, 2)

    def outcomes(self, ply: int) -> Outcomes:
        first_player_moves = ply % 2 == 0
        return Outcomes(
            ply=ply,
            won=self.wins if first_player_moves else self.losses,
            drawn=self.draws,
            lost=self.losses if first_player_moves else self.wins,
            unsolved=self.unsolved,
            finished=self.finished,
        )
