"""Printing and saving what a command found."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import filterfalse

import click

from c4oracle.cli.interrupts import saving_before_interrupt
from c4oracle.rl_eval.agents.names import may_be_an_agents
from c4oracle.rl_eval.core.results import Document, IllustratedDocument
from c4oracle.solver import InputError
from c4oracle.solver.common.outputs import STDOUT, all_or_none, check_output, is_stream


def check_outputs(outputs: Sequence[str | None], *, inputs: Sequence[str]) -> None:
    """Refuse unwritable or clashing outputs before the work, not after it."""
    named = [output for output in outputs if output]
    distinct_paths = {os.path.realpath(os.path.expanduser(output)) for output in named}
    if len(distinct_paths) < len(named):
        raise click.UsageError("two outputs have the same name")
    for output in named:
        check_output(output, *inputs)
        if may_be_an_agents(output):
            raise InputError(f"cannot write {output}: it is code or a model, so it may be an input too")


def show(
    result: Document,
    json_path: str | None,
    html_path: str | None = None,
    *,
    others: Mapping[str | None, Callable[[str], None]] | None = None,
) -> None:
    """Save a result and print it. When a file goes to stdout, the text goes to stderr.

    `others` has the function that saves each further file. The files appear together or not at all.
    A reader that has gone costs no other output.
    """
    savers: dict[str | None, Callable[[str], None]] = {json_path: result.save_json}
    if isinstance(result, IllustratedDocument):
        savers[html_path] = result.save_html
    savers |= others or {}
    paths = list(filter(None, savers))
    try:
        with saving_before_interrupt(), all_or_none():
            for path in filterfalse(is_stream, paths):
                savers[path](path)
        for path in filter(is_stream, paths):
            with suppress(BrokenPipeError):
                savers[path](path)
    finally:
        with suppress(BrokenPipeError):
            click.echo(str(result), err=STDOUT in savers)
