"""`exec:COMMAND`: a program in any language as an agent. docs/engines.md has the protocol."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.engine_processes import Answer, EngineError, EnginePool, with_stderr
from c4oracle.rl_eval.agents.wiring import WIRING_SETTINGS, Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, Game
from c4oracle.solver.common.arrays import NO_ACTION, Array
from c4oracle.solver.common.resources import thread_count
from c4oracle.solver.common.text import quoted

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
