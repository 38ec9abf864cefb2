"""Each option of `td` and `alphazero` against the plain learner. `benchmarks.learners --variants` runs it."""

import sys
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval import grade, match
from c4oracle.rl_eval.grading.metrics import HEADLINE
from c4oracle.rl_eval.learning.settings import SETTINGS
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.solver.common.checks import require_extra

SEEDS = (0, 1, 2)
GAMES = {"td": 6128, "alphazero": 752}
OPPONENT = "lookahead:2"
MATCH_GAMES = 1000
HEADINGS = ["Learner", "Games", "CPU seconds", "Decisive good, %", "Value MSE", f"Score against `{OPPONENT}`, %"]


class Variant(NamedTuple):
    learner: str
    settings: dict[str, str]

    def __str__(self) -> str:
        return " ".join([self.learner, *(f"{name}={value}" for name, value in self.settings.items())])


VARIANTS = (
    Variant("td", {}),
    Variant("td", {"method": "sarsa"}),
    Variant("td", {"rarity_exploration": "1"}),
    Variant("alphazero", {}),
    Variant("alphazero", {"oracle_weight": "1"}),
)


class Measured(NamedTuple):
    games: int
    cpu_seconds: float
    decisive_good: float
    value_mse: float
    score: float


def measure(variant: Variant, seed: int, scale: float) -> Measured:
    """One run. It has an Oracle of its own, so that it pays for all its labels."""
    with Oracle(threads=1) as oracle:
        learner = make_learner(variant.learner, oracle, seed, SETTINGS[variant.learner](**variant.settings))
        began = time.process_time()
        while learner.games_played < scale * GAMES[variant.learner]:
            learner.run_round()
        cpu_seconds = time.process_time() - began
        metrics = grade(learner.agent(), oracle=oracle, check_wiring=False).metrics
        played = match(learner.agent(), OPPONENT, MATCH_GAMES, openings=0, analyse=False, oracle=oracle)
    measured = Measured(
        games=learner.games_played,
        cpu_seconds=cpu_seconds,
        decisive_good=100 * metrics[HEADLINE].estimate,
        value_mse=metrics["value_mse"].estimate,
        score=100 * (played.wins + played.draws / 2) / MATCH_GAMES,
    )
    print(f"{variant}, seed {seed}: {measured} {learner.status}", file=sys.stderr, flush=True)
    return measured


def spread(figures: list[float], digits: int) -> str:
    """The mean, and then each seed's figure."""
    each = ", ".join(f"{figure:.{digits}f}" for figure in figures)
    return f"{np.mean(figures):.{digits}f} ({each})"


def rows(scale: float) -> Iterator[list[str]]:
    """The table, with its headings."""
    require_extra("torch", "train", "this benchmark").set_num_threads(1)
    yield HEADINGS
    for variant in VARIANTS:
        runs = [measure(variant, seed, scale) for seed in SEEDS]
        yield [
            f"`{variant}`",
            f"{runs[0].games:,}",
            f"{np.mean([run.cpu_seconds for run in runs]):.0f}",
            spread([run.decisive_good for run in runs], 1),
            spread([run.value_mse for run in runs], 3),
            spread([run.score for run in runs], 1),
        ]
