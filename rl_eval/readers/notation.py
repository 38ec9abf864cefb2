"""Moves and boards as people write them, and as spreadsheets spoil them."""

import re
from itertools import pairwise
from typing import Any

from c4oracle.rl_eval.readers.column_names import (
    COLUMN_NAMES,
    COUNTER_NAMES,
    ONE_MOVE_NAMES,
    PLAYER_NAMES,
    columns_named,
    plain_name,
)
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.symbols import KINDS_OF_CELL, USUAL_SYMBOLS, cells_in_text, count_symbols, plain_symbol
from c4oracle.solver import Board, Game, InputError, PositionError
from c4oracle.solver.common.move_text import linked_moves
from c4oracle.solver.common.text import quoted

EMPTY = "(empty)"
"""A way to write the empty board."""
SPREADSHEET_DIGITS = 15
"""A spreadsheet keeps this many digits of a number, and turns the rest to zeros."""

_DIGITS = "0123456789"
_LETTERS = "abcdefghi"
_LEAST_LETTERS = 8
_SUSPICIOUS_ZEROS = 3
_MAX_CHARACTERS_PER_MOVE = 20
_SEPARATORS = re.compile(r"[\s,;\[\]()'\"\u2018\u2019\u201c\u201d]+")
_WITH_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?e\+[0-9]+|[0-9][.,][0-9]+e[0-9]+", re.IGNORECASE)
_WHOLE_FLOAT = re.compile(r"(?P<digits>[0-9]+)\.0+")
_NUMBER_OR_NOTHING = re.compile(r"[0-9]+([.,][0-9]+)?(e\+?[0-9]+)?|", re.IGNORECASE)
_CELLS = re.compile(r"([a-i][1-9][0-9]?-?)+", re.IGNORECASE)
_ONE_MOVE = re.compile(r"[0-9]|[a-i]([1-9][0-9]?)?", re.IGNORECASE)
_ONE_CELL = re.compile(r"[a-i][1-9][0-9]?", re.IGNORECASE)
_ONE_ACTION = re.compile(r"[1-9]?[0-9]")
_MOVE_NUMBER = re.compile(r"(?<![a-z0-9])[0-9]+\.(?![0-9])", re.IGNORECASE)
_PAIRS = re.compile(r"[(\[][^(\[]*[(\[]\s*[0-9]+[\s,;]+[0-9]+\s*[)\]]|[0-9][\s,;]+[0-9]+[)\]][\s,;]*[(\[]")
"""Such as `[(5, 3), (4, 3)]`: a row and a column, or a player and a move."""
_NAMED_CELL = re.compile(r"([a-i])([0-9]+)")
_EXPORT_AS_TEXT = "Format the column as text, and export it again from the original data"


class FileWideError(InputError):
    """A row shows that the whole file is being misread, so it cannot be skipped."""


class Actions(bytes):
    """The moves of a game that a reader has already worked out, from 0."""


def bare(text: str) -> str:
    """Without separators, brackets and quotes, or a spreadsheet's `="..."`.

    >>> bare("[4, 4, 5]")
    '445'
    """
    return _SEPARATORS.sub("", text.strip().removeprefix("="))


def looks_like_moves(text: str, board: Board) -> bool:
    """Whether it was meant as a move string. It may be empty, illegal, or spoiled by a spreadsheet."""
    symbols = bare(text).lower()
    is_in_letters = not symbols.strip(_LETTERS[: max(board.width, _LEAST_LETTERS)]) and symbols != "id"
    is_a_number = bool(_NUMBER_OR_NOTHING.fullmatch(symbols))
    return text.strip().lower() == EMPTY or is_in_letters or is_a_number or names_cells(text)


def names_cells(text: str) -> bool:
    """Whether it is nothing but cells, such as `b2a1` or `b2, a1`."""
    return bool(_CELLS.fullmatch(bare(text)))


def is_legal_game(text: str, game: Game, zero_based: bool) -> bool:
    try:
        game.check_moves(game.parse_moves(text, zero_based))
    except PositionError:
        return False
    return True


