"""From a checkpoint to an agent."""

from pathlib import Path

from c4oracle.rl_eval.agents.callables import CallableAgent
from c4oracle.rl_eval.agents.checkpoints import MISFITS, Checkpoint, damaged, part
from c4oracle.rl_eval.agents.models import TorchFunction
from c4oracle.rl_eval.agents.value_table import ValueTable
from c4oracle.rl_eval.agents.wiring import Wiring
from c4oracle.rl_eval.core.agent import Agent, AgentError
from c4oracle.rl_eval.core.encodings import Encoding
from c4oracle.solver import Board
from c4oracle.solver.common.checks import require_extra


def checkpoint_agent(path: Path, name: str, board: Board, wiring: Wiring) -> Agent:
    """The checkpoint says how it is wired, whatever options were given for other agents."""
    facts, arrays = Checkpoint.load(path)
    if facts["board"] != str(board):
        raise AgentError(f"{path} plays on {facts['board']}, not {board}; give --board {facts['board']}")
    if facts["model"] != "table":
        require_extra("torch", "train", "a network's checkpoint")
    agent: Agent
    try:
        if facts["model"] == "table":
            agent = ValueTable(board, part("weights", arrays))
        else:
            from c4oracle.rl_eval.agents.networks import NETWORKS

            network = NETWORKS[facts["model"]](board)
            network.fill(part("weights", arrays))
            own = Wiring(Encoding.parse(facts["encoding"]), network.outputs)
            agent = CallableAgent(TorchFunction(network), name, board, own.with_use_of(wiring))
    except MISFITS as error:
        raise damaged(path, error) from None
    agent.name = name
    agent.training = {key: facts[key] for key in ("learner", "seed", "games", "minutes", "status")}
    return agent
