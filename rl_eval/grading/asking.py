"""Asking an agent about a suite in chunks, so that progress shows and an interruption loses little."""

import time
from dataclasses import dataclass, field

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.engines import EngineAgent
from c4oracle.rl_eval.agents.kaggle import KaggleAgent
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
_MOST_GROWTH = 8
_SHORTEST_AIM_SECONDS = 1.0
_LONGEST_AIM_SECONDS = 10.0
_SHARE_AT_RISK = 0.125
"""Between those aims, a chunk may take this share of the time so far: a larger one keeps more cores busy."""


def has_fixed_input(agent: Agent) -> bool:
    """Whether a protocol says what it is given, so that no encoding applies."""
    return isinstance(agent, KaggleAgent | EngineAgent)


def can_be_asked_freely(agent: Agent) -> bool:
    """Whether it draws nothing from the grade's generator. The draws of `mcts` depend on order and chunks."""
    return isinstance(agent.core, CallableAgent | Lookahead | Perfect)


def next_chunk_size(size: int, seconds: float, seconds_so_far: float, smallest: int) -> int:
    """After `size` positions took `seconds`. Sizes double, so that an agent that compiles for each meets few."""
    aim = min(max(_SHORTEST_AIM_SECONDS, _SHARE_AT_RISK * seconds_so_far), _LONGEST_AIM_SECONDS)
    most = size * aim / max(seconds, aim / _MOST_GROWTH)
    next_size = smallest
    while 2 * next_size <= most:
        next_size *= 2
    return min(next_size, LARGEST_CHUNK)


def _smallest_chunk(agent: Agent) -> int:
    core = agent.core
    if not can_be_asked_freely(core):
        return LARGEST_CHUNK
    has_named_outputs = isinstance(core, CallableAgent) and core.wiring.single and core.reader.names is not None
    return thread_count(None) if has_named_outputs or has_fixed_input(core) else _SMALLEST_BATCH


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
        size = _smallest_chunk(agent)
        started = time.monotonic()
        while self.answered < len(games):
            chunk = games[self.order[self.answered : self.answered + size]]
            asked_at = time.monotonic()
            with stage.batch(len(chunk)):
                reply = agent.reply(chunk if symmetry is None else chunk.transformed(symmetry), rng)
                kept = reply if scratch is None else StoredReply.of([reply], scratch)
                self._replies.append((self.answered + len(chunk), kept))
            now = time.monotonic()
            size = next_chunk_size(size, now - asked_at, now - started, _smallest_chunk(agent))
        return self.reply
