"""Options that say how to read a user's file of positions."""

import functools
from typing import TYPE_CHECKING

import click

from c4oracle.cli.options import Command, Decorator, together, zero_based_option

if TYPE_CHECKING:  # `solve` takes these options, and must not wait for rl_eval
    from c4oracle.rl_eval.readers.options import ReadingOptions

LAYOUTS = ("moves", "table", "json", "grid", "log")


def reading_options(*, encoding_flag: str | None) -> Decorator:
    """Add the options of a file, and pass them as `reading`. A file that may hold boards needs an `encoding_flag`."""
    options: list[Decorator] = [
        click.option("--column", metavar="NAME", help="The column, key or array of positions, or its number from 1."),
        zero_based_option,
        click.option("--layout", type=click.Choice(LAYOUTS), help="The form of a text file, where it is in doubt."),
        click.option("--real-zeros", is_flag=True, help="Trailing zeros of long 0-based strings are moves."),
    ]
    if encoding_flag:
        options += [
            click.option("--cells", metavar="FIRST-LAST", help="The columns of a board's cells, by name or number."),
            click.option(encoding_flag, "file_encoding", metavar="NAME", help="How its boards are laid out."),
            click.option("--symbols", metavar=".XO", help="An empty cell, the first player's stone, the second's."),
            click.option("--turn", metavar="COLUMN", help="The column that says who is to move; or either, or none."),
        ]
    return together(*options, _gather_reading)


def _gather_reading(command: Command) -> Command:
    @functools.wraps(command)
    def with_reading(
        column: str | None,
        zero_based: bool,
        layout: str | None,
        real_zeros: bool,
        cells: str | None = None,
        file_encoding: str | None = None,
        symbols: str | None = None,
        turn: str | None = None,
        **others: object,
    ) -> None:
        reading: ReadingOptions = dict(  # noqa: C408
            column=column,
            zero_based=zero_based,
            layout=layout,
            real_zeros=real_zeros,
            cells=cells,
            encoding=file_encoding,
            symbols=symbols,
            turn=turn,
        )
        command(reading=reading, **others)

    return with_reading
