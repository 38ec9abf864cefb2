"""A Kaggle ConnectX submission as an agent."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.importing import import_source
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array

_HOST_SETTINGS = {"episodeSteps": 1000, "actTimeout": 2, "timeout": 2, "agentTimeout": 60, "runTimeout": 1200}


class _Struct(dict[str, Any]):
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
        self._argument_count = len(inspect.signature(function).parameters)

    def _invoke(self, observations: Array, games: Games) -> Any:
        step = int(np.count_nonzero(observations))
        observation = _Struct(board=observations.tolist(), mark=1 + step % 2, step=step, remainingOverageTime=60)
        configuration = _Struct(rows=self.board.height, columns=self.board.width, inarow=4, **_HOST_SETTINGS)
        arguments = [observation, configuration]
        return self.function(*arguments[: self._argument_count])

    def _hint(self, observations: Array) -> str:
        return "It was called as a Kaggle agent; for a function of a batch of observations, write FILE.py:NAME"


def is_kaggle_function(function: Callable[..., Any]) -> bool:
    """Whether it takes an observation and a configuration."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    if len(positional) != 2:
        return False
    second = positional[1]
    return second.default is second.empty or "conf" in second.name


def submitted_function(path: Path) -> Any:
    """Kaggle runs the last function of a submission; one called `agent` is taken first."""
    module = import_source(str(path))
    if callable(getattr(module, "agent", None)):
        return module.agent
    functions = [each for each in vars(module).values() if inspect.isfunction(each)]
    own_functions = [function for function in functions if function.__module__ == module.__name__]
    if not own_functions:
        raise AgentError(f"{path} defines no function; name the agent in it as {path}:NAME")
    return own_functions[-1]
