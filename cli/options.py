"""Options that several commands share."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import click

from c4oracle.db import Oracle
from c4oracle.db.locate import chosen_path
from c4oracle.solver import Board
from c4oracle.solver.common.outputs import protect
from c4oracle.solver.common.resources import DEFAULT_MEMORY
from c4oracle.solver.common.text import quoted

Command: TypeAlias = Callable[..., Any]
"""The function of a command. Click calls it with a keyword for each option."""
Decorator: TypeAlias = Callable[[Command], Command]

_SECONDS_IN_UNIT = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION = re.compile(r"(?P<amount>[0-9]+\.?[0-9]*|\.[0-9]+)\s*(?P<unit>[a-z]*)")


class Duration(click.ParamType):  # type: ignore[type-arg]
    """Seconds, from `90`, `90s`, `45m`, `2.5h` or `1d`."""

    name = "time"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = _DURATION.fullmatch(str(value).strip().lower())
        if not match or match["unit"] not in _SECONDS_IN_UNIT:
            self.fail(f"{quoted(value)} is not a time: write seconds, or 45m, 2.5h or 1d", param, ctx)
        return float(match["amount"]) * _SECONDS_IN_UNIT[match["unit"]]


class GroupedCommand(click.Command):
    """A command whose help lists its options under headings, with those that most people need first."""

    def __init__(self, name: str, groups: dict[str, str], **options: Any) -> None:
        """`groups` has each heading's flags. Any other option comes last."""
        super().__init__(name, **options)
        self._groups = groups

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        records = {each.opts[0]: record for each in options if (record := each.get_help_record(ctx))}
        sections = {heading: [records.pop(flag) for flag in flags.split()] for heading, flags in self._groups.items()}
        for heading, rows in (sections | {"Other options": list(records.values())}).items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def together(*options: Decorator) -> Decorator:
    """Several options as one decorator. The help lists them in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


board_option = click.option(
    "--board", metavar="WxH", help="Or WxH:K, WxH:K:free or tictactoe. [default: the database's, or 7x6]"
)
db_option = click.option("--db", metavar="PATH", help="The database. [default: C4ORACLE_DB, or the packaged one]")
threads_option = click.option("--threads", type=int, help="Threads to search with. [default: the usable cores]")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Search on this Dask cluster (extra: cluster).")
seed_option = click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True, help="Seeds all chance.")
zero_based_option = click.option("--zero-based", is_flag=True, help="Move strings number the columns from 0.")
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
json_option = click.option("--json", "json_path", metavar="FILE", help="Write the full result as JSON. - is stdout.")
html_option = click.option("--html", "html_path", metavar="FILE", help="Write a self-contained page.")
format_option = click.option(
    "--format", metavar="NAME", help="csv, tsv, jsonl, npz or parquet. [default: by extension]"
)


@dataclass(frozen=True, eq=False)
class OracleChoice:
    """The Oracle that the command line asks for. The fields are its arguments."""

    path: str | None
    use_db: bool
    board: str | None
    threads: int | None
    memory: str
    cache: str | None
    max_nodes: int | None

    def open(self, *, default_board: Callable[[], Board | None] = lambda: None, scheduler: str | None = None) -> Oracle:
        """That Oracle, for a `with` block. `default_board` is asked only if there is no --board."""
        return Oracle(
            self.path,
            use_db=self.use_db,
            board=self.board or default_board(),
            threads=self.threads,
            memory=self.memory,
            cache=self.cache,
            scheduler=scheduler,
            max_nodes=self.max_nodes,
        )


def oracle_options(command: Command) -> Command:
    """Add the options that choose an Oracle, and pass them as `oracle_choice`."""

    @db_option
    @click.option("--no-db", is_flag=True, help="Search only.")
    @board_option
    @threads_option
    @click.option("--memory", metavar="SIZE", default=DEFAULT_MEMORY, show_default=True, help="The search's table.")
    @click.option("--cache", metavar="PATH", help="Keep search results in this file, for later runs.")
    @click.option("--max-nodes", type=int, help="The budget of each search. 0 is none. [default: by the board]")
    @functools.wraps(command)
    def with_choice(
        db: str | None,
        no_db: bool,
        board: str | None,
        threads: int | None,
        memory: str,
        cache: str | None,
        max_nodes: int | None,
        **others: object,
    ) -> None:
        if db and no_db:
            raise click.UsageError("give --db or --no-db, not both")
        choice = OracleChoice(
            path=db, use_db=not no_db, board=board, threads=threads, memory=memory, cache=cache, max_nodes=max_nodes
        )
        protect(choice, chosen_path(db), cache)  # outputs are checked before the Oracle is opened
        command(oracle_choice=choice, **others)

    return with_choice
