"""What the environments rest on: the rules for a batch of one, and the seeded games of version 0."""

from functools import cache

import numpy as np
import pytest

from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import Game, game_for

BOARDS = ["7x6", "4x4", "7x8", "4x14"]
LATEST_PLY = 34


@cache
def states_of_all_kinds(game):
    """Early and late, going on, won and drawn."""
    plies = np.linspace(0, min(game.max_plies - 1, LATEST_PLY), 12).astype(np.int64)
    return random_games(game, plies, np.random.default_rng(0)).children().states


@pytest.mark.parametrize("board", BOARDS)
@pytest.mark.parametrize("rule", ["legal", "cells", "plies", "finished"])
def test_a_batch_of_one_gets_the_answer_of_a_larger_batch(board, rule):
    game = game_for(board)
    states = states_of_all_kinds(game)
    one_by_one = np.concatenate([getattr(game, rule)(state) for state in states[:, None]])
    np.testing.assert_array_equal(one_by_one, getattr(game, rule)(states), strict=True)


@pytest.mark.parametrize("board", BOARDS)
def test_a_lone_move_gives_the_child_that_a_batch_does(board):
    game = game_for(board)
    states = states_of_all_kinds(game)
    children, legal = game.children(states)
    for row, action in np.argwhere(legal).tolist():
        after, legal_actions = game.play_one(states[[row]], action)
        assert after.tolist() == [children[row, action]]
        assert legal_actions == Game.legal_actions(game, after)


@pytest.mark.parametrize("action", [-1, 0, 3, 3.0, 3.5, 4])
def test_a_batch_of_one_allows_what_a_larger_batch_does(action):
    game = game_for("4x4")
    states = states_of_all_kinds(game)
    one_by_one = np.concatenate([game.allows(state, np.array([action])) for state in states[:, None]])
    assert one_by_one.tolist() == game.allows(states, np.full(len(states), action)).tolist()
