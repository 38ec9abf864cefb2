"""From a name such as `lookahead:4` or `alphazero:2` to an agent that needs no file."""

import os
import re
from pathlib import Path

from c4oracle.rl_eval.agents.models.onnx import onnx_agent
from c4oracle.rl_eval.agents.opponents import (
    MAX_SIMULATIONS,
    TIES,
    Centre,
    Lookahead,
    Mcts,
    Perfect,
)
from c4oracle.rl_eval.agents.settings import Wiring, read_temperature
from c4oracle.rl_eval.agents.wrappers import with_temperature
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.solver import Truth
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.checks import number, one_of, whole_number
from c4oracle.solver.common.text import quoted

GENERATIONS = 4
REFERENCE = "reference"
INSTEAD_OF_PERFECT = "mcts:5000+guard=4"
"""A person's opponent where the opening is out of reach."""
_CENTRE = ("centre", "center")
FOLDER_MAY_HIDE = (*_CENTRE, REFERENCE)
_WITH_AMOUNT = ("lookahead", "mcts", "alphazero")


def is_built_in(text: str) -> bool:
    """A user's folder may be called `alphazero`, and their folder or module `centre` or `reference`."""
    kind, colon, options = text.partition(":")
    if kind in FOLDER_MAY_HIDE:
        names_no_function = "=" in options or options.isdigit()
        return names_no_function if colon else not os.path.isdir(text)
    if kind in _WITH_AMOUNT:
        return bool(colon) or not os.path.isdir(text)
    return kind in ("random", "perfect")


def built_in_agent(text: str, truth: Truth, wiring: Wiring) -> Agent:
    """From `KIND`, `KIND:AMOUNT` or either with `OPTION=VALUE` parts after commas."""
    kind, *parts = re.split("[:,]", text)
    amounts = [part for part in parts if "=" not in part]
    options = dict(part.split("=", 1) for part in parts if "=" in part)
    if len(amounts) != (1 if kind in _WITH_AMOUNT else 0):
        raise AgentError(
            f"no agent {quoted(text)}: write random, centre, lookahead:3, mcts:200, alphazero:4, reference"
            " or perfect:epsilon=0.1"
        )
    known_options = ("temperature", "epsilon", "ties") if kind == "perfect" else ("temperature",)
    for option in options:
        one_of(f"option of {kind}", option, known_options)

    agent: Agent
    if kind == "random":
        agent = Lookahead(truth, 0)
    elif kind in _CENTRE:
        agent = Centre(truth.board)
    elif kind == "lookahead":
        agent = Lookahead(truth, whole_number("depth", amounts[0], 0, 1_000_000))
    elif kind == "mcts":
        agent = Mcts(truth.board, whole_number("simulations", amounts[0], 1, MAX_SIMULATIONS), truth.threads)
    elif kind == "perfect":
        ties = one_of("tie rule", options.get("ties", "random").replace("center", "centre"), TIES)
        agent = Perfect(truth, ties, number("epsilon", options.get("epsilon", 0), 0, 1))
    elif kind == REFERENCE:
        agent = _packaged_network(REFERENCE, text, truth, wiring)
    else:
        generation = whole_number("generation", amounts[0], 1, GENERATIONS)
        agent = _packaged_network(f"alphazero-{generation}", text, truth, wiring)
    return with_temperature(agent, read_temperature(options.get("temperature", 0)))


def _packaged_network(stem: str, name: str, truth: Truth, wiring: Wiring) -> Agent:
    if truth.board != STANDARD:
        raise AgentError(f"the packaged networks play on {STANDARD}, not {truth.board}")
    path = Path(__file__).parents[1] / "assets" / f"{stem}.onnx"
    return onnx_agent(path, name, truth.board, Wiring().with_use_of(wiring), truth.threads)
