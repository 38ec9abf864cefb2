"""The program of a worker process: load a user's agent, and answer calls until told to stop or to load another."""

import contextlib
import hashlib
import inspect
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from c4oracle.rl_eval.agents.external.kaggle import HostedFunction
from c4oracle.rl_eval.agents.external.objects import load_player
from c4oracle.rl_eval.agents.external.worker import Call, Identity, Loaded, Outcome, Source
from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.importing import WorkerError, describe_exception
from c4oracle.rl_eval.agents.outputs import plain
from c4oracle.rl_eval.agents.puct import Searching, searching_as
from c4oracle.rl_eval.agents.traits import Traits, traits_of
from c4oracle.rl_eval.core.agent import Agent, AgentError, wrapper_in
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.seeding import Watch, seed_generators, watching_generators
from c4oracle.solver import InputError, SearchTimeoutError

Answerer = Callable[..., Any]
_LOADING_SEED = 0


def main() -> None:
    """The first argument is the file descriptor of the channel to the parent."""
    channel = Connection(int(sys.argv[1]))
    os.set_inheritable(channel.fileno(), False)
    with channel, contextlib.suppress(EOFError, ConnectionError):
        sys.meta_path.insert(0, _TorchSeeder())
        first_modules = set(sys.modules)
        message = channel.recv()
        while message is not None:
            _forget_users_modules(first_modules)
            try:
                answerer, loaded = _load(*message)
            except BaseException as error:
                channel.send(Outcome(error=_loading_error(error)))
                return
            channel.send(Outcome(loaded))
            while isinstance(message := channel.recv(), Call):
                channel.send(_answer(answerer, message))


def _forget_users_modules(first_modules: set[str]) -> None:
    """What one agent has left in them, such as a cache of its answers, must not reach the next."""
    libraries = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    for name in set(sys.modules) - first_modules:
        file = str(inspect.getattr_static(sys.modules[name], "__file__", ""))
        is_users = os.path.isabs(file) and file.endswith(".py") and not file.startswith(libraries)
        if is_users and not name.startswith("c4oracle."):
            del sys.modules[name]


class _TorchSeeder(MetaPathFinder):
    """Seeds PyTorch when the agent imports it. Importing it beforehand would cost other agents seconds."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec is None:
            return None
        loader: Any = spec.loader
        run_module = loader.exec_module

        def run_and_seed(module: ModuleType) -> None:
            run_module(module)
            module.manual_seed(_LOADING_SEED)

        loader.exec_module = run_and_seed
        return spec


def _loading_error(error: BaseException) -> Exception:
    if isinstance(error, InputError):
        return AgentError(str(error)) if isinstance(error, AgentError) else InputError(str(error))
    return WorkerError(f"it raised {describe_exception(error)}")


def _answer(answerer: Answerer, call: Call) -> Outcome:
    seed_generators(call.seed)
    try:
        with watching_generators() if call.is_watched else contextlib.nullcontext(Watch()) as watch:
            value = answerer(*call.arguments)
    except SearchTimeoutError as error:
        return Outcome(error=SearchTimeoutError(str(error)))
    except BaseException as error:
        return Outcome(error=WorkerError(f"it raised {describe_exception(error)}"))
    return Outcome(value, has_drawn=watch.has_drawn)


def _load(source: Source, scratch: Path) -> tuple[Answerer, Loaded]:
    """Whatever an agent draws as it loads, such as untrained weights, is the same in every worker and every run."""
    sys.argv = [source.text]
    seed_generators(_LOADING_SEED)
    digests = tuple(_digest(path) for path in _named_files(source) if path.is_file())
    player = load_player(source, scratch)
    identity = None
    if isinstance(player, Agent):
        identity = Identity(player.name, player.board, player.training, wiring=None, sees_history=player.sees_history)
        if not isinstance(player, CallableAgent) or not _is_only_a_function(player):
            player = searching_as(player, source.wiring)
            if search := wrapper_in(player, Searching):
                identity = replace(identity, simulations=search.simulations, exploration=search.exploration)
            return partial(_reply, player), Loaded(False, identity, (), digests, Traits())
        identity = replace(identity, wiring=replace(player.wiring, model=None, output=player.reader.names))
        player = player.function
    if isinstance(player, HostedFunction):
        return player, Loaded(True, identity, player.notes, digests, Traits())
    return partial(_plain_outputs, player), Loaded(False, identity, (), digests, traits_of(player))


def _is_only_a_function(agent: CallableAgent) -> bool:
    """Whether its function and its wiring say all there is to it, as for what `load_agent` makes."""
    return type(agent).__module__.startswith("c4oracle.")


def _named_files(source: Source) -> list[Path]:
    if source.kind == "submission":
        return [Path(source.text)]
    if source.kind == "weights":
        return [Path(source.text), _file_of(source.wiring.model)]
    return [_file_of(source.text)]


def _file_of(object_name: str) -> Path:
    return Path(object_name.rpartition(":")[0]).expanduser()


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain_outputs(function: Answerer, *arguments: Any) -> Any:
    return plain(function(*arguments))


def _reply(agent: Agent, games: Games, rng: np.random.Generator) -> tuple[Any, Any]:
    """The parent's generator is to go on from where this copy of it stops."""
    reply = agent.reply(games, rng)
    return plain(vars(reply)), rng.bit_generator.state
