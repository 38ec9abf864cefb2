"""Labels as the columns of a file."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import compress
from typing import Any

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, Labels, game_for
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.tables import Columns

_SPREADSHEETS = ("csv", "tsv")


def label_columns(labels: Labels, moves: bool, format: str) -> Columns:
    """The labels under the names and in the shapes that suit a format. With `moves`, those of each move too."""
    columns = _position_columns(labels, format)
    if moves:
        columns |= _move_columns(labels, format)
    return columns


def observation_column(games: Games, layout: Encoding | None, format: str) -> Columns:
    """The positions in an encoding, if there is one."""
    if layout is None:
        return {}
    return {"observations" if format == "npz" else "observation": layout.encode(games)}


def columns_by_move(name: str, by_move: Array, format: str, board: Board | None = None) -> Columns:
    """An (N, actions) array: whole, but in a spreadsheet `NAME_1` and on, or on a `board` without gravity `NAME_b2`."""
    if format not in _SPREADSHEETS:
        return {name: by_move}
    moves = _cell_names(board) or range(1, by_move.shape[1] + 1)
    return {f"{name}_{move}": column for move, column in zip(moves, by_move.T, strict=True)}


@cache
def _cell_names(board: Board | None) -> tuple[str, ...]:
    """Those of the actions, where they are cells."""
    return () if board is None or board.gravity else game_for(board).action_names


def _position_columns(labels: Labels, format: str) -> Columns:
    score_name = "scores" if format == "npz" else "score"
    value_name = "values" if format == "npz" else "value"
    if labels.weak:
        return {value_name: labels.values}
    return {score_name: labels.scores, value_name: labels.values, "plies_to_end": labels.plies_to_end.astype(np.int8)}


def _move_columns(labels: Labels, format: str) -> Columns:
    """Arrays for NPZ, a column for each move in a spreadsheet, and lists elsewhere."""
    name = "move_value" if labels.weak else "move_score"
    if format == "npz":
        return {f"{name}s": labels.move_scores, "legal": labels.legal, "best": labels.best}
    scores = np.where(labels.legal, labels.move_scores, np.array(None))
    cells = _cell_names(labels.board)
    in_words = {"best_cells": _best_moves(labels, cells, " ".join)} if cells else {}
    numbers = range(1, labels.legal.shape[1] + 1)
    if format not in _SPREADSHEETS:
        return {f"{name}s": scores.tolist(), "best_columns": _best_moves(labels, numbers, list)} | in_words
    columns = {title: column.tolist() for title, column in columns_by_move(name, scores, format, labels.board).items()}
    columns["best_columns"] = _best_moves(labels, list(map(str, numbers)), " ".join)
    return columns | in_words


def _best_moves(labels: Labels, names: Sequence[Any], as_cell: Callable[[Iterable[Any]], Any]) -> list[Any]:
    """A cell for each row. Few sets of moves occur, so each is written out once."""
    best = labels.best
    sets = best @ (1 << np.arange(best.shape[1], dtype=np.uint64))
    _, first_rows, set_of_row = np.unique(sets, return_index=True, return_inverse=True)
    cells = [as_cell(compress(names, row)) for row in best[first_rows].tolist()]
    return [cells[index] for index in set_of_row.tolist()]
