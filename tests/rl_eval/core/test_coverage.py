"""Each kind of 95% interval holds the truth in at least 93% of seeded trials."""

import numpy as np
import pytest

from c4oracle.rl_eval import grade, load_agent, load_suite, match, review
from c4oracle.rl_eval.arena.ladder import rating
from c4oracle.rl_eval.core import stats
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.grading.baselines import baseline_measures
from c4oracle.rl_eval.grading.metrics import Measures, measure
from c4oracle.rl_eval.suites.suite import Suite

TRIALS = 1000
LEAST_COVERAGE = 0.93


def coverage(trial, truth, trials=TRIALS):
    rng = np.random.default_rng(0)
    estimates = [estimate for estimate in (trial(rng) for _ in range(trials)) if estimate]
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


@pytest.mark.parametrize(("chance", "cases"), [(0.5, 20), (0.8, 500), (0.99, 17), (0.0002, 999), (0.002, 500)])
def test_a_rate(chance, cases):
    assert coverage(lambda rng: stats.rate(rng.random(cases) < chance), chance) >= LEAST_COVERAGE


@pytest.mark.parametrize(("chance", "cases"), [(0.5, 10), (0.1, 50), (0.01, 300), (0.003, 999)])
def test_the_mean_of_rare_large_errors(chance, cases):
    def trial(rng):
        return stats.mean((rng.random(cases) < chance) * rng.integers(1, 30, cases) * 1.0, 0, 64)

    assert coverage(trial, 15 * chance) >= LEAST_COVERAGE


@pytest.mark.parametrize(("better", "worse"), [(0, 0), (0.002, 0.002), (0.004, 0), (0.01, 0.002), (0.2, 0.1)])
def test_a_paired_difference(better, worse):
    def trial(rng):
        return stats.difference(rng.choice([1.0, -1, 0], 999, p=[better, worse, 1 - better - worse]), 1)

    assert coverage(trial, better - worse) >= LEAST_COVERAGE


@pytest.mark.parametrize(
    ("gaps", "chance"), [([1] * 4, 0.125), ([1] * 9 + [-1], 22 / 1024), ([3, 2, 1], 0.25), ([2, 1, -1], 0.75), ([0], 1)]
)
def test_the_exact_test(gaps, chance):
    assert stats.chance_of(np.array(gaps, float)) == pytest.approx(chance)


def test_the_exact_test_counts_a_game_once():
    assert stats.chance_of(np.ones(40), np.repeat([1, 2], 20)) == 0.5


@pytest.mark.slow
def test_a_rating():
    opponents = np.array([0, 174, 522, 715, 835, 1114, 1121, 1520])
    games = np.full(8, 20)
    chances = 1 / (1 + 10 ** ((opponents - 800) / 400))
    assert (
        coverage(lambda rng: rating(opponents, rng.binomial(games, chances), games, games.sum()), 800) >= LEAST_COVERAGE
    )


@pytest.fixture(scope="module")
def population(oracle_6x4):
    """A noisy player's measures, and a 2-ply search's, in 2,400 of its own games."""
    weights = np.random.default_rng(0).normal(size=(24, 7)) / 4

    def noisy(boards):
        labels = oracle_6x4.label(boards, weak=True)
        errors = boards.reshape(len(boards), -1) @ weights
        return {
            "q": np.tanh(np.maximum(labels.move_scores, -1) / 2 + errors[:, :6]),
            "value": np.tanh(labels.values + errors[:, 6]),
        }

    agent = load_agent(noisy, oracle_6x4, temperature=0.3)
    parts = [load_suite("own", oracle_6x4, agents=[agent], seed=seed) for seed in range(20)]
    games = Games.join(oracle_6x4.game, [part.games for part in parts])
    suite = Suite.of("all", games, np.concatenate([part.labels.move_scores for part in parts]))
    numbers = np.concatenate([part.game_numbers + 120 * index for index, part in enumerate(parts)])
    measures = measure(suite, agent.reply(games, np.random.default_rng(0)))
    return (
        measures,
        baseline_measures(suite, 1.0)["lookahead:2"],
        [np.flatnonzero(numbers == n) for n in np.unique(numbers)],
    )


def drawn_games(population, count, rng):
    """Both players' measures in some games, drawn with replacement."""
    *players, rows_by_game = population
    chosen = [rows_by_game[index] for index in rng.integers(len(rows_by_game), size=count)]
    rows = np.concatenate(chosen)
    numbers = np.repeat(np.arange(count), [len(game) for game in chosen])
    return [
        Measures(
            numbers,
            {name: cases[rows] for name, cases in measures.cases.items()},
            {name: predictions.part(rows) for name, predictions in measures.correlated.items()},
        )
        for measures in players
    ]


@pytest.mark.slow
@pytest.mark.parametrize("games", [15, 120])
@pytest.mark.parametrize(
    "metric",
    ["decisive_good_move_rate", "missed_win_rate", "score_regret", "value_mse", "value_correlation", "q_correlation"],
)
def test_metrics_of_positions_that_share_games(population, metric, games):
    truth = population[0].estimate(metric).estimate
    assert coverage(lambda rng: drawn_games(population, games, rng)[0].estimate(metric), truth, 600) >= LEAST_COVERAGE


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["decisive_good_move_rate", "value_mse"])
def test_differences_on_positions_that_share_games(population, metric):
    def trial(rng):
        noisy, search = drawn_games(population, 40, rng)
        return noisy.difference(metric, search)

    assert coverage(trial, population[0].difference(metric, population[1]).estimate, 600) >= LEAST_COVERAGE


def width(estimate):
    return estimate.high - estimate.low


def test_a_files_game_column_is_used(tmp_path):
    late = load_suite("standard")[load_suite("standard").games.plies > 24][:640]
    alike_together = late.games[np.argsort(late.labels.scores, kind="stable")]
    rows = [f"{text},g{row // 16}\n" for row, text in enumerate(alike_together.moves())]
    widths = {}
    for column in ("Game", "note"):
        (tmp_path / "suite.csv").write_text(f"moves,{column}\n" + "".join(rows))
        metrics = grade("lookahead:1", tmp_path / "suite.csv").metrics
        widths[column] = np.array([width(metrics[name]) for name in ("good_move_rate", "value_mse", "value_bias")])
    assert (widths["Game"] > 2 * widths["note"]).all()


def test_a_reviews_accuracy_counts_games(oracle_6x4):
    flawless = match("perfect", "perfect", games=8, openings=0, oracle=oracle_6x4).records
    games = ["2222333344445"] + [game.moves for game in flawless]
    (one_player, _) = review(games, oracle=oracle_6x4).players
    moves_alone = stats.rate(np.arange(one_player.moves) >= one_player.blunders)
    assert width(one_player.accuracy) > width(moves_alone)
