"""Any agent as a player inside PettingZoo, OpenSpiel or Kaggle."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.agents.wiring import AgentSettings
from c4oracle.solver import Position, Truth, game_for
from c4oracle.solver.common.checks import named_keywords, require_extra


@named_keywords
def pettingzoo_policy(
    agent: AgentLike, *, seed: int | None = None, oracle: Truth | None = None, **settings: Unpack[AgentSettings]
) -> Callable[[Any], int]:
    """A function from an observation of PettingZoo's `connect_four_v3` to an action.

    Args:
        agent: Anything that `load_agent` takes.
        seed: Fixes any chance in its choices.
        oracle: As in `load_agent`.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded.

    >>> pettingzoo_policy("perfect")(np.zeros((6, 7, 2)))
    3
    """
    player = load_agent(agent, oracle, **settings)
    rng = np.random.default_rng(seed)

    def policy(observation: Any) -> int:
        planes = np.asarray(observation["observation"] if isinstance(observation, dict) else observation, np.int8)
        return player.move(Position.from_array(planes[..., 0] - planes[..., 1]), rng)

    return policy


@named_keywords
def kaggle_agent(
    agent: AgentLike, *, seed: int | None = None, oracle: Truth | None = None, **settings: Unpack[AgentSettings]
) -> Callable[[Any, Any], int]:
    """A function `agent(observation, configuration)` for Kaggle's ConnectX with four in a row.

    Args:
        agent: Anything that `load_agent` takes.
        seed: Fixes any chance in its choices.
        oracle: As in `load_agent`.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded.

    >>> kaggle_agent("perfect")({"board": [0] * 42, "mark": 1}, {"rows": 6, "columns": 7})
    3
    """
    player = load_agent(agent, oracle, **settings)
    rng = np.random.default_rng(seed)

    def act(observation: Any, configuration: Any) -> int:
        marks = np.reshape(observation["board"], (configuration["rows"], configuration["columns"]))
        cells = np.where(marks == observation["mark"], 1, -np.sign(marks))
        return player.move(Position.from_array(cells), rng)

    return act


@named_keywords
def openspiel_bot(
    agent: AgentLike, *, seed: int | None = None, oracle: Truth | None = None, **settings: Unpack[AgentSettings]
) -> Any:
    """A `pyspiel.Bot` for OpenSpiel's `connect_four`, in either seat.

    Args:
        agent: Anything that `load_agent` takes.
        seed: Fixes any chance in its choices.
        oracle: As in `load_agent`.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded.
        InputError: If OpenSpiel is not installed.
    """
    pyspiel = require_extra("pyspiel", "envs", "an OpenSpiel bot")
    player = load_agent(agent, oracle, **settings)
    game = game_for(player.board)
    rng = np.random.default_rng(seed)

    class Bot(pyspiel.Bot):  # type: ignore[misc,name-defined]
        def restart_at(self, state: Any) -> None:
            """It keeps nothing between moves."""

        def step(self, state: Any) -> int:
            game.check_moves(state.history())
            (moves,) = game.format_moves(game.pad([state.history()]))
            return player.move(moves, rng)

    return Bot()
