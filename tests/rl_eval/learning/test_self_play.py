"""The record of self-play, and what the learners do with it."""

import numpy as np
import pytest

from c4oracle.rl_eval import load_agent
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.learning.self_play import Exploring, Lineup, Steps, self_play
from c4oracle.solver import Position
from tests.free_game import TIC_TAC_TOE
from tests.rl_eval.scripted import GAME, OWN_VALUE, always_plays, two_short_games


@pytest.fixture
def steps():
    return two_short_games()


def test_moves_are_recorded_game_after_game(steps):
    assert steps.game_number.tolist() == [10] * 7 + [11] * 5
    assert steps.action.tolist() == [0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1]
    assert steps.moves_left.tolist() == [6, 5, 4, 3, 2, 1, 0, 4, 3, 2, 1, 0]


def test_a_result_is_the_movers(steps):
    assert steps.result.tolist() == [1, -1, 1, -1, 1, -1, 1, 1, -1, 1, -1, 1]


def test_a_step_holds_the_position_before_the_move_and_the_players_own_outputs(steps):
    assert steps.state[8] == Position.from_moves("212").key
    assert set(steps.value) == {OWN_VALUE}
    assert steps.policy.argmax(axis=1).tolist() == steps.action.tolist()


def test_a_drawn_game_is_worth_nothing(oracle_4x4):
    lineup = Lineup.against_itself(load_agent("perfect", oracle_4x4), 1)
    drawn = self_play(Games.start(oracle_4x4.game, 1), lineup, np.random.default_rng(0))
    assert drawn.result.tolist() == [0] * 16


@pytest.mark.parametrize(("capacity", "kept"), [(12, 12), (11, 5), (5, 5), (4, 0), (0, 0)])
def test_the_replay_drops_whole_games(steps, capacity, kept):
    assert len(steps.newest(capacity)) == kept


def test_steps_are_stored_under_the_names_of_format_1(steps):
    assert list(steps.arrays()) == ["game", "key", "action", "left", "result", "value", "policy"]


def test_a_draw_below_a_half_mirrors_the_position_action_and_policy(steps):
    augmented = steps[:3].augmented(GAME, np.array([0.99, 0.49, 0.5]))
    assert augmented.state[1] == Position.from_moves("7").key
    assert augmented.state[2] == steps.state[2]
    assert augmented.action.tolist() == [0, 5, 0]
    assert augmented.policy.argmax(axis=1).tolist() == [0, 5, 0]


def test_augmenting_reaches_every_image_of_a_game_with_eight():
    game = TIC_TAC_TOE
    count = len(game.symmetries) + 1
    corner = np.zeros(count, np.int64)
    edge = np.ones(count, np.int64)
    unused = np.zeros(count)
    steps = Steps(
        game_number=unused,
        state=game.play(game.start(count), corner),
        action=edge,
        moves_left=unused,
        result=unused,
        value=unused,
        policy=np.eye(game.num_actions)[edge],
    )
    augmented = steps.augmented(game, (np.arange(count) + 0.5) / count)
    after = game.play(augmented.state, augmented.action)
    assert len(np.unique(after)) == 8
    assert len(np.unique(game.canonical(after))) == 1
    assert augmented.policy.argmax(axis=1).tolist() == augmented.action.tolist()


def test_exploring_never_draws_a_full_column():
    explorer = Exploring(always_plays(1), epsilon=0.6)
    reply = explorer.reply(Games.of(GAME, ["111111"]), np.random.default_rng(0))
    assert reply.mixed_strategy[0] == pytest.approx([0, 0.5, 0.1, 0.1, 0.1, 0.1, 0.1])
