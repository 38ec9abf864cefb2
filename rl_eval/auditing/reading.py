"""From a file, or arrays in memory, to a Buffer. An illegal row is kept, since it is evidence."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from c4oracle.rl_eval.auditing.buffer import NO_WINNER, Buffer, Ending
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.tensors import CONVERSION_ERRORS, as_array
from c4oracle.rl_eval.grading.predictions import column_numbers
from c4oracle.rl_eval.readers.boards import decode_boards, numbers_of
from c4oracle.rl_eval.readers.checking import Checker, boards_in, turns_in
from c4oracle.rl_eval.readers.column_names import GAME_NAMES, RESULT_NAMES, columns_named, find_column, plain_name
from c4oracle.rl_eval.readers.detection.position_column import Glance
from c4oracle.rl_eval.readers.detection.reading import Settler
from c4oracle.rl_eval.readers.observations import as_numbers
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.positions import PositionFile
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Records, listed
from c4oracle.rl_eval.readers.source import open_source
from c4oracle.rl_eval.readers.symbols import plain_symbol
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.arrays import NO_ACTION, Array, Floats, Integers
from c4oracle.solver.common.outputs import PathLike
from c4oracle.solver.common.text import quoted
from c4oracle.solver.game import Faults

MAX_ROWS = 2_000_000
_NEARLY_ALL = 0.9
NAMES = {
    "policy": (
        *("pi", "pis", "policy", "policies", "visits", "visit_counts", "probs", "mcts_probs", "action_probs"),
        *("policy_target", "policy_targets", "target_policy"),
    ),
    "value": ("z", "zs", "value", "values", "v", "value_target", "value_targets", "target_value", "return", "returns"),
    "action": ("action", "actions"),
    "game": (*GAME_NAMES, "game_ids", "games"),
}
"""Those by which a file's columns are known."""
_DEFAULT_ENCODINGS = ("canonical", "planes", "planes:last")
_WINNERS = {"1": 1, "2": 2, "-1": 2, "0": 0, "0.5": 0, "x": 1, "o": 2, "first": 1, "second": 2, "draw": 0, "tie": 0}
_WINNERS |= {"1-0": 1, "0-1": 2, "1/2-1/2": 0}
_OTHER_WINNERS = ({"0": 1, "1": 2, "-1": 0, "2": 0}, {"1": 1, "0": 2, "0.5": 0}, {"1": 1, "2": 2, "-1": 0, "3": 0})
"""Seats from 0, the first player's points, and other numbers for a draw."""


def file_records(path: PathLike, given: Reading, named: Mapping[str, Any]) -> tuple[Records, dict[str, str]]:
    """All its rows, and the column of each target: as `named`, or as it is usually called."""
    parts = []
    with open_source(path) as source:
        for records in PositionFile(source, given).records(quiet=False):
            parts.append(records)
            _check_length(source.name, sum(map(len, parts)))
    if not parts:
        raise InputError(f"{source.name} holds no position")
    while len(parts) > 1:
        parts = [reduce(Records.followed_by, parts[start : start + 2]) for start in range(0, len(parts), 2)]
    records = _with_policy_joined(parts[0], given)
    names = list(records.columns)
    columns = {kind: found[0] for kind in NAMES if (found := columns_named(names, NAMES[kind]))}
    for kind, name in named.items():
        if not isinstance(name, str):
            raise InputError(f"with a file, `{kind}` is the name of one of its columns")
        columns[kind] = names[find_column(names, name, records.source_name) or 0]
    others = _without(records, list(columns.values()))
    if len(others.columns) < given.board.cells and not Glance(others, given.board).self_evident_columns(given):
        columns.pop("action", None)  # its games are there
    return records, columns


def _with_policy_joined(records: Records, given: Reading) -> Records:
    """Columns such as `pi_0` to `pi_6` become one."""
    for stem in NAMES["policy"]:
        names = [name for name in records.columns if re.fullmatch(rf"{stem}_?[0-9]+", plain_name(name))]
        if len(names) == given.game.num_actions:
            names.sort(key=lambda name: int(re.sub(r"\D", "", name)))
            rows = np.hstack([_numbers(records, name, 1) for name in names])
            return replace(records, columns=_without(records, names).columns | {stem: rows})
    return records


