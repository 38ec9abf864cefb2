"""Three checks of a database: its bytes, its logic, and a sample against fresh searches."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.db.errors import DatabaseError
from c4oracle.db.format.blocks import BARE_WIN, EMPTY, Block, joined
from c4oracle.db.format.manifest import DATABASE, count_positions
from c4oracle.db.format.table import Table
from c4oracle.db.locate import database_path
from c4oracle.db.negamax import has_next_ply, negamax
from c4oracle.db.outcomes import OutcomeCounter
from c4oracle.solver import InputError, Position, Solver
from c4oracle.solver.common.arrays import Mask, Scores, slices
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.display import fragment
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE

LEVELS = ("checksums", "negamax", "search")
DEFAULT_SAMPLE = 200
_SEARCHES_AT_ONCE = 16


@dataclass(frozen=True)
class Verification:
    """What `verify` checked, and found right.

    Args:
        path: The file.
        level: The last check that was made.
        complete: Whether the build of the file is complete.
        digest: SHA-256 of the board, positions and scores. It does not depend on how the file was built or packed.
        positions: The positions with a score.
        negamax_checked: Those that agree with their children.
        searched: Those that agree with a fresh search.
        weak_digest: As `digest`, of the values in a weak table's own plies; None if it has no such table.
        weak_positions: The positions of those plies. `negamax_checked` and `searched` count them too.
    """

    path: str
    level: str
    complete: bool
    digest: str
    positions: int
    negamax_checked: int
    searched: int
    weak_digest: str | None = None
    weak_positions: int = 0

    def _repr_html_(self) -> str:
        return fragment(self, Path(__file__).with_name("templates"))

    def to_dict(self) -> dict[str, Any]:
        """The fields, as `db verify --json` prints them."""
        return asdict(self)


def verify(
    path: PathLike | None = None,
    *,
    level: str = "search",
    sample: int = DEFAULT_SAMPLE,
    seed: int | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Verification:
    """Check a database or cache.

    Args:
        path: The file. The default is `C4ORACLE_DB`, or else the packaged database.
        level: The last check to make. Each includes those before it.
            `checksums`: every block is intact, and its keys are in order.
            `negamax`: every position above the deepest ply agrees with its children, none is missing,
            and the counts that `info` gives are right.
            `search`: a random sample of the other positions gets the same scores from a fresh search.
        sample: The size of that sample. A weak table has one of its own.
        seed: Fixes the sample.
        threads: The threads to search with. The default is the usable cores.
        progress: Called with the stage, `checking` or `searching`, the positions done, and their total.

    Raises:
        DatabaseError: At the first fault.
        InputError: If the file is missing or is no database or cache, or a setting is impossible.

    >>> from c4oracle.db import build
    >>> built = build("small.c4db", 3, board="4x4")
    >>> verify("small.c4db", level="negamax").negamax_checked
    11
    """
    level = one_of("level", level, LEVELS)
    if sample < 0:
        raise InputError(f"the sample must be 0 positions or more, not {sample}")
    table = Table(database_path(path))
    solver = Solver(table.board, threads=threads, max_nodes=0)  # a build has no budget either
    exact = _Scan(table, level, _Sample(sample, seed))
    weak_table = table.weak_table()
    weak = _Scan(weak_table, level, _Sample(sample, seed), _first_own_ply(weak_table, table)) if weak_table else None
    scans = [exact, weak] if weak else [exact]
    for scan in scans:
        scan.run(progress)
        if level != "checksums":
            _check_roots(scan.table)
        if scan.counter:
            _check_outcomes(scan.table, scan.counter, scan.first_ply)
        _check_by_search(scan.table, scan.sample.drawn, solver, progress)
    return Verification(
        path=str(table.path),
        level=level,
        complete=all(scan.table.manifest.complete for scan in scans),
        digest=exact.digest.hexdigest(),
        positions=exact.solved,
        negamax_checked=sum(scan.negamax_checked for scan in scans),
        searched=sum(len(scan.sample.drawn.keys) for scan in scans),
        weak_digest=weak.digest.hexdigest() if weak else None,
        weak_positions=weak.solved if weak else 0,
    )


def _first_own_ply(weak: Table, exact: Table) -> int:
    """Before it, a weak table has the exact one's blocks."""
    own_plies = (ply for ply in weak.plies if weak.manifest.layers[ply] != exact.manifest.layers.get(ply))
    return next(own_plies, weak.board.cells + 1)


class _Sample:
    """A uniform sample of a stream of positions: each draws a lot, and the lowest lots so far are kept."""

    def __init__(self, size: int, seed: int | None) -> None:
        self.drawn = EMPTY
        self._size = size
        self._rng = np.random.default_rng(seed)
        self._lots = np.empty(0)

    def offer(self, block: Block) -> None:
        lots = np.concatenate([self._lots, self._rng.random(len(block.keys))])
        lowest = np.argsort(lots)[: self._size]
        self._lots = lots[lowest]
        self.drawn = joined([self.drawn, block]).part(lowest)


