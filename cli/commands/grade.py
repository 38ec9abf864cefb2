"""`c4oracle grade` and `c4oracle suite`."""

import click

from c4oracle import rl_eval
from c4oracle.cli.agent_options import AGENT_HELP, ENCODINGS_HELP, agent_options, oracle_for
from c4oracle.cli.main import FAILED
from c4oracle.cli.options import (
    GroupedCommand,
    OracleChoice,
    format_option,
    html_option,
    json_option,
    oracle_options,
    seed_option,
)
from c4oracle.cli.progress import showing_progress
from c4oracle.cli.reading_options import reading_options
from c4oracle.cli.results import check_outputs, show
from c4oracle.rl_eval.agents.names import expand_folders, files_of
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.grading.findings import coverage_notes, summary_of
from c4oracle.rl_eval.grading.report import Comparison, GradeInterrupted, Report
from c4oracle.rl_eval.grading.requirements import Requirement
from c4oracle.rl_eval.readers.options import ReadingOptions
from c4oracle.rl_eval.suites.load import DEFAULT as DEFAULT_SUITE
from c4oracle.solver.common.tables import output_format
from c4oracle.solver.common.text import printable

_GRADE_OPTIONS = {
    "Most used": "--encoding --model --suite --html --json --board",
    "Calling the agent": "--output --value-range --value-side --clip --single --mask --batch-size --move-time --name",
    "Changing how it plays": "--temperature --simulations --exploration --guard --mirror --calibrate",
    "What is graded": "--predictions --limit --exclude --discount --mirror-pass --check-wiring --try-simulations",
    "Results": "--require --save-positions --save-mistakes --save-table --name-pattern",
    "Reading a suite file": "--column --zero-based --layout --real-zeros --cells --suite-encoding --symbols --turn",
    "The oracle": "--db --no-db --threads --memory --cache --max-nodes",
}


@click.command(cls=GroupedCommand, groups=_GRADE_OPTIONS, epilog=AGENT_HELP)
@click.argument("agents", nargs=-1, metavar="AGENT...")
@click.option(
    "--suite", default=DEFAULT_SUITE, show_default=True, help="standard, quick, tactics, hard, own, all, or a file."
)
@click.option(
    "--predictions", multiple=True, metavar="FILE", help="Outputs for an exported suite, instead of an agent."
)
@json_option
@html_option
@click.option("--save-positions", metavar="FILE", help="Write each position with the truth and the agent's reply.")
@click.option("--save-mistakes", metavar="FILE", help="The same, only where its move gave away value; see `mine`.")
@click.option("--save-table", metavar="FILE", help="Write a row for each run, step and metric.")
@click.option("--name-pattern", metavar="TEXT", help="What the numbers in names are, such as 'run{seed}/net_{step}'.")
@click.option(
    "--require",
    "requirements",
    multiple=True,
    metavar="TEST",
    help="Exit with 1 unless, say, 'value_mse<=0.5' holds.",
)
@click.option("--discount", type=float, default=1.0, help="Shrink value targets by this for each ply to the end.")
@click.option("--limit", type=int, metavar="N", help="Grade on a seeded, balanced part of the suite.")
@click.option("--exclude", multiple=True, metavar="FILE", help="Leave out these positions: those that it trained on.")
@click.option("--mirror-pass/--no-mirror-pass", default=True, help="Ask about mirrored or turned boards too.")
@click.option("--check-wiring/--no-check-wiring", default=True, help="Look for a better reading of the agent.")
@click.option("--try-simulations", default=0, metavar="N", help="Also try a tree search of this size as a remedy.")
@seed_option
@agent_options
@reading_options(encoding_flag="--suite-encoding")
@oracle_options
def grade(
    agents: tuple[str, ...],
    suite: str,
    predictions: tuple[str, ...],
    json_path: str | None,
    html_path: str | None,
    save_positions: str | None,
    save_mistakes: str | None,
    save_table: str | None,
    name_pattern: str | None,
    requirements: tuple[str, ...],
    discount: float,
    limit: int | None,
    exclude: tuple[str, ...],
    mirror_pass: bool,
    check_wiring: bool,
    try_simulations: int,
    seed: int,
    settings: AgentSettings,
    reading: ReadingOptions,
    oracle_choice: OracleChoice,
) -> None:
    """Measure an agent's moves and values against perfect play, and say what to fix.

    Several agents, or a folder of checkpoints, are compared on the same positions. Ctrl-C gives the report so far.
    """
    if not agents and not predictions:
        raise click.UsageError("give an AGENT, such as lookahead:3 or agent.py:policy, or --predictions FILE")
    for requirement in requirements:
        Requirement.parse(requirement)  # a misspelt one is refused before the work, not after it
    for path in filter(None, [save_positions, save_mistakes, save_table]):
        output_format(path)
    outputs = [json_path, html_path, save_positions, save_mistakes, save_table]
    check_outputs(outputs, inputs=[suite, *predictions, *exclude, *files_of(agents, settings)])
    agent_count = len(expand_folders(agents)) + len(predictions)

    def shown(comparison: Comparison) -> Report | Comparison:
        result = comparison.reports[0] if agent_count == 1 else comparison
        tables = {save_positions: result.save_positions, save_mistakes: result.save_mistakes}
        show(result, json_path, html_path, others={**tables, save_table: comparison.curves().save_table})
        return result

    try:
        with oracle_for(agents, oracle_choice) as oracle, showing_progress(early_line=True) as progress:
            comparison = rl_eval.compare(
                agents,
                suite,
                predictions=predictions,
                name_pattern=name_pattern,
                discount=discount,
                limit=limit,
                exclude=exclude,
                mirror_pass=mirror_pass,
                check_wiring=check_wiring,
                try_simulations=try_simulations,
                seed=seed,
                reading=reading,
                oracle=oracle,
                progress=progress,
                **settings,
            )
    except GradeInterrupted as interruption:
        assert isinstance(interruption.result, Comparison)
        shown(interruption.result)
        raise

    failures = shown(comparison).unmet(*requirements)
    for failure in failures:
        click.echo(printable(failure), err=True)
    if failures:
        raise SystemExit(FAILED)


@click.command()
@click.argument("name", default=DEFAULT_SUITE)
@click.option("-o", "--output", required=True, metavar="FILE", help="A .csv, .tsv, .jsonl, .npz or .parquet file.")
@format_option
@click.option("--encoding", metavar="NAME", help=f"Add each position as an observation: {ENCODINGS_HELP}")
@click.option("--labels", is_flag=True, help="Add the true scores.")
@click.option("--make", is_flag=True, help="Make the suite afresh from its recipe, as a packaged .npz file.")
@seed_option
@oracle_options
def suite(
    name: str,
    output: str,
    format: str | None,
    encoding: str | None,
    labels: bool,
    make: bool,
    seed: int,
    oracle_choice: OracleChoice,
) -> None:
    """Write out a suite's positions, for an agent in another language; see grade --predictions."""
    check_outputs([output], inputs=[name])
    if make and not output.endswith(".npz"):
        raise click.UsageError("--make writes an .npz file")
    with oracle_choice.open() as oracle, showing_progress() as progress:
        if make:
            positions = rl_eval.make_suite(name, oracle, seed=seed, progress=progress)
        else:
            positions = rl_eval.load_suite(name, oracle, seed=seed, progress=progress)
    if make:
        positions.save(output)
    else:
        rl_eval.export_suite(positions, output, format=format, encoding=encoding, labels=labels)
    click.echo(" ".join([f"Wrote {len(positions):,} positions.", *coverage_notes(summary_of(positions))]), err=True)
