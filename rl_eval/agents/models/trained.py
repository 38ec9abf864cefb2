"""From a checkpoint to an agent."""

from pathlib import Path

from c4oracle.rl_eval.agents.checkpoints import MISFITS, Checkpoint, damaged, under_prefix
from c4oracle.rl_eval.agents.function import CallableAgent
from c4oracle.rl_eval.agents.models.torch import TorchFunction
from c4oracle.rl_eval.agents.models.value_table import ValueTable
from c4oracle.rl_eval.agents.settings import Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError, Training
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board, game_for
from c4oracle.solver.common.checks import require_extra


def checkpoint_agent(path: Path, name: str, board: Board, wiring: Wiring) -> Agent:
    """The checkpoint says how it is wired, whatever options were given for other agents."""
    checkpoint = Checkpoint.load(path)
    facts = checkpoint.facts
    if facts["board"] != str(board):
        raise AgentError(f"{path} plays on {facts['board']}, not {board}; give --board {facts['board']}")
    if facts["model"] != "table":
        require_extra("torch", "train", "a network's checkpoint")
    try:
        agent = _model_as_agent(checkpoint, name, board, wiring)
    except MISFITS as error:
        raise damaged(path, error) from None
    agent.name = name
    agent.training = Training(
        learner=facts["learner"],
        seed=facts["seed"],
        games=facts["games"],
        minutes=facts["minutes"],
        status=facts["status"],
    )
    if "settings" in facts:
        agent.training["settings"] = facts["settings"]
    return agent


def _model_as_agent(checkpoint: Checkpoint, name: str, board: Board, wiring: Wiring) -> Agent:
    weights = under_prefix("weights", checkpoint.arrays)
    if checkpoint.facts["model"] == "table":
        return ValueTable(game_for(board), weights)
    from c4oracle.rl_eval.agents.models.networks import NETWORKS

    network = NETWORKS[checkpoint.facts["model"]](game_for(board))
    network.fill(weights)
    own_wiring = Wiring(Encoding.parse(checkpoint.facts["encoding"]), network.outputs)
    return CallableAgent(TorchFunction(network), name, board, own_wiring.with_use_of(wiring))
