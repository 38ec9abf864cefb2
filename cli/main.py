"""The entry point: finds the subcommand, and turns errors into messages and exit statuses."""

import errno
import gc
import importlib
import io
import logging
import os
import sys
from typing import Any, TextIO

import click

from c4oracle.cli.interrupts import listen_for_interrupts, raise_dropped_interrupt

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130

# Each is imported when used, so that a look-up does not wait for the other commands' libraries.
_MODULE_OF_COMMAND = {
    "solve": "solve",
    "analyze": "solve",
    "play": "play",
    "grade": "grade",
    "suite": "grade",
    "audit": "audit",
    "match": "arena",
    "ladder": "arena",
    "exploit": "arena",
    "label": "data",
    "sample": "data",
    "mine": "data",
    "review": "data",
    "train": "train",
    "serve": "serve",
    "db": "db",
}
# These outlive their reader, so any broken pipe that ends one is a failure.
_SAVE_THEN_PRINT = ("grade", "audit", "match", "ladder", "exploit", "review")
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
"""More than a batch of a file's rows makes, so that they are freed before the collector walks them."""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF_COMMAND:
            return None
        module = importlib.import_module(f"c4oracle.cli.commands.{_MODULE_OF_COMMAND[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            return self._invoke_explaining_errors(ctx)
        except (KeyboardInterrupt, click.Abort):
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)
        finally:
            discard_unread_output()

    def _invoke_explaining_errors(self, ctx: click.Context) -> object:
        # These import NumPy, which has to come after `main` has set its threads.
        from c4oracle.solver.common.errors import C4OracleError, InputError
        from c4oracle.solver.common.progress import watching
        from c4oracle.solver.common.text import printable

        try:
            with watching(lambda _: raise_dropped_interrupt()):
                return super().invoke(ctx)
        except (C4OracleError, OSError) as error:
            if isinstance(error, BrokenPipeError) and ctx.invoked_subcommand not in _SAVE_THEN_PRINT:
                ctx.exit(0)  # the reader, such as `head`, has what it wants
            click.echo(f"Error: {printable(_in_words(error), keep_lines=True)}", err=True)
            ctx.exit(BAD_INPUT if isinstance(error, InputError) else FAILED)
        except MemoryError:
            click.echo("Error: out of memory. Give a smaller --memory, or less work at a time.", err=True)
            ctx.exit(FAILED)


def _in_words(error: Exception) -> str:
    """The system's own text for an error starts with its number."""
    if isinstance(error, OSError) and error.filename and str(error).startswith("["):
        return f"{error.filename}: {error.strerror}"
    return str(error)


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up each time: a progress bar redirects it
        picture = getattr(record, "picture", None)
        if picture and sys.stderr.isatty():
            print(picture, file=sys.stderr)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="c4oracle")
def cli() -> None:
    """Exact Connect-4 scores, a perfect opponent, and grades for your agent.

    Columns are numbered from 1, and a position is its moves in order, such as 4453.
    """
    log = logging.getLogger("c4oracle")
    log.handlers = [_ToStderr()]
    log.propagate = False
    log.setLevel(logging.INFO)


def main() -> None:
    """Run the command line of this process."""
    listen_for_interrupts()
    prepare_streams()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    command = sys.argv[1] if len(sys.argv) > 1 else None
    if command in ("solve", "analyze"):  # they multiply no matrices, so NumPy need not start threads
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    cli(prog_name="c4oracle")


# A closed stdout or stderr must neither end the work nor change its exit status.


class _Unfailing(io.FileIO):
    """Drops what it is given once its reader has gone, or its disk is full."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


class _NamedInErrors(io.FileIO):
    """Stdout, which may be a file on a full disk."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno == errno.EINVAL:  # Windows says this of a pipe whose reader has gone
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from None
            error.filename = "stdout"
            raise


def _through(kind: type[io.FileIO], stream: TextIO) -> TextIO:
    """The same stream, by way of another kind of file. It escapes what its encoding lacks."""
    raw = kind(stream.fileno(), "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "backslashreplace", line_buffering=True)


def prepare_streams() -> None:
    """Let nothing fail for want of a reader of stderr, or of a stream that the process was started without."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115  (it takes the free descriptor, for good)
    if not sys.stderr.isatty():
        sys.stderr = _through(_Unfailing, sys.stderr)
    if not sys.stdout.isatty():
        sys.stdout = _through(_NamedInErrors, sys.stdout)


def discard_unread_output() -> None:
    """Python flushes stdout at exit, where a write that failed would fail again, and replace the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
