"""Listing a region's positions ply by ply, in bounded memory, estimating their number, and ordering them."""

import math
from collections.abc import Generator, Iterator

import numpy as np

from c4oracle.db.format.blocks import BLOCK_SIZE
from c4oracle.db.format.manifest import Entry
from c4oracle.db.format.table import Table
from c4oracle.solver.board import Board
from c4oracle.solver.games import bitboards
from c4oracle.solver.games.bitboards import Keys
from c4oracle.solver.position import Position
from c4oracle.solver.scores import NO_SCORE

_BLOCKS_AT_ONCE = 16


def most_positions(root: Position, depth: int) -> int:
    """A bound on the positions stored for a region: every way to pile up and colour the new stones."""
    piles = np.ones(1)
    for column in (root.to_array() == 0).sum(axis=0):
        piles = np.convolve(piles, np.ones(column + 1))
    total = sum(ways * math.comb(added, added // 2) for added, ways in enumerate(piles[: depth - root.ply + 1]))
    return math.ceil(total / (2 if root == root.mirror() else 1))


def in_search_order(board: Board, parts: list[Keys]) -> Keys:
    """Keys sorted by their stones from the bottom row up, centre first.

    Low stones never change, so neighbours in this order reach the same later positions, and one's
    search finds the other's results in the transposition table.
    """
    cells = [action * board.stride + row for row in range(board.height) for action in board.centre_first]

    def rank(keys: Keys) -> Keys:
        occupied, digits = bitboards.filled(board, keys), np.zeros_like(keys)
        for bit in cells[:39]:  # as many base-3 digits as an int64 holds; an empty cell sorts between the colours
            digits = 3 * digits + 1 + (occupied >> bit & 1) * (2 * (keys >> bit & 1) - 1)
        return digits

    order = np.argsort(np.concatenate([rank(keys) for keys in parts]))
    return np.concatenate(parts)[order]


def list_region(table: Table, index: int, capacity: int) -> Iterator[None]:
    """Store the keys of a region, without scores, holding about `capacity` of them at a time.

    Yields often, so that the caller can stop. Progress is saved after each pass over a ply.
    """
    while (region := table.manifest.regions[index]).listed < region.depth:
        ply = region.listed + 1
        if region.frontier:
            floor = int(_keys(table, ply, region.successors[-1:])[-1]) if region.successors else 0
            keys, more = yield from _lowest_successors(table, region.listed, region.frontier, floor, capacity)
        else:
            root = Position.from_moves(region.root, table.board)
            keys = bitboards.folded(table.board, np.array([root.key] if ply == root.ply else [], np.int64))
            more = False
        step = _BLOCKS_AT_ONCE * BLOCK_SIZE
        for start in range(0, max(len(keys), 1), step):
            _save(table, index, keys[start : start + step], last=not more and start + step >= len(keys))
            yield


def _keys(table: Table, ply: int, entries: list[Entry]) -> Keys:
    with table.reading() as transaction:
        return np.concatenate([table.load(transaction, ply, entry).keys for entry in entries])


def _lowest_successors(
    table: Table, ply: int, parents: list[Entry], floor: int, capacity: int
) -> Generator[None, None, tuple[Keys, bool]]:
    """The lowest successors above `floor`, at most `capacity` of them, and whether there are more."""
    found, held, ceiling = [], 0, None
    for number, entry in enumerate(parents, 1):
        keys = bitboards.successors(table.board, _keys(table, ply, [entry]))
        found.append(keys[(keys > floor) & (keys <= (ceiling or keys))])
        held += len(found[-1])
        if held > 2 * capacity or number == len(parents):
            found = [np.concatenate(found)]
            found = [bitboards.distinct(found[0])]
            if len(found[0]) > capacity:
                found = [found[0][:capacity].copy()]
                ceiling = int(found[0][-1])
            held = len(found[0])
        yield
    return found[0], ceiling is not None


def _save(table: Table, index: int, keys: Keys, last: bool) -> None:
    with table.editing(2 * len(keys)) as edit:
        region = edit.manifest.regions[index]
        ply, unknown = region.listed + 1, np.full(len(keys), NO_SCORE, np.int8)
        if len(keys):
            entries = edit.store(keys, unknown)
            if edit.manifest.layers.get(ply, []) == region.successors:  # the usual case: share the blocks
                edit.manifest.layers[ply] = region.successors + entries
            else:
                edit.merge(ply, keys, unknown)
            region.successors += entries
        if last:
            region.listed = ply if region.successors else region.depth
            region.frontier, region.successors = region.successors if region.listed < region.depth else [], []
