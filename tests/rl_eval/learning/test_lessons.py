"""What `supervised` is taught."""

import numpy as np
import pytest

from c4oracle.rl_eval import Games, load_agent, train
from c4oracle.rl_eval.agents.checkpoints import Checkpoint
from c4oracle.rl_eval.learning.lessons import Lessons, from_games, from_winning_tree
from c4oracle.rl_eval.learning.teacher import Teacher
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import InputError, Solver


@pytest.mark.parametrize("board", ["5x4", "4x4:3:free"])
def test_every_image_keeps_its_true_values_and_none_is_held_out(board):
    truth = Solver(board)
    rng = np.random.default_rng(0)
    lessons = from_games(Teacher(truth), 100, rng).shuffled(truth.game, rng)
    assert len(lessons.states) > 30
    assert (lessons.move_values == truth.label_states(lessons.states, weak=True).move_scores).all()
    assert not is_held_out(Games(truth.game, lessons.states)).any()


def test_the_right_move_takes_a_win_and_blocks_in_a_lost_game(oracle):
    states = oracle.states_of(["445566", "44556"])
    lessons = Lessons(states, oracle.label_states(states, weak=True).move_scores)
    assert lessons.right_moves(oracle.game).astype(int).tolist() == [[0, 0, 1, 0, 0, 0, 1]] * 2


@pytest.mark.parametrize("holds_out", [True, False])
def test_a_tree_teaches_its_mistakes_unless_they_are_held_out(oracle, holds_out):
    teacher = Teacher(oracle, holds_out=holds_out)
    doubts, walk = from_winning_tree(teacher, load_agent("alphazero:4"), 2000, np.random.default_rng(0))
    assert len(doubts.states) > 0
    assert (oracle.states_of([walk.first_mistake[:-1]])[0] in doubts.states) != holds_out
    assert is_held_out(Games(oracle.game, doubts.states)).any() != holds_out


@pytest.mark.slow
def test_a_run_may_start_from_another_of_its_size(oracle_4x4, tmp_path):
    pytest.importorskip("torch")
    train("supervised", tmp_path / "a", games=16, oracle=oracle_4x4)
    train("supervised", tmp_path / "b", games=16, settings={"start": tmp_path / "a"}, oracle=oracle_4x4)
    last = Checkpoint.load(tmp_path / "a" / "checkpoint-001.c4ckpt").arrays
    first = Checkpoint.load(tmp_path / "b" / "checkpoint-000.c4ckpt").arrays
    assert all(np.array_equal(first[name], last[name]) for name in last)
    with pytest.raises(InputError, match="with this size"):
        train("supervised", tmp_path / "c", settings={"start": tmp_path / "a", "size": "large"}, oracle=oracle_4x4)
