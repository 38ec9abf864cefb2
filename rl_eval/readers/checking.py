"""From some rows and a reading that leaves nothing open, to Games and the faults of the bad rows."""

from typing import Any, NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.readers.boards import Boards, read_boards, size_of
from c4oracle.rl_eval.readers.column_names import BOARD_NAMES, MOVE_NAMES, cell_range, in_named_order, plain_name
from c4oracle.rl_eval.readers.formats.npz import NUMBER_KINDS
from c4oracle.rl_eval.readers.move_logs import Log
from c4oracle.rl_eval.readers.notation import FileWideError, MoveReader, is_legal_game
from c4oracle.rl_eval.readers.options import EITHER, NO_TURN, Reading
from c4oracle.rl_eval.readers.records import WHOLE_ROW, Fault, Records, listed
from c4oracle.rl_eval.readers.symbols import KINDS_OF_CELL, Written, as_written, plain_symbol, share_of_commonest
from c4oracle.solver import Game, PositionError
from c4oracle.solver.common.arrays import NO_ACTION, Histories, States
from c4oracle.solver.common.tables import Column, Missing
from c4oracle.solver.common.text import quoted
from c4oracle.solver.game import Faults

_NO_ACTION_BYTE = np.int8(NO_ACTION).tobytes()
_NO_BOARD = Written((0,), [])
_MOST_IN_A_GAME = 0.85
"""The share of its three commonest symbols from which a long row is a board with a slip, and no game."""


class Checked(NamedTuple):
    games: Games
    """A row with a fault is left as the empty board."""
    faults: Faults


class Checker:
    """Takes the batches of one file in order."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        # Among boards without gravity, a few digits are likelier a board that lost its leading zeros than actions.
        takes_actions = reading.board.gravity or reading.encoding is None
        self.move_reader = MoveReader(reading, reading.zero_based and takes_actions)
        self._log: Log | None = None

    def check(self, records: Records) -> Checked:
        """Raises PositionError only for a fault that no row can be trusted after."""
        checked = self._check_boards(records) if self.reading.encoding else self._replayed(*self.actions(records))
        return Checked(checked.games, checked.faults | records.faults)

    def actions(self, records: Records) -> tuple[list[bytes], Faults]:
        """Each row's moves, legal or not."""
        reading = self.reading
        if reading.layout != "log":
            return self._read(records, written_moves(records, reading))
        self._log = self._log or Log(records, reading.column or WHOLE_ROW, reading.board)
        return self._read(records, self._log.positions(records))

    def _check_boards(self, records: Records) -> Checked:
        """A column of boards may have rows of moves among them."""
        reading = self.reading
        boards = boards_in(records, reading)
        states, faults = read_boards(boards, turns_in(records, reading), reading, _places_of_cells(records, reading))
        rows = [] if isinstance(boards, np.ndarray) else [row for row in faults if boards[row] is _NO_BOARD]
        if not rows:
            return Checked(Games(reading.game, states), faults)
        others = records.part(rows)
        written = [
            Fault("it has no board") if plain_symbol(cell) == "" else cell for cell in written_moves(others, reading)
        ]
        played = self._replayed(*self._read(others, written))
        histories, _ = reading.game.histories(states)
        faults = {row: fault for row, fault in faults.items() if boards[row] is not _NO_BOARD}
        faults |= {rows[place]: fault for place, fault in played.faults.items()}
        if len(played.faults) == len(rows):
            return Checked(Games(reading.game, states), faults)
        return Checked(Games(reading.game, states, histories).replaced(np.array(rows), played.games), faults)

    def _read(self, records: Records, positions: list[Any]) -> tuple[list[bytes], Faults]:
        actions = None if records.faults else self.move_reader.read_plain(positions)
        return self._read_each(records, positions) if actions is None else (actions, {})

    def _replayed(self, actions: list[bytes], faults: Faults) -> Checked:
        states, histories, illegal = _replay(self.reading.game, actions)
        return Checked(Games(self.reading.game, states, histories), faults | illegal)

    def _read_each(self, records: Records, positions: list[Any]) -> tuple[list[bytes], Faults]:
        actions = [b""] * len(records)
        faults = {}
        for row, position in enumerate(positions):
            if isinstance(position, Fault):
                faults[row] = position.reason
            elif row not in records.faults:
                try:
                    actions[row] = self.move_reader.read(position)
                except FileWideError as error:
                    raise PositionError(f"{records.place(row)}: {error}") from None
                except PositionError as error:
                    faults[row] = str(error)
        return actions, faults


