"""Moves and boards as people write them."""

import re
from typing import Any

from c4oracle.rl_eval.files.records import Reading
from c4oracle.solver import InputError, PositionError
from c4oracle.solver.common.text import quoted

SPREADSHEET_DIGITS = 15  # a spreadsheet keeps this many digits of a number
_SEPARATORS = re.compile(r"[\s,;\[\]()'\"\u2018\u2019\u201c\u201d]+")
_EXPONENT = re.compile(r"[0-9]([.,][0-9]+)?e\+[0-9]+|[0-9][.,][0-9]+e[0-9]+", re.IGNORECASE)
_LOOKS_LIKE_MOVES = re.compile(r"[0-9]+([.,][0-9]+)?(e\+?[0-9]+)?|[a-h]+|", re.IGNORECASE)
_AS_TEXT = "Format the column as text, and export it again from the original data"
EMPTY = "(empty)"


class FileWideError(InputError):
    """A row shows that the whole file is being misread, so it cannot be skipped."""


def bare(text: str) -> str:
    """Without separators, brackets and quotes, or a spreadsheet's `="..."`."""
    return _SEPARATORS.sub("", text.strip().removeprefix("="))


def looks_like_moves(text: str) -> bool:
    return text.strip().lower() == EMPTY or bool(_LOOKS_LIKE_MOVES.fullmatch(bare(text)))


class MoveReader:
    """Turns written moves into bytes of 0-based actions."""

    def __init__(self, reading: Reading, zero_based: bool) -> None:
        self.board, self.zero_based = reading.board, zero_based
        self.checks_zeros = zero_based and not reading.real_zeros
        self.digits = "012345678"[0 if zero_based else 1 :][: self.board.width]
        self.letters = "abcdefgh"[: self.board.width]
        self._table = bytes.maketrans((self.digits + self.letters).encode(), bytes(range(self.board.width)) * 2)
        self._tail_zeros: int | None = 0

    def read(self, written: Any) -> bytes:
        text = written if isinstance(written, str) else self._text_of(written)
        if text.strip(self.digits):
            text = self._cleaned(text)
        if len(text) > self.board.cells:
            raise PositionError(f"{len(text):,} moves: a game has at most {self.board.cells}")
        if self.checks_zeros and self._tail_zeros is not None and (tail := text[SPREADSHEET_DIGITS:]):
            self._tail_zeros = None if tail.strip("0") else self._tail_zeros + len(tail)
        return text.encode().translate(self._table)

    def check_zeros(self) -> None:
        """0-based strings may end in zeros, but not every long one, by three digits or more in all."""
        if (self._tail_zeros or 0) >= 3:
            raise FileWideError(
                f"every move string longer than {SPREADSHEET_DIGITS} ends in zeros, as if a spreadsheet had rounded it."
                f" {_AS_TEXT}; or, if the zeros are moves, give --real-zeros"
            )

    def _text_of(self, written: Any) -> str:
        if isinstance(written, list):
            moves = [int(move) if isinstance(move, float) and move.is_integer() else move for move in written]
            for number, move in enumerate(moves, 1):
                if isinstance(move, bool) or not isinstance(move, int | str) or len(str(move)) != 1:
                    raise PositionError(f"move {number} is {quoted(move)}: columns are {self._range()}")
            return "".join(map(str, moves))
        if isinstance(written, bool) or not isinstance(written, int | float):
            raise PositionError("it has no moves" if written is None else f"{quoted(written)} is not a position")
        if self.zero_based:
            raise FileWideError(f"the moves {written} are stored as a number, which drops leading zeros; use strings")
        return repr(written)

    def _range(self) -> str:
        return f"{self.digits[0]}-{self.digits[-1]} or a-{self.letters[-1]}"

    def _cleaned(self, written: str) -> str:
        if len(written) > 20 * self.board.cells:
            raise PositionError(f"{len(written):,} characters is too long: a game has at most {self.board.cells} moves")
        text = written.strip().strip("'\"")
        if text.lower() == EMPTY:
            return ""
        whole = re.fullmatch(r"([0-9]+)\.0+", text)
        if _EXPONENT.fullmatch(text) or (whole and len(whole[1]) > SPREADSHEET_DIGITS):
            raise PositionError(
                f"{quoted(text)} is a move string that was turned into a number and lost digits. {_AS_TEXT}"
            )
        text = whole[1] if whole else bare(written).lower()
        if not self.zero_based and "0" in text and text.isdecimal():
            if (
                len(text) > SPREADSHEET_DIGITS
                and not text[SPREADSHEET_DIGITS:].strip("0")
                and "0" not in text.rstrip("0")
            ):
                raise FileWideError(
                    f"{quoted(text)} ends in zeros, as if a spreadsheet had rounded it. {_AS_TEXT};"
                    " or, if the columns are numbered from 0, give --zero-based"
                )
            raise FileWideError(
                f"move {text.index('0') + 1} is '0', but columns are {self._range()}."
                " If the file numbers them from 0, give --zero-based"
            )
        allowed = self.letters if text[:1].isalpha() else self.digits
        for number, move in enumerate(text, 1):
            if move not in allowed:
                raise PositionError(f"move {number} is {quoted(move)}: columns are {self._range()}, not mixed")
        return text


def cells_in(text: str) -> list[float] | None:
    """The numbers in a board written out as text, such as `[0, 0, 1, ...]` or `000120...`."""
    words = _SEPARATORS.sub(" ", text).split()
    try:
        return [float(cell) for cell in (words[0] if len(words) == 1 else words)]
    except ValueError:
        return None
