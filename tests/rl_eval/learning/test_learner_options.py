"""Sarsa(lambda), pooled visit counts and the oracle's loss, each against a naive twin or a case worked by hand."""

import math
from collections import Counter
from dataclasses import replace
from itertools import product
from unittest.mock import Mock

import numpy as np
import pytest

from c4oracle.rl_eval import AlphaZeroSettings, TdSettings, load_suite
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.learning.td import ExploringRarities, PatternCounts
from c4oracle.rl_eval.learning.teacher import Teacher
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import Position
from tests.free_game import TIC_TAC_TOE
from tests.rl_eval.scripted import GAME, always_plays, two_short_games

WON_BY_TWO_MOVES = Position.from_moves("226744515337").key


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def errors_by_traces(q_played, result, discount, trace_decay):
    """One episode of textbook Sarsa(lambda): the total that the traces add to each move's Q-value."""
    traces = np.zeros(len(q_played))
    totals = np.zeros(len(q_played))
    for turn, q in enumerate(q_played):
        is_last = turn == len(q_played) - 1
        target = result if is_last else discount * q_played[turn + 1]
        traces *= discount * trace_decay
        traces[turn] += 1
        totals += (target - q) * traces
    return totals


def fitted_by_td(oracle, settings, steps, rng):
    """The learner, untrained, and what it would be fitted to, in the order played."""
    learner = make_learner("td", oracle, 0, settings)
    learner.fit = Mock()
    learner.learn(steps, steps, rng)
    fitted, _ = learner.fit.call_args.args
    return learner, fitted[np.lexsort((-fitted.moves_left, fitted.game_number))]


@pytest.mark.slow
@pytest.mark.parametrize("trace_decay", [0, 0.6, 1])
def test_sarsas_targets_equal_eligibility_traces(torch, oracle, rng, trace_decay):
    settings = TdSettings(method="sarsa", discount=0.9, trace_decay=trace_decay)
    learner, fitted = fitted_by_td(oracle, settings, two_short_games(), rng)
    for game_number, seat in product((10, 11), (0, 1)):
        episode = fitted[(fitted.game_number == game_number) & (Games(GAME, fitted.state).seats == seat)]
        q_played = learner.q_values(episode.state)[np.arange(len(episode)), episode.action]
        by_traces = errors_by_traces(q_played, episode.result[-1], 0.9, trace_decay)
        assert episode.value - q_played == pytest.approx(by_traces, abs=1e-6)


@pytest.mark.slow
def test_td_can_keep_to_its_own_moves(torch, oracle, rng):
    _, fitted = fitted_by_td(oracle, TdSettings(learn_from_opponent=False), two_short_games(), rng)
    assert fitted.action.tolist() == [0] * 6


@pytest.mark.slow
def test_td_alternates_its_seat_across_rounds_of_odd_size(torch, oracle_4x4):
    learner = make_learner("td", oracle_4x4, 0, TdSettings(games_per_round=3))
    learner.run_round()
    assert learner.lineup(3).seating[:, 0].tolist() == [1, 0, 1]


def naive_patterns(cells, size):
    height, width = cells.shape
    corners = product(range(height - size + 1), range(width - size + 1))
    return [(row, column, cells[row : row + size, column : column + size].tobytes()) for row, column in corners]


def naive_rarity(game, seen, state_cells, size):
    images = [seen, *(game.transform(seen, symmetry) for symmetry in game.symmetries)]
    boards = game.cells(np.concatenate(images))
    counts = Counter(pattern for cells in boards for pattern in naive_patterns(cells, size))
    return math.sqrt(np.mean([1 / (1 + counts[pattern]) for pattern in naive_patterns(state_cells, size)]))


