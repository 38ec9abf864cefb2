"""From an AGENT argument to an Agent. See docs/agents.md."""

import contextlib
import copy
import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents import models
from c4oracle.rl_eval.agents.callables import CallableAgent, KaggleAgent, describe_exception, takes_two_arguments
from c4oracle.rl_eval.agents.mcts import MAX_SIMULATIONS, Mcts
from c4oracle.rl_eval.agents.opponents import TIES, Lookahead, Perfect
from c4oracle.rl_eval.agents.puct import Searching
from c4oracle.rl_eval.agents.tempered import Tempered
from c4oracle.rl_eval.agents.trained import checkpoint_agent
from c4oracle.rl_eval.agents.wiring import SETTINGS, Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.rl_eval.learning import checkpoints
from c4oracle.solver import Board, Solver
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.checks import number, one_of
from c4oracle.solver.common.text import quoted

AgentLike = Any
"""An Agent, a callable, a PyTorch module, a path, or the text of an AGENT argument."""

BUILT_IN = ("random", "lookahead", "mcts", "perfect", "alphazero")
GENERATIONS = 4
_STATE_DICTS = (".pt", ".pth", ".ckpt", ".tar")
MODEL_FILES = (checkpoints.SUFFIX, ".onnx", *_STATE_DICTS)
_SETTING = re.compile(r"\+(" + "|".join(name.replace("_", "[-_]") for name in SETTINGS) + ")=")


def load_agent(agent: AgentLike, oracle: Solver | None = None, *, name: str | None = None, **settings: Any) -> Agent:
    """An Agent from a built-in's name, a callable, a PyTorch module, `file.py:name`, `module:name` or a model file.

    It plays on the board of `oracle`, which the built-ins also search with. The settings are
    `encoding`, `output`, `value_range`, `value_side`, `clip`, `batch_size`, `single`, `model`,
    `temperature` and `simulations`. Text may carry its own, as in `net.onnx+encoding=planes`. Raises AgentError.
    """
    if isinstance(agent, Agent):
        if oracle is not None and agent.board != oracle.board:
            raise AgentError(f"{agent.name} plays on {agent.board}, not {oracle.board}")
        return agent
    oracle = oracle or Oracle(board=board_of([agent]))
    if isinstance(agent, str | os.PathLike):
        name = name or str(agent)
        source, *pairs = _SETTING.split(str(agent))
        own = {key.replace("-", "_"): value for key, value in zip(pairs[::2], pairs[1::2], strict=True)}
        wiring = Wiring.of(settings | own)
        loaded = _from_text(source, name, oracle, wiring)
    else:
        wiring = Wiring.of(settings)
        loaded = _from_object(agent, name or getattr(agent, "__name__", type(agent).__name__), oracle, wiring)
    return with_temperature(_with_search(loaded, wiring.simulations), wiring.temperature)


def _with_search(agent: Agent, simulations: int) -> Agent:
    """Only a network or function can guide a search; the option passes over its opponents."""
    if not simulations or not isinstance(agent.core, CallableAgent):
        return agent
    searching = Searching(agent.core, simulations)
    searching.name = agent.name
    return with_temperature(searching, agent.temperature if isinstance(agent, Tempered) else 0)


def with_temperature(agent: Agent, temperature: float) -> Agent:
    if not temperature:
        return agent
    if isinstance(agent, Perfect):
        weakened = Perfect(agent.solver, agent.ties, agent.epsilon, temperature)
        weakened.name = agent.name
        return weakened
    return Tempered(agent.inner if isinstance(agent, Tempered) else agent, temperature)


def _source(agent: AgentLike) -> Path | None:
    """The file or folder that an agent names, if any."""
    text = _SETTING.split(str(agent))[0] if isinstance(agent, str | os.PathLike) else ""
    return None if not text or is_built_in(text) or not os.path.exists(text) else Path(text)


