"""`c4oracle match`, `ladder` and `exploit`."""

from typing import Any

import click

from c4oracle import rl_eval
from c4oracle.cli.agent_options import AGENT_HELP, agent_options
from c4oracle.cli.options import check_outputs, json_option, seed_option, show, together, with_oracle
from c4oracle.cli.progress import progress
from c4oracle.rl_eval.arena import exploiting, matches
from c4oracle.solver.common.tables import output_format

common = together(json_option, seed_option, agent_options, with_oracle)


@click.command(epilog=AGENT_HELP)
@click.argument("a")
@click.argument("b")
@click.option("--games", default=100, show_default=True)
@click.option(
    "--first", type=click.Choice(matches.FIRST_PLAYERS), default="alternate", show_default=True, help="Who moves first."
)
@click.option("--openings", default=0, metavar="PLIES", help="Start after this many random moves, from both sides.")
@click.option("--analyse/--no-analyse", default=True, help="Find the blunders, which takes searches.")
@click.option("--save", metavar="FILE", help="Write the games as .csv or .jsonl, for review.")
@common
def match(a: str, b: str, json: str | None, save: str | None, settings: Any, **options: Any) -> None:
    """Play agent A against agent B. An illegal move forfeits the game."""
    check_outputs([json, save], [a, b])
    if save:
        output_format(save)
    with progress("games") as report:
        result = rl_eval.match(a, b, progress=report, **options, **settings)
    show(result, json)
    if save:
        result.save_games(save)


@click.command(epilog=AGENT_HELP)
@click.argument("agent")
@click.option("--games", default=100, show_default=True, help="Against each opponent.")
@common
def ladder(agent: str, json: str | None, settings: Any, **options: Any) -> None:
    """Rate an agent against the built-in opponents, on an Elo scale where random is 0."""
    check_outputs([json], [agent])
    with progress("games") as report:
        result = rl_eval.ladder(agent, progress=report, **options, **settings)
    show(result, json)


@click.command(epilog=AGENT_HELP)
@click.argument("agent")
@click.option(
    "--seat", type=click.Choice([*exploiting.SEATS, "both"]), default="both", help="The agent's. [default: both]"
)
@click.option("--lines", default=3, show_default=True, help="Games to find for each seat.")
@click.option(
    "--budget", type=int, help="Positions to ask it about, for each seat. [default: 20,000; all of a small board]"
)
@common
def exploit(agent: str, json: str | None, settings: Any, **options: Any) -> None:
    """Find short games that an agent loses, with the losing move in brackets."""
    check_outputs([json], [agent])
    with progress() as report:
        result = rl_eval.exploit(agent, progress=report, **options, **settings)
    show(result, json)
