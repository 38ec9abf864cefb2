"""Board sizes and their bitboard masks.

A column takes `height + 1` bits, bottom cell first. The spare bit on top is a guard: it keeps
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


@dataclass(frozen=True)
class Board:
    """A board size. Wherever one is taken, text such as `"5x4"` works too.

    Args:
        width: The columns, from 4 to 8.
        height: The rows: at least 4, with `width * (height + 1)` at most 63.

    Raises:
        InputError: For any other size.
    """

    width: int = 7
    height: int = 6

    def __post_init__(self) -> None:
        is_whole = isinstance(self.width, int) and isinstance(self.height, int)
        if not (is_whole and 4 <= self.width <= 8 and self.height >= 4 and self.bits <= 63):
            raise InputError(
                f"no {self} board: the width must be 4 to 8, the height at least 4, and width * (height + 1) at most 63"
            )

    @classmethod
    def parse(cls, size: "Board | str") -> "Board":
        """Read a board size.

        Args:
            size: Text of the form `WIDTHxHEIGHT`. A Board is returned as it is.

        Raises:
            InputError: If it has another form, or is no possible size.

        >>> Board.parse("5x4")
        Board(width=5, height=4)
        """
        if isinstance(size, Board):
            return size
        match = re.fullmatch(r"\s*([0-9]{1,3})\s*[xX]\s*([0-9]{1,3})\s*", str(size))
        if not match:
            raise InputError(f"{quoted(size)} is not a board size: write WIDTHxHEIGHT, such as 7x6")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"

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
