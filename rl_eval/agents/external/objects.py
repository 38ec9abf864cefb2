"""Telling what kind of player a user's object is."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from c4oracle.rl_eval.agents.external.kaggle import HostedFunction, load_submission
from c4oracle.rl_eval.agents.external.worker import Source
from c4oracle.rl_eval.agents.importing import construct, resolve
from c4oracle.rl_eval.agents.models.formats import as_function, model_function
from c4oracle.rl_eval.agents.models.torch import TorchFunction, is_module
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError

_NAME_OF_A_MASK = re.compile("mask|legal|valid|avail|allowed|moves|actions", re.IGNORECASE)


def load_player(source: Source, scratch: Path) -> Agent | Callable[..., Any]:
    """Run the user's code that `source` names, in this process. An archive is unpacked in the folder `scratch`."""
    if source.kind == "submission":
        return load_submission(Path(source.text), scratch)
    if source.kind == "weights":
        return model_function(Path(source.text), source.wiring.model)
    return player_of(resolve(source.text), source.name, source.wiring)


def player_of(candidate: Any, name: str, wiring: Wiring) -> Agent | Callable[..., Any]:
    """An Agent, a Kaggle function behind its host's rules, or a function of observations. A class is constructed."""
    if inspect.isclass(candidate):
        candidate = construct(candidate, name)
    if isinstance(candidate, Agent):
        return candidate
    if is_module(candidate) and "action" in (wiring.output or ()):
        return TorchFunction(candidate)  # the names are for its `forward`, even if it is an SB3 policy
    model = as_function(candidate)
    if model is not None:
        return model
    if not callable(candidate):
        raise AgentError(f"{name} is not an agent: it is a {type(candidate).__name__}, which cannot be called")
    function: Callable[..., Any] = candidate
    if wiring.mask is None and is_kaggle_function(function):
        return HostedFunction(function)
    return function


def is_kaggle_function(function: Callable[..., Any]) -> bool:
    """Whether it takes an observation and a configuration.

    >>> is_kaggle_function(lambda obs, config: 0), is_kaggle_function(lambda boards, legal_moves: 0)
    (True, False)
    """
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return False
    positional = [each for each in parameters if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)]
    if len(positional) != 2:
        return False
    second = positional[1]
    if _NAME_OF_A_MASK.search(second.name):
        return False
    return second.default is second.empty or "conf" in second.name
