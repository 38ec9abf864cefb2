"""From an AGENT argument to an Agent. See docs/agents.md."""

import atexit
import copy
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents import checkpoints
from c4oracle.rl_eval.agents.builtin_names import built_in_agent, is_built_in
from c4oracle.rl_eval.agents.external import engine
from c4oracle.rl_eval.agents.external.kaggle import HostedFunction, KaggleAgent, is_archive
from c4oracle.rl_eval.agents.external.objects import load_player, player_of
from c4oracle.rl_eval.agents.external.python import WorkerAgent, agent_in_workers
from c4oracle.rl_eval.agents.external.worker import Source
from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.importing import is_live, resolve
from c4oracle.rl_eval.agents.models.formats import MODEL_SUFFIXES, holds_only_weights, is_model_file, model_function
from c4oracle.rl_eval.agents.models.onnx import onnx_agent
from c4oracle.rl_eval.agents.models.trained import checkpoint_agent
from c4oracle.rl_eval.agents.names import (
    AgentLike,
    board_of,
    model_files,
    name_of,
    split_settings,
)
from c4oracle.rl_eval.agents.puct import Searching, can_guide_a_search, searching_as
from c4oracle.rl_eval.agents.settings import PLAYING_SETTINGS, WIRING_SETTINGS, AgentSettings, Wiring
from c4oracle.rl_eval.agents.wiring.auto import with_found_wiring
from c4oracle.rl_eval.agents.wrappers import with_adjustments, with_temperature
from c4oracle.rl_eval.core.agent import Agent, AgentError, wrapper_in
from c4oracle.rl_eval.core.seeding import keeping_generators
from c4oracle.solver import Board, Truth
from c4oracle.solver.common.checks import named_keywords
from c4oracle.solver.common.text import quoted