def filled(cells: list[str]) -> list[str]:
    """Those that are not blank."""
    return [cell for cell in cells if cell.strip()]


def is_one_move(cell: Any, board: Board) -> bool:
    """Whether it is a cell such as `d1`; or with gravity a column's number or letter, and without it an action."""
    return isinstance(cell, str | int | float) and _are_moves([bare(plain_symbol(cell))], board)


def all_single_moves(words: list[str], board: Board) -> bool:
    """Whether each is one move, or the number of one, such as `2.`."""
    return _are_moves([bare(word) for word in words if not _MOVE_NUMBER.fullmatch(word.strip())], board)


def _are_moves(words: list[str], board: Board) -> bool:
    """Without gravity, a number among cells is a score or a label."""
    forms = [_ONE_MOVE] if board.gravity else [_ONE_CELL, _ONE_ACTION]
    return any(all(map(form.fullmatch, words)) for form in forms)


def is_link(text: str) -> bool:
    """Whether it is a solver's address for a position."""
    return "pos=" in text and linked_moves(text) is not None


def is_one_position(text: str, board: Board) -> bool:
    """Whether it is a link, or a whole board, which no title or label is."""
    if len(text) < board.cells:
        return is_link(text)
    cells = cells_in_text(text, board.cells)
    return is_link(text) or (len(cells) >= board.cells and len(count_symbols(cells)) <= KINDS_OF_CELL)


