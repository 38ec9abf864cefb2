"""The outputs of an agent in another language, brought back in a file or as arrays."""

import math
import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from c4oracle.rl_eval.agents.outputs import PER_ACTION, OutputReader
from c4oracle.rl_eval.agents.settings import HEADS, OUTPUTS, Wiring
from c4oracle.rl_eval.core.agent import AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.storage import Store, StoredReply
from c4oracle.rl_eval.grading.prediction_files import (
    AGENTS_COLUMN,
    AGENTS_PREFIX,
    KEPT_VALUE,
    LABEL_NAMES,
    MOVES,
    ONE_MOVE_COLUMN,
    OUTPUT_NAMES,
    UNNAMED,
    Table,
    read_rows,
    table_of_arrays,
)
from c4oracle.rl_eval.readers.notation import FileWideError, MoveReader
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.rl_eval.suites.parts import is_large, runs_of
from c4oracle.rl_eval.suites.suite import Suite
from c4oracle.solver import Game, PositionError
from c4oracle.solver.common.arrays import NO_ACTION, Floats, Mask
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.tables import Columns
from c4oracle.solver.common.text import counted, quoted

PREDICTIONS_SETTINGS = ("output", "value_range", "value_side", "clip", "guard", "calibrate")
"""Those of an agent's settings that apply to a file of its outputs."""

Predictions: TypeAlias = PathLike | Mapping[str, Any]

_MOSTLY = 0.5
_MINUS_SIGN = "\u2212"
_BRACKETS = re.compile(r"[\[\]()]")
_BETWEEN_NUMBERS = re.compile(r"\s*[,;]\s*|\s+")
_NO_NUMBER = ("", "null", "none", "na", "n/a", "#n/a")


def predictions_name(predictions: Predictions) -> str:
    """What results and messages call them."""
    return str(predictions) if isinstance(predictions, str | os.PathLike) else "predictions"


def read_predictions(path: Predictions, suite: Suite, wiring: Wiring) -> Reply:
    """An agent's reply to a suite, from a file or some arrays with a row for each of its positions, in order.

    A `moves` column, if there is one, is checked against the suite. c4oracle's own labels are never read as outputs.

    Raises:
        AgentError: If the rows are not the suite's, or their outputs cannot be read.
        InputError: If the file cannot be read.
    """
    if not isinstance(path, str | os.PathLike):
        tables = [table_of_arrays(predictions_name(path), path)]
        return Reply.join(list(_replies(predictions_name(path), tables, tables, suite, wiring)))
    every_row = range(_full_length(suite))
    most = len(every_row) + 1  # one more shows that there are too many
    with open_source(path) as source:
        read = partial(read_rows, source, most, len(wiring.output or ()) == 1)
        if not is_large(every_row):
            tables = list(read(most))
            return Reply.join(list(_replies(path, tables, tables, suite, wiring)))
        at_once = runs_of(most)[0].stop
        reply = StoredReply.of(_replies(path, read(at_once), read(at_once), suite, wiring), Store())
        source.check_unchanged()
    return reply if is_large(suite) else reply[:]


def _replies(
    path: PathLike, survey: Iterable[Table], tables: Iterable[Table], suite: Suite, wiring: Wiring
) -> Iterator[Reply]:
    """One for each table. The `survey` goes through them first, since their length says which rows are graded."""
    row_count = 0
    names: dict[str, None] = {}
    values: dict[str, list[Floats]] = {"value": [], KEPT_VALUE: []}
    for table in survey:
        row_count += len(table.places)
        names |= dict.fromkeys(table.columns)
        for name, by_table in values.items():
            by_table.append(_plain_numbers(table, name))
    labels = [name for name, by_table in values.items() if _is_our_label(by_table, names, path, suite)]
    sources = _sources(path, [name for name in names if name not in labels], wiring.output, bool(labels))
    parts = _output_columns(path, sources, suite.games.game, wiring.output)
    if row_count and not parts:
        but = " but c4oracle's own labels" if labels else ""
        raise AgentError(
            f"{path} has no output{but}: name its columns {OUTPUT_NAMES}, with or without {AGENTS_PREFIX} before them,"
            " or a lone array with --output"
        )
    is_graded = _graded_rows(path, row_count, suite)

    reader = _RowReader(str(path), wiring, tuple(parts))
    move_readers = [MoveReader(Reading(suite.games.game), zero_based) for zero_based in (False, True)]
    rows_read = 0
    answered = 0
    for table in tables:
        rows = np.flatnonzero(is_graded[rows_read : rows_read + len(table.places)]).tolist()
        games = suite.games[answered : answered + len(rows)]
        rows_read += len(table.places)
        answered += len(rows)
        if not rows:
            continue
        places = reader.places = [f"{path}, {table.places[row]}" for row in rows]
        graded = {name: _cells(table, source, rows) for name, source in sources.items()}
        if MOVES in graded:
            move_readers = _check_moves(graded[MOVES], places, games, move_readers)
        arrays = [_output(output, {name: graded[name] for name in parts[output]}, places, games) for output in parts]
        if "action" in parts and sources["action"] == AGENTS_COLUMN:
            arrays[list(parts).index("action")] -= 1
        yield reader.reply(games, arrays)


