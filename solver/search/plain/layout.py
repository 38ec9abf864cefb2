"""The records that the plain search works on. Sets of cells are as in `games.grid`, held in an int64."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from c4oracle.solver.games.grid import Grid

MOST_CELLS = 64
MOST_LINES = 256
MOST_SYMMETRIES = 7

RULES = np.dtype(
    [
        ("width", np.int64),
        ("has_gravity", np.int64),
        ("area", np.int64),
        ("bottom_row", np.int64),
        ("line_count", np.int64),
        ("lines", np.int64, MOST_LINES),
        ("symmetry_count", np.int64),
        ("byte_images", np.int64, (MOST_SYMMETRIES, 8, 256)),
    ]
)

CONTEXT = np.dtype(
    [
        ("nodes", np.int64),
        ("node_limit", np.int64),
        ("is_stopped", np.int64),
        # The gap of a line is its empty cells. These are of the node in hand.
        ("attackers_gaps", np.int64, MOST_LINES),
        ("defenders_gaps", np.int64, MOST_LINES),
        # By cell.
        ("lines_through", np.int64, MOST_CELLS),
        ("companions", np.int64, MOST_CELLS),
        # By the number of empty cells, and then by cell.
        ("weights", np.int64, (MOST_CELLS + 1, MOST_CELLS)),
    ]
)
"""One thread's counters and scratch."""

ENTRY = np.dtype(
    [
        ("attacker", np.int64),
        ("defender", np.int64),
        ("is_attackers_turn", np.bool_),
        ("too_few_stones", np.int8),  # the most with which the attacker is known to fail
        ("enough_stones", np.int8),  # the fewest with which it is known to win, or 0
    ],
    align=True,
)

JOB = np.dtype(
    [
        ("mover", np.int64),
        ("opponent", np.int64),
        ("low", np.int64),
        ("high", np.int64),
        ("max_nodes", np.int64),
        ("may_fail", np.int64),  # whether the other jobs go on if this one runs out of nodes
        ("result", np.int64),
    ]
)

Rules: TypeAlias = Any
Context: TypeAlias = Any
Table: TypeAlias = Any
"""An array of ENTRY, whose length is a power of two."""
Jobs: TypeAlias = NDArray[np.void]


def rules_of(grid: Grid) -> Rules:
    """A board's RULES."""

    def signed(sets: Any) -> Any:
        return np.array(sets, np.uint64).view(np.int64)

    rules = np.zeros(1, RULES)[0]
    rules["width"] = grid.board.width
    rules["has_gravity"] = grid.board.gravity
    rules["area"] = signed(grid.area)
    rules["bottom_row"] = signed(grid.bottom_row)
    rules["line_count"] = len(grid.lines)
    rules["lines"][: len(grid.lines)] = signed(grid.lines)
    rules["symmetry_count"] = len(grid.byte_images)
    rules["byte_images"][: len(grid.byte_images)] = signed(list(grid.byte_images.values()))
    return rules
