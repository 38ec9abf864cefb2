"""Which measure of a grade predicts strength in play? Exits with 1 unless the ranking's Spearman is at least 0.95.

A pool of agents of different kinds is graded on one suite, and plays a round robin from random
openings. Any AGENT given joins the pool.
"""

import itertools
import math
import sys

import click
import numpy as np

from c4oracle.db import Oracle
from c4oracle.rl_eval import compare, load_agent, load_suite
from c4oracle.rl_eval.arena.ladder import bradley_terry, round_robin
from c4oracle.rl_eval.grading.metrics import HEADLINE, METRICS
from c4oracle.rl_eval.grading.ranking import STRENGTH
from c4oracle.rl_eval.grading.wording import short_names
from c4oracle.solver.common.arrays import Array
from c4oracle.solver.common.progress import Stage
from c4oracle.solver.common.text import text_table

POOL = (
    "random",
    "centre",
    "centre+guard=2",
    "lookahead:1",
    "lookahead:2",
    "lookahead:4",
    "lookahead:8",
    "mcts:10",
    "mcts:50",
    "mcts:300",
    "perfect:epsilon=0.6",
    "perfect:epsilon=0.3",
    "perfect:epsilon=0.1",
    "alphazero:1",
    "alphazero:1+guard=2",
    "alphazero:2",
    "alphazero:2+temperature=1",
    "alphazero:3",
    "alphazero:4",
    "alphazero:4+guard=4",
)
MEASURES = (STRENGTH, HEADLINE, "perfect_move_rate")
TARGET = 0.95
OPENING_PLIES = 4
CLEAR_GAP = 100
"""In Elo."""


def spearman(x: Array, y: Array) -> float:
    return float(np.corrcoef(x.argsort().argsort(), y.argsort().argsort())[0, 1])


def wrong_pairs(merits: Array, ratings: Array) -> int:
    """The pairs that are clearly apart in play, and the other way round by a measure."""
    pairs = itertools.permutations(range(len(ratings)), 2)
    return sum(bool(ratings[a] > ratings[b] + CLEAR_GAP and merits[a] < merits[b]) for a, b in pairs)


@click.command(help=__doc__)
@click.argument("agents", nargs=-1)
@click.option("--games", default=60, show_default=True, help="For each pair.")
@click.option("--positions", default=3000, show_default=True, help="Of the standard suite.")
def main(agents: tuple[str, ...], games: int, positions: int) -> None:
    oracle = Oracle()
    players = [load_agent(name, oracle) for name in (*POOL, *agents)]
    comparison = compare(players, load_suite("standard")[:positions], oracle=oracle, check_wiring=False)
    stage = Stage(None, "playing", math.comb(len(players), 2) * games)
    points = round_robin(oracle.game, players, games, OPENING_PLIES, np.random.default_rng(0), stage)
    ratings = np.array(bradley_terry(points))
    figures = {name: np.array([report.metrics[name].estimate for report in comparison.reports]) for name in MEASURES}

    names = short_names([player.name for player in players])
    rows = [["by the ranking", "Elo", *MEASURES]]
    for index in comparison.ranking:
        rows.append([names[index], str(ratings[index]), *(f"{figures[name][index]:.3f}" for name in MEASURES)])
    merits = {name: METRICS[name].better * figures[name] for name in MEASURES}
    rows.append(["Spearman with Elo", "", *(f"{spearman(merits[name], ratings):.3f}" for name in MEASURES)])
    rows.append(["clear pairs in the wrong order", "", *(str(wrong_pairs(merits[name], ratings)) for name in MEASURES)])
    print("\n".join(text_table(rows)))
    sys.exit(0 if spearman(-np.argsort(comparison.ranking), ratings) >= TARGET else 1)


if __name__ == "__main__":
    main()
