"""The records that Python and the kernels share, as NumPy dtypes. Every number in them is an int64.

Python reads a field as `job["result"]`, and a kernel as `job.result` (see `views`).
"""

import numpy as np

from c4oracle.solver.search.tuned.features import Counts, Flags, Windows

WORD = np.dtype(np.int64)
WORD_BITS = 64
"""More than any bit number, and than any count of empty cells."""
LANE_COUNT = 8
"""The children of a node are worked on together, one in each lane. No board is wider."""

# One position, and the range to which its score is clamped.
JOB = np.dtype([("key", WORD), ("low", WORD), ("high", WORD), ("result", WORD)])
UNSOLVED = -128
"""A job's result until it is known."""

# A transposition table is a row of buckets, of two entries each. `table` draws an entry.
TABLE = np.dtype([("address", WORD), ("buckets", WORD)])
BUCKET = np.dtype((WORD, 2))
TAG_BITS = 47
BUCKET_CHOICE_BITS = 31
"""This many of a code's top bits pick its bucket."""

# The marks: words that hold the codes of the nodes that threads are searching. See `cooperation`.
MARK_SLOTS = 1 << 12
NO_MARKS = 0
"""The address of the marks, for a thread that works alone."""

# The move-ordering weights.
SITUATIONS = 12
BY_ROW = np.dtype((WORD, (16, LANE_COUNT)))
"""A word for each cell, as Lanes for each row. No board is higher."""
SHORTS = np.dtype((WORD, WORD_BITS // 4))
"""An int16 for each cell."""
SITUATION_WEIGHTS = np.dtype(
    [
        ("counts", WORD, len(Counts._fields)),
        ("flags", WORD, len(Flags._fields)),
        ("played", WORD, WORD_BITS),  # by the cell played
        ("threatened", WORD, WORD_BITS),  # by the cell of the move's first new threat; the last is for none
        ("padding", WORD, 1),  # keeps each vector on one cache line
        ("played_shorts", SHORTS),
        ("threatened_shorts", SHORTS),
    ]
)
WEIGHTS = np.dtype(
    [
        ("situations", SITUATION_WEIGHTS, SITUATIONS),
        ("windows_by_row", BY_ROW),
        ("windows_above_by_row", BY_ROW),
        ("windows_through", WORD, WORD_BITS + 1),  # by cell: a set of windows; 64 is no cell
    ]
)
DIAGONAL_SHIFT = 32
"""A set of windows has the flat ones in the low half of a word, and the diagonal ones this much higher."""

WINDOWS = np.dtype([(name, WORD) for name in Windows._fields])

# All that one thread's search keeps, apart from the tables themselves.
CONTEXT = np.dtype(
    [
        ("nodes", WORD),  # positions expanded so far
        ("node_limit", WORD),  # the search gives up once `nodes` passes this; another thread lowers it to stop it
        ("job_address", WORD),  # of the current JOB: the search stops once another thread fills in its result
        ("marks_address", WORD),  # of the marks that threads leave for each other, or NO_MARKS
        ("weights_address", WORD),  # of the WEIGHTS
        ("root_empty", WORD),  # empty cells at the root of the current search
        ("padding", WORD, 2),  # puts each of the next two on one cache line
        ("moves", WORD, LANE_COUNT),  # scratch for the move ordering, by column
        ("new_threats", WORD, LANE_COUNT),  # likewise
        ("windows", WINDOWS, WORD_BITS),  # by empty cells: those of the node being searched
        ("tables", TABLE, WORD_BITS),  # by horizon: the table that holds such nodes
        ("killers", WORD, WORD_BITS),  # by empty cells: the last move that settled a node
        ("path", WORD, WORD_BITS),  # by empty cells: the code of the node being searched
        ("answers", WORD, (2, WORD_BITS + 1)),  # as `killers`, by player and the opponent's last cell (64 for none)
    ]
)
