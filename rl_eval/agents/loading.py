"""From an AGENT argument to an Agent. See docs/agents.md."""

import inspect
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents import checkpoints
from c4oracle.rl_eval.agents.adjusted import with_adjustments
from c4oracle.rl_eval.agents.auto import with_found_wiring
from c4oracle.rl_eval.agents.built_in import built_in_agent, is_built_in
from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.importing import construct, resolve
from c4oracle.rl_eval.agents.kaggle import KaggleAgent, is_kaggle_function, submitted_function
from c4oracle.rl_eval.agents.names import (
    MODEL_SUFFIXES,
    STATE_DICT_SUFFIXES,
    AgentLike,
    board_of,
    model_files,
    split_settings,
)
from c4oracle.rl_eval.agents.onnx_models import onnx_agent
from c4oracle.rl_eval.agents.puct import with_search
from c4oracle.rl_eval.agents.tempered import with_temperature
from c4oracle.rl_eval.agents.torch_models import TorchFunction, is_module, module_with_weights
from c4oracle.rl_eval.agents.trained import checkpoint_agent
from c4oracle.rl_eval.agents.wiring import Adjustments, AgentSettings, Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.solver import Board, Truth
from c4oracle.solver.common.checks import named_keywords
from c4oracle.solver.common.text import quoted


def truth_for(
    oracle: Truth | None,
    agents: Iterable[AgentLike] = (),
    *,
    board: Board | str | None = None,
    threads: int | None = None,
) -> Truth:
    """The oracle that the caller gave; or else the default one, on `board` or the board that the agents are for."""
    return oracle or Oracle(board=board or board_of(agents), threads=threads)


@named_keywords
def load_agent(agent: AgentLike, oracle: Truth | None = None, **settings: Unpack[AgentSettings]) -> Agent:
    """Make an Agent of anything that can play. Every function that takes an agent takes these settings too.

    Args:
        agent: A built-in's name, a callable, a PyTorch module, `file.py:name`, `module:name`, a model
            file or a folder of them. Text may carry its own settings: `net.onnx+encoding=planes`.
            An Agent is returned as it is, but for `guard`, `mirror` and `calibrate`.
        oracle: Sets the board, and is what the built-ins search with. The default is an `Oracle` on
            the agent's own board, or on 7x6.
        name: What results call it.
        encoding: Its input. `"auto"` finds its wiring. The default is the model file's own; or
            `"canonical"` if that fits; or else `"auto"`.
        output: Its outputs in order, such as `"logits,value"`. By default their keys or shapes tell.
        value_range: What a loss and a win are worth to it. The default is `(-1, 1)`.
        value_side: Whose value it gives: `"mover"` (default), `"opponent"`, `"first"` or `"second"`.
        clip: Clip a value that is out of range, instead of refusing it.
        batch_size: The observations in each call. The default is 1,024.
        single: It takes one observation, with no batch axis.
        mask: It takes the legal moves as a second input, of this type: `"bool"` or `"float32"`.
        move_time: The seconds that a Kaggle agent or an engine has for a move.
        model: For a state dict: the PyTorch module or class that it fits, or `"file.py:name"`.
        temperature: Draw its moves from the softmax of its preferences.
        simulations: Put a tree search of this size on top of a network or function.
        guard: Allow only the moves that a search of this many plies likes best.
        mirror: Average its outputs with those for the mirror image.
        calibrate: A scale and an offset for its value, such as `(0.8, -0.1)`.

    Raises:
        AgentError: If it cannot be loaded, or is for another board.
        InputError: For a bad setting.

    >>> load_agent("lookahead:2").move("12121")
    0
    """
    if isinstance(agent, Agent):
        _on_board(agent, agent.board if oracle is None else oracle.board)
        adjustments = Wiring.of(settings).adjustments
        return (
            agent if adjustments == Adjustments() else with_adjustments(agent, adjustments, truth_for(oracle, [agent]))
        )
    truth = truth_for(oracle, [agent])
    name = settings.get("name")
    if isinstance(agent, str | os.PathLike):
        source, own_settings = split_settings(str(agent))
        wiring = Wiring.of({**settings, **own_settings})
        name = own_settings.get("name", name)
        for_all = Wiring.of({key: value for key, value in settings.items() if key not in own_settings}).adjustments
        loaded = _from_text(source, name or "+".join([str(agent), *for_all.options()]), truth, wiring)
    else:
        wiring = Wiring.of(settings)
        loaded = _from_object(agent, name or getattr(agent, "__name__", type(agent).__name__), truth.board, wiring)
    loaded = with_found_wiring(loaded, truth)
    loaded = with_search(loaded, wiring.simulations)
    loaded = with_temperature(loaded, wiring.temperature)
    return with_adjustments(loaded, wiring.adjustments, truth)


def _on_board(agent: Agent, board: Board) -> Agent:
    if agent.board != board:
        raise AgentError(f"{agent.name} plays on {agent.board}, not {board}")
    return agent


def _from_text(text: str, name: str, truth: Truth, wiring: Wiring) -> Agent:
    if is_built_in(text):
        agent = built_in_agent(text, truth, wiring)
        agent.name = name
        return agent
    path = Path(text).expanduser()
    if path.is_dir():
        path = model_files(path)[-1]
    suffix = path.suffix.lower()
    if suffix in (*MODEL_SUFFIXES, ".py") and not path.is_file():
        raise AgentError(f"there is no file {text}")
    if suffix == checkpoints.SUFFIX:
        return checkpoint_agent(path, name, truth.board, wiring)
    if suffix == ".onnx":
        return onnx_agent(path, name, truth.board, wiring, truth.threads)
    if suffix in STATE_DICT_SUFFIXES:
        return _from_object(module_with_weights(path, wiring.model), name, truth.board, wiring)
    if path.suffix == ".py":
        return KaggleAgent(submitted_function(path), name, truth.board, wiring)
    if ":" in text:
        return _from_object(resolve(text), name, truth.board, wiring)
    raise AgentError(
        f"no agent {quoted(text)}. Give random, centre, lookahead:D, mcts:N, perfect, alphazero:G, FILE.py:NAME,"
        f" MODULE:NAME, a Kaggle FILE.py, or a model file ({', '.join(MODEL_SUFFIXES)})"
    )


def _from_object(player: Any, name: str, board: Board, wiring: Wiring) -> Agent:
    if isinstance(player, Agent):
        return _on_board(player, board)
    if inspect.isclass(player):
        player = construct(player, name)
    if is_module(player):
        return CallableAgent(TorchFunction(player), name, board, wiring)
    if not callable(player):
        raise AgentError(f"{name} is not an agent: it is a {type(player).__name__}, which cannot be called")
    if is_kaggle_function(player):
        return KaggleAgent(player, name, board, wiring)
    return CallableAgent(player, name, board, wiring)
