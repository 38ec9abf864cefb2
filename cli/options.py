"""Options that several commands share."""

import functools
import os
import re
from collections.abc import Callable
from typing import Any

import click

from c4oracle.db import Oracle
from c4oracle.solver.common.text import quoted
from c4oracle.solver.search.searcher import DEFAULT_MEMORY

Command = Callable[..., Any]


class Duration(click.ParamType):  # type: ignore[type-arg]
    """Seconds, from `90`, `90s`, `45m`, `2.5h` or `1d`."""

    name = "time"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"([0-9]+\.?[0-9]*|\.[0-9]+)\s*(s|m|min|h|d|)", str(value).strip().lower())
        if not match:
            self.fail(f"{quoted(value)} is not a time: write seconds, or 45m, 2.5h or 1d", param, ctx)
        return float(match[1]) * {"m": 60, "h": 3600, "d": 86400}.get(match[2][:1], 1)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


board_option = click.option("--board", metavar="WxH", help="Board size. [default: the database's, or 7x6]")
threads_option = click.option("--threads", type=int, help="Threads to search with. [default: the usable cores]")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Search on this Dask cluster (extra: cluster).")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seeds all chance.")
zero_based_option = click.option("--zero-based", is_flag=True, help="Move strings number the columns from 0.")
json_option = click.option("--json", metavar="FILE", help="Write the full result as JSON. - is stdout.")
html_option = click.option("--html", metavar="FILE", help="Write a self-contained page.")
format_option = click.option(
    "--format", metavar="NAME", help="csv, tsv, jsonl, npz or parquet. [default: by extension]"
)
db_option = click.option("--db", metavar="PATH", help="The database. [default: C4ORACLE_DB, or the packaged one]")


def with_oracle(command: Command) -> Command:
    """Add the options that choose an Oracle, and pass it, open, as `oracle`."""

    @together(
        db_option,
        click.option("--no-db", is_flag=True, help="Search only."),
        board_option,
        threads_option,
        click.option("--memory", metavar="SIZE", default=DEFAULT_MEMORY, show_default=True, help="The search's table."),
        click.option("--cache", metavar="PATH", help="Keep search results in this file, for later runs."),
    )
    @functools.wraps(command)
    def wrapper(db: str | None, no_db: bool, **arguments: Any) -> Any:
        if db and no_db:
            raise click.UsageError("give --db or --no-db, not both")
        settings = {name: arguments.pop(name, None) for name in ("board", "threads", "memory", "cache", "scheduler")}
        with Oracle(db, use_db=not no_db, **settings) as oracle:
            return command(oracle=oracle, **arguments)

    return wrapper


def check_outputs(outputs: list[str | None], inputs: list[str | None]) -> None:
    """Refuse unwritable or clashing outputs before the work, not after it."""
    from c4oracle.solver.common.outputs import check_output

    named = [output for output in outputs if output]
    if len({os.path.abspath(output) for output in named}) < len(named):
        raise click.UsageError("two outputs have the same name")
    for output in named:
        check_output(output, *inputs)


def show(result: Any, json: str | None, html: str | None = None) -> None:
    """Print a result and save it. When a file goes to stdout, the text goes to stderr."""
    click.echo(str(result), err="-" in (json, html))
    if json:
        result.save_json(json)
    if html:
        result.save_html(html)
