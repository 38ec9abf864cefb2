"""Any agent as a player inside PettingZoo, OpenSpiel or Kaggle."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike, board_of
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.solver import Board, InputError, Position, Truth, game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.checks import named_keywords, require_extra

_TICTACTOE = Board.parse("tictactoe")


class _Guest:
    """An agent that follows its host's board: it is loaded again for each size that it meets."""

    def __init__(self, agent: AgentLike, seed: int | None, oracle: Truth | None, settings: AgentSettings) -> None:
        self._agent = agent
        self._settings = settings
        self._rng = np.random.default_rng(seed)
        self._has_oracle = oracle is not None
        self._first = load_agent(agent, oracle, **settings)
        self._players = {self._first.board: self._first}

    def move(self, board: Board, position: Position | str) -> int:
        return self._player_on(board).move(position, self._rng)

    def _player_on(self, board: Board) -> Agent:
        if board in self._players:
            return self._players[board]
        mismatch = f"the host's board is {board}, but {self._first.name} plays on {self._first.board}"
        if board_of([self._agent]):
            raise InputError(mismatch)
        if self._has_oracle:
            raise InputError(f"{mismatch}, the board of its oracle")
        self._players[board] = load_agent(self._agent, truth_for(None, board=board), **self._settings)
        return self._players[board]


def _openspiel_board(host: Any) -> Board:
    name = host.get_type().short_name
    parameters = host.get_parameters()
    if name == "tic_tac_toe":
        return _TICTACTOE
    if name == "mnk":
        return Board(parameters["m"], parameters["n"], parameters["k"], gravity=False)
    if name == "connect_four":
        _, height, width = host.observation_tensor_shape()
        return Board(width, height, parameters.get("x_in_row", STANDARD.line))
    raise InputError(f"the host plays {name}, not connect_four, tic_tac_toe or mnk")


def _openspiel_position(state: Any) -> tuple[Board, Position | str]:
    """Its board, and its moves if they are all known. A state that was set up from a board lacks the earlier ones."""
    board = _openspiel_board(state.get_game())
    marks = np.array([list(row) for row in str(state).split()])
    first_players_view = (marks == "x").astype(np.int8) - (marks == "o")
    position = Position.from_array(-first_players_view if state.current_player() == 1 else first_players_view, board)
    if len(state.history()) != position.ply:
        return position.board, position
    game = game_for(position.board)
    (moves,) = game.format_moves(game.pad([state.history()]))
    return position.board, moves


@named_keywords
def pettingzoo_policy(
    agent: AgentLike, *, seed: int | None = None, oracle: Truth | None = None, **settings: Unpack[AgentSettings]
) -> Callable[[Any], int]:
    """A function from an observation of PettingZoo's `connect_four_v3` or `tictactoe_v3` to an action.

    Args:
        agent: Anything that `load_agent` takes.
        seed: Fixes any chance in its choices.
        oracle: As in `load_agent`. It fixes the board; without one, the agent follows the host's.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded.

    >>> pettingzoo_policy("perfect")(np.zeros((6, 7, 2)))
    3
    """
    guest = _Guest(agent, seed, oracle, settings)

    def policy(observation: Any) -> int:
        planes = np.asarray(observation["observation"] if isinstance(observation, dict) else observation, np.int8)
        is_tictactoe = planes.shape[:2] == (_TICTACTOE.height, _TICTACTOE.width)
        position = Position.from_array(planes[..., 0] - planes[..., 1], _TICTACTOE if is_tictactoe else None)
        return guest.move(position.board, position)

    return policy


@named_keywords
def kaggle_agent(
    agent: AgentLike, *, seed: int | None = None, oracle: Truth | None = None, **settings: Unpack[AgentSettings]
) -> Callable[[Any, Any], int]:
    """A function `agent(observation, configuration)` for Kaggle's ConnectX, with its rows, columns and `inarow`.

    Args:
        agent: Anything that `load_agent` takes.
        seed: Fixes any chance in its choices.
        oracle: As in `load_agent`. It fixes the board; without one, the agent follows the host's.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded.

    >>> kaggle_agent("perfect")({"board": [0] * 42, "mark": 1}, {"rows": 6, "columns": 7})
    3
    """
    guest = _Guest(agent, seed, oracle, settings)

    def act(observation: Any, configuration: Any) -> int:
        board = Board(configuration["columns"], configuration["rows"], configuration.get("inarow", STANDARD.line))
        marks = np.reshape(observation["board"], (board.height, board.width))
        cells = np.where(marks == observation["mark"], 1, -np.sign(marks))
        position = Position.from_array(cells, board)
        return guest.move(position.board, position)

    return act


@named_keywords
def openspiel_bot(
    agent: AgentLike, *, seed: int | None = None, oracle: Truth | None = None, **settings: Unpack[AgentSettings]
) -> Any:
    """A `pyspiel.Bot` for OpenSpiel's `connect_four`, `tic_tac_toe` or `mnk`, in either seat.

    Args:
        agent: Anything that `load_agent` takes.
        seed: Fixes any chance in its choices.
        oracle: As in `load_agent`. It fixes the board; without one, the agent follows the host's.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded.
        InputError: If OpenSpiel is not installed.
    """
    pyspiel = require_extra("pyspiel", "envs", "an OpenSpiel bot")
    guest = _Guest(agent, seed, oracle, settings)

    class Bot(pyspiel.Bot):  # type: ignore[misc,name-defined]
        def restart_at(self, state: Any) -> None:
            """It keeps nothing between moves."""

        def step(self, state: Any) -> int:
            return guest.move(*_openspiel_position(state))

    return Bot()
