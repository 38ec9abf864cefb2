"""Boards, and the bitboard masks of those that the tuned engine takes.

There, a column takes `height + 1` bits, bottom cell first. The spare bit on top is a guard: it keeps
lines and carries from running into the next column. The bit numbers on 7x6:

     6 13 20 27 34 41 48   guard
     5 12 19 26 33 40 47
     4 11 18 25 32 39 46
     3 10 17 24 31 38 45
     2  9 16 23 30 37 44
     1  8 15 22 29 36 43
     0  7 14 21 28 35 42

A position's *key* is the mover's stones plus a marker bit on the first free cell of each column.
It is unique, positive and fits an int64.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.text import quoted

MOST_CELLS = 64
MOST_COLUMNS = 9
MOST_FREE_CELLS_IN_KEY = 31
_KEY_BITS = 63
_MOST_CELLS_IN_REACH = 25
_USUAL_LINE = 4
_NAMED = {"tictactoe": "3x3:3:free"}
_WRITTEN = re.compile(r"(?P<width>[0-9]{1,3})x(?P<height>[0-9]{1,3})(:(?P<line>[0-9]{1,3})(?P<free>:free)?)?")


@dataclass(frozen=True, repr=False)
class Board:
    """A board, and what wins on it. Wherever one is taken, text such as `"5x4"` or `"7x7:5:free"` works too.

    Args:
        width: The columns, from 2 to 9.
        height: The rows: at least 2, with at most 64 cells in all.
        line: So many stones in a row win, as do more. It is at least 2, and must fit on the board.
        gravity: Whether a stone falls down its column.

    Raises:
        InputError: For any other board.
    """

    width: int = 7
    height: int = 6
    line: int = _USUAL_LINE
    gravity: bool = True

    def __post_init__(self) -> None:
        is_whole = all(isinstance(number, int) for number in (self.width, self.height, self.line))
        if not (is_whole and 2 <= self.width <= MOST_COLUMNS and self.height >= 2 and self.cells <= MOST_CELLS):
            raise InputError(
                f"no {self} board: the width must be 2 to {MOST_COLUMNS}, the height at least 2,"
                f" and the cells at most {MOST_CELLS}"
            )
        longest = max(self.width, self.height)
        if not 2 <= self.line <= longest:
            raise InputError(
                f"no {self} board: a line of {self.line} cannot win there. Give its length, from 2 to {longest},"
                f" as in {self.width}x{self.height}:{longest}"
            )

    @classmethod
    def parse(cls, size: "Board | str") -> "Board":
        """Read a board.

        Args:
            size: `WxH` for four in a row, `WxH:K` for K, `WxH:K:free` without gravity, or `tictactoe`.
                A Board is returned as it is.

        Raises:
            InputError: If it has another form, or is no possible board.

        >>> Board.parse("5x4"), Board.parse("tictactoe")
        (Board(width=5, height=4), Board(width=3, height=3, line=3, gravity=False))
        """
        if isinstance(size, Board):
            return size
        text = re.sub(r"\s*([x:])\s*", r"\1", str(size).strip().lower())
        match = _WRITTEN.fullmatch(_NAMED.get(text.replace("-", ""), text))
        if not match:
            raise InputError(
                f"{quoted(size)} is not a board size: write WIDTHxHEIGHT, such as 7x6; or 7x6:5 for five in a row,"
                " 7x7:5:free without gravity, or tictactoe"
            )
        return cls(int(match["width"]), int(match["height"]), int(match["line"] or _USUAL_LINE), not match["free"])

    def __str__(self) -> str:
        size = f"{self.width}x{self.height}"
        if not self.gravity:
            return f"{size}:{self.line}:free"
        return size if self.line == _USUAL_LINE else f"{size}:{self.line}"

    def __repr__(self) -> str:
        line = "" if self.line == _USUAL_LINE else f", line={self.line}"
        gravity = "" if self.gravity else ", gravity=False"
        return f"Board(width={self.width}, height={self.height}{line}{gravity})"

    @cached_property
    def has_keys(self) -> bool:
        """Whether a position fits an int64, as those in a database or cache must."""
        return self.bits <= _KEY_BITS if self.gravity else self.cells <= MOST_FREE_CELLS_IN_KEY

    @property
    def is_connect_four(self) -> bool:
        """Whether stones fall and four in a row win, at any size."""
        return self.gravity and self.line == _USUAL_LINE

    @property
    def is_large(self) -> bool:
        """Whether one position can take minutes to solve. On the standard board, even the empty one does not."""
        return self.cells > STANDARD.cells or not self.is_all_in_reach

    @cached_property
    def is_tuned(self) -> bool:
        """Whether the tuned engine takes it. The plain one takes all others."""
        return self.is_connect_four and 4 <= self.width <= 8 and self.height >= 4 and self.has_keys

    @property
    def is_all_in_reach(self) -> bool:
        """Whether every position is searched to the end. If not, searches have a budget, and suites only proofs."""
        return self.is_tuned or self.cells <= _MOST_CELLS_IN_REACH

    @cached_property
    def cells(self) -> int:
        """The number of cells, which is the length of the longest game."""
        return self.width * self.height

    @cached_property
    def stride(self) -> int:
        """Bits from a cell to its right-hand neighbour."""
        return self.height + 1

    @property
    def bits(self) -> int:
        """The length of a key."""
        return self.width * self.stride

    @cached_property
    def bottom(self) -> int:
        """The mask of the bottom row."""
        return sum(1 << (self.stride * action) for action in range(self.width))

    @cached_property
    def area(self) -> int:
        """The mask of every cell."""
        return self.bottom * self.column(0)

    @cached_property
    def sideways_steps(self) -> tuple[int, int, int]:
        """Bits from a cell to the next in a falling, a flat and a rising line."""
        return self.stride - 1, self.stride, self.stride + 1

    @cached_property
    def drops(self) -> tuple[tuple[int, int], ...]:
        """For 1, 2, 4 and more rows: that number, and the mask of the cells with so many rows above them."""
        spans = [1 << power for power in range((self.height - 1).bit_length())]
        return tuple((span, self.bottom * ((1 << (self.height - span)) - 1)) for span in spans)

    @cached_property
    def centre_first(self) -> tuple[int, ...]:
        """The actions from the centre outward."""
        centre = (self.width - 1) / 2
        return tuple(sorted(range(self.width), key=lambda action: abs(action - centre)))

    def column(self, action: int) -> int:
        """The mask of the cells in the column of a 0-based `action`."""
        leftmost = (1 << self.height) - 1
        return leftmost << (self.stride * action)


STANDARD = Board(7, 6)