class _Scan:
    """One pass over the blocks from `first_ply` on, with the checks that a level asks for.

    The ply before that is checked only against its children.
    """

    def __init__(self, table: Table, level: str, sample: _Sample, first_ply: int = 0) -> None:
        self.first_ply = first_ply
        self.table = table
        self.uses_negamax = level != "checksums" and table.manifest.kind == DATABASE
        self.draws_sample = level == "search"
        self.sample = sample
        self.digest = hashlib.sha256(str(table.board).encode())
        self.solved = 0
        self.negamax_checked = 0
        self.counter = OutcomeCounter(table) if self.uses_negamax and table.manifest.outcomes else None

    def run(self, progress: Progress | None) -> None:
        stage = Stage(progress, "checking")
        earliest = self.first_ply - 1 if self.uses_negamax else self.first_ply
        plies = [ply for ply in self.table.plies if ply >= earliest]
        for ply in plies:
            for block in self.table.scan(ply):
                _check_keys(self.table, ply, block.keys)
                self._check_scores(ply, block.solved())
                if self.counter:
                    self.counter.add(ply, block)
                layers = self.table.manifest.layers  # they grow if a build is running
                stage.total = self.table.manifest.positions - sum(
                    count_positions(layers[early]) for early in layers if early < earliest
                )
                stage.advance(len(block.keys))

    def _check_scores(self, ply: int, block: Block) -> None:
        is_checked = np.zeros(len(block.keys), np.bool_)
        if self.uses_negamax and has_next_ply(self.table, ply):
            is_checked = _check_by_negamax(self.table, ply, block)
            self.negamax_checked += int(is_checked.sum())
        if ply < self.first_ply:
            return
        self.solved += len(block.keys)
        self.digest.update(np.rec.fromarrays([block.keys, block.scores], formats="<i8,i1").tobytes())
        if self.draws_sample:
            needs_no_search = is_checked | self.table.game.can_win(block.keys)
            self.sample.offer(block.part(~needs_no_search))


def _check_keys(table: Table, ply: int, keys: Keys) -> None:
    game = table.game
    is_in_order = np.diff(keys, prepend=0) > 0
    is_of_this_ply = game.plies(keys) == ply
    is_folded = keys == game.canonical(keys)
    is_unfinished = ~game.finished(keys)
    if not (is_in_order & is_of_this_ply & is_folded & is_unfinished).all():
        raise DatabaseError(f"{table.path} is wrong: ply {ply} holds keys that do not belong there")


def _check_by_negamax(table: Table, ply: int, block: Block) -> Mask:
    """Check the positions whose children all have scores, and say which those are."""
    found = negamax(table, block.keys)
    is_checked: Mask = found != NO_SCORE
    _compare(table, block.part(is_checked), found[is_checked], "negamax over its children")
    must_have_children = table.manifest.complete and ply < table.manifest.regions[0].depth
    if must_have_children and not is_checked.all():
        raise _fault(table, block.keys[~is_checked][0], "lacks a child")
    return is_checked


def _check_roots(table: Table) -> None:
    if not table.manifest.complete:
        return
    for region in table.manifest.regions:
        root = Position.from_moves(region.root, table.board)
        keys = table.game.canonical(root.to_states())
        if table.lookup(keys)[0] == NO_SCORE:
            raise _fault(table, keys[0], "is a root, and is missing")


def _check_outcomes(table: Table, counter: OutcomeCounter, first_ply: int) -> None:
    for ply, recorded in table.manifest.outcomes.items():
        counted = counter.outcomes(ply) if ply in counter.plies and ply >= first_ply else None
        if counted and counted.recorded != recorded:
            raise DatabaseError(f"{table.path} is wrong: ply {ply} does not have the outcomes that are recorded for it")


def _check_by_search(table: Table, sample: Block, solver: Solver, progress: Progress | None) -> None:
    stage = Stage(progress, "searching", len(sample.keys))
    for rows in slices(len(sample.keys), _SEARCHES_AT_ONCE):
        keys, scores = sample.part(rows)
        limits = np.where(np.abs(scores) == BARE_WIN, 1, table.score_limit)  # a bare result says only who wins
        stored = Block(keys, np.clip(scores, -limits, limits))
        _compare(table, stored, solver.score_states(keys, -limits, limits), "a fresh search")
        stage.advance(len(keys))


def _compare(table: Table, stored: Block, found: Scores, source: str) -> None:
    wrong_rows = np.flatnonzero(stored.scores != found)
    if len(wrong_rows):
        row = wrong_rows[0]
        raise _fault(table, stored.keys[row], f"is stored as {stored.scores[row]}, but {source} gives {found[row]}")


def _fault(table: Table, key: np.int64, fault: str) -> DatabaseError:
    moves = Position(table.board, int(key)).to_moves()
    return DatabaseError(f"{table.path} is wrong: position '{moves}' {fault}")
