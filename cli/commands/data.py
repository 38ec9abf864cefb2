"""`c4oracle label`, `sample` and `review`."""

from typing import Any

import click

from c4oracle import rl_eval
from c4oracle.cli.agent_options import ENCODINGS, reading_options
from c4oracle.cli.options import (
    check_outputs,
    format_option,
    html_option,
    json_option,
    scheduler_option,
    seed_option,
    show,
    together,
    with_oracle,
)
from c4oracle.cli.progress import progress
from c4oracle.solver.common.text import printable

label_options = together(
    click.option(
        "-o", "--output", required=True, metavar="OUT", help="A .csv, .tsv, .jsonl, .npz or .parquet file, or -."
    ),
    format_option,
    click.option("--weak", is_flag=True, help="Find only who wins, not how soon."),
    click.option("--score-only", is_flag=True, help="Leave out the move scores and best moves."),
    scheduler_option,
)


@click.command()
@click.argument("source", metavar="IN")
@label_options
@click.option("--skip-invalid", is_flag=True, help="List bad rows on stderr and go on without them.")
@reading_options("--encoding")
@with_oracle
def label(source: str, output: str, score_only: bool, reading: Any, **options: Any) -> None:
    """Add true scores and best moves to a file of positions, keeping its rows and columns.

    IN is text, CSV, TSV, JSON or JSON Lines, perhaps gzip or zstd compressed; NPY, NPZ or Parquet;
    or - for stdin. After an interruption, the same command resumes.
    """
    with progress() as report:
        done = rl_eval.label_file(source, output, moves=not score_only, progress=report, **options, **reading)
    click.echo(f"Labelled {done.rows:,} rows" + (f"; skipped {done.skipped:,}." if done.skipped else "."), err=True)


@click.command()
@label_options
@click.option("-n", "--size", default=10_000, show_default=True, help="Distinct positions.")
@click.option("--min-ply", default=0, help="The fewest stones.")
@click.option("--max-ply", type=int, help="The most stones.")
@click.option("--player", "players", multiple=True, metavar="AGENT", help="Draw from games among these, not uniformly.")
@click.option("--balance", is_flag=True, help="Take wins, draws and losses equally.")
@click.option("--mirror", is_flag=True, help="Add each position's mirror image.")
@click.option(
    "--split", metavar="A,B,C", help="Shares of OUT.train, .validation and .test, by game; implies --exclude-suites."
)
@click.option("--exclude-suites", is_flag=True, help="Leave out the packaged suites' positions.")
@click.option("--encoding", metavar="NAME", help=f"Add observations: {ENCODINGS} [default for .npz: canonical]")
@seed_option
@with_oracle
def sample(score_only: bool, **options: Any) -> None:
    """Make a labelled data set."""
    with progress() as report:
        written = rl_eval.sample(moves=not score_only, progress=report, **options)
    for path, rows in written.items():
        click.echo(f"Wrote {rows:,} rows to {printable(path)}.", err=True)


@click.command()
@click.argument("games", nargs=-1, required=True)
@json_option
@html_option
@reading_options(None)
@with_oracle
def review(games: tuple[str, ...], json: str | None, html: str | None, reading: Any, **options: Any) -> None:
    """Mark each move as best, slower or a blunder, and name the move that lost.

    GAMES are move strings, files of them, or Kaggle episode files.
    """
    check_outputs([json, html], list(games))
    with progress("games") as report:
        result = rl_eval.review(games, progress=report, **options, **reading)
    show(result, json, html)