class MoveReader:
    """Turns the written moves of one file into actions."""

    def __init__(self, reading: Reading, zero_based: bool) -> None:
        first_digit = 0 if zero_based else 1
        width = reading.board.width
        self._game = reading.game
        self._max_plies = reading.game.max_plies
        self._zero_based = zero_based
        self._digits = _DIGITS[first_digit : first_digit + width]
        self._letters = _LETTERS[:width]
        actions = bytes(range(width))
        self._to_actions = bytes.maketrans((self._digits + self._letters).encode(), actions + actions)
        self._may_be_rounded = zero_based and not reading.real_zeros
        self._tail_zeros = 0

    def read(self, written: Any) -> bytes:
        """The actions, legal or not, in a string, a number or a list of moves.

        Raises PositionError for a fault of this row alone, or else FileWideError.
        """
        if isinstance(written, Actions):
            return written
        if isinstance(written, list) and written and isinstance(written[0], dict):
            return self._read_objects(written)
        if isinstance(written, str) and _PAIRS.search(written):
            raise PositionError(
                f"{quoted(written)} has a pair of numbers for each move; write only the {self._game.move_noun}"
            )
        if not self._game.board.gravity:
            return self._read_cells(written)
        text = written if isinstance(written, str) else self._as_text(written)
        if text.strip(self._digits):
            text = self._cleaned(text)
        if len(text) > self._max_plies:
            raise PositionError(f"{len(text):,} moves: a game has at most {self._max_plies}")
        if self._may_be_rounded:
            tail = text[SPREADSHEET_DIGITS:]
            self._may_be_rounded = not tail.strip("0")
            self._tail_zeros += len(tail)
        return text.encode().translate(self._to_actions)

    def read_plain(self, rows: list[Any]) -> list[bytes] | None:
        """As `read` for many rows at once. None unless each is a string of columns' digits, and none is too long."""
        if self._may_be_rounded or not self._game.board.gravity or set(map(type, rows)) != {str}:
            return None
        text = ",".join(rows).encode(errors="replace")
        has_only_digits = len(text.translate(None, self._digits.encode())) == len(rows) - 1
        if not has_only_digits or max(map(len, rows)) > self._max_plies:
            return None
        return text.translate(self._to_actions).split(b",")

    def _read_cells(self, written: Any) -> bytes:
        """Without gravity: cells, or else actions if it is 0-based."""
        if isinstance(written, list):
            actions = [self._listed_cell(number, move) for number, move in enumerate(written, 1)]
        else:
            text = written if isinstance(written, str) else self._as_text(written)
            actions = self._game.parse_moves(_cells_or_actions_in(text), self._zero_based)
        if len(actions) > self._max_plies:
            raise PositionError(f"{len(actions):,} moves: a game has at most {self._max_plies}")
        return bytes(actions)

    def _listed_cell(self, number: int, move: Any) -> int:
        symbol = plain_symbol(move)
        last_action = self._game.num_actions - 1
        if symbol in self._game.action_names:
            return self._game.action_names.index(symbol)
        is_action = _ONE_ACTION.fullmatch(symbol) and int(symbol) <= last_action and not isinstance(move, bool)
        if is_action and self._zero_based:
            return int(symbol)
        last_cell = self._game.action_names[self._game.board.width - 1]
        raise PositionError(
            f"move {number} is {quoted(move)}: cells are a1 to {last_cell};"
            f" actions are 0-{last_action}{'' if self._zero_based else ', with --zero-based'}"
        )

    def _read_objects(self, moves: list[Any]) -> bytes:
        """Such as `{"player": 1, "column": 3}`."""
        names = [name for name in ONE_MOVE_NAMES if self._game.board.gravity or name not in COLUMN_NAMES]
        keys = columns_named(list(moves[0]), names)
        if not keys or not all(isinstance(move, dict) and keys[0] in move for move in moves):
            raise PositionError(f"each of its moves must have one of the keys {', '.join(names)}")
        for key in columns_named(list(moves[0]), PLAYER_NAMES):
            for number, (before, move) in enumerate(pairwise(moves), 2):
                if move.get(key) == before.get(key) and plain_name(key) != "turn":
                    raise PositionError(f"move {number} is by the same player as the one before it")
        for key in columns_named([key for key in moves[0] if key not in keys[:1]], COUNTER_NAMES):
            numbers = [move.get(key) for move in moves]
            counts_the_moves = all(isinstance(number, int) for number in numbers) and len(set(numbers)) > 2
            if counts_the_moves and numbers != sorted(numbers):
                raise PositionError(f"its moves are not in the order of their {quoted(key)}")
        return self.read([move[keys[0]] for move in moves])

    def check_not_rounded(self) -> None:
        """For the end of the file. 0-based strings may end in zeros, but not every long one, by several in all."""
        if self._may_be_rounded and self._tail_zeros >= _SUSPICIOUS_ZEROS:
            raise FileWideError(
                f"every move string longer than {SPREADSHEET_DIGITS} ends in zeros, as if a spreadsheet had rounded it."
                f" {_EXPORT_AS_TEXT}; or, if the zeros are moves, give --real-zeros"
            )

    @property
    def _allowed_moves(self) -> str:
        return f"columns are {self._digits[0]}-{self._digits[-1]} or a-{self._letters[-1]}"

    def _as_text(self, written: Any) -> str:
        if isinstance(written, list):
            return "".join(self._listed_move(number, move) for number, move in enumerate(written, 1))
        if written is None:
            raise PositionError("it has no moves")
        if isinstance(written, bool) or not isinstance(written, int | float):
            raise PositionError(f"{quoted(written)} is not a position")
        if self._zero_based:
            raise FileWideError(f"the moves {written} are stored as a number, which drops leading zeros; use strings")
        return repr(written)

    def _listed_move(self, number: int, move: Any) -> str:
        if isinstance(move, float) and move.is_integer():
            move = int(move)
        if not isinstance(move, int | str) or not _ONE_MOVE.fullmatch(str(move)):
            raise PositionError(f"move {number} is {quoted(move)}: {self._allowed_moves}")
        return str(move)

    def _cleaned(self, written: str) -> str:
        """Nothing but digits, or nothing but letters, that are all moves."""
        if len(written) > _MAX_CHARACTERS_PER_MOVE * self._max_plies:
            raise PositionError(f"{len(written):,} characters is too long: a game has at most {self._max_plies} moves")
        text = _symbols_in(str(linked_moves(written.strip())) if is_link(written) else written)
        if not _NAMED_CELL.sub("", text) and text:
            return self._columns_of_cells(text)
        if not self._zero_based and "0" in text and text.isdecimal():
            raise self._unexpected_zero(text)
        allowed = self._letters if text[:1].isalpha() else self._digits
        for number, move in enumerate(text, 1):
            if move not in allowed:
                if_drawn = "; for a board of another size, give --board" if set(text) <= set(USUAL_SYMBOLS) else ""
                raise PositionError(f"move {number} is {quoted(move)}: {self._allowed_moves}, not mixed{if_drawn}")
        return text

    def _columns_of_cells(self, text: str) -> str:
        """The letters of moves such as `d1d2`. Each must name the cell that its stone falls to.

        The first lands at the bottom, which shows whether rows are counted from there or from the top.
        """
        cells = _NAMED_CELL.findall(text)
        top_row = self._game.board.height
        is_from_the_top = int(cells[0][1]) == top_row
        letters = ""
        for number, (letter, row) in enumerate(cells, 1):
            letters += letter
            landing_row = top_row + 1 - letters.count(letter) if is_from_the_top else letters.count(letter)
            if letter not in self._letters:
                raise PositionError(f"move {number} is '{letter}{row}': {self._allowed_moves}")
            if int(row) != landing_row:
                raise PositionError(f"move {number} is '{letter}{row}', but that stone falls to {letter}{landing_row}")
        return letters

    def _is_zero_based_game(self, text: str) -> bool:
        try:
            self._game.check_moves(map(int, text))
        except PositionError:
            return False
        return True

    def _unexpected_zero(self, text: str) -> InputError:
        """`--zero-based` is advised only for text that it would make a legal game."""
        before_zeros = text.rstrip("0")
        is_zero_based = self._is_zero_based_game(text)
        if len(before_zeros) <= SPREADSHEET_DIGITS < len(text) and "0" not in before_zeros:
            return FileWideError(
                f"{quoted(text)} ends in zeros, as if a spreadsheet had rounded it. {_EXPORT_AS_TEXT}"
                + ("; or, if the columns are numbered from 0, give --zero-based" if is_zero_based else "")
            )
        if not is_zero_based:
            return PositionError(
                f"{quoted(text)} is no game on {self._game.board} however its columns are numbered,"
                f" and has {len(text)} symbols where a board has {self._game.board.cells}"
            )
        return FileWideError(
            f"move {text.index('0') + 1} is '0', but {self._allowed_moves}."
            " If the file numbers them from 0, give --zero-based"
        )


