"""`c4oracle label`, `sample`, `mine` and `review`."""

import click

from c4oracle import rl_eval
from c4oracle.cli.agent_options import AGENT_HELP, ENCODINGS_HELP, agent_options, oracle_for
from c4oracle.cli.options import (
    OracleChoice,
    format_option,
    html_option,
    json_option,
    oracle_options,
    scheduler_option,
    together,
)
from c4oracle.cli.progress import showing_progress
from c4oracle.cli.reading_options import reading_options
from c4oracle.cli.results import check_outputs, show
from c4oracle.rl_eval.agents.names import files_of
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.readers.options import ReadingOptions
from c4oracle.solver.common.tables import output_format
from c4oracle.solver.common.text import counted, printable

_label_options = together(
    click.option(
        "-o", "--output", required=True, metavar="OUT", help="A .csv, .tsv, .jsonl, .npz or .parquet file, or -."
    ),
    format_option,
    click.option("--weak", is_flag=True, help="Find only who wins, not how soon."),
    click.option("--score-only", is_flag=True, help="Leave out the move scores and best moves."),
    scheduler_option,
)
_exclude_option = click.option("--exclude", multiple=True, metavar="FILE", help="Leave out these positions too.")
_fresh_seed_option = click.option(
    "--seed", type=click.IntRange(min=0), help="Seeds all chance. [default: a fresh one, which is printed]"
)


@click.command()
@click.argument("source", metavar="IN")
@_label_options
@click.option("--skip-invalid", is_flag=True, help="List bad rows on stderr and go on without them.")
@click.option("--skip-unproved", is_flag=True, help="List rows out of reach on stderr and go on without them.")
@reading_options(encoding_flag="--encoding")
@oracle_options
def label(
    source: str,
    output: str,
    format: str | None,
    weak: bool,
    score_only: bool,
    scheduler: str | None,
    skip_invalid: bool,
    skip_unproved: bool,
    reading: ReadingOptions,
    oracle_choice: OracleChoice,
) -> None:
    """Add true scores and best moves to a file of positions, keeping its rows and columns.

    IN is text, CSV, TSV, JSON or JSON Lines, perhaps gzip or zstd compressed; NPY, NPZ or Parquet;
    or - for stdin. After an interruption, the same command resumes.
    """
    with oracle_choice.open(scheduler=scheduler) as oracle, showing_progress() as progress:
        labelled = rl_eval.label_file(
            source,
            output,
            format=format,
            weak=weak,
            moves=not score_only,
            skip_invalid=skip_invalid,
            skip_unproved=skip_unproved,
            oracle=oracle,
            progress=progress,
            **reading,
        )
    skipped = f"; skipped {labelled.skipped:,}" if labelled.skipped else ""
    unproved = f"; left out {labelled.unproved:,} unproved" if labelled.unproved else ""
    click.echo(f"Labelled {counted(labelled.rows, 'row')}{skipped}{unproved}.", err=True)


@click.command()
@_label_options
@click.option("-n", "--size", default=10_000, show_default=True, help="Distinct positions.")
@click.option("--min-ply", default=0, help="The fewest stones.")
@click.option("--max-ply", type=int, help="The most stones.")
@click.option("--player", "players", multiple=True, metavar="AGENT", help="Draw from games among these, not uniformly.")
@click.option("--balance", is_flag=True, help="Take wins, draws and losses equally.")
@click.option("--mirror", is_flag=True, help="Add each position's mirror image; without gravity, all its images.")
@click.option("--split", metavar="A,B,C", help="Shares of OUT.train, .validation and .test, by game.")
@_exclude_option
@click.option(
    "--exclude-suites/--no-exclude-suites", default=True, help="Leave out what grades ask about. [default: yes]"
)
@click.option("--encoding", metavar="NAME", help=f"Add observations: {ENCODINGS_HELP} [default for .npz: canonical]")
@_fresh_seed_option
@oracle_options
def sample(
    output: str,
    format: str | None,
    weak: bool,
    score_only: bool,
    scheduler: str | None,
    size: int,
    min_ply: int,
    max_ply: int | None,
    players: tuple[str, ...],
    balance: bool,
    mirror: bool,
    split: str | None,
    exclude: tuple[str, ...],
    exclude_suites: bool,
    encoding: str | None,
    seed: int | None,
    oracle_choice: OracleChoice,
) -> None:
    """Make a labelled data set."""
    with oracle_choice.open(scheduler=scheduler) as oracle, showing_progress() as progress:
        sampled = rl_eval.sample(
            output,
            size,
            format=format,
            weak=weak,
            moves=not score_only,
            min_ply=min_ply,
            max_ply=max_ply,
            players=players,
            balance=balance,
            mirror=mirror,
            split=split,
            exclude=exclude,
            exclude_suites=exclude_suites,
            encoding=encoding,
            seed=seed,
            oracle=oracle,
            progress=progress,
        )
    for path, rows in sampled.rows.items():
        click.echo(f"Wrote {rows:,} rows to {printable(path)}.", err=True)


