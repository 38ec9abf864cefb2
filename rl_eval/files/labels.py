"""Labels as the columns of a file."""

import numpy as np

from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Labels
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


def columns_by_move(name: str, by_move: Array, format: str) -> Columns:
    """An (N, actions) array: `NAME_1` and on in a spreadsheet, and whole elsewhere."""
    if format not in _SPREADSHEETS:
        return {name: by_move}
    return {f"{name}_{move}": column for move, column in enumerate(by_move.T, 1)}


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
    best_moves = [[move for move, is_best in enumerate(row, 1) if is_best] for row in labels.best.tolist()]
    if format not in _SPREADSHEETS:
        return {f"{name}s": scores.tolist(), "best_columns": best_moves}
    columns = {title: column.tolist() for title, column in columns_by_move(name, scores, format).items()}
    columns["best_columns"] = [" ".join(map(str, row)) for row in best_moves]
    return columns
