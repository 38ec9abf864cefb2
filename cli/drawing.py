"""Boards for the terminal. Click drops the colours when the output is not one."""

import os
from collections.abc import Sequence

import click

from c4oracle.solver import Position
from c4oracle.solver.scores import describe

_MARKS = {1: "X", 2: "O"}
_COLOURS = {1: "red", 2: "yellow"}
_ORDINALS = {1: "first", 2: "second"}
_NARROW_CELL = 3
_WIDE_CELL = 11  # room for "loss in 42"


def player_mark(player: int) -> str:
    """The X or O of player 1 or 2, in its colour."""
    return _styled(_MARKS[player], _COLOURS[player], bold=True)


def draw(position: Position) -> str:
    """The board, with a winning line in brackets."""
    names = "".join(name.center(_NARROW_CELL) for name in position.game.action_names)
    return "\n".join([*_rows(position, _NARROW_CELL), names])


def draw_with_results(position: Position, move_scores: Sequence[int | None]) -> str:
    """The board of an unfinished game, with each column's result under it and stars by the best."""
    best_score = max(score for score in move_scores if score is not None)
    names = ""
    results = ""
    for name, score in zip(position.game.action_names, move_scores, strict=True):
        is_best = score == best_score
        names += (f"*{name}*" if is_best else name).center(_WIDE_CELL)
        results += _result(position, score, is_best)
    return "\n".join([*_rows(position, _WIDE_CELL), names, results])


def ending(position: Position) -> str:
    """A sentence on how a finished game ended."""
    winner = position.winner
    if winner is None:
        return "Game over: a draw."
    return f"Game over: the {_ORDINALS[winner]} player ({player_mark(winner)}) has won."


def _rows(position: Position, cell_width: int) -> list[str]:
    winning_cells = position.winning_cells()
    lines = []
    for row, owners in enumerate(position.to_marks().tolist()):
        cells = [_cell(owner, (row, column) in winning_cells, cell_width) for column, owner in enumerate(owners)]
        lines.append("".join(cells))
    return lines


def _cell(owner: int, is_winning: bool, width: int) -> str:
    if not owner:
        return _styled(".".center(width), dim=True)
    mark = f"[{_MARKS[owner]}]" if is_winning else _MARKS[owner]
    return _styled(mark.center(width), _COLOURS[owner])


def _result(position: Position, score: int | None, is_best: bool) -> str:
    if score is None:
        return _styled("full".center(_WIDE_CELL), dim=True)
    words = describe(position.board, position.ply, score)
    return _styled(words.center(_WIDE_CELL), _colour_of_score(score), bold=is_best)


def _colour_of_score(score: int) -> str | None:
    if score == 0:
        return None
    return "green" if score > 0 else "red"


def _styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR"):
        return text
    # For False, click sends "normal intensity", which undoes both bold and dim. For None it sends nothing.
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)
