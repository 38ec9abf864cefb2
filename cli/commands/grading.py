"""`c4oracle grade` and `c4oracle suite`."""

from typing import Any

import click

from c4oracle.cli.agent_options import AGENT_HELP, ENCODINGS, agent_options, reading_options
from c4oracle.cli.options import check_outputs, format_option, html_option, json_option, seed_option, show, with_oracle
from c4oracle.cli.progress import progress
from c4oracle.db import Oracle
from c4oracle.rl_eval import compare, export_suite
from c4oracle.rl_eval.grading.requirements import Requirement
from c4oracle.rl_eval.suites.loading import DEFAULT, load_suite
from c4oracle.rl_eval.suites.making import make_suite
from c4oracle.solver.common.text import printable


@click.command(epilog=AGENT_HELP)
@click.argument("agents", nargs=-1, metavar="AGENT...")
@click.option("--suite", default=DEFAULT, show_default=True, help="standard, quick, tactics, own, all, or a file.")
@click.option(
    "--predictions", multiple=True, metavar="FILE", help="Outputs for an exported suite, instead of an agent."
)
@json_option
@html_option
@click.option("--require", multiple=True, metavar="TEST", help="Exit with 1 unless, say, 'value_mse<=0.5' holds.")
@click.option("--discount", type=float, default=1.0, help="Shrink value targets by this for each ply to the end.")
@click.option("--check-wiring/--no-check-wiring", default=True, help="Look for a better reading of the agent.")
@seed_option
@agent_options
@reading_options("--suite-encoding")
@with_oracle
def grade(
    agents: tuple[str, ...], json: str | None, html: str | None, require: tuple[str, ...], settings: Any, **options: Any
) -> None:
    """Measure an agent's moves and values against perfect play, and say what to fix.

    Several agents, or a folder of checkpoints, are compared on the same positions.
    """
    if not agents and not options["predictions"]:
        raise click.UsageError("give an AGENT, such as lookahead:3 or agent.py:policy, or --predictions FILE")
    for requirement in require:
        Requirement.parse(requirement)
    check_outputs([json, html], [options["suite"], *options["predictions"], *agents])
    with progress() as report:
        comparison = compare(agents, progress=report, **options, **settings)
    result = comparison if len(comparison.reports) > 1 else comparison.reports[0]
    show(result, json, html)
    if failures := result.unmet(*require):
        click.echo("\n".join(map(printable, failures)), err=True)
        raise SystemExit(1)


@click.command()
@click.argument("name", default=DEFAULT)
@click.option("-o", "--output", required=True, metavar="FILE", help="A .csv, .tsv, .jsonl, .npz or .parquet file.")
@format_option
@click.option("--encoding", metavar="NAME", help=f"Add each position as an observation: {ENCODINGS}")
@click.option("--labels", is_flag=True, help="Add the true scores.")
@click.option("--make", is_flag=True, help="Make the suite afresh from its recipe, as a packaged .npz file.")
@seed_option
@with_oracle
def suite(name: str, output: str, make: bool, seed: int, oracle: Oracle, **options: Any) -> None:
    """Write out a suite's positions, for an agent in another language; see grade --predictions."""
    check_outputs([output], [name])
    if make and not output.endswith(".npz"):
        raise click.UsageError("--make writes an .npz file")
    with progress() as report:
        found = (make_suite if make else load_suite)(name, oracle, seed=seed, progress=report)
    if make:
        found.save(output)
    else:
        export_suite(found, output, **options)
    click.echo(f"Wrote {len(found):,} positions.", err=True)