@pytest.mark.parametrize("game", [GAME, TIC_TAC_TOE], ids=["7x6", "tictactoe"])
@pytest.mark.parametrize("size", [1, 2, 3])
def test_rarity_agrees_with_a_naive_count(game, size, rng):
    states = random_games(game, rng.integers(game.max_plies // 2, size=30), rng).states
    seen = states[:25]
    asked = states[20:]
    patterns = PatternCounts(game, size)
    patterns.add(seen)
    assert patterns.rarity(asked) == pytest.approx([naive_rarity(game, seen, each, size) for each in game.cells(asked)])


@pytest.fixture
def patterns():
    """Each pattern of 4 has been counted 24 times: 12 visits, and their mirror images."""
    patterns = PatternCounts(GAME, 3)
    patterns.add(Games.of(GAME, ["4"] * 12).states)
    return patterns


def test_a_new_position_is_less_rare_for_the_patterns_that_it_shares(patterns):
    with_both_corners = Games.of(GAME, ["417"]).states
    two_new_squares_in_20 = math.sqrt((2 + 18 / 25) / 20)
    assert patterns.rarity(with_both_corners) == pytest.approx([two_new_squares_in_20])


@pytest.mark.parametrize(("weight", "chance"), [(0, 0.1), (3, 0.7), (100, 1)])
def test_rarity_adds_to_the_chance_of_a_random_move(patterns, rng, weight, chance):
    explorer = ExploringRarities(always_plays(0), 0.1, patterns, weight)
    (strategy,) = explorer.reply(Games.of(GAME, ["4"]), rng).mixed_strategy
    assert strategy == pytest.approx([1 - chance * 6 / 7, *[chance / 7] * 6])


@pytest.mark.slow
def test_td_explores_less_as_its_patterns_grow_familiar(torch, oracle_4x4):
    learner = make_learner("td", oracle_4x4, 0, TdSettings(rarity_exploration=0.5))
    learner.run_round()
    assert learner.status["epsilon"] == pytest.approx(0.55)
    learner.run_round()
    assert 0.05 < learner.status["epsilon"] < 0.5


@pytest.mark.slow
def test_the_oracles_loss_is_the_surprise_of_a_good_move(torch):
    from c4oracle.rl_eval.learning.alphazero import good_move_loss

    logits = torch.tensor([[1.0, 2.0, 5.0], [1.0, 2.0, 5.0]]).log()
    is_good = torch.tensor([[True, True, False], [True, True, True]])
    assert good_move_loss(logits, is_good).item() == pytest.approx(-math.log(3 / 8) / 2)


@pytest.mark.slow
def test_alphazero_adds_the_oracles_loss_by_its_weight(torch, oracle):
    learner = make_learner("alphazero", oracle, 0, AlphaZeroSettings(oracle_weight=2))
    batch = learner.targets(replace(two_short_games()[:1], state=np.array([WON_BY_TWO_MOVES])))
    even_outputs = (torch.zeros(1, 7), torch.zeros(1))
    added = learner.loss(even_outputs, batch) - learner.loss(even_outputs, replace(batch, good=None))
    assert added.item() == pytest.approx(-2 * math.log(2 / 7))


@pytest.mark.slow
def test_the_teacher_says_nothing_of_a_graded_position_or_its_image(oracle):
    teacher = Teacher(oracle)
    graded = load_suite("standard").games.states[::500]
    images = GAME.transform(graded, GAME.symmetries[0])
    assert teacher.good_moves(np.concatenate([graded, images])).all()


@pytest.mark.slow
def test_a_slow_win_is_a_good_move_too(oracle_4x4, rng):
    states = random_games(oracle_4x4.game, np.full(300, 9), rng).states
    teacher = Teacher(oracle_4x4)
    states = states[~is_held_out(Games(oracle_4x4.game, states))]
    exact = oracle_4x4.label_states(states)
    keeps_the_value = exact.legal & (np.sign(exact.move_scores) == exact.values[:, None])
    assert (keeps_the_value != exact.best).any()
    assert teacher.good_moves(states).tolist() == keeps_the_value.tolist()


def test_good_moves_are_mirrored_with_their_position():
    steps = two_short_games()[:2]
    augmented = replace(steps, good=steps.policy > 0).augmented(GAME, np.array([0.0, 0.9]))
    assert augmented.good.argmax(axis=1).tolist() == [6, 1]
