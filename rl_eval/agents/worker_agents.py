"""The Agent for code that is named by text, and so runs in worker processes."""

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.importing import WorkerError
from c4oracle.rl_eval.agents.kaggle import KaggleAgent
from c4oracle.rl_eval.agents.worker_messages import Identity, Source
from c4oracle.rl_eval.agents.worker_pool import WorkerFunction
from c4oracle.rl_eval.agents.worker_process import Surroundings
from c4oracle.rl_eval.core.agent import Agent, AgentError, Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board


class WorkerAgent(Agent):
    """Stands for a user's own Agent object, which is in a worker."""

    def __init__(self, function: WorkerFunction, identity: Identity) -> None:
        self._function = function
        self.name = identity.name
        self.board = identity.board
        self.training = identity.training
        self.simulations = identity.simulations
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
