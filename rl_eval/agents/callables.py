"""A user's function as an agent: batched, or one position at a time."""

import contextlib
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.importing import describe_exception
from c4oracle.rl_eval.agents.outputs import OutputReader
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, SearchTimeoutError
from c4oracle.solver.common.arrays import Array, Floats, slices
from c4oracle.solver.common.progress import poll

_REAL_WIN = 1 + 1e-9  # comes before a win that is only expected


class CallableAgent(Agent):
    """Calls a function with observations. With only values to go on, it looks one ply ahead."""

    def __init__(self, function: Callable[..., Any], name: str, board: Board, wiring: Wiring) -> None:
        self.function = function
        self.name = name
        self.board = board
        self.wiring = wiring
        self.encoding = wiring.encoding or Encoding.parse("canonical")
        self.reader = OutputReader(name, wiring)
        self.notes: list[str] = []
        """What a report should say of how it was run."""

    def with_encoding(self, encoding: Encoding) -> "CallableAgent":
        """The same function, given other observations. Its outputs are read as they have been so far."""
        output = self.reader.names if self.reader.inferred else self.wiring.output
        return type(self)(self.function, self.name, self.board, replace(self.wiring, encoding=encoding, output=output))

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        reply = self.outputs(games)
        has_only_values = reply.value is not None and reply.action is None and reply.preference is None
        return replace(reply, ranking=self._values_after_moves(games)) if has_only_values else reply

    def _values_after_moves(self, games: Games) -> Floats:
        children = games.children()
        values = np.where(children.winners > 0, _REAL_WIN, 0.0)
        if not children.finished.all():
            opponents_values = self.outputs(children[~children.finished]).value
            assert opponents_values is not None
            values[~children.finished] = -opponents_values
        ranking = np.full(games.legal.shape, -np.inf)
        ranking[games.legal] = values
        return ranking

    def outputs(self, games: Games) -> Reply:
        """What the function itself says of unfinished games, with no lookahead."""
        replies = []
        for rows in slices(len(games), self.wiring.batch_size):
            poll()
            batch = games[rows]
            with contextlib.redirect_stdout(sys.stderr):  # stdout is for results
                replies.append(self.reader.reply(batch, self.arrays(batch)))
        return Reply.join(replies)

    def arrays(self, games: Games) -> list[Array]:
        """What the function returns for one batch, before it is read as values or moves."""
        observations = self.encoding.encode(games)
        if not self.wiring.single:
            return self.reader.arrays(games, self._call(games, observations), single=False)
        rows: list[list[Array]] = []
        for row, observation in enumerate(observations):
            poll()
            one_game = games[row : row + 1]
            arrays = self.reader.arrays(one_game, self._call(one_game, observation), single=True)
            if rows and [array.shape for array in arrays] != [array.shape for array in rows[0]]:
                raise self.reader.error(games, row, "its outputs have other shapes than at earlier positions")
            rows.append(arrays)
        return [np.concatenate(output) for output in zip(*rows, strict=True)]

    def _call(self, games: Games, observations: Array) -> Any:
        try:
            return self._invoke(observations, games)
        except SearchTimeoutError:
            raise
        except (Exception, SystemExit) as error:
            row = 0 if self.wiring.single else self._first_failure(games)
            fault = f"it raised {describe_exception(error)}. {self._hint(observations)}"
            raise self.reader.error(games, row, fault) from error

    def _invoke(self, observations: Array, games: Games) -> Any:
        if self.wiring.mask is None:
            return self.function(observations)
        legal = games.legal.astype(self.wiring.mask)
        return self.function(observations, legal[0] if self.wiring.single else legal)

    def _hint(self, observations: Array) -> str:
        given = f"a {observations.dtype} array of shape {observations.shape} in the encoding '{self.encoding}'"
        or_single = "" if self.wiring.single else ", or --single if it takes one position with no batch axis"
        return f"It was given {given}; use --encoding if it expects another{or_single}"

    def _first_failure(self, games: Games) -> int:
        """Halve the batch until one position is left that still fails."""
        start = 0
        stop = len(games)
        while stop - start > 1:
            middle = (start + stop) // 2
            try:
                self._invoke(self.encoding.encode(games[start:middle]), games[start:middle])
                start = middle
            except (Exception, SystemExit):
                stop = middle
        return start