def _position_cells(records: Records, reading: Reading) -> Column:
    """Among JSON objects, a row may be the position alone."""
    name = reading.column or WHOLE_ROW
    cells = records.cells(name)
    if isinstance(cells, np.ndarray) or Missing not in cells:
        return cells
    absent = Fault(f"it has no {quoted(name)}")
    bare_rows = [absent if cell is Missing else cell for cell in records.cells(WHOLE_ROW)]
    return [bare if cell is Missing else cell for cell, bare in zip(cells, bare_rows, strict=True)]


def written_moves(records: Records, reading: Reading) -> list[Any]:
    """The rows of an array of moves are padded to one length, and lose their padding here."""
    cells = _position_cells(records, reading)
    if isinstance(cells, np.ndarray) and cells.ndim > 1:
        return [[move for move in row if move != NO_ACTION] for row in cells.tolist()]
    return listed(cells)


def turns_in(records: Records, reading: Reading) -> Column | None:
    """The column that says who is to move, if the reading names one."""
    has_column = reading.turn not in (None, EITHER, NO_TURN)
    return records.cells(str(reading.turn).rpartition("=")[0]) if has_column else None


def boards_in(records: Records, reading: Reading) -> Boards:
    """Those in the column or the cells that the reading names. A row that holds no board gets one of no cells."""
    if reading.cells:
        names = _cell_columns(records, reading)
        rows = zip(*(listed(records.columns[name]) for name in names), strict=True)
        return [Written((len(names),), list(row)) for row in rows]
    name = plain_name(reading.column or WHOLE_ROW)
    cells = _position_cells(records, reading)
    if isinstance(cells, np.ndarray) and cells.ndim > 1 and cells.dtype.kind in NUMBER_KINDS and name not in MOVE_NAMES:
        return cells
    return [_as_board(cell, name, reading) for cell in listed(cells)]


def _places_of_cells(records: Records, reading: Reading) -> list[str]:
    """For messages. Empty unless each cell has a column."""
    numbers = {name: number for number, name in enumerate(records.columns, 1)}
    return [
        f"column {numbers[name]}" + ("" if name in records.unnamed else f" ({quoted(name)})")
        for name in (_cell_columns(records, reading) if reading.cells else [])
    ]


def _cell_columns(records: Records, reading: Reading) -> list[str]:
    """Without gravity, headings such as `a1` say where each cell is, unless the encoding does."""
    names = cell_range(list(records.columns), str(reading.cells), records.source_name)
    has_own_order = reading.encoding and not reading.encoding.layout.isdisjoint(("bottom", "transposed"))
    return names if reading.board.gravity or has_own_order else in_named_order(names, reading.game.action_names)


def count_boards(boards: Boards) -> int:
    return len(boards) if isinstance(boards, np.ndarray) else sum(board is not _NO_BOARD for board in boards)


def _as_board(cell: Any, column: str, reading: Reading) -> Written:
    """No game is longer than three columns are high, and yet keeps to three columns."""
    board = reading.board
    if isinstance(cell, list) and column in MOVE_NAMES:
        return _NO_BOARD
    if isinstance(cell, str) and _is_game_like_a_board(cell, reading):
        return _NO_BOARD
    size = size_of(reading.encoding, board)
    written = as_written(cell, board, size)
    if written is None:
        return _NO_BOARD
    is_named_so = column in BOARD_NAMES and isinstance(cell, list)
    if is_named_so or len(written.shape) > 1:
        return written
    is_long = len(written.cells) > 3 * board.height or len(written.cells) == size
    if is_long and len(set(written.cells)) <= 3:
        return written
    return written if len(written.cells) >= size and share_of_commonest(written.cells) > _MOST_IN_A_GAME else _NO_BOARD


def _is_game_like_a_board(text: str, reading: Reading) -> bool:
    """On a narrow board, or without gravity, a game may have the length and the few symbols of a board."""
    may_be_alike = reading.board.width <= KINDS_OF_CELL or not reading.board.gravity
    is_open = reading.encoding is None and reading.symbols is None
    return may_be_alike and is_open and is_legal_game(text, reading.game, reading.zero_based)


def _replay(game: Game, actions: list[bytes]) -> tuple[States, Histories, Faults]:
    length = game.max_plies
    padded = bytearray().join([row.ljust(length, _NO_ACTION_BYTE) for row in actions])
    histories = np.frombuffer(padded, np.int8).reshape(len(actions), length)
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
