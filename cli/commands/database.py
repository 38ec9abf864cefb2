"""`c4oracle db`: build, describe, check and export a database."""

import json
from typing import Any

import click

from c4oracle import db as database
from c4oracle.cli.options import Duration, board_option, db_option, scheduler_option, threads_option
from c4oracle.cli.progress import clock, progress
from c4oracle.db.building.builder import DEFAULT_MEMORY
from c4oracle.db.verification import DEFAULT_SAMPLE, LEVELS
from c4oracle.solver.common.text import printable

json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group()
def db() -> None:
    """Build, describe, check and export databases."""


@db.command()
@click.argument("path")
@click.option("--depth", type=int, required=True, help="The last ply to store, counted from the empty board.")
@click.option("--root", default="", metavar="MOVES", help="Store only the positions that follow these moves.")
@board_option
@threads_option
@click.option(
    "--memory",
    metavar="SIZE",
    default=DEFAULT_MEMORY,
    show_default=True,
    help="For the whole process, or each cluster worker. More makes a long build much faster.",
)
@click.option("--time-limit", type=Duration(), help="Save and stop after this long: seconds, or 45m, 2.5h.")
@scheduler_option
def build(path: str, **settings: Any) -> None:
    """Solve and store every position up to a ply.

    Run again, it resumes. With a greater depth, it extends the database, under a root too.
    """
    with progress() as report:
        built = database.build(path, progress=report, **settings)
    state = "complete" if built.complete else "stopped at the time limit; run the same command to resume"
    click.echo(f"{printable(built.path)}: {built.positions:,} positions, {built.bytes:,} bytes, {state}")


@db.command()
@click.argument("path", required=False)
@db_option
@json_flag
def info(path: str | None, db: str | None, as_json: bool) -> None:
    """Describe a database or cache, with its results by ply."""
    found = database.info(path or db)
    if as_json:
        click.echo(json.dumps(found.to_dict()))
        return
    regions = [f"to ply {r['depth']}" + (f" under {printable(r['root'])}" if r["root"] else "") for r in found.regions]
    rows = {
        "path": printable(found.path),
        "format": f"{found.format} ({found.kind})",
        "board": found.board,
        "depth": "; ".join(regions) or "any",
        "complete": "yes" if found.complete else f"no, {found.unsolved:,} listed positions have no score yet",
        "positions": f"{found.positions:,}",
        "bytes": f"{found.bytes:,}",
        "CPU time": clock(found.cpu_seconds),
    }
    for name, text in rows.items():
        click.echo(f"{name:<11}{text}")
    columns = ["won", "drawn", "lost", "finished", *([] if found.complete else ["unsolved"])]
    click.echo("\nResults for the first player. Mirror images count apart, and finished games are included.")
    click.echo("ply" + "".join(f"{name:>13}" for name in columns))
    for row in found.outcomes:
        click.echo(f"{row.ply:>3}" + "".join(f"{getattr(row, name):>13,}" for name in columns))


@db.command()
@click.argument("path", required=False)
@db_option
@click.option("--level", type=click.Choice(LEVELS), default="search", show_default=True, help="The last check to make.")
@click.option("--sample", type=int, default=DEFAULT_SAMPLE, show_default=True, help="Positions to search afresh.")
@click.option("--seed", type=click.IntRange(min=0), help="Fixes the sample. [default: a new one each time]")
@threads_option
@json_flag
def verify(path: str | None, db: str | None, as_json: bool, **settings: Any) -> None:
    """Check checksums, then negamax agreement, then a sample against fresh searches.

    Exits with 1 at the first fault.
    """
    with progress() as report:
        found = database.verify(path or db, progress=report, **settings)
    lines = [
        f"checksums  ok, {found.positions:,} positions" + ("" if found.complete else " (the build is not complete)"),
        f"negamax    ok, {found.negamax_checked:,} positions agree with their children",
        f"search     ok, {found.searched:,} positions agree with a fresh search",
    ]
    text = "\n".join([*lines[: LEVELS.index(found.level) + 1], f"digest     {found.digest}"])
    click.echo(json.dumps(found.to_dict()) if as_json else text)


@db.command()
@click.argument("path", required=False)
@db_option
@click.option("-o", "--output", default="-", metavar="FILE", help="A .csv, .jsonl or .npz file. [default: stdout]")
@click.option("--format", type=click.Choice(["csv", "jsonl", "npz"]), help="[default: by extension, or csv]")
@click.option("--min-ply", type=click.IntRange(min=0), default=0, help="The first ply to write.")
@click.option("--max-ply", type=click.IntRange(min=0), help="The last ply to write.")
def export(path: str | None, db: str | None, output: str, **settings: Any) -> None:
    """Write the stored positions and their scores, one of each mirror pair."""
    with progress() as report:
        count = database.export(output, path or db, progress=report, **settings)
    click.echo(f"Wrote {count:,} positions.", err=True)