_LFS_POINTER = b"version https://git-lfs"
_USES = {
    "simulations": "only a network or function can guide a search",
    "exploration": "it is for a tree search, which --simulations puts on top",
    "move_time": "it is for Kaggle agents and engines",
    "model": "it is for files of PyTorch weights",
}
_WIRING_USE = "it is for a function or model that is not yet loaded, and whose input and outputs are not fixed"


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
        agent: A built-in's name, a callable, a live model, `file.py:name`, `module:name`, a Kaggle
            `file.py` or `file.tar.gz`, `exec:command`, a model file or a folder of them.
            Text may carry its own settings: `net.onnx+encoding=planes`.
            Python code that is named by text runs in processes of its own, unless its module is already
            imported. They stop on `close()`, or when the Agent is collected.
            An Agent takes a new `name` and the settings from `temperature` on, and is itself left as it was.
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
        model: For a file of weights: the PyTorch module or class that it fits, or `"file.py:name"`.
        temperature: Draw its moves from the softmax of its preferences.
        simulations: Put a tree search of this size on top of a network or function.
        exploration: That search's constant, c_puct. The default is 2.
        guard: Allow only the moves that a search of this many plies likes best.
        mirror: Average its outputs with those for the mirror image; without gravity, for every turn and flip.
        calibrate: A scale and an offset for its value, such as `(0.8, -0.1)`.

    Raises:
        AgentError: If it cannot be loaded, is for another board, or has no use for a setting.
        InputError: For a bad setting.

    >>> load_agent("lookahead:2").move("12121")
    0
    """
    return load_agents([agent], truth_for(oracle, [agent]), settings)[0]


def load_agents(agents: Sequence[AgentLike], truth: Truth, settings: AgentSettings) -> list[Agent]:
    """Each with those of the settings that it can take. Raises AgentError for a setting that none can."""
    refuse_shared_name(settings, len(agents))
    loader = Loader(truth, settings)
    loaded = [loader.load(agent) for agent in agents]
    loader.refuse_unused([agent.name for agent in loaded])
    return loaded


def refuse_shared_name(settings: AgentSettings, agent_count: int) -> None:
    """A result could not tell its agents apart."""
    if settings.get("name") and agent_count > 1:
        raise AgentError(f"--name cannot stand for {agent_count:,} agents; name each as AGENT+name=NAME")


class Loader:
    """Loads agents that share some settings, and keeps count of the settings that none has taken."""

    def __init__(self, truth: Truth, settings: AgentSettings) -> None:
        self._truth = truth
        self._settings = settings
        self.unused = set(Wiring.of(settings).stated)

    def load(self, agent: AgentLike) -> Agent:
        """The settings in its own text must all apply to it."""
        source, own_settings = split_settings(str(agent)) if isinstance(agent, str | os.PathLike) else (agent, {})
        wiring = Wiring.of({**self._settings, **own_settings})
        name = own_settings.get("name") or self._settings.get("name")
        with keeping_generators():
            plain = _plain_agent(source, name or name_of(agent), self._truth, wiring)
            taken = {setting for setting in wiring.stated if _takes(plain, wiring, setting)}
            _refuse(own_settings.keys() & (wiring.stated - taken), [plain.name])
            self.unused -= taken | own_settings.keys()
            wired = plain if plain is agent else with_found_wiring(plain, self._truth)
        loaded = _as_it_plays(wired, wiring, self._truth)
        shared = {setting: value for setting, value in self._settings.items() if setting in taken}
        name = name or _with_options(plain.name, wiring, taken - own_settings.keys())
        return _named(loaded, name, _argument(source, own_settings, shared))

    def refuse_unused(self, names: Sequence[str]) -> None:
        """`names` are those of the agents."""
        _refuse(self.unused, names)


def _takes(agent: Agent, wiring: Wiring, setting: str) -> bool:
    core = agent.core
    if setting in WIRING_SETTINGS:
        return isinstance(core, CallableAgent) and core.follows(wiring, setting)
    if setting == "simulations" and wiring.simulations:
        return core.simulations == wiring.simulations if isinstance(core, WorkerAgent) else can_guide_a_search(core)
    if setting == "exploration" and isinstance(core, WorkerAgent):
        return core.exploration == wiring.exploration
    if setting == "exploration":
        return wrapper_in(searching_as(agent, wiring), Searching) is not None
    return True


def _refuse(settings: Collection[str], names: Sequence[str]) -> None:
    if not settings:
        return
    setting = min(settings)
    who = f"{names[0]} cannot" if len(names) == 1 else "no agent here can"
    raise AgentError(f"{who} take the setting --{setting.replace('_', '-')}: {_USES.get(setting, _WIRING_USE)}")


def _as_it_plays(agent: Agent, wiring: Wiring, truth: Truth) -> Agent:
    agent = searching_as(agent, wiring)
    if "temperature" in wiring.given:
        agent = with_temperature(agent, wiring.temperature)
    return with_adjustments(agent, wiring, truth)


def _with_options(name: str, wiring: Wiring, settings: Collection[str]) -> str:
    """A name with those of the settings that change an agent's play, in the place of any that it has."""
    for setting in set(PLAYING_SETTINGS) & set(settings):
        name = re.sub(rf"\+{setting}=[^+]*", "", name)
    options = [
        f"{each}={value:g}"
        for each in ("simulations", "exploration", "temperature")
        if (value := getattr(wiring, each))
    ]
    options += wiring.adjustments.options()
    return "+".join([name, *(option for option in options if option.partition("=")[0] in settings)])


def _argument(source: AgentLike, own: Mapping[str, Any], shared: Mapping[str, Any]) -> str:
    """The text that says all this, if there is one."""
    text, earlier = split_settings(source.argument) if isinstance(source, Agent) else (source, {})
    settings = {**earlier, **shared, **own}
    if not (text and isinstance(text, str) and isinstance(settings.get("model", ""), str)):
        return ""
    return text + "".join(f"+{name}={_as_typed(settings[name])}" for name in sorted(settings.keys() - {"name"}))


