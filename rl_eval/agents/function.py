"""A user's function as an agent: batched, or one position at a time."""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from typing import Any, ClassVar, TypeAlias

import numpy as np

from c4oracle.rl_eval.agents.importing import WorkerError, describe_exception
from c4oracle.rl_eval.agents.outputs import OutputReader
from c4oracle.rl_eval.agents.settings import WIRING_SETTINGS, Wiring
from c4oracle.rl_eval.agents.torch_state import HiddenStatistics
from c4oracle.rl_eval.agents.traits import traits_of
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, SearchTimeoutError
from c4oracle.solver.common.arrays import Array, Floats, Integers, slices
from c4oracle.solver.common.progress import poll

Arguments: TypeAlias = tuple[Any, ...]
_COMPILED_SIZES = (64, 256)
_REAL_WIN = 1 + 1e-9  # comes before a win that is only expected


class RemoteFunction(ABC):
    """A function that runs in other processes. A failure of the user's code is a WorkerError."""

    keeps_its_state = True

    @abstractmethod
    def map(self, calls: Iterable[Arguments]) -> Generator[Any, None, None]:
        """The result of each call, in order."""

    @abstractmethod
    def close(self) -> None:
        """Stop its processes."""


class CallableAgent(Agent):
    """Calls a function with observations. With only values to go on, it looks one ply ahead."""

    SETTINGS: ClassVar[frozenset[str]] = WIRING_SETTINGS - {"move_time"}
    """Those that mean something to an agent of this kind."""

    def __init__(self, function: Callable[..., Any], name: str, board: Board, wiring: Wiring) -> None:
        self.function = function
        self.traits = traits_of(function)
        self.name = name
        self.board = board
        self.encoding = (wiring.encoding or Encoding.parse("canonical")).on(board)
        self.wiring = replace(wiring, encoding=self.encoding) if wiring.encoding else wiring
        self.reader = OutputReader(name, self.wiring)
        self._numbering = self.encoding.numbering(board)
        self._statistics = HiddenStatistics()
        self.notes: list[str] = []
        """What a report should say of how it was run."""

    @property
    def is_wiring_stated(self) -> bool:
        """Whether its encoding comes from the user or its file, or else is the one that a search singled out."""
        return self.wiring.encoding is not None and not self.wiring.doubt

    @property
    def sees_history(self) -> bool:
        return self.encoding.needs_history

    def follows(self, wanted: Wiring, setting: str) -> bool:
        """Whether it is called and read as one of the WIRING_SETTINGS in `wanted` asks."""
        if setting not in self.SETTINGS:
            return False
        if setting == "encoding":
            return self.encoding == wanted.encoding.on(self.board) if wanted.encoding else self.wiring.auto
        return bool(getattr(self.wiring, setting) == getattr(wanted, setting))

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
            replies.append(self.reader.reply(batch, self.arrays(batch)))
        return Reply.join(replies)

    def close(self) -> None:
        if isinstance(self.function, RemoteFunction):
            self.function.close()

    def arrays(self, games: Games) -> list[Array]:
        """What the function returns for one batch, before it is read as values or moves."""
        observations = self.encoding.encode(games)
        is_looked_after = getattr(self.function, "keeps_its_state", False)
        keeping = contextlib.nullcontext() if is_looked_after else self._statistics.kept()
        with keeping, contextlib.redirect_stdout(sys.stderr):  # stdout is for results
            if self.wiring.single:
                return self._arrays_one_by_one(games, observations)
            return self._arrays_at_once(games, observations)

    def _arrays_at_once(self, games: Games, observations: Array) -> list[Array]:
        rows = self._filled_up(len(games))
        asked = games[rows] if len(rows) > len(games) else games
        try:
            returned = self.function(*self._arguments(observations[rows], asked.legal))
        except SearchTimeoutError:
            raise
        except self._failures as error:
            raise self._failure(games, self._first_failure(games), observations, error) from error
        arrays = self._read(asked, returned)
        return [array[: len(games)] if array.shape[:1] == rows.shape else array for array in arrays]

    def _filled_up(self, count: int) -> Integers:
        """The rows of a batch, repeated up to one of a few sizes if the function is compiled for each."""
        sizes = [size for size in _COMPILED_SIZES if count <= size < self.wiring.batch_size]
        return np.resize(
            np.arange(count), min(sizes, default=self.wiring.batch_size) if self.traits.compiles else count
        )

    def _arrays_one_by_one(self, games: Games, observations: Array) -> list[Array]:
        calls = map(self._arguments, observations, games.legal)
        rows: list[list[Array]] = []
        with contextlib.closing(self._results(calls)) as results:
            for row, observation in enumerate(observations):
                poll()
                try:
                    returned = next(results)
                except SearchTimeoutError:
                    raise
                except self._failures as error:
                    raise self._failure(games, row, observation, error) from error
                arrays = self._read(games[row : row + 1], returned)
                if rows and [array.shape for array in arrays] != [array.shape for array in rows[0]]:
                    raise self.reader.error(games, row, "its outputs have other shapes than at earlier positions")
                rows.append(arrays)
        return [np.concatenate(output) for output in zip(*rows, strict=True)]

    def _results(self, calls: Iterable[Arguments]) -> Generator[Any, None, None]:
        if isinstance(self.function, RemoteFunction):
            return self.function.map(calls)
        return (self.function(*arguments) for arguments in calls)

    def _arguments(self, observations: Array, legal: Array) -> Arguments:
        if self.wiring.mask is None:
            return (observations,)
        return observations, self._numbering.to_own(legal).astype(self.wiring.mask)

    def _read(self, games: Games, returned: Any) -> list[Array]:
        """Copies, since the function may write its next reply into the same arrays."""
        return [array.copy() for array in self.reader.arrays(games, returned, single=self.wiring.single)]

    @property
    def _failures(self) -> tuple[type[BaseException], ...]:
        """The exceptions of a call that are the function's fault. One that waits for a worker may also be cancelled."""
        return (WorkerError,) if isinstance(self.function, RemoteFunction) else (Exception, SystemExit)

    def _failure(self, games: Games, row: int, observations: Array, error: BaseException) -> AgentError:
        fault = str(error) if isinstance(error, WorkerError) else f"it raised {describe_exception(error)}"
        return self.reader.error(games, row, f"{fault}. {self._hint(observations, fault)}")

    def _hint(self, observations: Array, fault: str) -> str:
        given = f"a {observations.dtype} array of shape {observations.shape} in the encoding '{self.encoding}'"
        or_single = "" if self.wiring.single else ", or --single if it takes one position with no batch axis"
        return f"It was given {given}; use --encoding if it expects another{or_single}"

    def _first_failure(self, games: Games) -> int:
        """Halve the batch until one position is left that still fails."""
        start = 0
        stop = len(games)
        while stop - start > 1:
            middle = (start + stop) // 2
            half = games[start:middle][self._filled_up(middle - start)]
            try:
                self.function(*self._arguments(self.encoding.encode(half), half.legal))
                start = middle
            except self._failures:
                stop = middle
        return start
