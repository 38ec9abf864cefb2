"""A database's positions and scores as CSV, JSON Lines or NPZ."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from c4oracle.db.format.table import Table
from c4oracle.db.locate import database_path
from c4oracle.solver.common.errors import InputError
from c4oracle.solver.common.outputs import NpzWriter, PathLike, atomic_output, check_output
from c4oracle.solver.common.text import quoted
from c4oracle.solver.games import bitboards, game_for
from c4oracle.solver.scores import MAX_SCORE

_LINES = {"csv": "{},{},{}\n", "jsonl": '{{"moves": "{}", "ply": {}, "score": {}}}\n'}


def export(
    output: PathLike,
    path: PathLike | None = None,
    *,
    format: str | None = None,
    min_ply: int = 0,
    max_ply: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> int:
    """Write each stored position with an exact score, one of each mirror pair, and return their number.

    `format` is csv, jsonl or npz; by default the extension says. Text rows have `moves`, `ply` and
    `score`. An NPZ has `boards` (mover +1, opponent -1, top row first), `plies` and `scores`.
    """
    format = format or ("csv" if str(output) == "-" else Path(output).suffix.lower().removeprefix("."))
    if format not in (*_LINES, "npz"):
        raise InputError(f"cannot export to {quoted(output)}: name it .csv, .jsonl or .npz, or give --format")
    table = Table(database_path(path), kept_blocks=4)
    check_output(output, table.path)
    board, arrays, written = table.board, NpzWriter(), 0
    plies = [ply for ply in sorted(table.manifest.layers) if min_ply <= ply and (max_ply is None or ply <= max_ply)]
    if not plies:
        raise InputError(f"{table.path} holds no position in the plies asked for")
    total = sum(entry.solved for ply in plies for entry in table.manifest.layers[ply])
    with atomic_output(output) as file:
        if format == "csv":
            file.write(b"moves,ply,score\n")
        for ply in plies:
            for keys, scores in table.scan(ply):
                exact = (scores > -MAX_SCORE) & (scores < MAX_SCORE)
                keys, scores = keys[exact], scores[exact]
                if format == "npz":
                    arrays.add(
                        {"boards": bitboards.to_arrays(board, keys), "plies": np.full_like(scores, ply), "scores": scores}
                    )
                else:
                    rows = zip(game_for(board).move_strings(keys), scores.tolist(), strict=True)
                    file.write("".join(_LINES[format].format(moves, ply, score) for moves, score in rows).encode())
                written += len(keys)
                if progress:
                    progress("exporting", written, total)
        if format == "npz":
            arrays.finish(file)
    return written