@click.command(epilog=AGENT_HELP)
@click.argument("agent")
@click.option(
    "-o", "--save", "path", required=True, metavar="OUT", help="A .csv, .tsv, .jsonl, .npz or .parquet file, or -."
)
@format_option
@click.option("-n", "--size", default=1000, show_default=True, help="Mistakes to find.")
@click.option("--others", default=0, metavar="N", help="Also keep this many positions where its move was good.")
@click.option("--min-ply", default=0, help="The fewest stones.")
@click.option("--max-ply", type=int, help="The most stones.")
@click.option("--player", "players", multiple=True, metavar="AGENT", help="Draw from games among these.")
@_exclude_option
@click.option("--weak", is_flag=True, help="Find only who wins, not how soon.")
@click.option("--observations", metavar="ENCODING", help="Add observations. [default for .npz: the agent's own]")
@_fresh_seed_option
@agent_options
@oracle_options
def mine(
    agent: str,
    path: str,
    format: str | None,
    size: int,
    others: int,
    min_ply: int,
    max_ply: int | None,
    players: tuple[str, ...],
    exclude: tuple[str, ...],
    weak: bool,
    observations: str | None,
    seed: int | None,
    settings: AgentSettings,
    oracle_choice: OracleChoice,
) -> None:
    """Find an agent's mistakes in fresh positions, to train on. None is one that grades ask about."""
    format = output_format(path, format)
    check_outputs([path], inputs=[*files_of([agent, *players], settings), *exclude])
    if observations:
        Encoding.parse(observations)  # a misspelt one is refused before the work, not after it
    with oracle_for([agent], oracle_choice) as oracle, showing_progress() as progress:
        mined = rl_eval.mine_mistakes(
            agent,
            size,
            others=others,
            min_ply=min_ply,
            max_ply=max_ply,
            players=players,
            exclude=exclude,
            weak=weak,
            seed=seed,
            oracle=oracle,
            progress=progress,
            **settings,
        )
    mined.save(path, encoding=observations, format=format)
    mistakes = counted(int(mined.is_mistake.sum()), "mistake")
    click.echo(f"Wrote {counted(len(mined), 'row')} to {printable(path)}, with {mistakes}.", err=True)


@click.command()
@click.argument("games", nargs=-1, required=True)
@click.option(
    "--openings",
    default=0,
    metavar="PLIES",
    help="Leave out this many first moves, which nobody chose, of games that have no opening_plies.",
)
@click.option("--skip-invalid", is_flag=True, help="List bad rows, such as a log's rejected moves, and go on.")
@json_option
@html_option
@reading_options(encoding_flag=None)
@oracle_options
def review(
    games: tuple[str, ...],
    openings: int,
    skip_invalid: bool,
    json_path: str | None,
    html_path: str | None,
    reading: ReadingOptions,
    oracle_choice: OracleChoice,
) -> None:
    """Mark each move as best, slower or a blunder, and name the move that lost.

    GAMES are move strings, files of them, or Kaggle episode files.
    """
    check_outputs([json_path, html_path], inputs=games)
    with oracle_choice.open() as oracle, showing_progress("games") as progress:
        result = rl_eval.review(
            games, openings=openings, skip_invalid=skip_invalid, oracle=oracle, progress=progress, **reading
        )
    show(result, json_path, html_path)
