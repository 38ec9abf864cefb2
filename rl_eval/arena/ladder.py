"""An Elo rating on a fixed scale, from games against the built-in opponents."""

import itertools
import math
from collections.abc import Sequence
from typing import ClassVar, Unpack

import numpy as np

from c4oracle.rl_eval.agents.load import load_agent, truth_for
from c4oracle.rl_eval.agents.names import AgentLike
from c4oracle.rl_eval.agents.settings import AgentSettings
from c4oracle.rl_eval.arena.duels import MAX_GAMES, Tally, alternating_seats, play_duel
from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.results import Document, Part
from c4oracle.rl_eval.core.seeding import seeding_agents
from c4oracle.rl_eval.core.stats import Estimate
from c4oracle.solver import Board, Game, Truth
from c4oracle.solver.common.arrays import Array, Floats
from c4oracle.solver.common.checks import named_keywords, whole_number
from c4oracle.solver.common.progress import Progress, Stage

SCALE = 1
RUNGS = (
    "random",
    "lookahead:1",
    "lookahead:2",
    "lookahead:4",
    "mcts:100",
    "mcts:1000",
    "perfect:epsilon=0.1",
    "perfect",
)
_PERFECT_RUNGS = tuple(name for name in RUNGS if name.startswith("perfect"))
OPENING_PLIES = 2  # gives a deterministic agent 49 different starts, some of which even perfect play loses
FIXED_RATINGS: dict[str, tuple[int, ...]] = {"7x6": (0, 174, 522, 715, 835, 1114, 1121, 1520)}
"""Each rung's rating by board, from `calibrate` with 1,000 games a pair. Changing one makes a new SCALE."""
_ELO_PER_LOGIT = 400 / math.log(10)
_CANDIDATE_RATINGS = np.arange(-1000.0, 4001.0)
_CALIBRATION_GAMES = 200
_FITTING_STEPS = 5000


class Rung(Part, frozen=True):
    """The games against one opponent. Counts and the score are for the rated agent."""

    opponent: str
    elo: int
    wins: int
    draws: int
    losses: int
    forfeits: int
    score: Estimate


class Ladder(Document, kw_only=True):
    """The result of `ladder`: an agent's `elo`, where random play is 0, and its games on each of the `rungs`."""

    KIND: ClassVar[str] = "ladder"

    scale: int
    """Ratings compare when this and the board are equal."""
    agent: str
    board: str
    seed: int
    elo: Estimate
    rungs: list[Rung]
    left_out: list[str] | None = None
    """The opponents that are out of reach on this board, if any are."""

    def __repr__(self) -> str:
        return f"<Ladder of {self.agent!r}: Elo {self.elo.estimate:.0f} ({self.elo.low:.0f} to {self.elo.high:.0f})>"


def rating(opponents: Array, points: Array, games: Array, distinct_games: int) -> Estimate:
    """The most likely rating, to the point, and its likelihood-ratio interval. A draw is half a point.

    Identical games count once in the interval: the evidence is scaled down to that of the `distinct_games`.
    """
    logits = (_CANDIDATE_RATINGS[:, None] - opponents) / _ELO_PER_LOGIT
    surprise = points * np.logaddexp(0, -logits) + (games - points) * np.logaddexp(0, logits)
    log_likelihood = -surprise.sum(axis=1) * distinct_games / games.sum()
    plausible = _CANDIDATE_RATINGS[log_likelihood >= log_likelihood.max() - stats.Z**2 / 2]
    most_likely = _CANDIDATE_RATINGS[log_likelihood.argmax()]
    return Estimate(float(most_likely), float(plausible[0]), float(plausible[-1]), distinct_games)


def round_robin(
    game: Game, agents: Sequence[Agent], games: int, opening_plies: int, rng: np.random.Generator, stage: Stage
) -> Floats:
    """The points that each agent took from each other, in `games` games a pair."""
    points = np.zeros((len(agents), len(agents)))
    seats = alternating_seats(games)
    for a, b in itertools.combinations(range(len(agents)), 2):
        duel = play_duel(game, (agents[a], agents[b]), seats, opening_plies, rng, stage)
        points[a, b] = Tally.of(duel.results).points
        points[b, a] = games - points[a, b]
    return points


