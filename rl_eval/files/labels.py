"""Labels as the columns of a file."""

import numpy as np

from c4oracle.solver import Labels
from c4oracle.solver.common.tables import Columns


def label_columns(labels: Labels, moves: bool, format: str) -> Columns:
    """The labels under the names and in the shapes that suit a format."""
    arrays = format == "npz"
    columns: Columns = {} if labels.weak else {"scores" if arrays else "score": labels.scores}
    columns["values" if arrays else "value"] = labels.values
    if not labels.weak:
        columns["plies_to_end"] = labels.plies_to_end.astype(np.int8)
    if not moves:
        return columns
    name = "move_value" if labels.weak else "move_score"
    if arrays:
        return columns | {f"{name}s": labels.move_scores, "legal": labels.legal, "best": labels.best}
    scores = np.where(labels.legal, labels.move_scores, np.array(None))
    best = [[column for column, is_best in enumerate(row, 1) if is_best] for row in labels.best.tolist()]
    if format in ("csv", "tsv"):
        columns |= {f"{name}_{action + 1}": scores[:, action].tolist() for action in range(labels.legal.shape[1])}
        return columns | {"best_columns": [" ".join(map(str, row)) for row in best]}
    return columns | {f"{name}s": scores.tolist(), "best_columns": best}


