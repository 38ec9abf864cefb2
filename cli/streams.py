"""A closed stdout or stderr must neither end the work nor change its exit status."""

import io
import os
import sys
from typing import Any


class _Unfailing(io.FileIO):
    """Drops what it is given once its reader has gone."""

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


def prepare_streams() -> None:
    """Let nothing fail for want of a reader of stderr, or of a stream that the process was started without."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115  (it takes the free descriptor, for good)
    if not sys.stderr.isatty():
        unfailing = io.BufferedWriter(_Unfailing(sys.stderr.fileno(), "w", closefd=False))
        sys.stderr = io.TextIOWrapper(unfailing, sys.stderr.encoding, sys.stderr.errors, line_buffering=True)


def discard_unread_output() -> None:
    """Python flushes stdout at exit, where a write that failed would fail again, and replace the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
