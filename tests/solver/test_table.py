"""The transposition table never gives a false hit."""

import numpy as np
import pytest

from c4oracle.solver import Board, InputError, Position, Solver
from c4oracle.solver.common.resources import MB
from c4oracle.solver.search.tuned.cache import kernel
from c4oracle.solver.search.tuned.engine import Engine, make_jobs
from c4oracle.solver.search.tuned.layout import BUCKET, TAG_BITS, UNSOLVED
from c4oracle.solver.search.tuned.table import Bounds, Table, recall, remember

LONGEST_KEY_BOARD = Board(7, 8)
STORED = (3, 5)
UNKNOWN = (-32, 32)


def store_then_recall(board, address, buckets, stored_code, asked_code):
    """A kernel."""
    table = Table(address, buckets)
    remember(board, table, stored_code, Bounds(*STORED), 1)
    known = recall(board, table, asked_code)
    return known.low, known.high


def test_codes_that_share_a_tag_do_not_share_an_entry():
    board = LONGEST_KEY_BOARD
    fewest_buckets = (1 << (board.bits - TAG_BITS)) + 3
    probe = kernel(store_then_recall, board, "table", 0, 0, 0, 0)

    def recalled(stored_code, asked_code):
        table = np.zeros(fewest_buckets, BUCKET)
        return probe(table.ctypes.data, fewest_buckets, stored_code, asked_code)

    for code in np.random.default_rng(7).integers(2**board.bits, size=40).tolist():
        assert recalled(code, code) == STORED
        for bit in range(board.bits):
            assert recalled(code, code ^ (1 << bit)) == UNKNOWN


def test_a_table_too_small_to_be_exact_is_refused():
    with pytest.raises(InputError, match="too small to be exact"):
        Engine(LONGEST_KEY_BOARD, 1 * MB)


def test_a_stopped_search_leaves_nothing_false_in_the_table():
    position = Position.from_moves("22674451533")
    engine = Engine(position.board, 4 * MB)
    jobs = make_jobs(position.to_states())
    attempts = 0
    while jobs["result"][0] == UNSOLVED:
        engine.attempt(jobs, node_limit=3_000)
        attempts += 1
    assert attempts > 3
    assert jobs["result"][0] == Solver().score(position)
