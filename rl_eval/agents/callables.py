"""A user's function as an agent: batched, one position at a time, or in Kaggle's style."""

import contextlib
import inspect
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.outputs import OutputReader
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, SearchTimeoutError
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.progress import poll

_PACKAGE = Path(__file__).parent.parent


def describe_exception(error: BaseException) -> str:
    """Its type and message, and the last line of the user's own code that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if not Path(f.filename).is_relative_to(_PACKAGE) and not f.filename.startswith("<")]
    own = [frame for frame in own if "site-packages" not in frame.filename] or own
    where = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {str(error)[:500]}{where}"


class CallableAgent(Agent):
    """Calls a function with observations. With only values to go on, it looks one ply ahead."""

    def __init__(self, function: Callable[..., Any], name: str, board: Board, wiring: Wiring) -> None:
        self.function, self.name, self.board, self.wiring = function, name, board, wiring
        self.encoding = wiring.encoding or Encoding.parse("canonical")
        self.reader = OutputReader(name, wiring)

    def rewired(self, **changes: Any) -> "CallableAgent":
        return type(self)(self.function, self.name, self.board, replace(self.wiring, **changes))

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.outputs(games)
        if reply.value is None or reply.action is not None or reply.preference is not None:
            return reply
        after, ranking = games.children(), np.full(games.legal.shape, -np.inf)
        results = np.where(after.winners > 0, 1 + 1e-9, 0.0)  # a real win comes before one that is only expected
        if not after.finished.all():
            results[~after.finished] = -self.outputs(after[~after.finished]).value  # type: ignore[operator]
        ranking[games.legal] = results
        return replace(reply, ranking=ranking)

    def outputs(self, games: Games) -> Reply:
        size, replies = self.wiring.batch_size, []
        for start in range(0, len(games), size):
            poll()
            batch = games[start : start + size]
            with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
                replies.append(self.reader.reply(batch, self._arrays(batch)))
        return Reply.join(replies)

    def _arrays(self, games: Games) -> list[Array]:
        observations = self.encoding.encode(games)
        if not self.wiring.single:
            return self.reader.arrays(games, self._call(games, observations), single=False)
        rows = []
        for row, observation in enumerate(observations):
            poll()
            game = games[row : row + 1]
            rows.append(self.reader.arrays(game, self._call(game, observation), single=True))
            if [array.shape for array in rows[-1]] != [array.shape for array in rows[0]]:
                raise self.reader.error(games, row, "its outputs have other shapes than at earlier positions")
        return [np.concatenate(column) for column in zip(*rows, strict=True)]

    def _call(self, games: Games, observations: Array) -> Any:
        try:
            return self._invoke(observations)
        except SearchTimeoutError:
            raise
        except (Exception, SystemExit) as error:
            row = 0 if self.wiring.single else self._first_failure(games)
            raise self.reader.error(
                games, row, f"it raised {describe_exception(error)}. {self._hint(observations)}"
            ) from error

    def _invoke(self, observations: Array) -> Any:
        return self.function(observations)

    def _hint(self, observations: Array) -> str:
        batch = "" if self.wiring.single else ", or --single if it takes one position with no batch axis"
        given = f"a {observations.dtype} array of shape {observations.shape} in the encoding '{self.encoding}'"
        return f"It was given {given}; use --encoding if it expects another{batch}"

    def _first_failure(self, games: Games) -> int:
        """Halve the batch until one position is left that still fails."""
        start, stop = 0, len(games)
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                self._invoke(self.encoding.encode(games[start:middle]))
                start = middle
            except (Exception, SystemExit):
                stop = middle
        return start


class Fields(dict[str, Any]):
    """Kaggle's observations and configurations allow both `x["name"]` and `x.name`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class KaggleAgent(CallableAgent):
    """Calls `agent(observation, configuration)` for one position at a time."""

    def __init__(self, function: Callable[..., Any], name: str, board: Board, wiring: Wiring) -> None:
        super().__init__(function, name, board, replace(wiring, encoding=Encoding.parse("kaggle"), single=True))
        self.reader.names = ("action",)
        self._arguments = min(len(inspect.signature(function).parameters), 2)

    def _invoke(self, observations: Array) -> Any:
        step, board = int(np.count_nonzero(observations)), self.board
        observation = Fields(board=observations.tolist(), mark=1 + step % 2, step=step, remainingOverageTime=60)
        configuration = Fields(rows=board.height, columns=board.width, inarow=4, episodeSteps=1000)
        configuration.update(actTimeout=2, timeout=2, agentTimeout=60, runTimeout=1200)
        return self.function(*(observation, configuration)[: self._arguments])

    def _hint(self, observations: Array) -> str:
        return "It was called as a Kaggle agent; for a function of a batch of observations, write FILE.py:NAME"


def takes_two_arguments(function: Callable[..., Any]) -> bool:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return len(positional) == 2 and (positional[1].default is positional[1].empty or "conf" in positional[1].name)