def _model_files(folder: Path) -> list[Path]:
    """In the order of the numbers in their names. Checkpoints stand for their exports too."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in MODEL_FILES]
    if not files:
        raise AgentError(f"the folder {folder} holds no model file ({', '.join(MODEL_FILES)})")
    files = [path for path in files if path.suffix != ".onnx" or path.with_suffix(checkpoints.SUFFIX) not in files]
    return sorted(files, key=lambda path: re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name))


def expand(agents: list[AgentLike]) -> list[AgentLike]:
    """Replace each folder by its model files."""
    found = []
    for agent in agents:
        if (source := _source(agent)) and source.is_dir():
            settings = str(agent).removeprefix(_SETTING.split(str(agent))[0])
            found += [f"{path}{settings}" for path in _model_files(source)]
        else:
            found.append(agent)
    return found


def board_of(agents: Sequence[AgentLike]) -> Board | None:
    """The board of the first agent that is made for one."""
    for agent in agents:
        if isinstance(agent, Agent):
            return agent.board
        if path := _source(agent):
            path = _model_files(path)[-1] if path.is_dir() else path
            if path.suffix.lower() == checkpoints.SUFFIX:
                return checkpoints.board_in(path)
            if path.suffix.lower() == ".onnx" and (board := models.onnx_board(path)):
                return Board.parse(board)
    return None


def is_built_in(text: str) -> bool:
    """A bare `alphazero` names no built-in, so it may be a folder."""
    return text.partition(":")[0] in BUILT_IN and (
        ":" in text or text in ("random", "perfect") or not os.path.isdir(text)
    )


def _from_text(text: str, name: str, oracle: Solver, wiring: Wiring) -> Agent:
    path = Path(text).expanduser()
    if is_built_in(text):
        agent = _built_in(text, oracle, wiring)
        agent.name = name
        return agent
    if path.is_dir():
        path = _model_files(path)[-1]
    if path.suffix.lower() in (*MODEL_FILES, ".py") and not path.is_file():
        raise AgentError(f"there is no file {text}")
    if path.suffix.lower() == checkpoints.SUFFIX:
        return checkpoint_agent(path, name, oracle.board, wiring)
    if path.suffix.lower() == ".onnx":
        return _from_onnx(path, name, oracle, wiring)
    if path.suffix.lower() in _STATE_DICTS:
        return _from_object(_with_weights(path, wiring.model), name, oracle, wiring)
    if path.suffix == ".py":
        return KaggleAgent(_last_function(path), name, oracle.board, wiring)
    if ":" not in text:
        raise AgentError(
            f"no agent {quoted(text)}. Give random, lookahead:D, mcts:N, perfect, alphazero:G, FILE.py:NAME,"
            f" MODULE:NAME, a Kaggle FILE.py, or a model file ({', '.join(MODEL_FILES)})"
        )
    return _from_object(_resolve(text), name, oracle, wiring)


def _from_onnx(path: Path, name: str, oracle: Solver, wiring: Wiring) -> Agent:
    function, wiring = models.onnx_function(path, oracle.board, wiring, oracle.threads)
    return CallableAgent(function, name, oracle.board, wiring)


def _built_in(text: str, oracle: Solver, wiring: Wiring) -> Agent:
    kind, *parts = re.split("[:,]", text)
    amounts = [part for part in parts if "=" not in part]
    options = dict(part.split("=", 1) for part in parts if "=" in part)
    if len(amounts) != (kind in ("lookahead", "mcts", "alphazero")):
        raise AgentError(
            f"no agent {quoted(text)}: write random, lookahead:3, mcts:200, alphazero:4, perfect or perfect:epsilon=0.1"
        )
    for option in options:
        one_of(
            f"option of {kind}", option, ("temperature", "epsilon", "ties") if kind == "perfect" else ("temperature",)
        )
    agent: Agent
    if kind == "perfect":
        ties = one_of("tie rule", options.get("ties", "random").replace("center", "centre"), TIES)
        agent = Perfect(oracle, ties, number("epsilon", options.get("epsilon", 0), 0, 1))
    elif kind == "alphazero":
        path = Path(__file__).with_name(f"alphazero-{number('generation', amounts[0], 1, GENERATIONS, True):.0f}.onnx")
        if oracle.board != STANDARD:
            raise AgentError(f"the packaged networks play on {STANDARD}, not {oracle.board}")
        agent = _from_onnx(path, text, oracle, Wiring().with_use_of(wiring))
    elif kind == "mcts":
        agent = Mcts(oracle.board, int(number("simulations", amounts[0], 1, MAX_SIMULATIONS, True)), oracle.threads)
    else:
        agent = Lookahead(oracle, int(number("depth", amounts[0], 0, 1_000_000, True)) if amounts else 0)
    return with_temperature(agent, number("temperature", options.get("temperature", 0), 0, 1e6))


def _from_object(thing: Any, name: str, oracle: Solver, wiring: Wiring) -> Agent:
    if isinstance(thing, Agent):
        return load_agent(thing, oracle)
    if inspect.isclass(thing):
        thing = _make(thing, name)
    if models.is_module(thing):
        return CallableAgent(models.TorchFunction(thing), name, oracle.board, wiring)
    if not callable(thing):
        raise AgentError(f"{name} is not an agent: it is a {type(thing).__name__}, which cannot be called")
    return (KaggleAgent if takes_two_arguments(thing) else CallableAgent)(thing, name, oracle.board, wiring)


def _make(factory: Any, name: str) -> Any:
    try:
        return factory()
    except Exception as error:
        raise AgentError(f"calling {name} with no arguments raised {describe_exception(error)}") from error


def _with_weights(path: Path, model: Any) -> Any:
    if model is None:
        raise AgentError(
            f"{path} holds weights but no architecture: name the module or its class with --model FILE.py:NAME"
        )
    found = _resolve(model) if isinstance(model, str) else model
    module = copy.deepcopy(found) if models.is_module(found) else _make(found, str(model))
    if not models.is_module(module):
        raise AgentError(f"the model {quoted(model)} is not a PyTorch module")
    models.load_weights(module, path)
    return module


def _resolve(text: str) -> Any:
    source, _, names = text.rpartition(":")
    found: Any = _import(source)
    for name in names.split("."):
        if not hasattr(found, name):
            known = [key for key, value in vars(found).items() if callable(value) and not key.startswith("_")]
            raise AgentError(f"{source} has no {quoted(name)}; it has {', '.join(known[-12:]) or 'nothing callable'}")
        found = getattr(found, name)
    return found


def _last_function(path: Path) -> Any:
    """Kaggle runs the last function of a submission; one called `agent` is taken first."""
    module = _import(str(path))
    own = [f for f in vars(module).values() if inspect.isfunction(f) and f.__module__ == module.__name__]
    if not own and not callable(getattr(module, "agent", None)):
        raise AgentError(f"{path} defines no function; name the agent in it as {path}:NAME")
    return getattr(module, "agent", None) or own[-1]


def _import(source: str) -> ModuleType:
    """Import a file or a module as `python` would: with its folder, or the current one, on the path."""
    path = Path(source).expanduser().resolve()
    is_file = source.endswith(".py")
    if is_file and not path.is_file():
        raise AgentError(f"there is no file {source}")
    folder = str(path.parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            if not is_file:
                return importlib.import_module(source)
            spec = importlib.util.spec_from_file_location(f"_c4oracle_agent_{len(sys.modules)}_{path.stem}", path)
            assert spec is not None and spec.loader is not None
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return module
    except (Exception, SystemExit) as error:
        raise AgentError(f"importing {source} raised {describe_exception(error)}") from error
