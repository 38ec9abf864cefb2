"""Three checks of a database: its bytes, its logic, and a sample against fresh searches."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from c4oracle.db.cache import BARE_WIN
from c4oracle.db.errors import DatabaseError
from c4oracle.db.format.blocks import Block
from c4oracle.db.format.manifest import DATABASE
from c4oracle.db.format.table import Table
from c4oracle.db.locate import database_path
from c4oracle.solver.common.arrays import Mask, Scores
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.text import quoted
from c4oracle.solver.games import bitboards, game_for
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.position import Position
from c4oracle.solver.scores import MAX_SCORE, NO_SCORE, immediate_scores
from c4oracle.solver.solver import Solver

LEVELS = ("checksums", "negamax", "search")
DEFAULT_SAMPLE = 200


@dataclass(frozen=True)
class Verification:
    """What was checked, and found right."""

    path: str
    level: str
    complete: bool
    digest: str
    """SHA-256 of the board, positions and scores. It does not depend on how the file was built or packed."""
    positions: int
    negamax_checked: int
    searched: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def negamax(table: Table, keys: Keys) -> Scores:
    """The scores that follow from the children's, and NO_SCORE where a child has none."""
    after, legal = bitboards.children(table.board, keys)
    after = bitboards.folded(table.board, after[legal])
    found, over = table.lookup(after), bitboards.finished(table.board, after)
    found[over] = immediate_scores(game_for(table.board), after[over])
    moves = np.full(legal.shape, NO_SCORE, np.int8)
    moves[legal] = np.where(found == NO_SCORE, 127, -found)
    best = moves.max(axis=1, initial=NO_SCORE)
    return np.where(best == 127, np.int8(NO_SCORE), best)


def verify(
    path: str | os.PathLike[str] | None = None,
    *,
    level: str = "search",
    sample: int = DEFAULT_SAMPLE,
    seed: int | None = None,
    threads: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> Verification:
    """Check a database or cache, and raise DatabaseError at the first fault. Each level includes those before it.

    - `checksums`: every block is intact, and its keys are in order.
    - `negamax`: every position above the deepest ply agrees with its children, and none is missing.
    - `search`: `sample` of the other positions, drawn at random, get the same score from a fresh search.
    """
    if level not in LEVELS:
        raise InputError(f"no level {quoted(level)}: choose {', '.join(LEVELS)}")
    if sample < 0:
        raise InputError(f"the sample must be 0 positions or more, not {sample}")
    table = Table(database_path(path))
    solver, rng = Solver(table.board, threads=threads), np.random.default_rng(seed)
    digest = hashlib.sha256(str(table.board).encode())
    seen = solved = agreed = 0
    drawn, lots = Block(np.empty(0, np.int64), np.empty(0, np.int8)), np.empty(0)
    for ply in sorted(table.manifest.layers):
        for keys, scores in table.scan(ply):
            _check_keys(table, ply, keys)
            seen += len(keys)
            keys, scores = keys[scores != NO_SCORE], scores[scores != NO_SCORE]
            solved += len(keys)
            digest.update(np.rec.fromarrays([keys, scores], formats="<i8,i1").tobytes())
            leaves = ~bitboards.can_win(table.board, keys)
            if level != "checksums" and table.manifest.kind == DATABASE:
                checked = _check_negamax(table, ply, keys, scores)
                agreed, leaves = agreed + int(checked.sum()), leaves & ~checked
            if level == "search":  # the lowest lots so far are a uniform sample
                lots = np.concatenate([lots, rng.random(int(leaves.sum()))])
                lowest = np.argsort(lots)[:sample]
                keys, scores = np.append(drawn.keys, keys[leaves]), np.append(drawn.scores, scores[leaves])
                lots, drawn = lots[lowest], Block(keys[lowest], scores[lowest])
            if progress:
                progress("checking", seen, table.manifest.positions)
    if level != "checksums":
        _check_roots(table)
    for start in range(0, len(lots), 16):
        keys, scores = drawn.keys[start : start + 16], drawn.scores[start : start + 16]
        limit = np.where(np.abs(scores) == BARE_WIN, 1, MAX_SCORE)
        _compare(table, keys, np.clip(scores, -limit, limit), solver.score_states(keys, -limit, limit), "a fresh search")
        if progress:
            progress("searching", start + len(keys), len(lots))
    return Verification(str(table.path), level, table.manifest.complete, digest.hexdigest(), solved, agreed, len(lots))


def _fault(table: Table, key: Any, fault: str) -> DatabaseError:
    return DatabaseError(f"{table.path} is wrong: position '{Position(table.board, int(key)).to_moves()}' {fault}")


def _check_keys(table: Table, ply: int, keys: Keys) -> None:
    board = table.board
    sound = (np.diff(keys, prepend=0) > 0) & (bitboards.plies(board, keys) == ply) & (keys == bitboards.folded(board, keys))
    if not (sound & ~bitboards.finished(board, keys)).all():
        raise DatabaseError(f"{table.path} is wrong: ply {ply} holds keys that do not belong there")


def _compare(table: Table, keys: Keys, stored: Scores, found: Scores, source: str) -> None:
    for row in np.flatnonzero(stored != found)[:1]:
        raise _fault(table, keys[row], f"is stored as {stored[row]}, but {source} gives {found[row]}")


def _check_negamax(table: Table, ply: int, keys: Keys, scores: Scores) -> Mask:
    if ply + 1 not in table.manifest.layers and ply + 1 < table.board.cells:
        return np.zeros(len(keys), np.bool_)
    found = negamax(table, keys)
    checked: Mask = found != NO_SCORE
    _compare(table, keys[checked], scores[checked], found[checked], "negamax over its children")
    if table.manifest.complete and ply < table.manifest.regions[0].depth:
        for key in keys[~checked][:1]:
            raise _fault(table, key, "lacks a child")
    return checked


def _check_roots(table: Table) -> None:
    for region in table.manifest.regions if table.manifest.complete else []:
        key = bitboards.folded(table.board, np.array([Position.from_moves(region.root, table.board).key]))
        if table.lookup(key)[0] == NO_SCORE:
            raise _fault(table, key[0], "is a root, and is missing")
