"""Observation encodings: how a position is laid out for a network. See docs/encodings.md."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.rl_eval.games import Games
from c4oracle.solver import Board, InputError, Position
from c4oracle.solver import keys as rules
from c4oracle.solver.board import STANDARD
from c4oracle.solver.errors import quoted

Array = NDArray[Any]

NAMED = {
    "canonical": "signed:squeeze",
    "planes": "mover,opponent",
    "pettingzoo": "mover,opponent:last:int8",
    "pgx": "mover,opponent:last:bool",
    "openspiel": "first,second,empty:bottom",
    "openspiel-egocentric": "opponent,mover,empty:bottom",
    "kaggle": "marks:flat:int64",
    "lightzero": "mover,opponent,player",
}

# Each plane from `cells` (mover +1, opponent -1) and `side` (+1 if the first player is to move, or -1).
PLANES: dict[str, Callable[[Array, Array], Array]] = {
    "mover": lambda cells, side: cells == 1,
    "opponent": lambda cells, side: cells == -1,
    "first": lambda cells, side: cells == side,
    "second": lambda cells, side: cells == -side,
    "empty": lambda cells, side: cells == 0,
    "signed": lambda cells, side: cells,
    "signed-opponent": lambda cells, side: -cells,
    "signed-first": lambda cells, side: cells * side,
    "signed-second": lambda cells, side: -cells * side,
    "marks": lambda cells, side: (cells * side) % 3,
    "marks-mover": lambda cells, side: cells % 3,
    "first-to-move": lambda cells, side: side == 1,
    "second-to-move": lambda cells, side: side == -1,
    "player": lambda cells, side: side % 3,
    "turn": lambda cells, side: side,
    "ones": lambda cells, side: side != 0,
    "zeros": lambda cells, side: side == 0,
}
LAYOUTS = ("bottom", "transposed", "last", "squeeze", "flat")
TYPES = ("float32", "float64", "int8", "int32", "int64", "uint8", "bool")
MAX_PLANES = 128


@dataclass(frozen=True)
class Encoding:
    planes: tuple[tuple[str, int], ...]
    """Each plane's name, and how many plies ago its board is taken."""
    layout: frozenset[str]
    dtype: str

    @classmethod
    def parse(cls, text: "str | Encoding") -> "Encoding":
        """From a name or a list of planes, then options: `planes:bottom`, `mover,opponent,mover@1:last`."""
        if isinstance(text, Encoding):
            return text
        head, *options = (part.strip() for part in str(text).lower().replace("_", "-").split(":"))
        if head in NAMED:
            head, *built_in = NAMED[head].split(":")
            options = built_in + options
        planes = []
        for plane in head.split(","):
            match = re.fullmatch(r"\s*([a-z-]+)(?:@([0-9]{1,2}))?\s*", plane)
            if not match or match[1] not in PLANES:
                raise InputError(
                    f"no encoding or plane {quoted(plane)}. Encodings: {', '.join(NAMED)}. Planes: {', '.join(PLANES)}"
                )
            planes.append((match[1], int(match[2] or 0)))
        for option in options:
            if option not in (*LAYOUTS, "top", *TYPES):
                raise InputError(f"no encoding option {quoted(option)}: choose {', '.join((*LAYOUTS, 'top', *TYPES))}")
        if len(planes) > (1 if "squeeze" in options else MAX_PLANES):
            raise InputError(f"an encoding has at most {MAX_PLANES} planes, and just one with 'squeeze'")
        dtype = [option for option in ("float32", *options) if option in TYPES][-1]
        if dtype in ("bool", "uint8") and any(name.startswith(("signed", "turn")) for name, _ in planes):
            raise InputError(f"the encoding {quoted(text)} has negative cells, which {dtype} cannot hold")
        return cls(
            tuple(planes), frozenset(options) & set(LAYOUTS) - ({"bottom"} if "top" in options else set()), dtype
        )

    def __str__(self) -> str:
        """The shortest spelling."""
        planes = ",".join(name + (f"@{ago}" if ago else "") for name, ago in self.planes)
        options = [option for option in (*LAYOUTS, *TYPES[1:]) if option in {*self.layout, self.dtype}]
        spellings = [name + option for option in ("", ":bottom", ":top") for name in NAMED]
        return next((text for text in spellings if Encoding.parse(text) == self), ":".join([planes, *options]))

    @property
    def needs_history(self) -> bool:
        return any(ago for _, ago in self.planes)

    def shape(self, board: Board) -> tuple[int, ...]:
        """Of one observation."""
        return self.encode(Games.start(board, 1)).shape[1:]

    def encode(self, games: Games) -> Array:
        board, side = games.board, (1 - 2 * (games.plies % 2)).astype(np.int8)[:, None, None]
        cells = {0: rules.to_arrays(board, games.keys)}
        for ago in {ago for _, ago in self.planes} - {0}:
            earlier = games.until(games.plies - ago)
            flip = np.where((games.plies - earlier.plies) % 2, np.int8(-1), np.int8(1))[:, None, None]
            cells[ago] = rules.to_arrays(board, earlier.keys) * flip
        array = np.empty((len(games), len(self.planes), board.height, board.width), self.dtype)
        for index, (name, ago) in enumerate(self.planes):
            array[:, index] = PLANES[name](cells[ago], side)
        return self._lay_out(array)

    def _lay_out(self, array: Array) -> Array:
        if "bottom" in self.layout:
            array = array[:, :, ::-1]
        if "transposed" in self.layout:
            array = array.swapaxes(2, 3)
        if "squeeze" in self.layout:
            array = array[:, 0]
        elif "last" in self.layout:
            array = np.moveaxis(array, 1, -1)
        if "flat" in self.layout:
            array = array.reshape(len(array), np.prod(array.shape[1:]))
        return np.ascontiguousarray(array)

    def decode(self, observations: Array, board: Board) -> tuple[NDArray[np.int8], NDArray[np.bool_]]:
        """Boards (mover +1, opponent -1, top row first), and whether each observation fits this encoding."""
        shape = 1, len(self.planes), board.height, board.width
        places = self._lay_out(np.arange(np.prod(shape)).reshape(shape))
        if observations.shape[1:] not in (places.shape[1:], (places.size,)):
            raise InputError(
                f"'{self}' observations on {board} have shape {places.shape[1:]}, not {observations.shape[1:]}"
            )
        planes = observations.reshape(len(observations), places.size)[:, places.ravel().argsort()].reshape(
            -1, *shape[1:]
        )
        current = [(index, PLANES[name]) for index, (name, ago) in enumerate(self.planes) if not ago]
        # Under each guess of who is to move, a cell takes the content that explains all the planes.
        options = np.array([0, 1, -1], np.int8)
        boards, fits = np.zeros((len(planes), *shape[2:]), np.int8), np.zeros(len(planes), np.bool_)
        for side in (np.int8(1), np.int8(-1)):
            expected = [np.broadcast_to(plane(options, np.array(side)), 3) for _, plane in current]
            if len(set(zip(*expected, strict=True))) < 3:
                raise InputError(f"the encoding '{self}' does not say where both players' stones are")
            explains = np.ones((3, *boards.shape), np.bool_)
            for (index, _), values in zip(current, expected, strict=True):
                explains &= planes[:, index] == values[:, None, None, None]
            cells = options[explains.argmax(axis=0)]
            right = np.all(explains.sum(axis=0), axis=(1, 2)) & (np.count_nonzero(cells, axis=(1, 2)) % 2 == (side < 0))
            boards[right], fits = cells[right], fits | right
        return boards, fits


def encode(positions: list[Position | str], encoding: str = "canonical", board: Board | str | None = None) -> Array:
    """A batch of observations for Positions or move strings. Planes of earlier plies need move strings."""
    size = board or next((position.board for position in positions if isinstance(position, Position)), STANDARD)
    return Encoding.parse(encoding).encode(Games.of(Board.parse(size), positions))
