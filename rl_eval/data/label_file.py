"""Labelling a file of positions: one pass to check it, and one to search and write."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from c4oracle.db.resuming import resumable
from c4oracle.rl_eval.agents.load import truth_for
from c4oracle.rl_eval.core.results import Displayed
from c4oracle.rl_eval.data.in_reach import shared_by, try_labels
from c4oracle.rl_eval.readers.formats.parquet import arrow_types
from c4oracle.rl_eval.readers.options import Reading, ReadingOptions
from c4oracle.rl_eval.readers.positions import Batch, PositionFile, log_skipped
from c4oracle.rl_eval.readers.records import MAX_COLUMNS
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.rl_eval.suites.label_columns import label_columns
from c4oracle.solver import InputError, Labels, OutOfReachError, Truth
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.common.checks import named_keywords
from c4oracle.solver.common.outputs import PathLike, check_output
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.tables import Columns, Kinds, Missing, NpzTextCheck, note_kinds, open_writer, output_format

_TRIED_AT_ONCE = 256


@dataclass(frozen=True)
class Labelled(Displayed):
    """What `label_file` did."""

    rows: int
    """The rows that it wrote."""
    skipped: int
    """The bad rows that it left out."""
    unproved: int = field(default=0, repr=False)
    """The rows out of reach that it left out."""


@named_keywords
def label_file(
    source: PathLike,
    output: PathLike,
    *,
    oracle: Truth | None = None,
    weak: bool = False,
    moves: bool = True,
    format: str | None = None,
    skip_invalid: bool = False,
    skip_unproved: bool = False,
    progress: Progress | None = None,
    **reading: Unpack[ReadingOptions],
) -> Labelled:
    """Write each row of a file with its labels, in order. See docs/data.md.

    The whole input is checked before any search, and the output appears whole or not at all.
    Called again after an interruption, it reuses the searches already made.

    Args:
        source: The file of positions. `-` is stdin.
        output: The file to write. `-` is stdout.
        oracle: What gives the labels, and so the board. The default is `Oracle()`.
        weak: Find only who wins, and not how soon.
        moves: Label each move too.
        format: csv, tsv, jsonl, npz or parquet. The default follows the output's name.
        skip_invalid: Log each bad row and leave it out, unless another reading fits the file far better.
        skip_unproved: Log each row that is out of reach and leave it out. The rows then divide the oracle's
            `max_nodes` among them, down to a 600th each.
        progress: Is told of the stages "checking" and "labelling".
        column: The column, key or array that holds the positions: a name, or a number from 1.
        cells: The columns that hold a board's cells, such as "2-43" or "a1-g6".
        encoding: How its boards are laid out, as in docs/encodings.md.
        symbols: How an empty cell, the first player's stone and the second's are written: ".XO", or "0,2,1".
        turn: Who is to move on a board: "COLUMN=VALUE" if the first colour is where that holds, "either" or "none".
        zero_based: Its moves number the columns from 0; without gravity, they may be actions.
        layout: "moves" (each line is one game), "table" (it has columns), "json", "grid" (drawn boards)
            or "log" (each row is one move).
        real_zeros: Trailing zeros of long 0-based move strings are moves, not a spreadsheet's rounding.

    Raises:
        PositionError: For a bad row, with its place in the file.
        InputError: If the file cannot be read or holds no position, or the output cannot be written.
        OutOfReachError: For a row that is out of reach, with its place; with `skip_unproved`, if all are.

    >>> from pathlib import Path
    >>> _ = Path("games.txt").write_text("4\\n44\\n")
    >>> label_file("games.txt", "labelled.csv", moves=False)
    Labelled(rows=2, skipped=0)
    >>> Path("labelled.csv").read_text().split()
    ['moves,score,value,plies_to_end', '4,-1,-1,40', '44,1,1,39']
    """
    format = output_format(output, format)
    truth = truth_for(oracle)
    check_output(output, source)
    how_to_read = Reading.of(truth.game, reading)

    with open_source(source) as opened:
        file = PositionFile(opened, how_to_read)
        survey = _survey(file, opened.name, skip_invalid, format, Stage(progress, "checking"))
        no_labels = truth.label_states(truth.game.start(0), weak=weak, moves=moves)
        output_names = _output_names(survey.kinds, label_columns(no_labels, moves, format))
        kinds = {output_names[name]: met for name, met in survey.kinds.items()}
        types = {output_names[name]: arrow_type for name, arrow_type in arrow_types(opened).items()}

        stage = Stage(progress, "labelling", survey.rows)
        written = 0
        with resumable(truth, output) as cached, open_writer(output, format, kinds, types) as write:
            labeller = _Labeller(
                shared_by(cached, survey.rows) if skip_unproved else cached, weak, moves, skip_unproved, stage
            )
            for batch in file.batches(skip=lambda _: None):
                for part, labels in labeller.parts(batch):
                    write(_own_columns(part, output_names, format) | label_columns(labels, moves, format))
                    written += len(labels)
            if not written:
                raise OutOfReachError(f"no row of {opened.name} was proved; --max-nodes (max_nodes) allows more")
    return Labelled(written, survey.skipped, survey.rows - written)


@dataclass(frozen=True)
class _Labeller:
    truth: Truth
    weak: bool
    moves: bool
    skips_unproved: bool
    stage: Stage

    def parts(self, batch: Batch) -> Iterator[tuple[Batch, Labels]]:
        """The rows to write, with their labels."""
        if self.truth.max_nodes is None:
            with self.stage.batch(len(batch.games)):
                labels = self.truth.label_states(batch.games.states, weak=self.weak, moves=self.moves)
            yield batch, labels
            return
        for rows in slices(len(batch.games), _TRIED_AT_ONCE):
            part = batch.part(list(range(len(batch.games))[rows]))
            with self.stage.batch(len(part.games)):
                if self.skips_unproved:
                    part, labels = self._proved_part(part)
                else:
                    labels = self._joined([self._label_row(part, row) for row in range(len(part.games))])
            if len(labels):
                yield part, labels

    def _label_row(self, batch: Batch, row: int) -> Labels:
        """One row at a time, so that the first one out of reach is known, and is the last to be searched."""
        try:
            return self.truth.label_states(batch.games.states[[row]], weak=self.weak, moves=self.moves)
        except OutOfReachError:
            raise OutOfReachError(
                f"{self._unproved(batch, row)}, and no label is guessed. --skip-unproved (skip_unproved)"
                " leaves such rows out, --weak and --score-only need fewer nodes, and --max-nodes allows more"
            ) from None

    def _joined(self, parts: list[Labels]) -> Labels:
        plies = np.concatenate([part.plies for part in parts])
        scores = np.concatenate([part.scores for part in parts])
        legal = np.concatenate([part.legal for part in parts])
        move_scores = np.concatenate([part.move_scores for part in parts]) if self.moves else None
        return Labels(self.truth.board, plies, scores, legal, self.weak, move_scores)

    def _proved_part(self, batch: Batch) -> tuple[Batch, Labels]:
        labels, is_proved = try_labels(self.truth, batch.games.states, self.weak, self.moves)
        for row in np.flatnonzero(~is_proved).tolist():
            log_skipped(self._unproved(batch, row))
        return batch.part(np.flatnonzero(is_proved).tolist()), labels

    def _unproved(self, batch: Batch, row: int) -> str:
        nodes = self.truth.max_nodes
        return f"{batch.place(row)}: out of reach on {self.truth.board}, since a search ran out of its {nodes:,} nodes"


@dataclass
class _Survey:
    """What the first pass over a file finds."""

    rows: int = 0
    skipped: int = 0
    kinds: Kinds = field(default_factory=dict)

    def add(self, batch: Batch) -> None:
        if self.rows:
            names_with_gaps = self.kinds.keys() ^ batch.columns.keys()
            for name in names_with_gaps:
                self.kinds.setdefault(name, set()).add(type(Missing))
        note_kinds(self.kinds, batch.columns)
        self.rows += len(batch.games)

    def skip(self, message: str) -> None:
        self.skipped += 1
        log_skipped(message)


def _survey(file: PositionFile, name: str, skip_invalid: bool, format: str, stage: Stage) -> _Survey:
    survey = _Survey()
    npz_text = NpzTextCheck()
    for batch in file.batches(survey.skip if skip_invalid else None):
        survey.add(batch)
        if format == "npz":
            npz_text.add(batch.columns, len(batch.games))
        if len(survey.kinds) > MAX_COLUMNS:
            raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
        stage.reach(survey.rows)
    if not survey.rows:
        wanted = "valid position" if survey.skipped else "position"
        raise InputError(f"{name} holds no {wanted}")
    npz_text.finish()
    return survey


def _output_names(own_columns: Kinds, labels: Columns) -> dict[str, str]:
    """The name in the output of each of the user's columns. One with the name of a label is kept as `input_NAME`."""
    taken = {*own_columns, *labels}
    output_names = {}
    for name in own_columns:
        output_name = name
        if name in labels:
            while output_name in taken:
                output_name = f"input_{output_name}"
            taken.add(output_name)
        output_names[name] = output_name
    return output_names


def _own_columns(batch: Batch, output_names: dict[str, str], format: str) -> Columns:
    """The user's columns, after one that shows the position if none of them does."""
    games = batch.games
    columns: Columns = {}
    if batch.position_column not in output_names:
        keeps_boards = format == "npz" and not games.has_history
        if keeps_boards and "boards" not in output_names:
            columns["boards"] = games.cells()
        elif "moves" not in output_names:
            columns["moves"] = games.moves()
    for name, output_name in output_names.items():
        columns[output_name] = batch.columns.get(name, [Missing] * len(games))
    return columns
