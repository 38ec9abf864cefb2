"""Boards for the terminal. Click drops the colours when the output is not one."""

import os
from collections.abc import Sequence
from typing import Any

import click

from c4oracle.solver import Position
from c4oracle.solver.scores import describe

NAMES = {1: "X", 2: "O"}
_COLOURS = {1: "red", 2: "yellow"}


def styled(text: str, **style: Any) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, **style)


def player(number: int) -> str:
    return styled(NAMES[number], fg=_COLOURS[number], bold=True)


def draw(position: Position, move_scores: Sequence[int | None] | None = None) -> str:
    """The board; with move scores, each column's result under it and a star by the best."""
    width, winning, lines = 3 if move_scores is None else 11, position.winning_cells(), []
    for row, cells in enumerate(position.to_array()):
        line = ""
        for action, cell in enumerate(cells):
            owner = position.player if cell == 1 else 3 - position.player
            mark = f"[{NAMES[owner]}]" if (row, action) in winning else NAMES[owner] if cell else "."
            line += styled(mark.center(width), fg=_COLOURS[owner] if cell else None, bold=bool(cell), dim=not cell)
        lines.append(line)
    best = max((score for score in move_scores or () if score is not None), default=None)
    stars = [best is not None and score == best for score in move_scores or [None] * position.board.width]
    lines.append(
        "".join((f"*{column}*" if star else str(column)).center(width) for column, star in enumerate(stars, 1))
    )
    if move_scores is not None:
        lines.append("".join(_result(position, score, width, score == best) for score in move_scores))
    return "\n".join(lines)


def _result(position: Position, score: int | None, width: int, best: bool) -> str:
    if score is None:
        return styled("full".center(width), dim=True)
    colour = "green" if score > 0 else "red" if score < 0 else None
    return styled(describe(position.board, position.ply, score).center(width), fg=colour, bold=best)


def ending(position: Position) -> str:
    if position.winner is None:
        return "Game over: a draw."
    return f"Game over: the {'first' if position.winner == 1 else 'second'} player ({player(position.winner)}) has won."
