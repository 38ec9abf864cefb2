"""Moves and boards as people write them, and as spreadsheets spoil them."""

import re
from typing import Any

from c4oracle.rl_eval.files.records import Reading
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.text import quoted

EMPTY = "(empty)"
"""A way to write the empty board."""
SPREADSHEET_DIGITS = 15
"""A spreadsheet keeps this many digits of a number, and turns the rest to zeros."""

_DIGITS = "0123456789"
_LETTERS = "abcdefgh"
_SUSPICIOUS_ZEROS = 3
_MAX_CHARACTERS_PER_MOVE = 20
_SEPARATORS = re.compile(r"[\s,;\[\]()'\"\u2018\u2019\u201c\u201d]+")
_WITH_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?e\+[0-9]+|[0-9][.,][0-9]+e[0-9]+", re.IGNORECASE)
_WHOLE_FLOAT = re.compile(r"(?P<digits>[0-9]+)\.0+")
_LOOKS_LIKE_MOVES = re.compile(r"[0-9]+([.,][0-9]+)?(e\+?[0-9]+)?|[a-h]+|", re.IGNORECASE)
_EXPORT_AS_TEXT = "Format the column as text, and export it again from the original data"


class FileWideError(InputError):
    """A row shows that the whole file is being misread, so it cannot be skipped."""


def bare(text: str) -> str:
    """Without separators, brackets and quotes, or a spreadsheet's `="..."`.

    >>> bare("[4, 4, 5]")
    '445'
    """
    return _SEPARATORS.sub("", text.strip().removeprefix("="))


def looks_like_moves(text: str) -> bool:
    """Whether it was meant as a move string. It may be empty, illegal, or spoiled by a spreadsheet."""
    return text.strip().lower() == EMPTY or bool(_LOOKS_LIKE_MOVES.fullmatch(bare(text)))


def cells_in(text: str) -> list[float] | None:
    """The numbers in a board written out as text, such as `[0, 0, 1, ...]` or `000120...`. None if it has others."""
    words = _SEPARATORS.sub(" ", text).split()
    cells = list(words[0]) if len(words) == 1 else words
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return None


class MoveReader:
    """Turns the written moves of one file into actions."""

    def __init__(self, reading: Reading, zero_based: bool) -> None:
        num_actions = reading.game.num_actions
        first_digit = 0 if zero_based else 1
        self._max_plies = reading.game.max_plies
        self._zero_based = zero_based
        self._digits = _DIGITS[first_digit : first_digit + num_actions]
        self._letters = _LETTERS[:num_actions]
        actions = bytes(range(num_actions))
        self._to_actions = bytes.maketrans((self._digits + self._letters).encode(), actions + actions)
        self._may_be_rounded = zero_based and not reading.real_zeros
        self._tail_zeros = 0

    def read(self, written: Any) -> bytes:
        """The actions, legal or not, in a string, a number or a list of moves.

        Raises PositionError for a fault of this row alone, or else FileWideError.
        """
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
        if not isinstance(move, int | str) or len(str(move)) != 1:
            raise PositionError(f"move {number} is {quoted(move)}: {self._allowed_moves}")
        return str(move)

    def _cleaned(self, written: str) -> str:
        """Nothing but digits, or nothing but letters, that are all moves."""
        if len(written) > _MAX_CHARACTERS_PER_MOVE * self._max_plies:
            raise PositionError(f"{len(written):,} characters is too long: a game has at most {self._max_plies} moves")
        text = _symbols_in(written)
        if not self._zero_based and "0" in text and text.isdecimal():
            raise self._unexpected_zero(text)
        allowed = self._letters if text[:1].isalpha() else self._digits
        for number, move in enumerate(text, 1):
            if move not in allowed:
                raise PositionError(f"move {number} is {quoted(move)}: {self._allowed_moves}, not mixed")
        return text

    def _unexpected_zero(self, text: str) -> FileWideError:
        before_zeros = text.rstrip("0")
        if len(before_zeros) <= SPREADSHEET_DIGITS < len(text) and "0" not in before_zeros:
            return FileWideError(
                f"{quoted(text)} ends in zeros, as if a spreadsheet had rounded it. {_EXPORT_AS_TEXT};"
                " or, if the columns are numbered from 0, give --zero-based"
            )
        return FileWideError(
            f"move {text.index('0') + 1} is '0', but {self._allowed_moves}."
            " If the file numbers them from 0, give --zero-based"
        )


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
    return bare(written).lower()
