"""`c4oracle train`."""

import click

from c4oracle import rl_eval
from c4oracle.cli.options import OracleChoice, oracle_options
from c4oracle.cli.progress import showing_progress
from c4oracle.rl_eval.learning.training import DEFAULT_MINUTES, LEARNERS, board_of_run
from c4oracle.solver.common.text import printable


@click.command()
@click.argument("learner", type=click.Choice(list(LEARNERS)))
@click.option("-o", "--output", required=True, metavar="DIR", help="The folder for the checkpoints and the report.")
@click.option(
    "--minutes", default=DEFAULT_MINUTES, show_default=True, help="For the whole run, earlier parts included."
)
@click.option("--games", type=int, help="Stop sooner, with the round that reaches this many games.")
@click.option("--seed", type=click.IntRange(min=0), help="Seeds all chance. [default: the run's, or 0]")
@oracle_options
def train(
    learner: str, output: str, minutes: float, games: int | None, seed: int | None, oracle_choice: OracleChoice
) -> None:
    """Train a reference learner, grading it against the truth as it goes (extra: train).

    Run again, it resumes. DIR then names its last checkpoint as an AGENT.
    """
    with (
        oracle_choice.open(default_board=lambda: board_of_run(output)) as oracle,
        showing_progress("seconds", with_rate=False) as progress,
    ):
        result = rl_eval.train(learner, output, minutes, games=games, seed=seed, oracle=oracle, progress=progress)
    click.echo(f"{result}\n\nThe checkpoints and report.html are in {printable(output)}.")
