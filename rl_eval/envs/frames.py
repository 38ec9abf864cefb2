"""What `render` returns."""

import numpy as np

from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Position
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.checks import one_of

RENDER_MODES = ("ansi", "rgb_array")
FRAMES_PER_SECOND = 2

_CELL_PIXELS = 48
_STONE_RADIUS = 20
_BOARD_COLOUR = np.array([30, 80, 180], np.uint8)
_CELL_COLOURS = np.array([[255, 255, 255], [215, 50, 45], [245, 200, 40]], np.uint8)
"""Of an empty cell, the first player's stone and the second's."""


def read_render_mode(given: str | None) -> str | None:
    return None if given is None else one_of("render mode", given, RENDER_MODES)


def frame_of(games: Games, row: int, mode: str | None) -> str | Array | None:
    """One of the games as text or as an image; or None, with no render mode."""
    if mode is None:
        return None
    if mode == "ansi":
        return str(Position.from_moves(games.moves_at(row), games.board))
    owners = (games[[row]].cells()[0] * games.sides[row]) % len(_CELL_COLOURS)
    cell_colours = _CELL_COLOURS[owners].repeat(_CELL_PIXELS, axis=0).repeat(_CELL_PIXELS, axis=1)
    offsets = np.arange(_CELL_PIXELS) - (_CELL_PIXELS - 1) / 2
    is_in_disc = np.hypot(offsets[:, None], offsets) <= _STONE_RADIUS
    return np.where(np.tile(is_in_disc, owners.shape)[..., None], cell_colours, _BOARD_COLOUR)
