"""A closed stdout or stderr must neither end the work nor change its exit status."""

import errno
import io
import os
import sys
from typing import Any, TextIO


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
