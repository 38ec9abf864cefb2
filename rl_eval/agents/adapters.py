"""Any agent as a player inside PettingZoo, OpenSpiel or Kaggle."""

from collections.abc import Callable
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.loading import AgentLike, load_agent
from c4oracle.solver import Position
from c4oracle.solver.common.checks import require_extra
from c4oracle.solver.moves import format_moves


def pettingzoo_policy(agent: AgentLike, *, seed: int | None = None, **settings: Any) -> Callable[[Any], int]:
    """A function from a `connect_four_v3` observation to an action. `settings` are those of `load_agent`."""
    player, rng = load_agent(agent, **settings), np.random.default_rng(seed)

    def policy(observation: Any) -> int:
        planes = np.asarray(observation["observation"] if isinstance(observation, dict) else observation, np.int8)
        return player.move(Position.from_array(planes[..., 0] - planes[..., 1]), rng)

    return policy


def kaggle_agent(agent: AgentLike, *, seed: int | None = None, **settings: Any) -> Callable[[Any, Any], int]:
    """A function `agent(observation, configuration)` for ConnectX with four in a row."""
    player, rng = load_agent(agent, **settings), np.random.default_rng(seed)

    def act(observation: Any, configuration: Any) -> int:
        marks = np.reshape(observation["board"], (configuration["rows"], configuration["columns"]))
        return player.move(Position.from_array(np.where(marks == observation["mark"], 1, -np.sign(marks))), rng)

    return act


def openspiel_bot(agent: AgentLike, *, seed: int | None = None, **settings: Any) -> Any:
    """A `pyspiel.Bot` for `connect_four`, in either seat."""
    pyspiel = require_extra("pyspiel", "envs", "an OpenSpiel bot")
    player, rng = load_agent(agent, **settings), np.random.default_rng(seed)

    class Bot(pyspiel.Bot):  # type: ignore[misc,name-defined]
        def restart_at(self, state: Any) -> None:
            """It keeps nothing between moves."""

        def step(self, state: Any) -> int:
            return player.move(format_moves(state.history()), rng)

    return Bot()
