"""`c4oracle audit`."""

from pathlib import Path

import click

from c4oracle import rl_eval
from c4oracle.cli.agent_options import oracle_for
from c4oracle.cli.options import OracleChoice, html_option, json_option, oracle_options, seed_option
from c4oracle.cli.progress import showing_progress
from c4oracle.cli.reading_options import reading_options
from c4oracle.cli.results import check_outputs, show
from c4oracle.rl_eval.agents.names import files_of
from c4oracle.rl_eval.readers.options import ReadingOptions


@click.command()
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option(
    "--rules", metavar="FILE.py:NAME", help="Test a win check instead: a function from a board to its winner."
)
@click.option("--agent", metavar="AGENT", help="The network that made the targets, to compare them with.")
@click.option("--policy", metavar="NAME", help="The column or array of visit counts. [default: pi, policy and so on]")
@click.option("--value", metavar="NAME", help="That of value targets. [default: z, value and so on]")
@click.option("--action", metavar="NAME", help="That of the moves played, from 0. [default: action]")
@click.option("--game", metavar="NAME", help="That of game ids. [default: game, episode and so on]")
@click.option("--value-range", metavar="LOSS,WIN", help="The range of the value targets. [default: as they show]")
@json_option
@html_option
@seed_option
@reading_options(encoding_flag="--encoding")
@oracle_options
def audit(
    files: tuple[str, ...],
    rules: str | None,
    agent: str | None,
    policy: str | None,
    value: str | None,
    action: str | None,
    game: str | None,
    value_range: str | None,
    json_path: str | None,
    html_path: str | None,
    seed: int,
    reading: ReadingOptions,
    oracle_choice: OracleChoice,
) -> None:
    """Say whether the rules, the search or the targets of your training are at fault.

    Each FILE is a replay buffer, or games with their winners. Several are the iterations of one run.
    """
    agents = [agent] if agent else []
    check_outputs([json_path, html_path], inputs=[*files, *files_of(agents, {})])
    with oracle_for(agents, oracle_choice) as oracle, showing_progress("files") as progress:
        result = rl_eval.audit(
            list(map(Path, files)) or None,
            policy=policy,
            value=value,
            action=action,
            game=game,
            value_range=value_range,
            agent=agent,
            rules=rules,
            oracle=oracle,
            seed=seed,
            progress=progress,
            **reading,
        )
    show(result, json_path, html_path)
