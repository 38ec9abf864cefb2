"""The agents that the server offers."""

import importlib.util
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from c4oracle.cli.web.threads import Turns, in_thread
from c4oracle.rl_eval import Agent, load_agent
from c4oracle.rl_eval.agents.builtin_names import GENERATIONS, INSTEAD_OF_PERFECT, REFERENCE, is_built_in
from c4oracle.rl_eval.agents.load import load_agents
from c4oracle.rl_eval.agents.names import expand_folders
from c4oracle.rl_eval.agents.opponents import Lookahead, Perfect
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.agents.wrappers import with_temperature
from c4oracle.rl_eval.arena.questioning import Questioning
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.solver import Board, InputError, Truth, game_for
from c4oracle.solver.board import STANDARD

MAX_AGENTS = 100
OPPONENTS = (
    "random",
    "centre",
    "lookahead:1",
    "lookahead:2",
    "lookahead:4",
    "lookahead:8",
    "mcts:200",
    "mcts:5000",
)

Kind: TypeAlias = Literal["yours", "network", "built-in"]


class Player:
    """An agent that requests share.

    Making one asks the agent once. That shows a miswired agent at the start, and compiles what would
    stall the first request.
    """

    def __init__(self, agent: Agent, kind: Kind) -> None:
        self.kind = kind
        self.argument = agent.argument
        self.by_chance = _plays_by_chance(agent)
        self.takes_temperature = kind == "built-in" or _ranks_moves(agent)
        self.takes_turns = kind != "built-in"
        """Only a built-in opponent is known to be safe in two threads at once."""
        self._agent = agent
        self._turns = Turns()

    async def reply(self, games: Games, temperature: float, rng: np.random.Generator) -> Reply:
        """Its reply. Cancelling kills an agent's process if it is at work; the next request starts another."""
        agent = with_temperature(self._agent, temperature) if temperature else self._agent
        run = self._turns.run if self.takes_turns else in_thread
        return await run(lambda: agent.reply(games, rng))


def _plays_by_chance(agent: Agent) -> bool:
    """As far as its kind, or its first move, shows."""
    core = agent.core
    if isinstance(core, Perfect):
        return not core.has_one_move
    if isinstance(core, Lookahead):
        return True
    questioning = Questioning(agent, np.random.default_rng(0))
    moves = questioning.moves(Games.start(game_for(agent.board), 1), every=True)
    return bool(moves.sum() > 1) or questioning.shows_chance(for_a_proof=False, progress=None)


def _ranks_moves(agent: Agent) -> bool:
    start = Games.start(game_for(agent.board), 1)
    return agent.reply(start, np.random.default_rng(0)).preference is not None


def load_players(truth: Truth, agents: Sequence[str], settings: AgentSettings) -> dict[str, Player]:
    """By name: the user's agents, then the packaged networks, then the built-in opponents.

    A packaged name that stands for a folder of the user's is left out.
    """
    given = expand_folders(agents)
    if len(given) > MAX_AGENTS:
        raise InputError(f"the limit is {MAX_AGENTS} agents, not {len(given):,}")
    loaded = load_agents(given, truth, settings)
    players = {name: Player(agent, "yours") for name, agent in zip(given, loaded, strict=True)}
    packaged: dict[Kind, Sequence[str]] = {"network": _networks_for(truth.board), "built-in": _opponents_for(truth)}
    for kind, names in packaged.items():
        for name in names:
            if name not in players and is_built_in(name):
                players[name] = Player(load_agent(name, truth), kind)
    return players


def usual_agent(players: dict[str, Player]) -> str:
    """The user's first agent; or else the strongest packaged network that does not search; or else a search."""
    yours = [name for name, player in players.items() if player.kind == "yours"]
    networks = [name for name, player in reversed(players.items()) if player.kind == "network" and "+" not in name]
    return [*yours, *networks, INSTEAD_OF_PERFECT if INSTEAD_OF_PERFECT in players else "mcts:200"][0]


def _opponents_for(truth: Truth) -> list[str]:
    """`perfect` is among them only where it can make its first move in time."""
    knows_the_opening = not truth.board.is_large or not truth.needs_search(truth.game.start(1))
    return [*OPPONENTS, "perfect" if knows_the_opening else INSTEAD_OF_PERFECT]


def _networks_for(board: Board) -> list[str]:
    if board != STANDARD or not importlib.util.find_spec("onnxruntime"):
        return []
    generations = [f"alphazero:{generation}" for generation in range(1, GENERATIONS + 1)]
    return [*generations, f"{generations[-1]}+simulations=200", REFERENCE]
