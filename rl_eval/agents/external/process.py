"""What Python workers and engines share: a child process that cannot outlive c4oracle, and when to start more."""

import contextlib
import os
import signal
import subprocess
import time
import weakref
from collections.abc import Sequence
from typing import Any

POLL_SECONDS = 0.05
STDERR = 2

_WATCHDOG = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Kills its process group when its input closes, which is when the parent dies. A thread of the child could
not: compiled code that hangs may hold the interpreter's lock."""
_SLOW_CALL_SECONDS = 0.002
"""With quicker calls, the parent could not keep more processes busy."""
_LEAST_START_SECONDS = 0.25


class Child:
    """A process in a group of its own. Ctrl-C reaches only the parent, and all that it starts ends with it.

    It has at most one request open. Raises OSError if it cannot be started.

    Args:
        arguments: The program and its arguments.
        grace: The seconds that it has to end by itself.
        options: Those of `Popen`.
    """

    def __init__(self, arguments: Sequence[str], grace: float, **options: Any) -> None:
        self.is_busy = False
        self._busy_since = 0.0
        self._grace = grace
        self._parent = os.getpid()
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, stdout=STDERR, process_group=0)
        try:
            self.process = subprocess.Popen(arguments, process_group=self._watchdog.pid, **options)
        except OSError:
            self._kill_group()
            raise

    @property
    def is_ours(self) -> bool:
        """False in a fork of the parent, which must neither use it nor stop it."""
        return os.getpid() == self._parent

    @property
    def has_ended(self) -> bool:
        return self.process.poll() is not None

    @property
    def seconds_waited(self) -> float:
        """Since its last request."""
        return time.monotonic() - self._busy_since

    def begin_request(self) -> None:
        self.is_busy = True
        self._busy_since = time.monotonic()

    def ending(self) -> str | None:
        """How it has ended, once it has had its grace. None if it goes on."""
        try:
            status = self.process.wait(self._grace)
        except subprocess.TimeoutExpired:
            return None
        if status < 0:
            return f"was killed by signal {-status} ({signal.strsignal(-status)})"
        return f"exited with status {status}"

    def ask_to_end(self) -> bool:
        """Returns whether to wait for that."""
        return False

    def stop(self) -> None:
        """Give it a moment to end by itself, and then kill it and all that it started."""
        if not self.is_ours:
            return
        try:
            if self.ask_to_end():
                self.ending()
        finally:
            with self.process:  # closes its pipes, and waits for it
                self._kill_group()
                self.process.kill()  # it may have left the group

    def _kill_group(self) -> None:
        if self._watchdog.returncode is None:  # until it is waited for, no other group can have its number
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._watchdog.pid, signal.SIGKILL)
            self._watchdog.communicate()


def stop_with(owner: object, children: list[Any]) -> None:
    """Stop whichever children the list then holds, when `owner` is collected or Python exits."""
    weakref.finalize(owner, stop_all, children)


def stop_all(children: list[Any]) -> None:
    """Stop them, and empty the list."""
    while children:
        children.pop().stop()


class Growth:
    """Doubles a pool, up to `most`, once slow calls have kept others waiting for as long as that would take."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.start_seconds = 0.0
        self._calls = 0
        self._seconds = 0.0

    def more_after(self, call_seconds: float, running: int) -> int:
        """How many processes to add, after a call that others waited for."""
        self._calls += 1
        self._seconds += call_seconds
        cost = running * max(self.start_seconds, _LEAST_START_SECONDS)
        if self._seconds < cost:
            return 0
        were_slow = self._seconds >= self._calls * _SLOW_CALL_SECONDS
        self._calls = 0
        self._seconds = 0.0
        return min(running, self.most - running) if were_slow else 0
