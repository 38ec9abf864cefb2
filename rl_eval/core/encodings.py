"""Observation encodings: how a position is laid out for a network. See docs/encodings.md."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, InputError, Position, game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.arrays import Array, Cells, Integers, Mask
from c4oracle.solver.common.checks import number, one_of
from c4oracle.solver.common.text import quoted

# How a network or a learner numbers the moves, where that is not how the game does.


class Numbering(NamedTuple):
    """The default is the game's own, where a move is a column."""

    actions: Integers | None = None
    """The game's action for each of its own. None if they are the same."""
    grid: tuple[int, ...] | None = None
    """Where a move is a cell: the shape of the array whose cells it counts."""

    def to_own(self, by_action: Array) -> Array:
        """An array whose last axis is the game's actions, with that axis in its own order."""
        return by_action if self.actions is None else by_action.take(self.actions, axis=-1)

    def to_game(self, by_own_action: Array) -> Array:
        """The inverse of `to_own`."""
        return by_own_action if self.actions is None else by_own_action.take(self.actions.argsort(), axis=-1)

    def game_actions(self, own_actions: Array) -> Array:
        """The game's number for each of these. A number that is no action stays as it is."""
        if self.actions is None:
            return own_actions
        is_a_move = np.isin(own_actions, self.actions)
        places = np.where(is_a_move, own_actions, 0).astype(np.int64)
        return np.where(is_a_move, self.actions[places], own_actions)


# The encodings.

NAMED = {
    "canonical": "signed:squeeze",
    "planes": "mover,opponent",
    "pettingzoo": "mover,opponent:last:int8",
    "pgx": "mover,opponent:last:bool",
    "openspiel": "first,second,empty:bottom",
    "openspiel-egocentric": "opponent,mover,empty:bottom",
    "kaggle": "marks:flat:int64",
    "lightzero": "mover,opponent,player",
    "lightzero-alphazero": "mover,opponent,player:scale=0.5",
}
NAMED_ON_FREE_BOARDS = {"openspiel": "empty,second,first"}
"""Where a package lays out its games without gravity in another way."""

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


def _last_move(games: Games, cells: Cells) -> Array:
    before = games.ago(1).cells()
    return np.asarray((cells != 0) & (before == 0))


def _playable(games: Games, cells: Cells) -> Array:
    if not games.board.gravity:
        return games.legal.reshape(cells.shape)
    rows, _ = np.nonzero(games.legal)
    playable = np.zeros(cells.shape, np.bool_)
    np.logical_or.at(playable, rows, games.children().cells() != 0)
    return np.asarray(playable & (cells == 0))


# Planes that take more than each cell's own content: from the games, and their cells.
DERIVED_PLANES: dict[str, Callable[[Games, Cells], Array]] = {
    "last-move": _last_move,
    "playable": _playable,
    "mover-less-playable": lambda games, cells: (cells == 1).astype(np.int8) - _playable(games, cells),
    "opponent-less-playable": lambda games, cells: (cells == -1).astype(np.int8) - _playable(games, cells),
}
FIXED_ACTIONS = "fixed-actions"
LAYOUTS = ("bottom", "transposed", "last", "squeeze", "flat", FIXED_ACTIONS)
TYPES = ("float32", "float64", "int8", "int32", "int64", "uint8", "bool")
MAX_PLANES = 128

_SCALE = "scale="
_DECIMALS = 3  # a scaled number has been rounded to its type
_CELL_CONTENTS = np.array([0, 1, -1], np.int8)


