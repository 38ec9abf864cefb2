"""What the database tests share."""

import numpy as np

from c4oracle import db
from c4oracle.db.format.blocks import joined
from c4oracle.db.format.table import Table
from c4oracle.solver import Board
from tests import naive

SMALL = Board(4, 4)
LATE_GAME = "55466554422442623"
LATE_MOVE_SCORES = [-4, 0, -4, -4, 0, -7, -12]
EARLY_GAME = "226744515337"
"""Twelve moves, so its children need a search that takes a while."""
EARLY_SCORE = 7


def digest(path):
    """Of a file that passes the negamax check."""
    return db.verify(path, level="negamax").digest


def stored(path, weak=False):
    """Every key of a file, with its score."""
    table = Table(path, weak=weak)
    return joined([block for ply in table.manifest.layers for block in table.scan(ply)])


def late_positions(seed, count):
    rng = np.random.default_rng(seed)
    return [naive.random_position(Board(), 18, rng) for _ in range(count)]
