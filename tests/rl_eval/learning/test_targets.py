"""The learners' arithmetic, on cases small enough to work by hand."""

from dataclasses import replace
from importlib import import_module
from unittest.mock import Mock

import numpy as np
import pytest

from c4oracle.rl_eval import AlphaZeroSettings, ImitationSettings, TdSettings, load_suite
from c4oracle.rl_eval.agents.models.value_table import ValueTable
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.self_play import Lineup, self_play
from c4oracle.rl_eval.learning.tabular import discounted_returns
from c4oracle.rl_eval.learning.train import make_learner
from c4oracle.solver import Position, game_for
from tests.rl_eval.scripted import GAME, always_plays, two_short_games

SECOND_GAME = slice(7, None)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def steps():
    return two_short_games()


def neural_module(learner):
    """A learner's module. The test is skipped without PyTorch."""
    pytest.importorskip("torch")
    return import_module(f"c4oracle.rl_eval.learning.{learner}")


def test_returns_are_discounted_back_from_the_end(steps):
    assert discounted_returns(steps[SECOND_GAME], 0.5).tolist() == [1 / 16, -1 / 8, 1 / 4, -1 / 2, 1]


@pytest.fixture
def table():
    """It has seen 1 and 7, which are mirror images, three times in all; and 4 once."""
    table = ValueTable(GAME)
    table.average_in(Games.of(GAME, ["1", "7", "4"]).states, np.array([1.0, 0.5, -1.0]))
    table.average_in(Games.of(GAME, ["1"]).states, np.array([-0.75]))
    return table


def test_the_table_averages_the_returns_of_a_position_and_its_image(table):
    assert table.lookup(Games.of(GAME, ["1", "7", "4", "2"])).tolist() == [0.25, 0.25, -1, 0]


def test_the_tables_q_values_look_one_move_ahead(table, rng):
    reply = table.reply(Games.of(GAME, ["", "121212"]), rng)
    assert reply.q.tolist() == [[-0.25, 0, 0, 1, 0, 0, -0.25], [1, 0, 0, 0, 0, 0, 0]]


@pytest.mark.parametrize(("games_played", "temperature"), [(0, 1), (49_999, 1), (50_000, 0.3), (10**7, 0.08)])
def test_the_temperature_falls_in_stages(oracle_4x4, games_played, temperature):
    learner = make_learner("tabular", oracle_4x4, seed=0)
    learner.games_played = games_played
    (player,) = learner.lineup(1).players
    assert player.temperature == temperature


@pytest.mark.slow
def test_q_targets_mask_full_columns():
    after = Games.of(GAME, ["1212121", "111111", "4"])
    next_q = np.tile([0.9, -0.2, 0.4, 0, 0, 0, 0], (3, 1))
    assert neural_module("dqn").q_targets(after, next_q, discount=0.5) == pytest.approx([1, -0.2, -0.45])


@pytest.mark.slow
def test_the_q_target_of_a_draw_is_zero():
    drawn = Games.of(game_for("4x4"), ["2222333314111444"])
    assert neural_module("dqn").q_targets(drawn, np.ones((1, 4)), discount=0.5).tolist() == [0]


@pytest.mark.slow
def test_lambda_returns_follow_each_players_own_turns(steps):
    never_used = 9
    best_q = np.array([never_used] * 9 + [0.2, -0.4, 0.6])
    returns = neural_module("td").lambda_returns(steps, best_q, discount=0.5, weight=0.25)
    # Third move: 0.5 * (0.75 * 0.6 + 0.25 * 1) = 0.35. First: 0.5 * (0.75 * 0.2 + 0.25 * 0.35).
    assert returns[SECOND_GAME] == pytest.approx([0.11875, -0.275, 0.35, -1, 1])


@pytest.mark.slow
def test_undiscounted_returns_with_a_lambda_of_one_are_the_results(steps):
    best_q = np.full(len(steps), 9.0)
    returns = neural_module("td").lambda_returns(steps, best_q, discount=1, weight=1)
    assert returns.tolist() == steps.result.tolist()


@pytest.fixture
def td(oracle):
    """A learner whose full round is four games, and whose `fit` is only recorded."""
    learner = neural_module("td").Td(oracle, seed=0, settings=TdSettings(games_per_round=4))
    learner.fit = Mock()
    return learner


@pytest.fixture
def won_round(rng):
    """Four games, each won at once from the seat that `td` has in it."""
    one_move_from_a_win = Games.of(GAME, ["121212", "3121212"] * 2)
    return self_play(one_move_from_a_win, Lineup.against_itself(always_plays(0), 4), rng)


@pytest.mark.slow
def test_td_keeps_its_opponent_when_it_loses(td, won_round, rng):
    lost_round = replace(won_round, result=-won_round.result)
    td.learn(lost_round, lost_round, rng)
    assert td.status["score"] == 0
    assert td.status["lookahead"] == 0


@pytest.mark.slow
def test_td_meets_a_deeper_opponent_when_it_wins(td, won_round, rng):
    td.learn(won_round, won_round, rng)
    _, opponent = td.lineup(2).players
    assert td.status["score"] == 1
    assert opponent.name == "lookahead:1"


@pytest.mark.slow
def test_td_never_trains_on_held_out_games(td, won_round, rng):
    td.learn(won_round, won_round, rng)
    fitted, _ = td.fit.call_args.args
    assert set(fitted.game_number) == {2, 3}


@pytest.mark.slow
def test_alphazeros_value_target_is_half_the_result_and_half_its_own_value(oracle, steps):
    learner = neural_module("alphazero").AlphaZero(oracle, seed=0, settings=AlphaZeroSettings())
    assert learner.targets(steps).value[:2].tolist() == [0.625, -0.375]


@pytest.mark.slow
def test_imitation_targets_are_the_truth_and_leave_out_graded_positions(oracle, steps):
    learner = neural_module("imitation").Imitation(oracle, seed=0, settings=ImitationSettings())
    won_only_by_the_centre = Position.from_moves("226744515337").key
    states = np.array([won_only_by_the_centre, load_suite("quick").games.states[0]])
    labelled = learner.targets(replace(steps[:2], state=states))
    assert labelled.value.tolist() == [1]
    assert labelled.policy.tolist() == [[0, 0, 0, 1, 0, 0, 0]]
