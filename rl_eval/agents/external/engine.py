"""`exec:COMMAND`: a program in any language as an agent. docs/agents.md has the protocol."""

import json
import os
import re
import selectors
import shlex
import shutil
import subprocess
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import IO, Any, NamedTuple, cast

import numpy as np

from c4oracle.rl_eval.agents.external.process import POLL_SECONDS, Child, Growth, stop_all, stop_with
from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.settings import WIRING_SETTINGS, Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, Game
from c4oracle.solver.common.arrays import NO_ACTION, Array
from c4oracle.solver.common.progress import poll
from c4oracle.solver.common.resources import thread_count
from c4oracle.solver.common.text import printable, quoted

# Copies of a program that answers each line of its stdin with one line of its stdout.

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


# The protocol, and the agent.

PREFIX = "exec:"
DEFAULT_MOVE_TIME = 10.0
_MARKS = Encoding.parse("kaggle")
_NO_MOVES = "-"
_CELL = re.compile(r"[a-z][0-9]{1,2}")


def engine_agent(command: str, name: str, board: Board, wiring: Wiring, threads: int | None = None) -> Agent:
    """The agent that `command` runs, in up to `threads` copies. It starts when it is first asked for a move."""
    move_time = wiring.move_time or DEFAULT_MOVE_TIME
    if sys.platform == "win32":  # it cannot wait on several pipes, or stop all that a program has started
        raise AgentError(f"{PREFIX} agents need Linux or macOS. On Windows, use WSL or --predictions")
    return EngineAgent(EnginePool(command_words(command), move_time, thread_count(threads)), name, board, wiring)


def command_words(command: str) -> list[str]:
    """The program and its arguments, split as a shell would split them. No shell is run."""
    try:
        words = [os.path.expanduser(word) for word in shlex.split(command)]
    except ValueError as error:
        raise AgentError(f"cannot read the command {quoted(command, 200)}: {str(error).lower()}") from None
    if not words or "\0" in command:
        raise AgentError(f"{PREFIX} takes a command, such as '{PREFIX}node engine.js'")
    if shutil.which(words[0]) is None:
        raise AgentError(
            f"there is no program {quoted(words[0], 200)} that can be run. Give one on the PATH, or the path of an"
            f" executable file, such as '{PREFIX}python3 engine.py' or '{PREFIX}./engine'"
        )
    return words


def request_lines(games: Games) -> list[str]:
    """`WIDTH HEIGHT PLAYER CELLS LEGAL HISTORY` for each game."""
    size = f"{games.board.width} {games.board.height}"
    lines = []
    for row, marks in enumerate(_MARKS.encode(games)):
        ply = games.plies[row]
        legal = _moves(games.game, np.flatnonzero(games.legal[row]))
        history = _moves(games.game, games.histories[row, :ply]) or _NO_MOVES
        lines.append(f"{size} {1 + ply % 2} {_digits(marks)} {legal} {history}")
    return lines


def _moves(game: Game, actions: Array) -> str:
    """Columns are digits from 0. Cells go by their names, with commas between them."""
    if game.board.gravity:
        return _digits(actions)
    return ",".join(game.action_names[action] for action in actions.tolist())


def _digits(numbers: Array) -> str:
    return "".join(map(str, numbers.astype(int).tolist()))


class EngineAgent(CallableAgent):
    """Asks a program about one position at a time. The protocol fixes its input, so no encoding applies."""

    SETTINGS = WIRING_SETTINGS - {"mask", "model"}

    def __init__(self, pool: EnginePool, name: str, board: Board, wiring: Wiring) -> None:
        super().__init__(pool.answers, name, board, replace(wiring, encoding=_MARKS, single=True, auto=False))
        self._pool = pool

    @property
    def sees_history(self) -> bool:
        return True

    def close(self) -> None:
        self._pool.close()

    def arrays(self, games: Games) -> list[Array]:
        try:
            return self._asked(games)
        except BaseException:
            self.close()  # a reply that is on its way would be taken for the next position's
            raise

    def _asked(self, games: Games) -> list[Array]:
        by_row: dict[int, list[Array]] = {}
        try:
            for answer in self._pool.answers(request_lines(games)):
                arrays = self._read(games[answer.row : answer.row + 1], answer)
                earlier = next(iter(by_row.values()), arrays)
                if [array.shape for array in arrays] != [array.shape for array in earlier]:
                    raise EngineError(answer.row, "its outputs have other lengths than at earlier positions")
                by_row[answer.row] = arrays
        except EngineError as error:
            raise self.reader.error(games, error.row, str(error)) from None
        rows = [by_row[row] for row in range(len(games))]
        return [np.concatenate(output) for output in zip(*rows, strict=True)]

    def _read(self, game: Games, answer: Answer) -> list[Array]:
        outputs = _outputs_in(answer.line, game.game)
        if outputs is None:
            expected = f"{_a_move_of(game.game)}, or a JSON object"
            fault = f"it replied {quoted(answer.line)}, not {expected}. Send all but replies to stderr"
            raise EngineError(answer.row, with_stderr(fault, answer.stderr))
        try:
            return self.reader.arrays(game, outputs, single=True)
        except AgentError as error:
            raise AgentError(with_stderr(str(error), answer.stderr)) from None


def _a_move_of(game: Game) -> str:
    if game.board.gravity:
        return f"a column from 0 to {game.num_actions - 1}"
    return f"a cell such as {game.action_names[0]}, an action from 0 to {game.num_actions - 1}"


def _with_action_for_cell(output: Any, game: Game) -> Any:
    """A cell that is off the board is an illegal move. Anything but the name of a cell stays as it is."""
    name = output.strip().lower() if isinstance(output, str) else ""
    if game.board.gravity or not _CELL.fullmatch(name):
        return output
    return game.action_names.index(name) if name in game.action_names else NO_ACTION


def _outputs_in(line: str, game: Game) -> dict[str, Any] | None:
    """None if the line is no reply."""
    try:
        reply = json.loads(line)
    except (ValueError, RecursionError):
        reply = line
    if isinstance(reply, dict):
        return {name: _with_nan_for_null(_with_action_for_cell(output, game)) for name, output in reply.items()}
    reply = _with_action_for_cell(reply, game)
    return {"action": reply} if type(reply) in (int, float) else None


def _with_nan_for_null(output: Any) -> Any:
    """JSON has no infinity, so null is what an illegal move holds."""
    if not isinstance(output, list):
        return output
    return [list(map(_nan_if_null, item)) if isinstance(item, list) else _nan_if_null(item) for item in output]


def _nan_if_null(number: Any) -> Any:
    return np.nan if number is None else number