def bradley_terry(points: Floats) -> tuple[int, ...]:
    """The Elo ratings that best explain a round robin, with the first agent's at 0.

    If some agents took no point from the rest, no finite ratings are best. Each pair then gets one more game, a draw.
    """
    if not _all_are_linked(points):
        points = points + (1 - np.eye(len(points))) / 2
    games = points + points.T
    strengths = np.ones(len(points))
    for _ in range(_FITTING_STEPS):
        strengths = points.sum(axis=1) / (games / (strengths[:, None] + strengths)).sum(axis=1)
    return tuple(round(_ELO_PER_LOGIT * math.log(strength / strengths[0])) for strength in strengths)


def _all_are_linked(points: Floats) -> bool:
    """Whether a chain of agents, each of which scored against the next, leads from every one to every other."""
    has_scored = (points > 0) | np.eye(len(points), dtype=np.bool_)
    return bool(np.linalg.matrix_power(has_scored, len(points)).all())


def rungs_on(board: Board) -> list[str]:
    """The opponents that can play there. It depends only on the board, so that ratings compare."""
    return [name for name in RUNGS if board.is_all_in_reach or name not in _PERFECT_RUNGS]


def calibrate(truth: Truth, games: int, progress: Progress | None = None) -> tuple[int, ...]:
    """The rungs' ratings, from a seeded round robin."""
    agents = [load_agent(name, truth) for name in rungs_on(truth.board)]
    stage = Stage(progress, "rating the opponents", math.comb(len(agents), 2) * games)
    return bradley_terry(round_robin(truth.game, agents, games, OPENING_PLIES, np.random.default_rng(SCALE), stage))


@named_keywords
@seeding_agents
def ladder(
    agent: AgentLike,
    games: int = 100,
    *,
    seed: int = 0,
    oracle: Truth | None = None,
    progress: Progress | None = None,
    **settings: Unpack[AgentSettings],
) -> Ladder:
    """Rate an agent by its games against the built-in opponents, from both seats. See docs/playing.md.

    Where not every position is in reach, the opponents that need perfect play are `left_out`.

    Args:
        agent: Anything that `load_agent` takes.
        games: Against each opponent.
        seed: Seeds all chance.
        oracle: Sets the board, and is what the opponents search with. The default is as in `load_agent`.
        progress: Called with the stage, the games done, and their total. It may raise to cancel.
        **settings: As in `load_agent`.

    Raises:
        AgentError: If the agent cannot be loaded, or fails.
        InputError: For a bad argument.
    """
    truth = truth_for(oracle, [agent])
    games = whole_number("number of games", games, 2, MAX_GAMES)
    player = load_agent(agent, truth, **settings)
    opponents = rungs_on(truth.board)
    ratings = FIXED_RATINGS.get(str(truth.board)) or calibrate(truth, _CALIBRATION_GAMES, progress)

    rng = np.random.default_rng(seed)
    seats = alternating_seats(games)
    stage = Stage(progress, "playing", len(opponents) * games)
    rungs = []
    points = []
    distinct_games = 0
    for name, opponents_elo in zip(opponents, ratings, strict=True):
        duel = play_duel(truth.game, (player, load_agent(name, truth)), seats, OPENING_PLIES, rng, stage)
        tally = Tally.of(duel.results)
        rungs.append(Rung(name, opponents_elo, *tally, duel.forfeits(seats), duel.score))
        points.append(tally.points)
        distinct_games += duel.distinct_games
    elo = rating(np.array(ratings), np.array(points), np.full(len(opponents), games), distinct_games)
    left_out = [name for name in RUNGS if name not in opponents] or None
    return Ladder(
        scale=SCALE, agent=player.name, board=str(truth.board), seed=seed, elo=elo, rungs=rungs, left_out=left_out
    )
