"""Printing and saving what a command found."""

import os
from collections.abc import Sequence

import click

from c4oracle.rl_eval.core.documents import Document, IllustratedDocument
from c4oracle.solver.common.outputs import STDOUT, check_output


def check_outputs(outputs: Sequence[str | None], *, inputs: Sequence[str]) -> None:
    """Refuse unwritable or clashing outputs before the work, not after it."""
    named = [output for output in outputs if output]
    distinct_paths = {os.path.abspath(output) for output in named}
    if len(distinct_paths) < len(named):
        raise click.UsageError("two outputs have the same name")
    for output in named:
        check_output(output, *inputs)


def show(result: Document, json_path: str | None, html_path: str | None = None) -> None:
    """Print a result and save it. When a file goes to stdout, the text goes to stderr."""
    click.echo(str(result), err=STDOUT in (json_path, html_path))
    if json_path:
        result.save_json(json_path)
    if html_path:
        assert isinstance(result, IllustratedDocument)
        result.save_html(html_path)