def _plain_numbers(table: Table, name: str) -> Floats:
    """A column's numbers, or all NaN if it has anything else."""
    with suppress(KeyError, ValueError, TypeError, OverflowError):
        return np.array(table.columns[name], np.float64).reshape(len(table.places))
    return np.full(len(table.places), np.nan)


def _is_our_label(by_table: list[Floats], names: Collection[str], path: PathLike, suite: Suite) -> bool:
    """Whether a column of values stands beside c4oracle's other labels, and is still the truth in every row."""
    if not any(name in names for name in LABEL_NAMES):
        return False
    values = np.concatenate(by_table)
    is_true = values[_graded_rows(path, len(values), suite)] == suite.labels.values
    if is_true.mean() > _MOSTLY and not is_true.all():
        raise AgentError(
            f"{path} has c4oracle's labels, and its value is still our label in {is_true.sum():,} of {len(suite):,}"
            f" rows. If those are all the agent's, name the column {AGENTS_PREFIX}value"
        )
    return bool(is_true.all())


def _sources(path: PathLike, names: list[str], outputs: tuple[str, ...] | None, is_labelled: bool) -> dict[str, str]:
    """The file's column for each name that is read."""
    renamed = {AGENTS_COLUMN: "action"}
    if is_labelled:
        renamed[KEPT_VALUE] = "value"
    if outputs and len(outputs) == 1:
        renamed[UNNAMED] = outputs[0]
    sources: dict[str, str] = {}
    for column in names:
        name = renamed.get(column, column.removeprefix(AGENTS_PREFIX))
        if sources.setdefault(name, column) != column:
            raise AgentError(f"{path} has both {sources[name]} and {column}; keep the one that is to be graded")
    return sources


def _cells(table: Table, name: str, rows: list[int]) -> list[Any]:
    """In JSON, all the rows of a table may lack a key that others have."""
    cells = table.columns.get(name)
    return [None] * len(rows) if cells is None else [cells[row] for row in rows]


class _RowReader(OutputReader):
    """Blames a row of the file, and not an agent in a position."""

    places: list[str]
    """Those of the rows that it is reading."""

    def error(self, games: Games, row: int, fault: str) -> AgentError:
        return AgentError(f"{self.places[row]}: {fault}")


def _full_length(suite: Suite) -> int:
    """A suite that came from a file has left out that file's finished games, which predictions may still have."""
    return len(suite) if suite.unfinished_rows is None else len(suite.unfinished_rows)


def _graded_rows(path: PathLike, row_count: int, suite: Suite) -> Mask:
    """Which rows of the predictions are for positions of the suite."""
    if row_count == len(suite):
        return np.ones(row_count, np.bool_)
    full_length = _full_length(suite)
    if row_count == full_length and suite.unfinished_rows is not None:
        return suite.unfinished_rows
    count = f"{row_count:,}" if row_count <= full_length else f"more than {full_length:,}"
    raise AgentError(
        f"{path} has {count} rows, but the suite {suite.name} has {full_length:,}; give --suite as exported"
    )


# The moves.


class _Mismatch(NamedTuple):
    row: int
    reason: str


def _check_moves(cells: list[Any], places: list[str], games: Games, readers: list[MoveReader]) -> list[MoveReader]:
    """The columns may be numbered from 1 or from 0, since the suite tells which; but alike in every row.

    Returns the readers that are left for later rows.
    """
    mismatches = []
    for index, reader in enumerate(readers):
        mismatch = _first_mismatch(cells, games, reader)
        if mismatch is None:
            return [reader, *(later for later in readers[index + 1 :] if not _first_mismatch(cells, games, later))]
        mismatches.append(mismatch)
    row, reason = max(mismatches, key=lambda mismatch: mismatch.row)
    fault = f"the moves are {quoted(cells[row])}, but the suite has '{games.moves_at(row)}' in that row"
    raise AgentError(f"{places[row]}: {fault}{reason}")


def _first_mismatch(cells: list[Any], games: Games, reader: MoveReader) -> _Mismatch | None:
    """Another order of moves that reaches the same position will do."""
    game = games.game
    move_lists = []
    unreadable = None
    for row, cell in enumerate(cells):
        try:
            move_lists.append(list(reader.read(_written_moves(cell))))
        except FileWideError:  # its advice is about options that a predictions file does not have
            unreadable = _Mismatch(row, "")
            break
        except PositionError as error:
            unreadable = _Mismatch(row, f" ({error})")
            break
    if not move_lists:
        return unreadable
    states, is_legal = game.replay(game.pad(move_lists))
    is_same = (states == games.states[: len(states)]).reshape(len(states), -1).all(axis=1)
    other_rows = np.flatnonzero(~(is_legal & is_same))
    return _Mismatch(int(other_rows[0]), "") if len(other_rows) else unreadable


