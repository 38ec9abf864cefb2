"""What every Game must do. A new kind of game is added to GAMES."""

import sys

import numpy as np
import pytest

from c4oracle.solver import Game, Outcome, PositionError, game_for
from c4oracle.solver.common.arrays import NO_ACTION
from tests.free_game import TIC_TAC_TOE

CONNECT_FOUR = ["7x6", "4x4", "8x6", "4x14"]
CONNECT_X = ["9x5", "9x6", "8x8", "9x7:5", "4x3:3", "2x30:3"]
FREE = ["tictactoe", "4x3:3:free", "6x5:4:free", "8x8:5:free", "5x12:4:free"]
GAMES = [*map(game_for, CONNECT_FOUR + CONNECT_X + FREE), TIC_TAC_TOE]


@pytest.fixture(scope="module", params=GAMES, ids=lambda game: str(game.board))
def game(request):
    return request.param


@pytest.fixture(scope="module")
def played(game):
    """Every state of some random games, from the start to the end, and the actions that led to each."""
    rng = np.random.default_rng(0)
    states = game.start(20)
    histories = game.pad([[]] * 20)
    layers = []
    while len(states):
        layers.append((states, histories))
        legal = game.legal(states)
        goes_on = legal.any(axis=1)
        actions = (legal * (1 + rng.random(legal.shape))).argmax(axis=1)[goes_on]
        states = game.play(states[goes_on], actions)
        histories = histories[goes_on]
        histories[:, len(layers) - 1 : len(layers)] = actions[:, None]
    return tuple(np.concatenate(column) for column in zip(*layers, strict=True))


@pytest.fixture
def states(played):
    return played[0]


@pytest.fixture
def histories(played):
    return played[1]


@pytest.fixture
def unfinished(game, states):
    return states[~game.finished(states)]


def test_it_starts_with_an_empty_board(game):
    start = game.start(3)
    assert game.cells(start).tolist() == np.zeros((3, game.board.height, game.board.width)).tolist()
    assert game.legal(start).tolist() == [[True] * game.num_actions] * 3
    assert game.outcome(start).tolist() == [Outcome.UNFINISHED] * 3


def test_a_move_adds_one_stone_and_passes_the_turn(game, unfinished):
    rows, actions = np.nonzero(game.legal(unfinished))
    added = -game.cells(game.play(unfinished[rows], actions)) - game.cells(unfinished[rows])
    assert set(added.ravel().tolist()) == {0, 1}
    assert set(added.sum(axis=(1, 2)).tolist()) == {1}


def test_only_a_finished_game_has_no_legal_move(game, states):
    assert game.legal(states).any(axis=1).tolist() == (game.outcome(states) == Outcome.UNFINISHED).tolist()


def test_the_winner_made_the_last_move(game, states):
    won = states[game.outcome(states) > Outcome.DRAW]
    assert len(won) > 0
    assert game.outcome(won).tolist() == (2 - game.plies(won) % 2).tolist()


def test_a_draw_is_a_full_board(game, states):
    assert game.cells(states[game.outcome(states) == Outcome.DRAW]).all()


def test_states_are_equal_exactly_when_their_boards_are(game, states):
    assert len(np.unique(states)) == len(np.unique(game.cells(states), axis=0))


def test_boards_turn_back_into_states(game, states):
    again, faults = game.from_cells(game.cells(states))
    assert faults == {}
    assert again.tolist() == states.tolist()


def test_a_board_with_the_wrong_player_to_move_is_refused(game):
    after_one_move = game.play(game.start(1), np.array([0]))
    _, faults = game.from_cells(-game.cells(after_one_move))
    assert list(faults) == [0]


def test_symmetries_commute_with_play(game, unfinished):
    rows, actions = np.nonzero(game.legal(unfinished))
    for symmetry in game.symmetries:
        played_then_turned = game.transform(game.play(unfinished[rows], actions), symmetry)
        turned_then_played = game.play(game.transform(unfinished[rows], symmetry), np.array(symmetry.actions)[actions])
        assert played_then_turned.tolist() == turned_then_played.tolist()


