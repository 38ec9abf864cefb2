"""A function that runs in worker processes: in one, or on every core if it is slow."""

import copy
import math
import threading
import time
from collections import deque
from collections.abc import Generator, Iterable
from contextlib import closing
from multiprocessing.connection import wait
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.external.kaggle import KaggleAgent, longest_move
from c4oracle.rl_eval.agents.external.process import POLL_SECONDS, Growth, stop_all, stop_with
from c4oracle.rl_eval.agents.external.worker import (
    Call,
    Identity,
    Loaded,
    Outcome,
    Source,
    Surroundings,
    Worker,
    keep_a_spare,
    worker_for,
)
from c4oracle.rl_eval.agents.function import Arguments, CallableAgent, RemoteFunction
from c4oracle.rl_eval.agents.importing import WorkerError
from c4oracle.rl_eval.agents.traits import Traits
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.seeding import current_watch, next_seed
from c4oracle.solver import Board
from c4oracle.solver.common.progress import poll

_DEATHS_IN_A_ROW = 12
"""Enough to find the position that crashes a batch of the default size, by halving it."""
_PAUSE_SECONDS = 10


class _Restarts:
    """Pauses the restarting of a worker that cannot load or keeps dying, as a search for its wiring asks many times."""

    def __init__(self) -> None:
        self._deaths = 0
        self._error: Exception | None = None
        self._paused_until = 0.0

    def raise_if_paused(self) -> None:
        if self._error is not None and time.monotonic() < self._paused_until:
            raise copy.copy(self._error)

    def pause(self, error: Exception) -> None:
        self._error = copy.copy(error)  # without its traceback, which would keep the agent alive
        self._paused_until = time.monotonic() + _PAUSE_SECONDS

    def count(self, outcome: Outcome, has_died: bool) -> None:
        if outcome.error is None:
            self._deaths = 0
        elif has_died:
            self._deaths += 1
            if self._deaths >= _DEATHS_IN_A_ROW:
                self.pause(outcome.error)


class _Batch:
    """The calls of one `map`, by their number."""

    def __init__(self, calls: Iterable[Arguments]) -> None:
        self.watch = current_watch.get()
        self.waiting = deque(enumerate(Call(arguments, next_seed(), self.watch is not None) for arguments in calls))
        self.size = len(self.waiting)
        self.running: dict[Worker, int] = {}
        self.finished: dict[int, Outcome] = {}


