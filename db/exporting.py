"""A database's positions and scores as a table."""

import numpy as np

from c4oracle.db.format.blocks import Block, is_exact
from c4oracle.db.format.table import KEPT_FOR_A_SCAN, Table
from c4oracle.db.locate import database_path
from c4oracle.solver import Game, InputError
from c4oracle.solver.common.outputs import PathLike, check_output
from c4oracle.solver.common.progress import Progress, Stage
from c4oracle.solver.common.tables import Columns, open_writer, output_format


def export(
    output: PathLike,
    path: PathLike | None = None,
    *,
    format: str | None = None,
    weak: bool = False,
    min_ply: int = 0,
    max_ply: int | None = None,
    progress: Progress | None = None,
) -> int:
    """Write each stored position with an exact score, without its symmetric twins, and return their number.

    Text rows have `moves`, `ply` and `score`. An NPZ has `boards` (mover +1, opponent -1, top row
    first), `plies` and `scores`.

    Args:
        output: The file to write. `-` is stdout.
        path: A database or cache. The default is `C4ORACLE_DB`, or else the packaged database.
        format: `csv`, `tsv`, `jsonl`, `npz` or `parquet`. By default the extension tells. Stdout is JSON Lines.
        weak: Write who wins, as `value` or `values`, for every position of which it stores that.
        min_ply: The first ply to write.
        max_ply: The last. The default is the deepest.
        progress: Called with the stage, `exporting`, the positions written, and their total.

    Raises:
        InputError: If the database is missing or has none of those plies, or the output cannot be written.
        DatabaseError: If the database is damaged.

    >>> export("opening.csv", max_ply=1)
    5
    >>> from pathlib import Path
    >>> Path("opening.csv").read_text().split()[:3]
    ['moves,ply,score', ',0,1', '1,1,2']
    """
    format = output_format(output, format)
    table = Table(database_path(path), kept_blocks=KEPT_FOR_A_SCAN, weak=weak)
    check_output(output, table.path)
    plies = _stored_plies(table, min_ply, max_ply)
    columns_of = _array_columns if format == "npz" else _text_columns
    stage = Stage(progress, "exporting", sum(map(table.count_solved, plies)))
    with open_writer(output, format) as write:
        for ply in plies:
            for block in map(Block.solved, table.scan(ply)):
                rows = Block(block.keys, np.sign(block.scores)) if weak else block.part(is_exact(block.scores))
                write(columns_of(table.game, ply, rows, "value" if weak else "score"))
                stage.advance(len(rows.keys))
    return stage.done


def _stored_plies(table: Table, min_ply: int, max_ply: int | None) -> list[int]:
    last = table.board.cells if max_ply is None else max_ply
    plies = [ply for ply in table.plies if min_ply <= ply <= last]
    if not plies:
        only_who_wins = "; where it knows only who wins, --weak writes that" if table.manifest.weak else ""
        raise InputError(f"{table.path} holds no position in the plies asked for{only_who_wins}")
    return plies


def _text_columns(game: Game, ply: int, block: Block, name: str) -> Columns:
    return {"moves": game.move_strings(block.keys), "ply": np.full_like(block.scores, ply), name: block.scores}


def _array_columns(game: Game, ply: int, block: Block, name: str) -> Columns:
    return {"boards": game.cells(block.keys), "plies": np.full_like(block.scores, ply), f"{name}s": block.scores}
