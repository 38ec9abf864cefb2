"""A Kaggle ConnectX submission as an agent. See docs/submissions.md."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.kaggle_host import Ruling, host_folder_hint
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.agents.worker_messages import Arguments
from c4oracle.rl_eval.core.agent import AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board
from c4oracle.solver.common.arrays import Array

_MOVE_SECONDS = 2
_OVERAGE_SECONDS = 60
_HOST_SETTINGS = {"episodeSteps": 1000, "agentTimeout": _OVERAGE_SECONDS, "runTimeout": 1200}


class KaggleAgent(CallableAgent):
    """Calls a HostedFunction, here or in workers, for one position at a time."""

    SETTINGS = frozenset({"encoding", "batch_size", "single", "move_time"})

    def __init__(self, function: Callable[..., Any], name: str, board: Board, wiring: Wiring) -> None:
        if not board.gravity:
            raise AgentError(
                f"{name} is a Kaggle ConnectX agent, which plays columns, but a move on {board} is a cell."
                " For a function of a batch of observations, write FILE.py:NAME, and add --mask bool if it takes the"
                " legal moves too"
            )
        as_hosted = replace(wiring, encoding=Encoding.parse("kaggle"), single=True, mask=None, auto=False)
        super().__init__(function, name, board, as_hosted)
        self.reader.names = ("action",)
        seconds = float(wiring.move_time or _MOVE_SECONDS)
        move_time = int(seconds) if seconds.is_integer() else seconds
        self._configuration = {
            **_HOST_SETTINGS,
            "inarow": board.line,
            "rows": board.height,
            "columns": board.width,
            "actTimeout": move_time,
            "timeout": move_time,
        }

    def _arguments(self, observations: Array, legal: Array) -> Arguments:
        step = int(np.count_nonzero(observations))
        observation = {
            "remainingOverageTime": _OVERAGE_SECONDS,
            "step": step,
            "board": observations.tolist(),
            "mark": 1 + step % 2,
        }
        return observation, self._configuration

    def _read(self, games: Games, returned: Ruling) -> list[Array]:
        if returned.note is not None and returned.note not in self.notes:
            self.notes.append(returned.note)
        return [np.array([[returned.action]])]

    def _hint(self, observations: Array, fault: str) -> str:
        return (
            host_folder_hint(fault)
            or "It was called as a Kaggle agent; for a function of a batch of observations, write FILE.py:NAME,"
            " and add --mask bool if it takes the legal moves too"
        )
