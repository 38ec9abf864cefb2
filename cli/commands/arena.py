"""`c4oracle match`, `ladder` and `exploit`."""

import click

from c4oracle import rl_eval
from c4oracle.cli.agent_options import AGENT_HELP, agent_options, oracle_for
from c4oracle.cli.options import OracleChoice, json_option, oracle_options, seed_option, together
from c4oracle.cli.progress import showing_progress
from c4oracle.cli.results import check_outputs, show
from c4oracle.rl_eval.agents.names import files_of
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.arena.exploit import SEATS
from c4oracle.rl_eval.arena.match import FIRST_PLAYERS
from c4oracle.solver.common.tables import output_format

_contest_options = together(json_option, seed_option, agent_options, oracle_options)


@click.command(epilog=AGENT_HELP)
@click.argument("a")
@click.argument("b")
@click.option("--games", default=100, show_default=True)
@click.option(
    "--first", type=click.Choice(FIRST_PLAYERS), default="alternate", show_default=True, help="Who moves first."
)
@click.option(
    "--openings",
    type=int,
    metavar="PLIES",
    help="Start after this many random moves, from both sides. [default: 4, or a quarter of a smaller board]",
)
@click.option(
    "--analyse/--no-analyse",
    default=None,
    help="Find the blunders, which takes searches. [default: unless that would take too long]",
)
@click.option("--save", "games_path", metavar="FILE", help="Write the games as .csv or .jsonl, for review.")
@_contest_options
def match(
    a: str,
    b: str,
    games: int,
    first: str,
    openings: int | None,
    analyse: bool | None,
    games_path: str | None,
    json_path: str | None,
    seed: int,
    settings: AgentSettings,
    oracle_choice: OracleChoice,
) -> None:
    """Play agent A against agent B. An illegal move forfeits the game."""
    check_outputs([json_path, games_path], inputs=files_of([a, b], settings))
    if games_path:
        output_format(games_path)  # an unknown extension is refused before the games, not after them
    with oracle_for([a, b], oracle_choice) as oracle, showing_progress("games") as progress:
        result = rl_eval.match(
            a,
            b,
            games,
            first=first,
            openings=openings,
            analyse=analyse is not False,
            patient=analyse is True,
            seed=seed,
            oracle=oracle,
            progress=progress,
            **settings,
        )
    show(result, json_path, others={games_path: result.save_games})


@click.command(epilog=AGENT_HELP)
@click.argument("agent")
@click.option("--games", default=100, show_default=True, help="Against each opponent.")
@_contest_options
def ladder(
    agent: str, games: int, json_path: str | None, seed: int, settings: AgentSettings, oracle_choice: OracleChoice
) -> None:
    """Rate an agent against the built-in opponents, on an Elo scale where random is 0."""
    check_outputs([json_path], inputs=files_of([agent], settings))
    with oracle_for([agent], oracle_choice) as oracle, showing_progress("games") as progress:
        result = rl_eval.ladder(agent, games, seed=seed, oracle=oracle, progress=progress, **settings)
    show(result, json_path)


@click.command(epilog=AGENT_HELP)
@click.argument("agent")
@click.option("--seat", type=click.Choice([*SEATS, "both"]), default="both", help="The agent's. [default: both]")
@click.option("--lines", default=3, show_default=True, help="Games to find for each seat.")
@click.option(
    "--budget",
    type=int,
    help="Positions to ask it about, for each seat; 0 is no limit. [default: 20,000; all of a small board]",
)
@_contest_options
def exploit(
    agent: str,
    seat: str,
    lines: int,
    budget: int | None,
    json_path: str | None,
    seed: int,
    settings: AgentSettings,
    oracle_choice: OracleChoice,
) -> None:
    """Prove that an agent wins, or find its first mistake and games that it loses."""
    check_outputs([json_path], inputs=files_of([agent], settings))
    try:
        with oracle_for([agent], oracle_choice) as oracle, showing_progress() as progress:
            result = rl_eval.exploit(
                agent, seat=seat, lines=lines, budget=budget, seed=seed, oracle=oracle, progress=progress, **settings
            )
    except rl_eval.ExploitInterrupted as interruption:
        show(interruption.result, json_path)
        raise
    show(result, json_path)
