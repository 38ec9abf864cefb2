"""Giving the listed positions of a ply their scores."""

import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from c4oracle.db.building.budget import BLOCKS_IN_HAND, MemoryBudget
from c4oracle.db.cluster import Workers
from c4oracle.db.format.blocks import Block, most_exact
from c4oracle.db.format.manifest import count_positions, count_solved
from c4oracle.db.format.table import Table
from c4oracle.db.negamax import has_next_ply, negamax
from c4oracle.solver import Board, SearchTask
from c4oracle.solver.common.arrays import Integers
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.scores import NO_SCORE

SAVE_SECONDS = 30.0
_BASE_3_DIGITS_IN_INT64 = 39


class PlySolver:
    """Solves a database's plies, one at a time. It saves as it goes, with the CPU time used since it was made."""

    def __init__(self, table: Table, workers: Workers, budget: MemoryBudget, progress: Progress | None) -> None:
        self._table = table
        self._workers = workers
        self._budget = budget
        self._progress = progress
        self._unsaved: list[Block] = []
        self._saved_at = time.monotonic()
        self._saved_cpu_seconds = self._cpu_seconds()

    def solve(self, ply: int) -> None:
        """Fill in a ply's missing scores: by negamax where it can, and by search elsewhere. Any error saves first."""
        if self._is_solved(ply):
            return
        stage = Stage(self._progress, f"solving ply {ply}", count_positions(self._table.manifest.layers[ply]))
        try:
            if has_next_ply(self._table, ply):
                self._solve_by_negamax(ply, stage)
            if not self._is_solved(ply):
                self._solve_by_search(ply, stage)
        finally:
            self._save(ply)

    def _is_solved(self, ply: int) -> bool:
        layer = self._table.manifest.layers[ply]
        return count_solved(layer) == count_positions(layer)

    def _solve_by_negamax(self, ply: int, stage: Stage) -> None:
        self._workers.searcher.release()  # its memory goes to the children's blocks
        self._table.kept_blocks = self._budget.blocks_for_negamax
        for keys in self._unsolved_keys(ply):
            self._unsaved.append(Block(keys, negamax(self._table, keys)).solved())
            self._checkpoint(ply, stage)
        self._save(ply)
        self._table.kept_blocks = BLOCKS_IN_HAND
        self._table.forget()

    def _solve_by_search(self, ply: int, stage: Stage) -> None:
        with closing(self._workers.run(self._search_batches(ply))) as results:
            for solved in results:
                if solved:
                    self._unsaved.append(Block(solved.task.states, solved.scores))
                self._checkpoint(ply, stage)

    def _unsolved_keys(self, ply: int) -> Iterator[Keys]:
        for block in self._table.scan(ply):
            keys = block.keys[block.scores == NO_SCORE]
            if len(keys):
                yield keys

    def _search_batches(self, ply: int) -> Iterator[SearchTask]:
        """The unsolved positions, as many at a time as memory allows, with like ones together."""
        held: list[Keys] = []
        for keys in self._unsolved_keys(ply):
            held.append(keys)
            if sum(map(len, held)) > self._budget.keys_to_sort:
                yield self._take_batch(held)
        if held:
            yield self._take_batch(held)

    def _take_batch(self, held: list[Keys]) -> SearchTask:
        """A task for the scores of the held keys. The list is emptied, to free their memory."""
        keys = in_search_order(self._table.board, held)
        held.clear()
        limit = self._table.score_limit
        return SearchTask(keys, low=np.broadcast_to(-limit, len(keys)), high=np.broadcast_to(limit, len(keys)))

    def _checkpoint(self, ply: int, stage: Stage) -> None:
        """Save if that is due, and report."""
        unsaved = sum(len(block.keys) for block in self._unsaved)
        done = count_solved(self._table.manifest.layers[ply]) + unsaved
        if unsaved > self._budget.most_unsaved or time.monotonic() > self._saved_at + SAVE_SECONDS:
            self._save(ply)
        stage.reach(done)

    def _save(self, ply: int) -> None:
        cpu_seconds = self._cpu_seconds()
        with self._table.editing() as edit:
            if self._unsaved:
                edit.merge(ply, most_exact(self._unsaved))
            edit.manifest.cpu_seconds += cpu_seconds - self._saved_cpu_seconds
        self._unsaved = []
        self._saved_at = time.monotonic()
        self._saved_cpu_seconds = cpu_seconds

    def _cpu_seconds(self) -> float:
        return time.process_time() + self._workers.remote_seconds


def in_search_order(board: Board, parts: list[Keys]) -> Keys:
    """The keys of all the parts, sorted by their stones from the bottom row up, centre first.

    Low stones never change, so neighbours in this order reach the same later positions, and one's
    search finds the other's results in the transposition table. On a plain board, they stay in key order.
    """
    if not board.is_tuned:
        return np.concatenate(parts)
    order = np.argsort(np.concatenate([_search_ranks(board, keys) for keys in parts]))
    return np.concatenate(parts)[order]


def _search_ranks(board: Board, keys: Keys) -> Integers:
    """A base-3 digit for each cell: 0 for the opponent's stone, 1 for none, and 2 for the mover's."""
    bits = [action * board.stride + row for row in range(board.height) for action in board.centre_first]
    occupied = bitboards.filled(board, keys)
    movers = occupied & keys
    opponents = occupied & ~keys
    ranks = np.zeros_like(keys)
    for bit in bits[:_BASE_3_DIGITS_IN_INT64]:
        digits = 1 + ((movers >> bit) & 1) - ((opponents >> bit) & 1)
        ranks = 3 * ranks + digits
    return ranks
