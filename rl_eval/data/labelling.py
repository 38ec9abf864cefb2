"""Labelling a file of positions."""

import copy
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from c4oracle.db import Oracle
from c4oracle.db.cache import Cache
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.files import arrays
from c4oracle.rl_eval.files.labels import label_columns
from c4oracle.rl_eval.files.reader import Batch, read_positions, reading_of
from c4oracle.rl_eval.files.records import MAX_COLUMNS
from c4oracle.rl_eval.files.source import Source, open_source
from c4oracle.solver import InputError, Labels, Solver
from c4oracle.solver.common.outputs import PathLike, check_output
from c4oracle.solver.common.progress import Progress, Share, portion
from c4oracle.solver.common.tables import Columns, Kinds, Missing, note_kinds, open_writer, output_format
from c4oracle.solver.common.text import printable
from c4oracle.solver.games import bitboards
from c4oracle.solver.solver import reporting

_log = logging.getLogger("c4oracle")


@dataclass(frozen=True)
class Labelled:
    rows: int
    skipped: int


def label_games(oracle: Solver, games: Games, report: Share | None, weak: bool = False, moves: bool = True) -> Labels:
    with reporting(report):
        return oracle.label_states(games.states, weak, moves)


@contextmanager
def resumable(oracle: Oracle, output: PathLike) -> Iterator[Oracle]:
    """The oracle with a cache: its own, or one beside the output that is removed when the work is done."""
    target = Path(output).expanduser()
    if oracle._cache or str(output) == "-" or sys.platform == "win32" or (target.exists() and not target.is_file()):
        yield oracle
        return
    path = target.with_name(f".{target.name[:200]}.{oracle.board}.resume")
    if path.exists():
        _log.info("Resuming from %s.", printable(path))
    cached = copy.copy(oracle)
    cached._cache, cached._engine = Cache(path, oracle.board), oracle._engine
    try:
        yield cached
    except BaseException:
        cached._cache.save()
        if not cached._cache.table.manifest.positions:
            path.unlink()
        raise
    cached._cache = None
    path.unlink(missing_ok=True)


def label_file(
    source: PathLike,
    output: PathLike,
    *,
    oracle: Oracle | None = None,
    weak: bool = False,
    moves: bool = True,
    format: str | None = None,
    skip_invalid: bool = False,
    progress: Progress | None = None,
    **reading: Any,
) -> Labelled:
    """Write each row of `source` with its labels, in order. `-` is stdin or stdout. See docs/files.md.

    The whole input is checked before any search. A bad row raises PositionError, or with
    `skip_invalid` is logged and left out. Called again after an interruption, it reuses the searches
    already made. `reading` takes `column`, `encoding`, `zero_based`, `layout` and `real_zeros`.
    """
    format, oracle = output_format(output, format), oracle or Oracle()
    check_output(output, source)
    settings, kinds, total, skipped = reading_of(oracle.board, **reading), Kinds(), 0, 0

    def skip(message: str) -> None:
        nonlocal skipped
        skipped += 1
        _log.warning("Skipped %s", printable(message))

    with open_source(source) as opened:
        for batch in read_positions(opened, settings, skip if skip_invalid else None):
            for name in kinds.keys() ^ batch.columns.keys() if total else ():
                kinds.setdefault(name, set()).add(type(Missing))
            note_kinds(kinds, batch.columns)
            if len(kinds) > MAX_COLUMNS:
                raise InputError(f"{opened.name} has more than the limit of {MAX_COLUMNS:,} columns")
            total += len(batch.games)
            if progress:
                progress("checking", total, None)
        if not total:
            raise InputError(f"{opened.name} holds no {'valid ' if skipped else ''}position")

        ours = label_columns(oracle.label_states(Games.start(oracle.board, 0).states, weak, moves), moves, format)
        names, done = _output_names(kinds, ours), 0
        types = {names[name]: kind for name, kind in _arrow_types(opened).items()}
        renamed = {names[name]: met for name, met in kinds.items()}
        with resumable(oracle, output) as cached, open_writer(output, format, renamed, types) as write:
            for batch in read_positions(opened, settings, lambda _: None, quiet=True):
                report = portion(progress, "labelling", done, len(batch.games), total)
                labels = label_games(cached, batch.games, report, weak, moves)
                write(_own_columns(batch, names, format) | label_columns(labels, moves, format))
                done += len(labels)
                if progress:
                    progress("labelling", done, total)
    return Labelled(total, skipped)


def _output_names(kinds: Kinds, ours: Columns) -> dict[str, str]:
    """A user's column that has the name of a label is kept as `input_NAME`."""
    names: dict[str, str] = {}
    for name in kinds:
        free = name
        while free in ours or (free != name and (free in kinds or free in names.values())):
            free = f"input_{free}"
        names[name] = free
    return names


def _arrow_types(source: Source) -> dict[str, Any]:
    if source.start(4) != arrays.PARQUET:
        return {}
    return {field.name: field.type for field in arrays.parquet().read_schema(source.path)}


def _own_columns(batch: Batch, names: dict[str, str], format: str) -> Columns:
    """The user's columns, after one that shows the position if none of them does."""
    games, columns = batch.games, Columns()
    if batch.name not in names:
        if format == "npz" and not games.has_history and "boards" not in names:
            columns["boards"] = bitboards.to_arrays(games.board, games.states)
        elif "moves" not in names:
            columns["moves"] = games.moves()
    return columns | {new: batch.columns.get(old, [Missing] * len(games)) for old, new in names.items()}
