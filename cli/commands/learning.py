"""`c4oracle train`."""

import functools
from typing import Any

import click

from c4oracle import rl_eval
from c4oracle.cli.options import Command, with_oracle
from c4oracle.cli.progress import progress
from c4oracle.rl_eval.learning.training import DEFAULT_MINUTES, LEARNERS, board_of_run
from c4oracle.solver.common.text import printable


def _on_the_runs_board(command: Command) -> Command:
    @functools.wraps(command)
    def wrapper(board: str | None, **arguments: Any) -> Any:
        return command(board=board or board_of_run(arguments["output"]), **arguments)

    return wrapper


@click.command()
@click.argument("learner", type=click.Choice(list(LEARNERS)))
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder for the checkpoints and the report.")
@click.option(
    "--minutes", default=DEFAULT_MINUTES, show_default=True, help="For the whole run, earlier parts included."
)
@click.option("--games", type=int, help="Stop sooner, with the round that reaches this many games.")
@click.option("--seed", type=click.IntRange(min=0), help="Seeds all chance. [default: the run's, or 0]")
@_on_the_runs_board
@with_oracle
def train(output: str, **options: Any) -> None:
    """Train a reference learner, grading it against the truth as it goes (extra: train).

    Run again, it resumes. DIR then names its last checkpoint as an AGENT.
    """
    with progress("seconds", rate=False) as report:
        result = rl_eval.train(output=output, progress=report, **options)
    click.echo(f"{result}\n\nThe checkpoints and report.html are in {printable(output)}.")
