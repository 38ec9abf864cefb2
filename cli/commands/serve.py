"""`c4oracle serve`."""

import sys
import webbrowser

import click

from c4oracle.cli.agent_options import AGENT_HELP, agent_options, oracle_for
from c4oracle.cli.options import Duration, OracleChoice, oracle_options
from c4oracle.cli.web.addresses import Hosts, is_private, listen, url_of
from c4oracle.rl_eval.agents.load import refuse_shared_name
from c4oracle.rl_eval.agents.names import expand_folders
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.render.links import DEFAULT_PORT, PORT_VARIABLE
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.text import printable


@click.command(epilog=AGENT_HELP)
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option(
    "--study", "files", multiple=True, metavar="FILE", help="List its games: JSON of exploit or grade, or saved games."
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=DEFAULT_PORT,
    show_default=True,
    envvar=PORT_VARIABLE,
    show_envvar=True,
    help="0 takes a free one.",
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--allow-host", "other_names", multiple=True, metavar="NAME", help="Another name that it may be reached by."
)
@click.option("--time-limit", type=Duration(), default="20s", show_default=True, help="For each request.")
@click.option("--open/--no-open", "open_browser", default=None, help="Open a browser. [default: on a terminal]")
@agent_options
@oracle_options
def serve(
    agents: tuple[str, ...],
    files: tuple[str, ...],
    port: int,
    host: str,
    other_names: tuple[str, ...],
    time_limit: float,
    open_browser: bool | None,
    settings: AgentSettings,
    oracle_choice: OracleChoice,
) -> None:
    """Play and analyse in a browser, with an agent's beliefs beside the truth (extra: web)."""
    require_extra("uvicorn", "web", "serve")
    require_extra("starlette", "web", "serve")
    from c4oracle.cli.web.api import Answers
    from c4oracle.cli.web.app import make_app
    from c4oracle.cli.web.server import run_until_interrupted
    from c4oracle.cli.web.studies import load_studies

    refuse_shared_name(settings, len(expand_folders(agents)))
    if not time_limit:
        raise InputError("the time limit must be more than 0 seconds")
    if open_browser is None:
        open_browser = sys.stdout.isatty()

    with oracle_for(agents, oracle_choice) as oracle, listen(host, port) as listener:
        answers = Answers(oracle, agents, settings, load_studies(files, oracle.game))
        app = make_app(answers, Hosts(host, other_names), time_limit)
        url = url_of(listener)
        if not is_private(listener):
            click.echo(f"Anyone who can reach {printable(host)} can use this server: it has no login.", err=True)
        click.echo(f"Serving on {url} until Ctrl-C.")
        if open_browser:
            webbrowser.open(url)
        run_until_interrupted(app, listener)
