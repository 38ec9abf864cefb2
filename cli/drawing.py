"""Boards for the terminal. Click drops the colours when the output is not one."""

import os
from collections.abc import Mapping, Sequence

import click

from c4oracle.solver import Position
from c4oracle.solver.common.arrays import slices
from c4oracle.solver.scores import describe

UNPROVED = "?"

_MARKS = {1: "X", 2: "O"}
_COLOURS = {1: "red", 2: "yellow"}
_ORDINALS = {1: "first", 2: "second"}
_NARROW_CELL = 3
_WIDE_CELL = 11  # room for "loss in 42*"


def player_mark(player: int) -> str:
    """The X or O of player 1 or 2, in its colour."""
    return _styled(_MARKS[player], _COLOURS[player], bold=True)


def draw(position: Position) -> str:
    """The board, with a winning line in brackets."""
    names = "".join(name.center(_NARROW_CELL) for name in position.game.column_names)
    return "\n".join([*_rows(position, _NARROW_CELL, {}), names])


def draw_with_results(position: Position, move_scores: Sequence[int | None], best_actions: Sequence[int]) -> str:
    """The board of an unfinished game, with each move's result and stars by the best.

    A move that is a column has its result under that, and one that is a cell has it there.
    """
    game = position.game
    legal = position.legal_actions()
    if game.row_names:
        results = {action: _result(position, move_scores[action], action in best_actions, "*") for action in legal}
        names = "".join(name.center(_WIDE_CELL) for name in game.column_names)
        return "\n".join([*_rows(position, _WIDE_CELL, results), names])
    names = ""
    under = ""
    for action, name in enumerate(game.action_names):
        is_best = action in best_actions
        names += (f"*{name}*" if is_best else name).center(_WIDE_CELL)
        under += _result(position, move_scores[action], is_best) if action in legal else _full()
    return "\n".join([*_rows(position, _WIDE_CELL, {}), names, under])


def ending(position: Position) -> str:
    """A sentence on how a finished game ended."""
    winner = position.winner
    if winner is None:
        return "Game over: a draw."
    return f"Game over: the {_ORDINALS[winner]} player ({player_mark(winner)}) has won."


def _rows(position: Position, cell_width: int, texts: Mapping[int, str]) -> list[str]:
    """`texts` take the place of some cells, which are numbered row by row."""
    width = position.board.width
    winning_cells = position.winning_cells()
    cells = [
        texts.get(cell) or _cell(owner, divmod(cell, width) in winning_cells, cell_width)
        for cell, owner in enumerate(position.to_marks().ravel().tolist())
    ]
    lines = ["".join(cells[row]) for row in slices(len(cells), width)]
    for row, name in enumerate(position.game.row_names):
        lines[row] += f" {name}"
    return lines


def _cell(owner: int, is_winning: bool, width: int) -> str:
    if not owner:
        return _styled(".".center(width), dim=True)
    mark = f"[{_MARKS[owner]}]" if is_winning else _MARKS[owner]
    return _styled(mark.center(width), _COLOURS[owner])


def _full() -> str:
    return _styled("full".center(_WIDE_CELL), dim=True)


def _result(position: Position, score: int | None, is_best: bool, star: str = "") -> str:
    if score is None:
        return _styled(UNPROVED.center(_WIDE_CELL), dim=True)
    words = describe(position.board, position.ply, score)
    starred = words + star if is_best else words
    return _styled(starred.center(_WIDE_CELL), _colour_of_score(score), bold=is_best)


def _colour_of_score(score: int) -> str | None:
    if score == 0:
        return None
    return "green" if score > 0 else "red"


def _styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    if os.environ.get("NO_COLOR"):
        return text
    # For False, click sends "normal intensity", which undoes both bold and dim. For None it sends nothing.
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)