class Plane(NamedTuple):
    name: str
    plies_ago: int = 0
    """How far back in the game its board is taken."""

    @classmethod
    def parse(cls, text: str) -> "Plane":
        match = re.fullmatch(r"\s*([a-z-]+)(?:@([0-9]{1,2}))?\s*", text)
        names = [*PLANES, *DERIVED_PLANES]
        if not match or match[1] not in names:
            raise InputError(
                f"no encoding or plane {quoted(text)}. Encodings: {', '.join(NAMED)}. Planes: {', '.join(names)}"
            )
        return cls(match[1], int(match[2] or 0))

    def __str__(self) -> str:
        return f"{self.name}@{self.plies_ago}" if self.plies_ago else self.name

    @property
    def shows_the_board(self) -> bool:
        """Whether each of its cells follows from that cell of the present board."""
        return self.name in PLANES and not self.plies_ago

    def of(self, games: Games, cells: Cells) -> Array:
        """`cells` are the boards of its ply, with +1 for the player who is to move now."""
        if self.name in PLANES:
            return PLANES[self.name](cells, games.sides.astype(np.int8)[:, None, None])
        return DERIVED_PLANES[self.name](games.ago(self.plies_ago), cells)

    def values(self, side: int) -> Array:
        """What it holds on an empty cell, on the mover's stone and on the opponent's; or all that it can hold."""
        if self.name in DERIVED_PLANES:
            return np.array([-1, 0, 1] if "less" in self.name else [0, 1])
        return np.broadcast_to(PLANES[self.name](_CELL_CONTENTS, np.array(side, np.int8)), 3)


