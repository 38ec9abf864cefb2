"""How to read a file of positions. What a user leaves open is settled by evidence, in the same terms."""

import shlex
from dataclasses import dataclass
from typing import TypedDict

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.readers.symbols import plain_symbol
from c4oracle.solver import Board, Game, InputError
from c4oracle.solver.common.checks import one_of
from c4oracle.solver.common.text import quoted

LAYOUTS = ("moves", "table", "json", "grid", "log")
EITHER = "either"
"""As a turn: either colour may have moved first, so each board must show who is to move."""
NO_TURN = "none"
"""As a turn: no column says it."""
_SYMBOL_COUNT = 3


class ReadingOptions(TypedDict, total=False):
    """The keywords of a function that reads a file of positions. For one that is None, the file's rows tell."""

    column: str | int | None
    """The column, key or array that holds the positions: a name, or a number from 1."""
    cells: str | None
    """The columns that hold a board's cells, such as "2-43" or "a1-g6"."""
    encoding: str | None
    """How its boards are laid out, as in docs/encodings.md."""
    symbols: str | None
    """How an empty cell, the first player's stone and the second's are written: ".XO", or "0,2,1"."""
    turn: str | None
    """Who is to move on a board: "COLUMN=VALUE" if the first colour is where that holds, "either" or "none"."""
    zero_based: bool | None
    """Its moves number the columns from 0, and not from 1."""
    layout: str | None
    """"moves" (each line is one game), "table" (it has columns), "json", "grid" (drawn boards) or "log"."""
    real_zeros: bool | None
    """Trailing zeros of long 0-based move strings are moves, not a spreadsheet's rounding."""


@dataclass(frozen=True)
class Reading:
    """A game, and `ReadingOptions` that have been checked."""

    game: Game
    column: str | None = None
    cells: str | None = None
    encoding: Encoding | None = None
    symbols: tuple[str, ...] | None = None
    turn: str | None = None
    zero_based: bool = False
    layout: str | None = None
    real_zeros: bool = False
    first_word: bool = False
    """Where a line can be read either way, its first word is the moves."""
    encoding_flag: str = "--encoding"
    """What messages call that option."""

    @classmethod
    def of(cls, game: Game, options: ReadingOptions, encoding_flag: str = "--encoding") -> "Reading":
        """From a caller's keywords. Raises InputError for one that does not go with another."""
        column = options.get("column")
        encoding = options.get("encoding")
        symbols = options.get("symbols")
        layout = options.get("layout")
        reading = cls(
            game,
            column=None if column is None else str(column),
            cells=options.get("cells"),
            encoding=None if encoding is None else Encoding.parse(encoding).on(game.board),
            symbols=None if symbols is None else _read_symbols(symbols),
            turn=options.get("turn"),
            zero_based=bool(options.get("zero_based")),
            layout=None if layout is None else one_of("layout", layout, LAYOUTS),
            real_zeros=bool(options.get("real_zeros")),
            encoding_flag=encoding_flag,
        )
        if reading.column and reading.cells:
            raise InputError("give --column or --cells, not both")
        if reading.symbols and reading.encoding and len(reading.encoding.planes) > 1:
            raise InputError(f"--symbols needs an encoding of one plane, not '{reading.encoding}'")
        return reading

    @property
    def board(self) -> Board:
        return self.game.board

    def __str__(self) -> str:
        """As options of a command."""
        values = {
            "--layout": self.layout,
            "--column": self.column,
            "--cells": self.cells,
            self.encoding_flag: self.encoding,
            "--symbols": self.symbols and ",".join(self.symbols),
            "--turn": self.turn,
        }
        flags = {"--zero-based": self.zero_based, "--real-zeros": self.real_zeros}
        words = [word for option, value in values.items() if value for word in (option, str(value))]
        return shlex.join([*words, *(flag for flag, is_set in flags.items() if is_set)])


def _read_symbols(text: str) -> tuple[str, ...]:
    symbols = tuple(map(plain_symbol, text.split(",") if "," in text else text))
    if len(symbols) != _SYMBOL_COUNT or len(set(symbols)) != _SYMBOL_COUNT:
        raise InputError(
            f"the symbols are those of an empty cell, the first player and the second, such as .XO or 0,2,1,"
            f" not {quoted(text)}"
        )
    return symbols
