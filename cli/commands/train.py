"""`c4oracle train`."""

import textwrap

import click

from c4oracle import rl_eval
from c4oracle.cli.options import OracleChoice, oracle_options
from c4oracle.cli.progress import showing_progress
from c4oracle.rl_eval.learning.settings import LearnerSettings
from c4oracle.rl_eval.learning.train import DEFAULT_MINUTES, LEARNERS, default_board, settings_for
from c4oracle.solver.common.text import printable, quoted

_MEANING_WIDTH = 80


def _by_name(context: click.Context, option: click.Parameter, assignments: tuple[str, ...]) -> dict[str, str]:
    settings: dict[str, str] = {}
    for assignment in assignments:
        written_name, equals, value = assignment.partition("=")
        name = written_name.strip().replace("-", "_")
        if not equals:
            raise click.BadParameter(f"write NAME=VALUE, not {quoted(assignment)}")
        if name in settings:
            raise click.BadParameter(f"{quoted(name)} is set twice")
        settings[name] = value
    return settings


def _print_settings(settings: LearnerSettings) -> None:
    for setting in settings.describe():
        click.echo(f"{setting.name}={setting.value}  ({setting.allowed})")
        click.echo(textwrap.indent(textwrap.fill(setting.meaning, _MEANING_WIDTH), "    "))


@click.command()
@click.argument("learner", type=click.Choice(list(LEARNERS)))
@click.option("-o", "--output", metavar="DIR", help="The folder for the checkpoints and the report. [required]")
@click.option(
    "--minutes", default=DEFAULT_MINUTES, show_default=True, help="For the whole run, earlier parts included."
)
@click.option("--games", type=int, help="Stop sooner, with the round that reaches this many games.")
@click.option("--seed", type=click.IntRange(min=0), help="Seeds all chance. [default: the run's, or 0]")
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=_by_name,
    help="One of the learner's settings. Repeat it for more. [default: the run's, or the learner's]",
)
@click.option("--list-settings", is_flag=True, help="Print the learner's settings and their meanings, and stop.")
@oracle_options
def train(
    learner: str,
    output: str | None,
    minutes: float,
    games: int | None,
    seed: int | None,
    settings: dict[str, str],
    list_settings: bool,
    oracle_choice: OracleChoice,
) -> None:
    """Train a reference learner, grading it against the truth as it goes (extra: train).

    Run again, it resumes. DIR then names its last checkpoint as an AGENT.
    """
    if list_settings:
        _print_settings(settings_for(learner, settings, output))
        return
    if output is None:
        raise click.MissingParameter(param_hint="'-o' / '--output'", param_type="option")
    with (
        oracle_choice.open(default_board=lambda: default_board(learner, settings, output)) as oracle,
        showing_progress("seconds", with_rate=False) as progress,
    ):
        result = rl_eval.train(
            learner, output, minutes, games=games, seed=seed, settings=settings, oracle=oracle, progress=progress
        )
    click.echo(f"{result}\n\nThe checkpoints and report.html are in {printable(output)}.")
