"""A group of processes that ends when c4oracle does, however that ends."""

import contextlib
import os
import signal
import subprocess

_STDERR = 2
_WATCHDOG = ("/bin/sh", "-c", "read line; kill -s KILL 0")
"""Kills its process group when its input closes, which is when the parent dies. A thread of the child could
not: compiled code that hangs may hold the interpreter's lock."""


class ProcessGroup:
    """Give its `id` to `Popen`. Ctrl-C then reaches only the parent, and all that the child starts ends with it."""

    def __init__(self) -> None:
        self._watchdog = subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, stdout=_STDERR, process_group=0)
        self.id = self._watchdog.pid

    def kill(self) -> None:
        if self._watchdog.returncode is None:  # until it is waited for, no other group can have its number
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.id, signal.SIGKILL)
            self._watchdog.communicate()
