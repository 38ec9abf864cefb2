"""An Elo rating on a fixed scale, from games against the built-in opponents."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from c4oracle.db import Oracle
from c4oracle.rl_eval.agents.loading import AgentLike, board_of, load_agent
from c4oracle.rl_eval.arena.matches import MAX_GAMES, percent, plain, play_games, results_of
from c4oracle.rl_eval.core import intervals
from c4oracle.rl_eval.core.agent import Agent
from c4oracle.rl_eval.core.intervals import Estimate
from c4oracle.rl_eval.grading.report import Document
from c4oracle.rl_eval.render.grades import table
from c4oracle.solver import Solver
from c4oracle.solver.common.checks import number
from c4oracle.solver.common.progress import Progress
from c4oracle.solver.common.text import printable

FORMAT, SCALE = 1, 1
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
OPENINGS = 2  # gives a deterministic agent 49 different starts, some of which even perfect play loses
FIXED: dict[str, tuple[int, ...]] = {"7x6": (0, 174, 522, 715, 835, 1114, 1121, 1520)}
"""Each rung's rating by board, from `calibrate` with 1,000 games a pair. Changing one makes a new SCALE."""
_PER_LOGIT = 400 / math.log(10)
_LIMITS = np.arange(-1000.0, 4001.0)
_CALIBRATION_GAMES = 200


class Ladder(Document):
    @property
    def elo(self) -> Estimate:
        return Estimate(**self.data["elo"])

    def __str__(self) -> str:
        rows = [["opponent", "Elo", "won", "drawn", "lost", "score"]]
        for rung in self.data["rungs"]:
            counts = (f"{rung[key]:,}" for key in ("elo", "wins", "draws", "losses"))
            rows.append([rung["opponent"], *counts, percent(rung["score"])])
        elo, forfeits = self.elo, sum(rung["forfeits"] for rung in self.data["rungs"])
        title = printable(self.data["agent"])
        title += f": Elo {elo.estimate:.0f} ({elo.low:.0f} to {elo.high:.0f}), where random is 0."
        return "\n".join([title + (f" It forfeited {forfeits:,} games." if forfeits else ""), "", *table(rows)])


def rating(opponents: NDArray[Any], points: NDArray[Any], games: NDArray[Any]) -> Estimate:
    """The most likely rating, to the point, and its likelihood-ratio interval. A draw is half a point."""
    odds = (_LIMITS[:, None] - opponents) / _PER_LOGIT
    likelihood = -(points * np.logaddexp(0, -odds) + (games - points) * np.logaddexp(0, odds)).sum(axis=1)
    plausible = _LIMITS[likelihood >= likelihood.max() - intervals.Z**2 / 2]
    return Estimate(float(_LIMITS[likelihood.argmax()]), float(plausible[0]), float(plausible[-1]), int(games.sum()))


def _play(a: Agent, b: Agent, games: int, rng: np.random.Generator) -> tuple[NDArray[Any], int]:
    a_first = np.arange(games) % 2 == 0
    played = play_games(a, b, a_first, OPENINGS, rng)
    results = results_of(played, a_first)
    return results, int((played.forfeited & (results < 0)).sum())


def calibrate(oracle: Solver, games: int, progress: Progress | None = None) -> tuple[int, ...]:
    """The rungs' ratings from a seeded round robin: a Bradley-Terry fit, with random at 0."""
    agents, rng = [load_agent(name, oracle) for name in RUNGS], np.random.default_rng(SCALE)
    points, pairs = np.zeros((len(RUNGS),) * 2), list(itertools.combinations(range(len(RUNGS)), 2))
    for done, (a, b) in enumerate(pairs, 1):
        points[a, b] = (_play(agents[a], agents[b], games, rng)[0] + 1).sum() / 2
        points[b, a] = games - points[a, b]
        if progress:
            progress("rating the opponents", done * games, len(pairs) * games)
    strengths = np.ones(len(RUNGS))
    for _ in range(5000):
        strengths = points.sum(axis=1) / ((points + points.T) / (strengths[:, None] + strengths)).sum(axis=1)
    return tuple(round(_PER_LOGIT * math.log(strength / strengths[0])) for strength in strengths)


def ladder(
    agent: AgentLike,
    games: int = 100,
    *,
    seed: int = 0,
    oracle: Solver | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Ladder:
    """Play `games` against each built-in rung, from both seats, and rate the agent. See docs/matches.md."""
    oracle = oracle or Oracle(board=board_of([agent]))
    games, player = int(number("number of games", games, 2, MAX_GAMES, True)), load_agent(agent, oracle, **settings)
    ratings = FIXED.get(str(oracle.board)) or calibrate(oracle, _CALIBRATION_GAMES, progress)
    rng, rungs = np.random.default_rng(seed), list[dict[str, Any]]()
    for name, elo in zip(RUNGS, ratings, strict=True):
        results, forfeits = _play(player, load_agent(name, oracle), games, rng)
        counts = {key: int((results == result).sum()) for key, result in (("wins", 1), ("draws", 0), ("losses", -1))}
        rungs.append(
            {
                "opponent": name,
                "elo": elo,
                **counts,
                "forfeits": forfeits,
                "score": plain(intervals.rate((results + 1) / 2)),
            }
        )
        if progress:
            progress("playing", len(rungs) * games, len(RUNGS) * games)
    points = np.array([rung["wins"] + rung["draws"] / 2 for rung in rungs])
    data = {
        "format": FORMAT,
        "kind": "ladder",
        "scale": SCALE,
        "agent": player.name,
        "board": str(oracle.board),
        "seed": seed,
    }
    return Ladder(
        data | {"elo": rating(np.array(ratings), points, np.full(len(RUNGS), games)).to_dict(), "rungs": rungs}
    )