def memory_records(observations: Any, given: Reading, arrays: Mapping[str, Any]) -> tuple[Records, dict[str, str]]:
    """As `file_records`. The rows count from 0."""
    is_moves = isinstance(observations, list | tuple) and bool(observations) and isinstance(observations[0], str)
    positions = list(observations) if is_moves else np.atleast_1d(as_numbers(observations))
    if not len(positions):
        raise InputError("there is no observation to audit")
    _check_length("the buffer", len(positions))
    columns = {"moves" if is_moves else "observations": positions}
    for kind, array in arrays.items():
        try:
            columns[kind] = np.atleast_1d(as_array(array))
        except CONVERSION_ERRORS:
            raise InputError(f"the {kind} is not one rectangular array") from None
        if len(columns[kind]) != len(positions):
            raise InputError(
                f"there are {len(positions):,} observations, but the {kind} has {len(columns[kind]):,} rows"
            )
    return Records("the buffer", "row", range(len(positions)), columns), {kind: kind for kind in arrays}


def _check_length(name: str, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{name} has more than the limit of {MAX_ROWS:,} rows for an audit; give it a part")


def _without(records: Records, names: list[str]) -> Records:
    return replace(records, columns={name: cells for name, cells in records.columns.items() if name not in names})


def read_buffer(records: Records, columns: dict[str, str], given: Reading) -> tuple[Buffer, Reading]:
    """`columns` names those of the targets. Raises InputError if the rows are most likely being misread."""
    positions = _without(records, [name for kind, name in columns.items() if kind != "game"])
    reading = _settled(positions, given)
    if not reading.encoding and not columns.keys() & {"policy", "value", "action"}:
        return _of_games(records, reading), reading
    buffer = _of_boards(records, reading) if reading.encoding else _of_move_strings(records, reading)
    if 2 * len(buffer.faults) > len(buffer):
        better = Settler(positions, lambda: iter([positions]), given.board).far_better_than(reading)
        if better:
            raise PositionError(f"{records.place(min(buffer.faults))}: {buffer.faults[min(buffer.faults)]}. {better}")
    return replace(buffer, **_targets(records, columns, reading)), reading


def _settled(records: Records, given: Reading) -> Reading:
    """Where broken rules leave no reading clear, boards whose stones add up are taken to be in the default one."""
    settler = Settler(records, lambda: iter([records]), given.board)
    try:
        return settler.settle(given)
    except InputError:
        for name in Glance(records, given.board).self_evident_columns(given)[:1]:
            for encoding in () if given.encoding else _DEFAULT_ENCODINGS:
                reading = replace(given, column=name or None, encoding=Encoding.parse(encoding).on(given.board))
                cells, faults = decode_boards(boards_in(settler.sample, reading), None, reading)
                leads = cells.sum(axis=(1, 2))
                if not faults and np.isin(leads, (0, -1)).mean() >= _NEARLY_ALL and (leads == -1).any():
                    return reading
        raise


def _bare_buffer(records: Records, games: Games, cells: Array, faults: Faults, rows: Array | slice) -> Buffer:
    numbers = np.array(records.numbers)[rows]
    source = np.array([f"{records.source_name}, {records.unit}"], object)
    return Buffer(games, cells, faults, source.repeat(len(numbers)), numbers)


def _of_boards(records: Records, reading: Reading) -> Buffer:
    assert reading.encoding
    boards = boards_in(records, reading)
    cells, misfits = decode_boards(boards, turns_in(records, reading), reading)
    states, illegal = reading.game.from_cells(cells)
    faults = illegal | misfits | records.faults
    states[list(faults)] = reading.game.start(len(faults))
    buffer = _bare_buffer(records, Games(reading.game, states), cells, faults, slice(None))
    if not reading.encoding.needs_history:
        return buffer
    return replace(buffer, last_move=reading.encoding.plane("last-move", numbers_of(boards, reading)[0], reading.board))


def _replayed(records: Records, reading: Reading) -> tuple[Games, Integers]:
    """Each row's game as far as it is legal, and the number of moves that the row has."""
    actions, faults = Checker(reading).actions(records)
    for row, fault in sorted((faults | records.faults).items()):
        raise PositionError(f"{records.place(row)}: {fault}")
    game = reading.game
    histories = game.pad([list(moves) for moves in actions])
    states, _ = game.replay(histories)
    histories[np.arange(game.max_plies) >= game.plies(states)[:, None]] = NO_ACTION
    return Games(game, states, histories), np.array(list(map(len, actions)))


def _of_move_strings(records: Records, reading: Reading) -> Buffer:
    games, lengths = _replayed(records, reading)
    rows = np.flatnonzero(games.plies < lengths)
    faults = {row: f"move {games.plies[row] + 1} cannot be played" for row in rows.tolist()}
    sound = games.replaced(rows, Games.start(reading.game, len(rows)))
    return _bare_buffer(records, sound, games.cells(), faults, slice(None))


def _targets(records: Records, columns: dict[str, str], reading: Reading) -> dict[str, Any]:
    numbering = (reading.encoding or Encoding.parse("canonical")).numbering(reading.board)
    actions = reading.game.num_actions
    targets: dict[str, Any] = {}
    if "policy" in columns:
        weights = _numbers(records, columns["policy"], actions)
        if weights.min() < 0:
            raise InputError(f"{records.source_name}: its policy is negative; give visit counts or probabilities")
        totals = weights.sum(axis=1, keepdims=True)
        targets["policy"] = numbering.to_game(weights / np.where(totals > 0, totals, 1))
    if "value" in columns:
        targets["value"] = _numbers(records, columns["value"], 1)[:, 0]
    if "action" in columns:
        played = _numbers(records, columns["action"], 1)[:, 0].astype(np.int64)
        is_from_1 = played.min() > 0 and played.max() == actions
        targets["action"] = numbering.game_actions(played - is_from_1)
    if "game" in columns:
        targets["stated_games"] = np.unique(
            np.array(records.columns[columns["game"]], str).ravel(), return_inverse=True
        )[1]
    return targets


def _numbers(records: Records, name: str, width: int) -> Floats:
    cells = records.columns[name]
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        if cells.size != len(cells) * width:
            raise InputError(
                f"{records.source_name}: {quoted(name)} has shape {cells.shape}, not ({len(cells)}, {width})"
            )
        numbers = cells.astype(np.float64).reshape(-1, width)
    else:
        places = [f"{records.source_name}, {records.unit} {number}" for number in records.numbers]
        numbers = column_numbers(name, listed(cells), places, width)
    for row in np.flatnonzero(~np.isfinite(numbers).all(axis=1))[:1].tolist():
        raise InputError(f"{records.place(row)}: its {quoted(name)} is empty, NaN or infinite")
    return numbers


# A file of games.


def _of_games(records: Records, reading: Reading) -> Buffer:
    """A row for each move, with the game's true result as its value."""
    games, lengths = _replayed(records, reading)
    rows = _last_rows(records, lengths) if reading.layout == "log" else np.arange(len(records))
    ends = games[rows]
    goes_on = ends.plies < lengths[rows]
    winners = _stated_winners(records.part(rows.tolist()), ends)
    endings = list(
        map(
            Ending,
            (f"{records.source_name}, {records.unit} {records.numbers[row]}" for row in rows),
            goes_on.tolist(),
            winners,
        )
    )
    _check_length(records.source_name, int(ends.plies.sum()))
    positions, origins = ends.steps()
    if not len(positions):
        raise InputError(f"{records.source_name} holds no move")
    results = np.array([0.0, 1.0, -1.0])[ends.winners[origins]] * positions.sides
    return replace(
        _bare_buffer(records, Games(reading.game, positions.states), positions.cells(), {}, rows[origins]),
        value=np.where(ends.finished[origins], results, np.nan),
        action=ends.histories[origins, positions.plies].astype(np.int64),
        stated_games=origins,
        ends=ends,
        endings=endings,
    )


def _last_rows(records: Records, lengths: Integers) -> Integers:
    """Of each game in a log."""
    names = _texts(records, GAME_NAMES)
    last_rows: list[int] = []
    places: dict[str, int] = {}
    for row, name in enumerate(names):
        if lengths[row] == 1:
            places[name] = len(last_rows)
            last_rows.append(row)
        last_rows[places[name]] = row
    return np.array(last_rows)


def _texts(records: Records, wanted: tuple[str, ...]) -> list[str]:
    """The cells of the first of these columns that there is, or else blanks."""
    for name in columns_named([name for name in records.columns if name != WHOLE_ROW], wanted):
        return list(map(plain_symbol, listed(records.columns[name])))
    return [""] * len(records)


def _stated_winners(records: Records, ends: Games) -> list[int]:
    """By a usual way to write a winner that fits the boards, or else by 1 and 2. A forfeit has none to check."""
    stated = _texts(records, RESULT_NAMES)
    players = zip(_texts(records, ("first",)), _texts(records, ("second",)), strict=True)
    by_name = [{first: 1, second: 2} if first != second else {} for first, second in players]
    is_forfeit = np.isin(_texts(records, ("forfeit",)), ("true", "1"))
    is_checked = ends.finished & ~is_forfeit

    def read(code: dict[str, int]) -> Integers:
        winners = [(names | code).get(text, NO_WINNER) for text, names in zip(stated, by_name, strict=True)]
        return np.where(is_forfeit, NO_WINNER, winners)

    readings = list(map(read, (_WINNERS, *_OTHER_WINNERS)))
    fitting = (each for each in readings if (each == ends.winners)[is_checked].sum() >= _NEARLY_ALL * is_checked.sum())
    return list(next(fitting, readings[0]))