class WorkerFunction(RemoteFunction):
    """Calls what a Source names. A worker that has died or been stopped is replaced on the next call.

    A copy or a pickle has workers of its own.
    """

    def __init__(
        self, source: Source, surroundings: Surroundings, max_workers: int, loaded: Loaded | None = None
    ) -> None:
        self._source = source
        self._surroundings = surroundings
        self._growth = Growth(max_workers)
        self._loaded = loaded
        self._workers: list[Worker] = []
        self._lock = threading.RLock()
        self._restarts = _Restarts()
        stop_with(self, self._workers)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source, self._surroundings, self._growth.most, self._loaded)

    @property
    def traits(self) -> Traits:
        return self.load().traits

    def load(self) -> Loaded:
        """Start the first worker, and say what it found."""
        try:
            while self._loaded is None:
                self._step(_Batch([]))
        except BaseException:
            self.close()
            raise
        return self._loaded

    def close(self) -> None:
        """Stop the workers."""
        with self._lock:
            keep_a_spare(self._workers)
            stop_all(self._workers)
            self._restarts = _Restarts()

    def __call__(self, *arguments: Any) -> Any:
        with closing(self.map([arguments])) as results:
            return next(results)

    def map(self, calls: Iterable[Arguments]) -> Generator[Any, None, None]:
        """The result of each call, in order. Closing it, or an exception from `poll`, kills the calls under way."""
        batch = _Batch(calls)
        with self._lock:
            self._forget_lost_workers()
            try:
                for number in range(batch.size):
                    while number not in batch.finished:
                        self._step(batch)
                    outcome = batch.finished.pop(number)
                    if outcome.error is not None:
                        raise outcome.error
                    if batch.watch:
                        batch.watch.has_drawn |= outcome.has_drawn
                    yield outcome.value
            finally:
                for worker in batch.running:
                    self._drop(worker)

    def _forget_lost_workers(self) -> None:
        for worker in list(self._workers):
            if not worker.is_ours or (worker.is_loaded and worker.has_ended):
                self._drop(worker)

    def _drop(self, worker: Worker) -> None:
        if worker in self._workers:
            self._workers.remove(worker)
        worker.stop()

    def _step(self, batch: _Batch) -> None:
        """Hand out calls, and wait a moment for answers."""
        poll()
        if not self._workers:
            self._restarts.raise_if_paused()
            self._start(self._surroundings)
        for worker in self._workers:
            if batch.waiting and not worker.is_busy:
                batch.running[worker], call = batch.waiting.popleft()
                worker.send(call)
        busy = {worker.fileno(): worker for worker in self._workers if worker.is_busy}
        readable = wait(list(busy), POLL_SECONDS)
        for descriptor, worker in busy.items():
            if descriptor in readable or worker.has_ended:
                if worker.is_loaded:
                    self._finish_call(worker, batch)
                else:
                    self._finish_loading(worker)
            elif worker.is_loaded and worker.seconds_waited > self._most_seconds:
                raise WorkerError(f"it gave no move in {self._most_seconds:g} s, which loses a game on Kaggle")

    @property
    def _most_seconds(self) -> float:
        return longest_move(self._source.wiring) if self.load().is_kaggle else math.inf

    def _start(self, surroundings: Surroundings) -> None:
        try:
            self._workers.append(worker_for(self._source, surroundings))
        except OSError as error:
            raise AgentError(f"cannot start a process for {self._source.name}: {error}") from error

    def _finish_loading(self, worker: Worker) -> None:
        outcome = worker.receive()
        error = self._fault_in_loading(outcome)
        if error is None:
            worker.is_loaded = True
            self._loaded = outcome.value
            self._growth.start_seconds = worker.seconds_waited
            return
        self._drop(worker)
        if worker.is_reused:
            return  # some code cannot be imported twice, so a new worker has the last word
        if not self._workers:
            self._restarts.pause(error)
            raise error
        self._growth.most = len(self._workers)  # there may be room for only so many, as on a GPU

    def _fault_in_loading(self, outcome: Outcome) -> Exception | None:
        if isinstance(outcome.error, WorkerError):
            return AgentError(f"while {self._source.name} was loading, {outcome.error}")
        if outcome.error is None and self._loaded is not None and outcome.value.digests != self._loaded.digests:
            return AgentError(f"{self._source.name} has changed on disk since it was loaded; load it again")
        return outcome.error

    def _finish_call(self, worker: Worker, batch: _Batch) -> None:
        outcome = worker.receive()
        batch.finished[batch.running.pop(worker)] = outcome
        self._restarts.count(outcome, worker.has_ended)
        if worker.has_ended:
            self._drop(worker)
        elif batch.waiting and outcome.error is None:
            for _ in range(self._growth.more_after(worker.seconds_waited, len(self._workers))):
                self._start(self._surroundings.on_one_core())


# The Agent for code that is named by text, and so runs in worker processes.


class WorkerAgent(Agent):
    """Stands for a user's own Agent object, which is in a worker."""

    def __init__(self, function: WorkerFunction, identity: Identity) -> None:
        self._function = function
        self.name = identity.name
        self.board = identity.board
        self.training = identity.training
        self.simulations = identity.simulations
        self.exploration = identity.exploration
        self._sees_history = identity.sees_history

    @property
    def sees_history(self) -> bool:
        return self._sees_history

    def reply(self, games: Games, rng: np.random.Generator) -> Reply:
        try:
            outputs, rng.bit_generator.state = self._function(games, rng)
        except WorkerError as error:
            raise AgentError(f"{self.name}: {error}") from error
        return Reply(**outputs)

    def close(self) -> None:
        self._function.close()


def agent_in_workers(source: Source, board: Board, max_workers: int) -> Agent:
    """Load `source` in a worker. An object that is an Agent already keeps its own name, board and wiring."""
    function = WorkerFunction(source, Surroundings.here(), max_workers)
    loaded = function.load()
    identity = loaded.identity or Identity(source.name, board, training=None, wiring=source.wiring)
    if identity.wiring is None:
        return WorkerAgent(function, identity)
    agent_class = KaggleAgent if loaded.is_kaggle else CallableAgent
    agent = agent_class(function, identity.name, identity.board, identity.wiring)
    agent.training = identity.training
    agent.notes += loaded.notes
    return agent
