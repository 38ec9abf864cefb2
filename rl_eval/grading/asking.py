"""Asking an agent about a suite in chunks, so that progress shows and an interruption loses little."""

from dataclasses import dataclass, field

import numpy as np

from c4oracle.rl_eval.agents.external.engine import EngineAgent
from c4oracle.rl_eval.agents.external.kaggle import KaggleAgent
from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.opponents import Lookahead, Perfect
from c4oracle.rl_eval.core.agent import Agent, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.storage import Store, StoredColumns, StoredReply
from c4oracle.solver import Symmetry
from c4oracle.solver.common.arrays import Array, Integers
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.common.resources import thread_count

LARGEST_CHUNK = 2048
_SMALLEST_BATCH = 32  # enough rows to tell a policy from logits
_GROWTH = 8
_MOST_CALLS_A_CORE = 32


def has_fixed_input(agent: Agent) -> bool:
    """Whether a protocol says what it is given, so that no encoding applies."""
    return isinstance(agent, KaggleAgent | EngineAgent)


def can_be_asked_freely(agent: Agent) -> bool:
    """Whether it draws nothing from the grade's generator. The draws of `mcts` depend on order and chunks."""
    return isinstance(agent.core, CallableAgent | Lookahead | Perfect)


def chunk_size(agent: Agent, answered: int) -> int:
    """It grows with the positions answered, and never by the clock: an agent's draws may depend on its batches.

    There are few sizes, for an agent that compiles for each.
    """
    core = agent.core
    if not can_be_asked_freely(core):
        return LARGEST_CHUNK
    size = _SMALLEST_BATCH
    largest = LARGEST_CHUNK
    if isinstance(core, CallableAgent) and core.wiring.single:
        largest = _MOST_CALLS_A_CORE * thread_count(None)
        if core.reader.names is not None or has_fixed_input(core):
            size = thread_count(None)
    while _GROWTH * size <= answered:
        size *= _GROWTH
    return min(size, largest)


@dataclass
class Pass:
    """One asking of every position. It keeps what was answered before an exception."""

    order: Integers
    """The rows, as they are asked."""
    store: Store | None = None
    """Where the reply goes, if it is too large for memory."""
    _replies: list[tuple[int, Reply]] = field(default_factory=list)
    """Each chunk's, after the number of rows that were answered once it came."""

    @property
    def answered(self) -> int:
        return self._replies[-1][0] if self._replies else 0

    @property
    def rows(self) -> Integers:
        """Those that were answered, in rising order."""
        return np.sort(self.order[: self.answered])

    @property
    def reply(self) -> Reply:
        """To `rows`."""
        if self.store is None:
            as_asked = Reply.join([reply for _, reply in self._replies])
            return as_asked[np.argsort(self.order[: self.answered])]
        places = np.empty(len(self.order), np.int64)
        places[self.rows] = np.arange(self.answered)
        columns = StoredColumns(self.store)
        for name in self._replies[0][1].outputs():
            columns.append({name: self._output(name, places)})
        return StoredReply(columns)

    def _output(self, name: str, places: Integers) -> Array:
        """One output, with each row at its place."""
        first = self._replies[0][1].outputs()[name]
        output = np.empty((self.answered, *first.shape[1:]), first.dtype)
        for answered, reply in self._replies:
            chunk = reply.outputs()[name]
            output[places[self.order[answered - len(chunk) : answered]]] = chunk
        return output

    def ask(self, agent: Agent, games: Games, stage: Stage, seed: int, symmetry: Symmetry | None = None) -> Reply:
        """The agent's reply to all the games, or to their images under a symmetry, in their own order."""
        rng = np.random.default_rng(seed)
        scratch = None if self.store is None else Store()
        while self.answered < len(games):
            size = chunk_size(agent, self.answered)
            chunk = games[self.order[self.answered : self.answered + size]]
            with stage.batch(len(chunk)):
                reply = agent.reply(chunk if symmetry is None else chunk.transformed(symmetry), rng)
                kept = reply if scratch is None else StoredReply.of([reply], scratch)
                self._replies.append((self.answered + len(chunk), kept))
        return self.reply
