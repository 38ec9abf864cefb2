"""A suite's positions as a file."""

from dataclasses import replace

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.suites.label_columns import label_columns
from c4oracle.rl_eval.suites.parts import is_large
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns, open_writer, output_format

_WRITTEN_AT_ONCE = 8192


def export_suite(
    suite: Suite, output: PathLike, *, encoding: str | None = None, format: str | None = None, labels: bool = False
) -> None:
    """Write a suite's `moves`, so that an agent in another language can answer them.

    Args:
        suite: From `load_suite` or `make_suite`.
        output: The file. `-` is stdout.
        encoding: Adds each position as an `observation`.
        format: `"csv"`, `"tsv"`, `"jsonl"`, `"npz"` or `"parquet"`. By default the extension says.
        labels: Adds the true scores.

    Raises:
        InputError: For an unknown format or encoding, or a path that cannot be written.

    >>> from c4oracle.rl_eval import load_suite
    >>> export_suite(load_suite("quick"), "positions.jsonl", encoding="kaggle")
    """
    format = output_format(output, format)
    layout = None if encoding is None else Encoding.parse(encoding)
    if not is_large(suite):  # the moves that are found for a bare board depend on its batch
        suite = replace(suite, games=Games(suite.games.game, suite.games.states, suite.games.histories))
    with open_writer(output, format) as write:
        for rows in slices(max(len(suite), 1), _WRITTEN_AT_ONCE):  # a file with no rows still gets its columns
            write(_columns(suite[rows], layout, labels, format))


def _columns(suite: Suite, layout: Encoding | None, labels: bool, format: str) -> Columns:
    columns: Columns = {"moves": np.array(suite.games.moves())}
    if suite.kinds is not None:
        columns["kind"] = suite.kinds
    if layout is not None:
        columns["observation"] = layout.encode(suite.games)
    if labels:
        columns |= label_columns(suite.labels, True, format)
    return columns