@dataclass(frozen=True)
class Encoding:
    planes: tuple[Plane, ...]
    layout: frozenset[str]
    dtype: str
    scale: float = 1.0
    free_form: "Encoding | None" = field(default=None, compare=False)
    """What its name means on a board without gravity, if that is something else."""
    is_on_free_board: bool = field(default=False, compare=False)
    """Set by `on`, so that it is spelt with the names as they are meant there."""

    @classmethod
    def parse(cls, text: "str | Encoding") -> "Encoding":
        """From a name or a list of planes, then options: `planes:bottom`, `mover,opponent,mover@1:last`."""
        if isinstance(text, Encoding):
            return text
        head, *options = (part.strip() for part in str(text).lower().replace("_", "-").split(":"))
        free_form = None
        if head in NAMED_ON_FREE_BOARDS:
            free_form = cls.parse(":".join([NAMED_ON_FREE_BOARDS[head], *options]))
        if head in NAMED:
            head, *own_options = NAMED[head].split(":")
            options = own_options + options
        planes = tuple(Plane.parse(plane) for plane in head.split(","))
        scale = 1.0
        for option in options:
            if option.startswith(_SCALE):
                scale = number("scale of an encoding", option.removeprefix(_SCALE), 1e-6, 1e6)
            else:
                one_of("encoding option", option, (*LAYOUTS, "top", *TYPES, f"{_SCALE}X"))
        if len(planes) > (1 if "squeeze" in options else MAX_PLANES):
            raise InputError(f"an encoding has at most {MAX_PLANES} planes, and just one with 'squeeze'")

        layout = set(options) & set(LAYOUTS)
        if "top" in options:
            layout.discard("bottom")
        dtype = [option for option in ("float32", *options) if option in TYPES][-1]
        encoding = cls(planes, frozenset(layout), dtype, scale, free_form)
        if scale != 1 and not dtype.startswith("float"):
            raise InputError(f"the encoding {quoted(text)} has a scale, so its type must be float32 or float64")
        if dtype in ("bool", "uint8") and encoding.bounds[0] < 0:
            raise InputError(f"the encoding {quoted(text)} has negative cells, which {dtype} cannot hold")
        return encoding

    def on(self, board: Board) -> "Encoding":
        """What it means on this board. Every method that is given a board or games sees to this itself."""
        if board.gravity or self.is_on_free_board:
            return self
        return replace(self.free_form or self, is_on_free_board=True)

    def numbering(self, board: Board) -> Numbering:
        """Where a move is a cell, the actions count the cells in the order in which one plane is laid out."""
        if board.gravity:
            return Numbering()
        layout = self.on(board).layout
        actions = np.arange(board.cells).reshape(board.height, board.width)
        if "bottom" in layout and FIXED_ACTIONS not in layout:
            actions = actions[::-1]
        if "transposed" in layout and FIXED_ACTIONS not in layout:
            actions = actions.T
        is_the_games_own = np.array_equal(actions.ravel(), np.arange(board.cells))
        return Numbering(None if is_the_games_own else actions.ravel(), actions.shape)

    def __str__(self) -> str:
        """The shortest spelling."""
        for option in ("", ":bottom", ":top"):
            for name in NAMED:
                named = Encoding.parse(name + option)
                if self.is_on_free_board:
                    named = named.free_form or named
                if named == self:
                    return name + option
        options = [option for option in LAYOUTS if option in self.layout]
        if self.dtype != "float32":
            options.append(self.dtype)
        if self.scale != 1:
            options.append(f"{_SCALE}{self.scale!r}")
        return ":".join([",".join(map(str, self.planes)), *options])

    @property
    def needs_history(self) -> bool:
        return any(plane.plies_ago or plane.name == "last-move" for plane in self.planes)

    @property
    def bounds(self) -> tuple[float, float]:
        """Limits on the numbers in an observation, which take in at least 0 and 1."""
        values = np.concatenate([plane.values(side) for plane in self.planes for side in (1, -1)])
        return min(self.scale * int(values.min()), 0), max(self.scale * int(values.max()), 1)

    def shape(self, board: Board) -> tuple[int, ...]:
        """Of one observation."""
        own = self.on(board)
        return own._lay_out(np.zeros((1, len(own.planes), board.height, board.width))).shape[1:]

    def encode(self, games: Games) -> Array:
        """A batch of observations."""
        return self.on(games.board)._encode(games)

    def _encode(self, games: Games) -> Array:
        cells_ago = {plies: _cells_ago(games, plies) for plies in {plane.plies_ago for plane in self.planes}}
        planes = np.empty((len(games), len(self.planes), games.board.height, games.board.width), self.dtype)
        for index, plane in enumerate(self.planes):
            planes[:, index] = plane.of(games, cells_ago[plane.plies_ago])
        if self.scale != 1:
            planes *= self.scale
        return self._lay_out(planes)

    def encode_board(self, cells: Cells, side: int) -> Array:
        """One observation from one board, sooner than `encode` gives it. Every plane must show the board.

        The encoding must be one that `on` gave.
        """
        return np.asarray(self._lay_out(self._values_by_side[side].take(cells, axis=1)[None])[0])

    @cached_property
    def _values_by_side(self) -> dict[int, Array]:
        """Each plane's `values`, as an observation holds them."""
        values = {side: np.array([plane.values(side) for plane in self.planes]) for side in (1, -1)}
        return {side: (table * self.scale).astype(self.dtype) for side, table in values.items()}

    def decode(self, observations: Array, board: Board) -> tuple[Cells, Mask]:
        """Boards (mover +1, opponent -1, top row first), and whether each observation fits this encoding."""
        own = self.on(board)
        planes = own._unscaled_planes(observations, board)
        boards = np.zeros((len(planes), board.height, board.width), np.int8)
        fits = np.zeros(len(planes), np.bool_)
        for side in (1, -1):
            cells, is_explained = own._cells_if(side, planes)
            second_is_to_move = np.count_nonzero(cells, axis=(1, 2)) % 2 == 1
            is_right = is_explained & (second_is_to_move == (side == -1))
            boards[is_right] = cells[is_right]
            fits |= is_right
        return boards, fits

    def colours(self, observations: Array, board: Board) -> tuple[Cells, Mask]:
        """As `decode`, whoever is to move: +1 is a stone of the first player's, or of the mover's if it shows those."""
        own = self.on(board)
        planes = own._unscaled_planes(observations, board)
        cells, fits = own._cells_if(1, planes)
        cells_if_second, fits_if_second = own._cells_if(-1, planes)  # a plane may say that the second is to move
        return np.where(fits[:, None, None], cells, cells_if_second), fits | fits_if_second

    def plane(self, name: str, observations: Array, board: Board) -> Array | None:
        """That plane of each observation, top row first; or None if the encoding has no such plane."""
        own = self.on(board)
        if Plane(name) not in own.planes:
            return None
        return own._unscaled_planes(observations, board)[:, own.planes.index(Plane(name))]

    def takes(self, shape: tuple[int, ...], board: Board) -> bool:
        """Whether one observation may have this shape. It may be flat or not, with or without axes of length one."""
        own = self.on(board)
        own_shape = replace(own, layout=own.layout - {"flat"}).shape(board)
        long_axes = [length for length in shape if length != 1]
        return long_axes in ([length for length in own_shape if length != 1], [math.prod(own_shape)])

    def _unscaled_planes(self, observations: Array, board: Board) -> Array:
        planes = self._planes_of(observations, board)
        return planes if self.scale == 1 else np.round(planes / self.scale, _DECIMALS)

    def _lay_out(self, planes: Array) -> Array:
        """From (N, planes, height, width), top row first."""
        if "bottom" in self.layout:
            planes = planes[:, :, ::-1]
        if "transposed" in self.layout:
            planes = planes.swapaxes(2, 3)
        if "squeeze" in self.layout:
            planes = planes[:, 0]
        elif "last" in self.layout:
            planes = np.moveaxis(planes, 1, -1)
        if "flat" in self.layout:
            planes = planes.reshape(len(planes), np.prod(planes.shape[1:]))
        return np.ascontiguousarray(planes)

    def _planes_of(self, observations: Array, board: Board) -> Array:
        """The inverse of `_lay_out`. An observation may also be flat."""
        shape = len(self.planes), board.height, board.width
        origins = self._lay_out(np.arange(np.prod(shape)).reshape(1, *shape))[0]
        if observations.shape[1:] not in (origins.shape, (origins.size,)):
            raise InputError(
                f"'{self}' observations on {board} have shape {origins.shape}, not {observations.shape[1:]}"
            )
        flat = observations.reshape(len(observations), origins.size)
        return flat[:, origins.ravel().argsort()].reshape(-1, *shape)

    def _cells_if(self, side: int, planes: Array) -> tuple[Cells, Mask]:
        """Supposing that this side is to move: what in each cell explains all the planes, and where something does."""
        expected = {index: plane.values(side) for index, plane in enumerate(self.planes) if plane.shows_the_board}
        if len(set(zip(*expected.values(), strict=True))) < len(_CELL_CONTENTS):
            raise InputError(f"the encoding '{self}' does not say where both players' stones are")
        explains = np.ones((len(_CELL_CONTENTS), len(planes), *planes.shape[2:]), np.bool_)
        for index, values in expected.items():
            explains &= planes[:, index] == values[:, None, None, None]
        return _CELL_CONTENTS[explains.argmax(axis=0)], np.all(explains.sum(axis=0), axis=(1, 2))


def _cells_ago(games: Games, plies: int) -> Cells:
    """The boards some plies ago, with +1 still for the player who is to move now."""
    if not plies:
        return games.cells()
    earlier = games.ago(plies)
    return np.asarray(earlier.cells() * (earlier.sides * games.sides).astype(np.int8)[:, None, None])


def encode(positions: Sequence[Position | str], encoding: str = "canonical", board: Board | str | None = None) -> Array:
    """A batch of observations, as a network takes them. See docs/encodings.md.

    Args:
        positions: Positions or move strings. Planes of earlier plies need move strings.
        encoding: A name such as `"planes"`, or a list of planes with options.
        board: The board size. The default is the first Position's, or 7x6.

    Raises:
        PositionError: For an illegal move string.
        InputError: For an unknown encoding, or a Position on another board.

    >>> encode(["4453", ""], "planes").shape
    (2, 2, 6, 7)
    """
    boards = (position.board for position in positions if isinstance(position, Position))
    game = game_for(Board.parse(board or next(boards, STANDARD)))
    return Encoding.parse(encoding).encode(Games.of(game, positions))
