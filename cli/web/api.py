"""What the JSON API answers. It knows nothing of HTTP."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from c4oracle.cli.analysis import Analysis, analyse_briefly, parse_position
from c4oracle.cli.web.players import Kind, load_players, usual_agent
from c4oracle.cli.web.studies import Study
from c4oracle.cli.web.threads import in_thread
from c4oracle.rl_eval.agents.settings import AgentSettings, read_temperature
from c4oracle.rl_eval.core.agent import Reply
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.probabilities import draw_actions
from c4oracle.solver import Game, InputError, Position, Solver
from c4oracle.solver.common.checks import whole_number
from c4oracle.solver.common.text import quoted
from c4oracle.solver.scores import describe

MAX_SEED = 2**53
"""Up to here, JavaScript holds every whole number."""


class AgentInfo(TypedDict):
    """One of the agents that a request may name."""

    name: str
    kind: Kind
    temperature: bool
    """Whether it takes one."""
    by_chance: bool
    """Whether its games differ even at its best."""
    argument: str
    """Its name, with every setting that it was given."""


class InfoAnswer(TypedDict):
    """`/api/info`."""

    name: str
    """The board's, as `--board` takes it."""
    width: int
    height: int
    line: int
    """So many in a row win."""
    column_names: list[str]
    row_names: list[str]
    """From the top. There are none where a move is a column."""
    move_noun: str
    move_names: list[str]
    move_cells: list[list[int]]
    """For each move: the cells that it fills, in turn, as `row * width + column` from the top left."""
    agents: list[AgentInfo]
    usual_agent: str
    """The one that plays and is watched unless the URL says otherwise."""


class StudiesAnswer(TypedDict):
    """`/api/studies`."""

    studies: list[Study]


class AnalysisAnswer(Analysis):
    """`/api/analysis`."""

    moves: str
    player: int
    over: bool
    winner: int | None
    move_results: list[str | None]
    """The move scores in words, such as "win in 7"."""


class MoveAnswer(TypedDict):
    """`/api/move`."""

    moves: str
    agent: str
    column: int | None
    """The move that it plays, from 1. None for an illegal one."""
    policy: list[float] | None
    """Its probabilities for the legal moves, if it gives any."""
    chances: list[float]
    """The chance that it plays each column."""
    illegal_column: int | None
    """Its first choice, from 1, if that is illegal."""
    value: float | None


class Answers:
    """A method for each route, which takes the route's parameters as text. Cancelling one stops its work.

    All agents are loaded here, once. A request only picks one by its name.
    """

    def __init__(self, oracle: Solver, agents: Sequence[str], settings: AgentSettings, studies: list[Study]) -> None:
        self._oracle = oracle
        self._studies = studies
        self._players = load_players(oracle, agents, settings)
        oracle.searcher.prepare()  # compiling would stall the first request

    def queue_of(self, agent: str) -> str | None:
        """The queue that a request for this agent waits in. None if it has none, or there is no such agent."""
        player = self._players.get(agent)
        return agent if player is not None and player.takes_turns else None

    async def info(self) -> InfoAnswer:
        """The board's size, and the agents."""
        agents = [
            AgentInfo(
                name=name,
                kind=player.kind,
                temperature=player.takes_temperature,
                by_chance=player.by_chance,
                argument=player.argument,
            )
            for name, player in self._players.items()
        ]
        game = self._oracle.game
        return InfoAnswer(
            name=str(game.board),
            width=game.board.width,
            height=game.board.height,
            line=game.board.line,
            column_names=list(game.column_names),
            row_names=list(game.row_names),
            move_noun=game.move_noun,
            move_names=list(game.action_names),
            move_cells=[_cells_filled_by(action, game) for action in range(game.num_actions)],
            agents=agents,
            usual_agent=usual_agent(self._players),
        )

    async def studies(self) -> StudiesAnswer:
        """The games in the files of `--study`."""
        return StudiesAnswer(studies=self._studies)

    async def analysis(self, moves: str = "") -> AnalysisAnswer:
        """The truth about a position."""
        position = parse_position(moves, self._oracle.board)
        analysis = await in_thread(lambda: analyse_briefly(self._oracle, position))
        return {
            "moves": moves.strip(),
            "player": position.player,
            "over": position.is_over,
            "winner": position.winner,
            **analysis,
            "move_results": [_in_words(position, score) for score in analysis["move_scores"]],
        }

    async def move(
        self, agent: str = "", moves: str = "", temperature: str = "0", seed: str | None = None
    ) -> MoveAnswer:
        """What an agent plays and believes in a position."""
        if agent not in self._players:
            raise InputError(f"no agent {quoted(agent)} here; /api/info lists them")
        player = self._players[agent]
        chosen_temperature = read_temperature(temperature)
        rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0, MAX_SEED))
        if parse_position(moves, self._oracle.board).is_over:
            raise InputError("the game is over, so there is no move to make")
        if chosen_temperature and not player.takes_temperature:
            raise InputError(f"{agent} gives only an action, so it has no temperature")

        games = Games.of(self._oracle.game, [moves])
        reply = await player.reply(games, chosen_temperature, rng)
        chances = reply.action_probabilities(games.legal)
        assert chances is not None
        policy = reply.policy(games.legal)
        has_legal_move = chances.any()
        return MoveAnswer(
            moves=moves.strip(),
            agent=agent,
            column=int(draw_actions(chances, rng)[0]) + 1 if has_legal_move else None,
            policy=None if policy is None else policy[0].tolist(),
            chances=chances[0].tolist(),
            illegal_column=_first_choice(reply) + 1 if reply.prefers_illegal(games.legal)[0] else None,
            value=None if reply.value is None else float(reply.value[0]),
        )


def _cells_filled_by(action: int, game: Game) -> list[int]:
    state = game.start(1)
    cells = []
    while (cell := int(game.move_cells(state)[0, action])) >= 0:
        cells.append(cell)
        state, _ = game.play_one(state, action)
    return cells


def _first_choice(reply: Reply) -> int:
    """Its action before illegal ones are masked."""
    if reply.action is not None:
        return int(reply.action[0])
    assert reply.preference is not None
    return int(reply.preference[0].argmax())


def _in_words(position: Position, move_score: int | None) -> str | None:
    return None if move_score is None else describe(position.board, position.ply, move_score)
