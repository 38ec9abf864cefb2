"""What the JSON API answers. It knows nothing of HTTP."""

import importlib.util
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from c4oracle.cli.analysis import analysis, parse_position
from c4oracle.rl_eval.agents.built_in import GENERATIONS
from c4oracle.rl_eval.agents.loading import load_agent
from c4oracle.rl_eval.agents.names import expand_folders
from c4oracle.rl_eval.agents.tempered import with_temperature
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions
from c4oracle.solver import InputError, Solver, game_for
from c4oracle.solver.board import STANDARD
from c4oracle.solver.common.checks import number, whole_number
from c4oracle.solver.common.progress import poll
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import describe

OPPONENTS = ("random", "lookahead:1", "lookahead:2", "lookahead:4", "lookahead:8", "mcts:200", "mcts:5000", "perfect")
NETWORKS = (*(f"alphazero:{n}" for n in range(1, GENERATIONS + 1)), f"alphazero:{GENERATIONS}+simulations=200")
MAX_AGENTS = 100


class _Player:
    def __init__(self, agent: Agent, kind: str) -> None:
        self.agent, self.kind, self.lock = agent, kind, threading.Lock()
        # Asking once shows a miswired agent at the start, and compiles what would stall the first request.
        start = Games.start(game_for(agent.board), 1)
        self.tempers = kind == "built-in" or agent.reply(start, np.random.default_rng(0)).preference is not None
        if agent.name.startswith("mcts:"):
            agent.move("")


class Answers:
    """All agents are loaded here, once. A request only picks one by its name."""

    def __init__(self, oracle: Solver, agents: Sequence[str], settings: dict[str, Any]) -> None:
        self.oracle, given = oracle, expand_folders(list(agents))
        if len(given) > MAX_AGENTS:
            raise InputError(f"the limit is {MAX_AGENTS} agents, not {len(given):,}")
        oracle.searcher.prepare()
        self.players = {str(name): _Player(load_agent(name, oracle, **settings), "yours") for name in given}
        networks = NETWORKS if oracle.board == STANDARD and importlib.util.find_spec("onnxruntime") else ()
        for kind, names in (("network", networks), ("built-in", OPPONENTS)):
            self.players |= {name: _Player(load_agent(name, oracle), kind) for name in names if name not in given}

    def info(self) -> dict[str, Any]:
        agents = [{"name": name, "kind": each.kind, "temperature": each.tempers} for name, each in self.players.items()]
        return {"width": self.oracle.board.width, "height": self.oracle.board.height, "agents": agents}

    def analysis(self, moves: str = "") -> dict[str, Any]:
        position = parse_position(moves, self.oracle)
        found = analysis(self.oracle, position)
        words = [None if s is None else describe(position.board, position.ply, s) for s in found["move_scores"]]
        state = {"moves": moves.strip(), "player": position.player, "over": position.is_over, "winner": position.winner}
        return state | found | {"move_results": words}

    def move(self, agent: str = "", moves: str = "", temperature: str = "0", seed: str | None = None) -> dict[str, Any]:
        if agent not in self.players:
            raise InputError(f"no agent {quoted(agent)} here; /api/info lists them")
        player, heat = self.players[agent], number("temperature", temperature, 0, 1e6)
        rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0, 2**53))
        if parse_position(moves, self.oracle).is_over:
            raise InputError("the game is over, so there is no move to make")
        if heat and not player.tempers:
            raise InputError(f"{agent} gives only an action, so it has no temperature")
        games = Games.of(self.oracle.game, [moves])
        if player.kind == "built-in":
            reply = with_temperature(player.agent, heat).reply(games, rng)
        else:  # a user's agent need not be safe in two threads
            while not player.lock.acquire(timeout=0.05):
                poll()
            try:
                reply = with_temperature(player.agent, heat).reply(games, rng)
            finally:
                player.lock.release()
        choice, policy = reply.action_probabilities(games.legal), reply.policy(games.legal)
        assert choice is not None
        return {
            "moves": moves.strip(),
            "agent": agent,
            "column": int(draw_actions(choice, rng)[0]) + 1 if choice.any() else None,
            "probabilities": (choice if policy is None else policy)[0].tolist(),
            "value": None if reply.value is None else float(reply.value[0]),
        }