def _as_typed(value: Any) -> str:
    if isinstance(value, tuple | list):
        return ",".join(map(_as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _named(agent: Agent, name: str, argument: str) -> Agent:
    """The agent may be the caller's, which is left as it was."""
    if (agent.name, agent.argument) != (name, argument):
        agent = copy.copy(agent)
        agent.name = name
        agent.argument = argument
    return agent


def _plain_agent(source: AgentLike, name: str, truth: Truth, wiring: Wiring) -> Agent:
    """With no search, temperature or remedy on top, unless it comes with its own."""
    if isinstance(source, Agent):
        return _on_board(source, truth.board)
    without_model = replace(wiring, model=None)  # it is only for a file of weights
    if isinstance(source, str):
        return _from_text(source, name, truth, without_model, wiring.model)
    return _from_object(source, name, truth.board, without_model)


def _on_board(agent: Agent, board: Board) -> Agent:
    if agent.board != board:
        raise AgentError(f"{agent.name} plays on {agent.board}, not {board}")
    return agent


def _from_text(text: str, name: str, truth: Truth, wiring: Wiring, model: Any) -> Agent:
    if is_built_in(text):
        agent = built_in_agent(text, truth, wiring)
        agent.name = name
        return agent
    if text.startswith(engine.PREFIX):
        return engine.engine_agent(text.removeprefix(engine.PREFIX), name, truth.board, wiring, truth.threads)
    path = Path(text).expanduser()
    if path.is_dir():
        path = model_files(path)[-1]
    is_agent_file = path.suffix.lower() in MODEL_SUFFIXES or _is_submission(path) or is_model_file(path)
    if is_agent_file and path.is_file():
        return _from_file(path, name, truth, wiring, model)
    if _names_an_object(text):
        if is_live(text):
            return _from_object(resolve(text), name, truth.board, wiring)
        return _in_workers(Source("object", text, name, wiring), truth)
    if is_agent_file:
        raise AgentError(f"there is no file {text}")
    raise AgentError(
        f"no agent {quoted(text)}. Give random, centre, lookahead:D, mcts:N, perfect, alphazero:G, reference,"
        f" FILE.py:NAME, MODULE:NAME, {engine.PREFIX}COMMAND, a Kaggle FILE.py or FILE.tar.gz,"
        f" or a model file ({', '.join(MODEL_SUFFIXES)})"
    )


def _is_submission(path: Path) -> bool:
    return path.suffix == ".py" or is_archive(path)


def _names_an_object(text: str) -> bool:
    _, colon, attribute = text.rpartition(":")
    return bool(colon) and "/" not in attribute


def _from_file(path: Path, name: str, truth: Truth, wiring: Wiring, model: Any) -> Agent:
    with path.open("rb") as file:
        if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise AgentError(f"{path} is only a Git LFS pointer; get the real file with `git lfs pull`")
    if _is_submission(path):
        return _in_workers(Source("submission", str(path), name, wiring), truth)
    if path.suffix.lower() == checkpoints.SUFFIX:
        return checkpoint_agent(path, name, truth.board, wiring)
    if path.suffix.lower() == ".onnx":
        return onnx_agent(path, name, truth.board, wiring, truth.threads)
    if holds_only_weights(path):
        wiring = replace(wiring, model=model)
    if isinstance(wiring.model, str) and not is_live(wiring.model):
        return _in_workers(Source("weights", str(path), name, wiring), truth)
    return CallableAgent(model_function(path, wiring.model), name, truth.board, wiring)


def _in_workers(source: Source, truth: Truth) -> Agent:
    if sys.platform == "win32":  # a worker needs process groups and inherited sockets
        return _in_this_process(source, truth.board)
    return _on_board(agent_in_workers(source, truth.board, truth.threads), truth.board)


def _in_this_process(source: Source, board: Board) -> Agent:
    scratch = Path(tempfile.mkdtemp(prefix="c4oracle-agent-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return _from_player(load_player(source, scratch), source.name, board, source.wiring)


def _from_object(candidate: Any, name: str, board: Board, wiring: Wiring) -> Agent:
    return _from_player(player_of(candidate, name, wiring), name, board, wiring)


def _from_player(player: Agent | Callable[..., Any], name: str, board: Board, wiring: Wiring) -> Agent:
    if isinstance(player, Agent):
        return _on_board(player, board)
    if not isinstance(player, HostedFunction):
        return CallableAgent(player, name, board, wiring)
    agent = KaggleAgent(player, name, board, wiring)
    agent.notes += player.notes
    return agent
