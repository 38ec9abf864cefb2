"""Ctrl-C, SIGTERM and SIGHUP end a command, even where a library drops the KeyboardInterrupt.

Python raises it in whatever code is running. That may be a destructor, a callback of Numba's compiler or a bare
`except` in an import, and none of those passes it on. So it is remembered, and long work raises it again.
"""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_has_come = False
_is_saving = False


def listen_for_interrupts() -> None:
    """Have each of the signals raise KeyboardInterrupt, so that the command saves and cleans up."""
    signal.signal(signal.SIGTERM, _interrupt)
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # a shell's background job ignores it
        signal.signal(signal.SIGINT, _interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # `nohup` ignores it
        signal.signal(signal.SIGHUP, _interrupt)
    sys.unraisablehook = _report_unless_interrupt


def raise_dropped_interrupt() -> None:
    """Code that is handling an exception goes on: it may be saving what was done before the interrupt."""
    if _has_come and not _is_saving and sys.exception() is None:
        raise KeyboardInterrupt


@contextmanager
def saving_before_interrupt() -> Iterator[None]:
    """A block that the command's first interrupt waits for. A second one does not."""
    global _is_saving
    _is_saving = True
    try:
        yield
    finally:
        _is_saving = False
    raise_dropped_interrupt()


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    global _has_come
    may_wait = _is_saving and not _has_come
    _has_come = True
    if not may_wait:
        raise KeyboardInterrupt


def _report_unless_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    if unraisable.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(unraisable)
