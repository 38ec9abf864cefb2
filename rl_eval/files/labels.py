"""Labels as the columns of a file."""

import numpy as np

from c4oracle.solver import Labels
from c4oracle.solver.common.tables import Columns


def label_columns(labels: Labels, moves: bool, format: str) -> Columns:
    """The labels under the names and in the shapes that suit a format. With `moves`, those of each move too."""
    columns = _position_columns(labels, format)
    if moves:
        columns |= _move_columns(labels, format)
    return columns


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
    if format not in ("csv", "tsv"):
        return {f"{name}s": scores.tolist(), "best_columns": best_moves}
    columns = {f"{name}_{move}": move_scores.tolist() for move, move_scores in enumerate(scores.T, 1)}
    columns["best_columns"] = [" ".join(map(str, row)) for row in best_moves]
    return columns
