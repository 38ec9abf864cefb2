"""Options that say how to read a user's file of positions."""

import functools

import click

from c4oracle.cli.options import Command, Decorator, together, zero_based_option
from c4oracle.rl_eval.files.records import LAYOUTS, ReadingOptions


def reading_options(*, encoding_flag: str | None) -> Decorator:
    """Add the options of a file, and pass them as `reading`. A file that may hold boards needs an `encoding_flag`."""
    options: list[Decorator] = [
        click.option("--column", metavar="NAME", help="The column, key or array of positions, or its number from 1."),
        zero_based_option,
        click.option("--layout", type=click.Choice(LAYOUTS), help="For text that can be read more than one way."),
        click.option("--real-zeros", is_flag=True, help="Trailing zeros of long 0-based strings are moves."),
    ]
    if encoding_flag:
        options.append(
            click.option(encoding_flag, "file_encoding", metavar="NAME", help="How its boards are laid out.")
        )
    return together(*options, _gather_reading)


def _gather_reading(command: Command) -> Command:
    @functools.wraps(command)
    def with_reading(
        column: str | None,
        zero_based: bool,
        layout: str | None,
        real_zeros: bool,
        file_encoding: str | None = None,
        **others: object,
    ) -> None:
        reading = ReadingOptions(
            column=column, zero_based=zero_based, layout=layout, real_zeros=real_zeros, encoding=file_encoding
        )
        command(reading=reading, **others)

    return with_reading
