"""`c4oracle serve`."""

import socket
import sys
import webbrowser
from typing import Any

import click

from c4oracle.cli.agent_options import AGENT_HELP, agent_options
from c4oracle.cli.options import Duration, with_oracle
from c4oracle.cli.web.answers import Answers
from c4oracle.db import Oracle
from c4oracle.solver import InputError
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.common.text import printable


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port") from None


@click.command(epilog=AGENT_HELP)
@click.argument("agents", nargs=-1, metavar="[AGENT]...")
@click.option("--port", type=click.IntRange(0, 65535), default=8044, show_default=True, help="0 takes a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", "names", multiple=True, metavar="NAME", help="Another name that it may be reached by.")
@click.option("--time-limit", type=Duration(), default="20s", show_default=True, help="For each request.")
@click.option("--open/--no-open", "browse", default=None, help="Open a browser. [default: on a terminal]")
@agent_options
@with_oracle
def serve(
    agents: tuple[str, ...],
    port: int,
    host: str,
    names: tuple[str, ...],
    time_limit: float,
    browse: bool | None,
    oracle: Oracle,
    settings: Any,
) -> None:
    """Play and analyse in a browser, with an agent's beliefs beside the truth (extra: web)."""
    uvicorn, _ = (require_extra(module, "web", "serve") for module in ("uvicorn", "starlette"))
    from c4oracle.cli.web.app import make_app

    if not time_limit:
        raise InputError("the time limit must be more than 0 seconds")
    with _listen(host, port) as listener:
        app = make_app(Answers(oracle, agents, settings), [host, *names], time_limit)
        address, port = listener.getsockname()[:2]
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        url = f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"
        if address not in ("127.0.0.1", "::1") or host in ("0.0.0.0", "::", ""):
            click.echo(f"Anyone who can reach {printable(host)} can use this server: it has no login.", err=True)
        click.echo(f"Serving on {url} until Ctrl-C.")
        if sys.stdout.isatty() if browse is None else browse:
            webbrowser.open(url)
        config = uvicorn.Config(
            app, log_level="error", lifespan="off", server_header=False, timeout_graceful_shutdown=1
        )
        uvicorn.Server(config).run([listener])
