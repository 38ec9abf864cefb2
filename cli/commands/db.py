"""`c4oracle db`: build, describe, check and export a database."""

import json

import click

from c4oracle import db as database
from c4oracle.cli.options import (
    Duration,
    board_option,
    db_option,
    format_option,
    json_flag,
    scheduler_option,
    threads_option,
    zero_based_option,
)
from c4oracle.cli.progress import showing_progress
from c4oracle.db.building.builder import DEFAULT_MEMORY
from c4oracle.db.summary import RegionInfo
from c4oracle.db.verification import DEFAULT_SAMPLE, LEVELS
from c4oracle.solver import Board
from c4oracle.solver.common.text import hours_minutes_seconds, printable, text_table

_HEADING_WIDTH = 11


@click.group()
def db() -> None:
    """Build, describe, check and export databases."""


@db.command()
@click.argument("path")
@click.option("--depth", type=int, required=True, help="The last ply to store, counted from the empty board.")
@click.option("--weak", is_flag=True, help="Store only who wins, not how soon. Any exact scores in the file stay.")
@click.option("--root", default="", metavar="MOVES", help="Store only the positions that follow these moves.")
@zero_based_option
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
def build(
    path: str,
    depth: int,
    weak: bool,
    root: str,
    zero_based: bool,
    board: str | None,
    threads: int | None,
    memory: str,
    time_limit: float | None,
    scheduler: str | None,
) -> None:
    """Solve and store every position up to a ply.

    Run again, it resumes. With a greater depth, it extends the database, under a root too.
    """
    with showing_progress() as progress:
        built = database.build(
            path,
            depth,
            weak=weak,
            root=root,
            zero_based=zero_based,
            board=board,
            threads=threads,
            memory=memory,
            time_limit=time_limit,
            scheduler=scheduler,
            progress=progress,
        )
    state = "complete" if built.complete else "stopped at the time limit; run the same command to resume"
    weakly = f" and who wins in {built.weak_positions:,} more" if built.weak_regions else ""
    click.echo(f"{printable(built.path)}: {built.positions:,} positions{weakly}, {built.bytes:,} bytes, {state}")


@db.command()
@click.argument("path", required=False)
@db_option
@json_flag
def info(path: str | None, db: str | None, as_json: bool) -> None:
    """Describe a database or cache, with its results by ply."""
    summary = database.info(path or db)
    if as_json:
        click.echo(json.dumps(summary.to_dict()))
        return
    _print_facts(_facts_of_summary(summary))
    twins = "Mirror images" if Board.parse(summary.board).gravity else "Turned and flipped images"
    click.echo(f"\nResults for the first player. {twins} count apart, and finished games are included.")
    click.echo("\n".join(_outcome_table(summary)))
    if summary.up_to_symmetry is not None:
        total = sum(row.won + row.drawn + row.lost + row.unsolved for row in summary.outcomes)
        click.echo(
            f"\nIn all {total:,} positions, or {summary.up_to_symmetry:,} up to symmetry."
            f" The file has scores for {summary.positions:,} of those: finished games are not stored."
        )


@db.command()
@click.argument("path", required=False)
@db_option
@click.option("--level", type=click.Choice(LEVELS), default="search", show_default=True, help="The last check to make.")
@click.option("--sample", type=int, default=DEFAULT_SAMPLE, show_default=True, help="Positions to search afresh.")
@click.option("--seed", type=click.IntRange(min=0), help="Fixes the sample. [default: a new one each time]")
@threads_option
@json_flag
def verify(
    path: str | None, db: str | None, level: str, sample: int, seed: int | None, threads: int | None, as_json: bool
) -> None:
    """Check checksums, then negamax agreement, then a sample against fresh searches.

    Exits with 1 at the first fault.
    """
    with showing_progress() as progress:
        verified = database.verify(
            path or db, level=level, sample=sample, seed=seed, threads=threads, progress=progress
        )
    if as_json:
        click.echo(json.dumps(verified.to_dict()))
    else:
        _print_facts(_facts_of_verification(verified))


@db.command()
@click.argument("path", required=False)
@db_option
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: JSON Lines on stdout]")
@format_option
@click.option("--weak", is_flag=True, help="Write who wins, as `value`, wherever it is stored.")
@click.option("--min-ply", type=click.IntRange(min=0), default=0, help="The first ply to write.")
@click.option("--max-ply", type=click.IntRange(min=0), help="The last ply to write.")
def export(
    path: str | None, db: str | None, output: str, format: str | None, weak: bool, min_ply: int, max_ply: int | None
) -> None:
    """Write the stored positions and their scores, without their symmetric twins."""
    with showing_progress() as progress:
        count = database.export(
            output, path or db, format=format, weak=weak, min_ply=min_ply, max_ply=max_ply, progress=progress
        )
    click.echo(f"Wrote {count:,} positions.", err=True)


def _print_facts(facts: dict[str, str]) -> None:
    for heading, text in facts.items():
        click.echo(heading.ljust(_HEADING_WIDTH) + text)


def _facts_of_summary(summary: database.Info) -> dict[str, str]:
    weak_regions = "; ".join(map(_describe_region, summary.weak_regions))
    weak = {"weak": f"who wins {weak_regions}, in {summary.weak_positions:,} more positions"} if weak_regions else {}
    return {
        "path": printable(summary.path),
        "format": f"{summary.format} ({summary.kind})",
        "board": summary.board,
        "depth": "; ".join(map(_describe_region, summary.regions)) or ("no scores" if weak else "any"),
        "complete": "yes" if summary.complete else f"no, {summary.unsolved:,} listed positions have no score yet",
        "positions": f"{summary.positions:,}",
        **weak,
        "bytes": f"{summary.bytes:,}",
        "CPU time": hours_minutes_seconds(summary.cpu_seconds),
    }


def _describe_region(region: RegionInfo) -> str:
    under = f" under {printable(region['root'])}" if region["root"] else ""
    return f"to ply {region['depth']}{under}"


def _outcome_table(summary: database.Info) -> list[str]:
    columns = ["ply", "won", "drawn", "lost", "finished"]
    if not summary.complete:
        columns.append("unsolved")
    rows = [[f"{getattr(outcomes, column):,}" for column in columns] for outcomes in summary.outcomes]
    return text_table([columns, *rows])


def _facts_of_verification(verified: database.Verification) -> dict[str, str]:
    caveat = "" if verified.complete else " (the build is not complete)"
    weakly = f", and who wins in {verified.weak_positions:,}" if verified.weak_digest else ""
    findings = {
        "checksums": f"ok, {verified.positions:,} positions{weakly}{caveat}",
        "negamax": f"ok, {verified.negamax_checked:,} positions agree with their children",
        "search": f"ok, {verified.searched:,} positions agree with a fresh search",
    }
    levels_checked = LEVELS[: LEVELS.index(verified.level) + 1]
    digests = {"digest": verified.digest} | ({"weak": verified.weak_digest} if verified.weak_digest else {})
    return {level: findings[level] for level in levels_checked} | digests
