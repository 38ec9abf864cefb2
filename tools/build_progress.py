"""Carry an unfinished `db build` to another machine, in a file that is small enough to commit.

    python tools/build_progress.py save ply14.c4db tools/ply14-progress.xz
    python tools/build_progress.py restore tools/ply14-progress.xz ply14.c4db
    c4oracle db build ply14.c4db --depth 14

Only the searched scores of the deepest ply are kept, since they are what takes hours. The keys are
listed again, and the other plies follow by negamax.
"""

import hashlib
import json
import lzma
from contextlib import suppress
from pathlib import Path

import click
import numpy as np

from c4oracle.db import build
from c4oracle.db.format.blocks import Block, joined
from c4oracle.db.format.table import Table
from c4oracle.solver import game_for
from c4oracle.solver.common.arrays import Mask
from c4oracle.solver.common.outputs import atomic_output
from c4oracle.solver.scores import NO_SCORE, immediate_scores

FORMAT = 1


class _ListedError(Exception):
    """Stops a build once its keys are listed."""


def needs_search(table: Table, block: Block) -> Mask:
    """Where the mover cannot win at once."""
    return np.asarray(immediate_scores(game_for(table.board), block.keys) == NO_SCORE)


def searched_positions(table: Table, ply: int) -> Block:
    return joined([block.part(needs_search(table, block)) for block in table.scan(ply)])


def digest_of(positions: Block) -> str:
    return hashlib.sha256(positions.keys.tobytes()).hexdigest()


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("database", type=Path)
@click.argument("progress", type=Path)
def save(database: Path, progress: Path) -> None:
    """Write a line of JSON and then the scores in key order, compressed."""
    table = Table(database)
    depth = max(table.manifest.layers)
    positions = searched_positions(table, depth)
    header = {
        "format": FORMAT,
        "board": str(table.board),
        "depth": depth,
        "keys": digest_of(positions),
        "cpu_seconds": table.manifest.cpu_seconds,
    }
    content = json.dumps(header).encode() + b"\n" + positions.scores.tobytes()
    with atomic_output(progress) as file:
        file.write(lzma.compress(content))


@main.command()
@click.argument("progress", type=Path)
@click.argument("database", type=Path)
def restore(progress: Path, database: Path) -> None:
    """List the keys in a new database, and give them the saved scores."""
    if database.exists():
        raise click.ClickException(f"{database} exists already")
    header_line, _, scores = lzma.decompress(progress.read_bytes()).partition(b"\n")
    header = json.loads(header_line)
    if header["format"] != FORMAT:
        raise click.ClickException(f"{progress} has format {header['format']}, not {FORMAT}")
    with suppress(_ListedError):
        build(database, header["depth"], board=header["board"], progress=stop_at_solving)

    table = Table(database)
    positions = searched_positions(table, header["depth"])
    if digest_of(positions) != header["keys"]:
        raise click.ClickException(f"{progress} is for other positions")
    with table.editing() as edit:
        edit.merge(header["depth"], Block(positions.keys, np.frombuffer(scores, np.int8)).solved())
        edit.manifest.cpu_seconds = header["cpu_seconds"]


def stop_at_solving(stage: str, done: int, total: int | None) -> None:
    if stage.startswith("solving"):
        raise _ListedError


if __name__ == "__main__":
    main()