def _cells_or_actions_in(written: str) -> str:
    """Without a spreadsheet's `=`, or the numbers and dashes between cells."""
    text = written.strip().removeprefix("=").strip("'\"")
    if text.lower() == EMPTY:
        return ""
    if not _NAMED_CELL.search(text.lower()):
        return text
    cells = _MOVE_NUMBER.sub(" ", text).replace("-", " ")
    if any(map(str.isdecimal, _SEPARATORS.split(cells))):
        raise PositionError(f"{quoted(text)} has both cells and numbers; a game is written in one or the other")
    return cells


def _symbols_in(written: str) -> str:
    """One character for each move. A string that became a float will do, if it cannot have lost digits."""
    text = written.strip().strip("'\"")
    if text.lower() == EMPTY:
        return ""
    whole_float = _WHOLE_FLOAT.fullmatch(text)
    if whole_float and len(whole_float["digits"]) <= SPREADSHEET_DIGITS:
        return whole_float["digits"]
    if whole_float or _WITH_EXPONENT.fullmatch(text):
        raise PositionError(
            f"{quoted(text)} is a move string that was turned into a number and lost digits. {_EXPORT_AS_TEXT}"
        )
    names_cells = _NAMED_CELL.search(text.lower())
    return bare(_MOVE_NUMBER.sub("", written) if names_cells else written).lower()
