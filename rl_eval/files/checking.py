"""From the positions of some rows, as they are written, to Games and the faults of the bad ones."""

from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.files.arrays import NUMBER_KINDS
from c4oracle.rl_eval.files.boards import as_board, read_boards
from c4oracle.rl_eval.files.columns import MOVE_NAMES, plain_name
from c4oracle.rl_eval.files.notation import FileWideError, MoveReader
from c4oracle.rl_eval.files.records import Fault, Reading, Records
from c4oracle.solver import Game, InputError, PositionError
from c4oracle.solver.common.arrays import NO_ACTION, Array, Histories, States
from c4oracle.solver.game import Faults

_NO_ACTION_BYTE = np.int8(NO_ACTION).tobytes()


class Checked(NamedTuple):
    games: Games
    """A row with a fault is left as the empty board."""
    faults: Faults


class _Parsed(NamedTuple):
    actions: list[bytes]
    """For every row. Empty where it has a board or a fault."""
    boards_by_shape: dict[tuple[int, ...], dict[int, Array]]
    """For each shape: the rows with such a board, and their boards."""
    faults: Faults


def check_positions(records: Records, reading: Reading, move_reader: MoveReader) -> Checked:
    """Raises PositionError only for a fault that no row can be trusted after."""
    game = reading.game
    if _is_array_of_boards(records):
        boards = np.asarray(records.positions)
        states, faults = _board_states(boards, records, reading)
        return Checked(Games(game, states), faults)

    parsed = _parse(records, reading, move_reader)
    states, histories, illegal = _replay(game, parsed.actions)
    faults = parsed.faults | illegal
    has_history = any(parsed.actions) or not parsed.boards_by_shape
    for boards_by_row in parsed.boards_by_shape.values():
        rows = list(boards_by_row)
        states[rows], board_faults = _board_states(np.array(list(boards_by_row.values())), records, reading)
        faults |= {rows[index]: fault for index, fault in board_faults.items()}
        if has_history:
            histories[rows], _ = game.histories(states[rows])
    return Checked(Games(game, states, histories if has_history else None), faults)


def _is_array_of_boards(records: Records) -> bool:
    positions = records.positions
    if not isinstance(positions, np.ndarray) or plain_name(records.position_column) in MOVE_NAMES:
        return False
    return positions.ndim > 1 and positions.dtype.kind in NUMBER_KINDS


def _listed_positions(records: Records) -> list[Any]:
    """The rows of an array of moves are padded to one length, and lose their padding here."""
    if not isinstance(records.positions, np.ndarray):
        return list(records.positions)
    rows: list[Any] = records.positions.tolist()
    if records.positions.ndim == 1:
        return rows
    return [[move for move in row if move != NO_ACTION] for row in rows]


def _parse(records: Records, reading: Reading, move_reader: MoveReader) -> _Parsed:
    column = plain_name(records.position_column)
    parsed = _Parsed(actions=[b""] * len(records.positions), boards_by_shape={}, faults={})
    for row, position in enumerate(_listed_positions(records)):
        if isinstance(position, Fault):
            parsed.faults[row] = position.reason
            continue
        try:
            board = as_board(position, column, reading)
            if board is None:
                parsed.actions[row] = move_reader.read(position)
            else:
                parsed.boards_by_shape.setdefault(board.shape, {})[row] = board
        except FileWideError as error:
            raise PositionError(f"{records.place(row)}: {error}") from None
        except PositionError as error:
            parsed.faults[row] = str(error)
    return parsed


def _replay(game: Game, actions: list[bytes]) -> tuple[States, Histories, Faults]:
    padded = bytearray().join(row.ljust(game.max_plies, _NO_ACTION_BYTE) for row in actions)
    histories = np.frombuffer(padded, np.int8).reshape(len(actions), game.max_plies)
    states, is_legal = game.replay(histories)
    illegal_rows = np.flatnonzero(~is_legal).tolist()
    faults = {}
    for row in illegal_rows:
        try:
            game.check_moves(actions[row])
        except PositionError as error:
            faults[row] = str(error)
    states[illegal_rows] = game.start(len(illegal_rows))
    histories[illegal_rows] = NO_ACTION
    return states, histories, faults


def _board_states(boards: Array, records: Records, reading: Reading) -> tuple[States, Faults]:
    """A shape that cannot be read is a fault of the rows that have it, or of the file if they all do."""
    try:
        return read_boards(boards, reading)
    except InputError as error:
        if len(boards) == len(records.positions):
            raise PositionError(f"{records.place(0)}: {error}") from None
        return reading.game.start(len(boards)), dict.fromkeys(range(len(boards)), str(error))