def _written_moves(cell: Any) -> Any:
    """As MoveReader takes them. A table of numbers has a gap for the empty board, and an array pads its rows."""
    if isinstance(cell, np.ndarray | np.generic):
        cell = cell.tolist()
    if isinstance(cell, bytes):
        return cell.decode(errors="replace")
    if isinstance(cell, list):
        return [move for move in cell if move != NO_ACTION]
    is_gap = cell is None or (isinstance(cell, float) and math.isnan(cell))
    return "" if is_gap else cell


# The outputs.


def _output_columns(
    path: PathLike, columns: Collection[str], game: Game, wanted: tuple[str, ...] | None
) -> dict[str, list[str]]:
    """For each output in the file, or each that is `wanted`: its column, or a column for each move, in order."""
    spread: dict[str, list[tuple[int, str]]] = {}
    for name in columns:
        match = ONE_MOVE_COLUMN.fullmatch(name)
        if match and (number := _move_number(match["move"], game)) is not None:
            output = "logits" if match["output"] == "logit" else match["output"]
            spread.setdefault(output, []).append((number, name))

    parts = {}
    for output in [output for output in OUTPUTS if output in (wanted or OUTPUTS)]:
        if output in spread:
            moves, names = zip(*sorted(spread[output]), strict=True)
            if moves not in (tuple(range(game.num_actions)), tuple(range(1, game.num_actions + 1))):
                span = f"{output}_1 to {output}_{game.num_actions}"
                raise AgentError(f"{path} has the columns {', '.join(names)}, but needs one for each move: {span}")
            parts[output] = list(names)
        elif output in columns:
            parts[output] = [output]
        elif wanted and columns:
            raise AgentError(f"{path} has no {output} from an agent, which --output names")
    return parts


def _move_number(move: str, game: Game) -> int | None:
    """A number as it is written, or a cell's action plus one. Beside seven moves, q_25 is something else."""
    if move.isdecimal():
        return int(move) if len(move) <= len(str(game.num_actions)) else None
    return game.action_names.index(move) + 1 if move in game.action_names else None


def _output(output: str, columns: Columns, places: list[str], games: Games) -> Floats:
    """One output, with a row for each position. That of an illegal move may be missing."""
    width = games.game.num_actions if output in PER_ACTION else len(output) if output in HEADS else 1
    cell_width = width // len(columns)
    numbers = np.hstack([column_numbers(name, cells, places, cell_width) for name, cells in columns.items()])

    def refuse(is_bad: Mask, fault: str) -> None:
        if not is_bad.any():
            return
        row, index = np.argwhere(is_bad)[0]
        name = list(columns)[index // cell_width]
        cell = columns[name][row]
        if _is_empty(cell):
            raise AgentError(f"{places[row]} has an empty {name} cell")
        if cell_width == 1:
            raise AgentError(f"{places[row]}: the {name} cell is {quoted(cell)}, {fault}")
        raise AgentError(f"{places[row]}: number {index + 1} of the {name} cell is {numbers[row, index]:g}, {fault}")

    is_missing = ~np.isfinite(numbers)
    if output in ("q", "logits"):
        is_missing &= numbers != -np.inf  # it rules a move out
    if output in PER_ACTION:
        is_missing &= games.legal
    refuse(is_missing, "which is not a finite number")
    if output == "policy":
        refuse(np.isfinite(numbers) & (numbers < 0), "which is negative. If these are logits, name them logits")
    if output == "action":
        refuse(numbers % 1 != 0, "which is not a whole number. If these are values, name them value")
    return numbers


def column_numbers(name: str, cells: list[Any], places: list[str], width: int) -> Floats:
    """(rows, width), with NaN for an empty cell."""
    with suppress(ValueError, TypeError, OverflowError):  # most columns hold nothing but plain numbers
        return np.array(cells, np.float64).reshape(len(cells), width)
    numbers = np.full((len(cells), width), np.nan)
    for row, cell in enumerate(cells):
        if _is_empty(cell):
            continue
        try:
            found = np.array(_numbers_in(cell, width) if isinstance(cell, str) else cell, np.float64)
        except (ValueError, TypeError, OverflowError):
            wanted = "a number" if width == 1 else f"{width} numbers"
            raise AgentError(f"{places[row]}: the {name} cell is {quoted(cell)}, which is not {wanted}") from None
        if found.size != width:
            raise AgentError(f"{places[row]}: the {name} cell has {counted(found.size, 'number')}, not {width}")
        numbers[row] = found.ravel()
    return numbers


def _is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _numbers_in(cell: str, width: int) -> list[float]:
    """A comma is a decimal one in a lone number, or among numbers that have semicolons between them."""
    text = cell.replace(_MINUS_SIGN, "-").strip().strip("\"'")
    is_lone_number = width == 1 and not text.startswith("[")  # "(0.25)" may be a spreadsheet's negative
    if is_lone_number:
        return [_number(text)]
    text = _BRACKETS.sub(" ", text).strip()
    return list(map(_number, text.split(";") if ";" in text else _BETWEEN_NUMBERS.split(text)))


def _number(word: str) -> float:
    word = word.strip().replace(",", ".")
    if word.lower() in _NO_NUMBER:
        return math.nan
    if word.endswith("%"):
        return float(word.removesuffix("%")) / 100
    return float(word)