def test_symmetries_keep_the_outcome_and_the_canonical_state(game, states):
    for symmetry in game.symmetries:
        images = game.transform(states, symmetry)
        assert sorted(symmetry.actions) == list(range(game.num_actions))
        assert images.tolist() != states.tolist()
        assert game.outcome(images).tolist() == game.outcome(states).tolist()
        assert game.canonical(images).tolist() == game.canonical(states).tolist()


def test_the_wins_are_the_moves_that_win(game, unfinished):
    children, legal = game.children(unfinished)
    assert game.threats(unfinished).wins[legal].tolist() == (game.outcome(children[legal]) > Outcome.DRAW).tolist()


def test_the_opponent_can_win_after_an_open_threat_or_a_move_under_one(game, unfinished):
    threats = game.threats(unfinished)
    children, legal = game.children(unfinished)
    threats_left = threats.blocks.sum(axis=1, keepdims=True) - threats.blocks
    expected = (threats_left > 0) | threats.unders
    goes_on = ~game.finished(children[legal])
    assert game.can_win(children[legal][goes_on]).tolist() == expected[legal][goes_on].tolist()


def test_replaying_a_history_gives_its_state(game, states, histories):
    replayed, is_legal = game.replay(histories)
    assert is_legal.all()
    assert replayed.tolist() == states.tolist()


def test_it_finds_a_history_for_every_state(game, states):
    found, reached = game.histories(states)
    assert reached.all()
    assert game.replay(found)[0].tolist() == states.tolist()


def test_move_strings_are_read_back(game, histories):
    read = [game.parse_moves(text) for text in game.format_moves(histories)]
    assert game.pad(read).tolist() == histories.tolist()


def test_an_unreadable_move_is_named(game):
    with pytest.raises(PositionError, match="move 2"):
        game.parse_moves(game.action_names[0] + "?")


def test_a_move_after_the_end_is_refused(game, states, histories):
    won_early = histories[game.finished(states) & (game.plies(states) < game.max_plies)][0]
    actions = won_early[won_early != NO_ACTION].tolist()
    game.check_moves(actions)
    with pytest.raises(PositionError, match=f"move {len(actions) + 1}"):
        game.check_moves([*actions, 0])
    assert game.replay(game.pad([[*actions, 0]]))[1].tolist() == [False]


def test_uniform_states_are_unfinished_positions_of_their_ply(game):
    drawn = game.uniform_states(6, 30, np.random.default_rng(0))
    assert game.plies(drawn).tolist() == [6] * 30
    assert not game.finished(drawn).any()
    assert game.unreachable(drawn) == {}


def test_the_centre_order_names_each_action_once(game):
    assert sorted(game.centre_first) == list(range(game.num_actions))


@pytest.mark.parametrize("method", ["plies", "finished", "canonical"])
def test_faster_forms_equal_the_general_ones(game, states, method):
    assert getattr(game, method)(states).tolist() == getattr(Game, method)(game, states).tolist()


def test_faster_forms_of_moves_equal_the_general_ones(game, states, unfinished, histories):
    actions = np.random.default_rng(0).integers(-2, game.num_actions + 2, len(states))
    children, legal = game.children(states)
    assert game.allows(states, actions).tolist() == Game.allows(game, states, actions).tolist()
    assert children[legal].tolist() == Game.children(game, states)[0][legal].tolist()
    assert game.can_win(unfinished).tolist() == Game.can_win(game, unfinished).tolist()
    assert game.format_moves(histories) == Game.format_moves(game, histories)


@pytest.mark.parametrize("method", ["legal", "outcome", "cells", "plies", "canonical", "successors", "move_strings"])
def test_an_empty_batch(game, method):
    assert len(getattr(game, method)(game.start(0))) == 0


def test_comparing_with_an_outcome_runs_no_python_code_that_could_lose_ctrl_c():
    outcomes = np.array([-1, 0, 1], np.int8)
    draw = Outcome.DRAW
    events = []
    sys.setprofile(lambda frame, event, _: events.append(event))
    is_draw = outcomes == draw
    sys.setprofile(None)
    assert is_draw.tolist() == [False, True, False]
    assert "call" not in events
