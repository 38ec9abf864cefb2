"""Copies of a program that answers each line of its stdin with one line of its stdout."""

import os
import selectors
import shlex
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, NamedTuple, cast

from c4oracle.rl_eval.agents.process_group import POLL_SECONDS, Child, Growth, stop_all, stop_with
from c4oracle.solver.common.progress import poll
from c4oracle.solver.common.text import printable, quoted

START_SECONDS = 30.0
"""Added to the time for a process's first reply."""
MAX_LINE_BYTES = 1 << 16
_STDERR_BYTES_KEPT = 2000
_STDERR_LINES_SHOWN = 10
_GRACE_SECONDS = 0.2


class EngineError(Exception):
    """An engine failed at the request with the index `row`."""

    def __init__(self, row: int, fault: str) -> None:
        super().__init__(fault)
        self.row = row


class Answer(NamedTuple):
    row: int
    line: str
    stderr: bytes
    """The end of what its process has written there."""


def with_stderr(fault: str, stderr: bytes) -> str:
    """A message, followed by the last lines of an engine's stderr."""
    lines = stderr.decode(errors="replace").strip().splitlines()[-_STDERR_LINES_SHOWN:]
    if not lines:
        return fault
    return "\n  ".join([f"{fault}. Its stderr ends:", *map(printable, lines)])


class _Engine(Child):
    """Nothing here waits for its reply."""

    def __init__(self, arguments: Sequence[str], folder: str, move_time: float) -> None:
        pipe = subprocess.PIPE
        super().__init__(arguments, _GRACE_SECONDS, bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder)
        self._stdin = cast(IO[bytes], self.process.stdin)
        self.stdout = cast(IO[bytes], self.process.stdout)
        self.stderr = cast(IO[bytes], self.process.stderr)
        for stream in (self._stdin, self.stdout, self.stderr):
            os.set_blocking(stream.fileno(), False)
        self._move_time = move_time
        self._received = b""
        self._stderr_end = b""
        self._row = 0
        self.has_replied = False
        self.is_stderr_open = True

    def ask_to_end(self) -> bool:
        self._stdin.close()
        return True

    def ask(self, row: int, request: str) -> None:
        if self.has_replied:
            self._refuse_surplus(self.stdout.read(MAX_LINE_BYTES) or b"")
        self._row = row
        self.begin_request()
        with suppress(BrokenPipeError):  # `answer` finds that it has ended
            if not self._stdin.write(f"{request}\n".encode()):
                raise self._error("it does not read its stdin")

    def answer(self) -> Answer | None:
        """Its reply, if the whole line has come."""
        has_exited = self.has_ended
        chunk = self.stdout.read(MAX_LINE_BYTES)  # None: nothing yet
        self._read_stderr()
        if chunk == b"" or (chunk is None and has_exited):
            raise self._error(f"it {self.ending() or 'closed its stdout'} before it replied")
        self._received = (self._received + (chunk or b"")).lstrip()
        line, newline, surplus = self._received.partition(b"\n")
        if len(line) > MAX_LINE_BYTES:
            raise self._error(f"its reply is longer than {MAX_LINE_BYTES:,} bytes")
        if not newline:
            self._check_time()
            return None
        self._refuse_surplus(surplus, after=line)
        self._received = b""
        self.has_replied = True
        self.is_busy = False
        return Answer(self._row, line.decode(errors="replace").strip(), self._stderr_end)

    def _refuse_surplus(self, surplus: bytes, after: bytes = b"") -> None:
        """It would be taken for the reply to the next position."""
        if surplus.strip():
            text = quoted((after + b"\n" + surplus).decode(errors="replace").strip())
            raise self._error(f"it wrote more than one line for one position: {text}. Send all but replies to stderr")

    def _check_time(self) -> None:
        allowance = 0 if self.has_replied else START_SECONDS
        if self.seconds_waited <= self._move_time + allowance:
            return
        to_start = f", and {allowance:g} s to start" if allowance else ""
        advice = "It must end each reply with a newline and flush it; --move-time gives it longer"
        raise self._error(f"it gave no reply in {self._move_time:g} s{to_start}. {advice}")

    def _read_stderr(self) -> None:
        chunk = self.stderr.read(MAX_LINE_BYTES)
        self.is_stderr_open = chunk != b""
        self._stderr_end = (self._stderr_end + (chunk or b""))[-_STDERR_BYTES_KEPT:]

    def _error(self, fault: str) -> EngineError:
        self._read_stderr()
        return EngineError(self._row, with_stderr(fault, self._stderr_end))


class EnginePool:
    """Runs one copy of a program, and up to `most` once it has proved slow. They start when they are needed."""

    def __init__(self, arguments: Sequence[str], move_time: float, most: int) -> None:
        self._arguments = arguments
        self._folder = os.getcwd()
        self._move_time = move_time
        self._growth = Growth(most)
        self._copies = 1
        self._engines: list[_Engine] = []
        stop_with(self, self._engines)

    def answers(self, requests: Sequence[str]) -> Iterator[Answer]:
        """A reply to each request, as they come. After an exception, `close` it: some replies may be on their way."""
        waiting = deque(enumerate(requests))
        while waiting or self._busy_engines():
            poll()
            self._hand_out(waiting)
            self._wait_for_output()
            for engine in self._busy_engines():
                was_started = engine.has_replied
                answer = engine.answer()
                if answer and was_started and waiting:
                    self._copies += self._growth.more_after(engine.seconds_waited, self._copies)
                if answer:
                    yield answer

    def close(self) -> None:
        stop_all(self._engines)

    def _busy_engines(self) -> list[_Engine]:
        return [engine for engine in self._engines if engine.is_busy]

    def _hand_out(self, waiting: deque[tuple[int, str]]) -> None:
        for engine in self._engines:
            if waiting and not engine.is_busy:
                engine.ask(*waiting.popleft())
        while waiting and len(self._engines) < self._copies:
            row, request = waiting.popleft()
            self._start(row).ask(row, request)

    def _start(self, row: int) -> _Engine:
        try:
            engine = _Engine(self._arguments, self._folder, self._move_time)
        except OSError as error:
            program = shlex.quote(self._arguments[0])
            raise EngineError(row, f"{program} cannot be started: {error.strerror}") from None
        self._engines.append(engine)
        return engine

    def _wait_for_output(self) -> None:
        with selectors.PollSelector() as selector:
            for engine in self._busy_engines():
                selector.register(engine.stdout, selectors.EVENT_READ)
                if engine.is_stderr_open:
                    selector.register(engine.stderr, selectors.EVENT_READ)
            selector.select(POLL_SECONDS)
