"""The search's answers, against minimax and published scores; and its cost in nodes."""

import numpy as np
import pytest

from c4oracle.solver import Board, Position, Solver
from c4oracle.solver.games import bitboards
from tests import naive
from tests.support import shared

slow = pytest.mark.slow

BOARDS = [Board(5, 4), Board(5, 5), Board(6, 5), Board(7, 6), Board(8, 6), Board(7, 8)]
EMPTY_BOARD_SCORES = [
    ("4x4", 0),
    ("5x4", 0),
    ("5x5", 0),
    ("7x4", 0),
    ("6x4", -1),
    pytest.param("6x6", -1, marks=slow),
]
CASES_THAT_OTHERS_GOT_WRONG = [
    ("226744515337", 7, [-1, 0, -1, 7, 6, -2, 0]),  # wrong in a published 12-ply book
    ("55466554422442623", 0, [-4, 0, -4, -4, 0, -7, -12]),  # move scores are for the mover
    ("21113141657234567765432765432234567765432", 1, [1, *[None] * 6]),  # a win with the last stone
    ("1212121", -18, [None] * 7),  # a finished game is the mover's loss
]
PONS_SETS = [
    ("L3_R1", 1000),
    ("L2_R1", 1000),
    ("L2_R2", 200),
    ("L1_R1", 200),
    pytest.param("L1_R2", 20, marks=slow),
    pytest.param("L1_R3", 3, marks=slow),
]


@slow
def test_every_4x4_position_equals_minimax():
    keys, move_scores = naive.whole_4x4()
    scores = move_scores.max(axis=1)
    solver = Solver("4x4")
    assert (solver.score_states(keys) == scores).all()
    assert (solver.label_states(keys).move_scores == move_scores).all()
    assert (Solver("4x4").value_states(keys) == np.sign(scores)).all()
    assert (Solver("4x4").best_moves(keys) == (move_scores == scores[:, None])).all()


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_random_endgames_equal_minimax(board):
    rng = np.random.default_rng(1)
    solver = Solver(board, memory="4MB")
    naive_move_scores, _ = naive.minimax(board)
    for _ in range(12):
        actions = naive.random_actions(board, board.cells - 10, rng)
        expected = naive_move_scores(naive.columns_of(board, actions))
        position = Position.from_actions(actions, board)
        assert solver.score(position) == naive.best(expected)
        assert solver.move_scores(position) == expected


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_whole_subtrees_equal_unpruned_minimax(board):
    rng = np.random.default_rng(2)
    solver = Solver(board, memory="4MB")
    for empty in (14, 15, 15, 16):
        root = naive.random_position(board, board.cells - empty, rng)
        keys, scores = naive.exhaustive(root)
        assert solver.score(root) == scores[0]  # first with nothing from its subtree in the table
        assert (solver.score_states(keys) == scores).all()


@pytest.mark.parametrize(("size", "score"), EMPTY_BOARD_SCORES)
def test_empty_boards_have_their_known_scores(size, score):
    assert Solver(size).score("") == score


@slow
def test_the_first_player_wins_7x6_with_the_last_stone():
    assert Solver().score("") == 1


@pytest.mark.parametrize(("moves", "score", "move_scores"), CASES_THAT_OTHERS_GOT_WRONG)
def test_cases_that_other_solvers_got_wrong(moves, score, move_scores):
    solver = Solver()
    assert solver.score(moves) == score
    assert solver.value(moves) == np.sign(score)
    assert solver.move_scores(moves) == move_scores
    assert solver.best_actions(moves) == [action for action, found in enumerate(move_scores) if found == score]


@pytest.mark.parametrize(("name", "count"), PONS_SETS)
def test_scores_equal_those_that_pons_published(name, count):
    lines = shared(f"pons/Test_{name}").read_text().splitlines()
    rows = [line.split() for line in lines[:count]]
    labels = Solver().label([moves for moves, _ in rows], moves=False)
    assert labels.scores.tolist() == [int(score) for _, score in rows]


def test_the_line_ends_as_the_score_says():
    rng = np.random.default_rng(3)
    solver = Solver()
    for ply in range(16, 40):
        start = naive.random_position(solver.board, ply, rng)
        labels = solver.label([start], moves=False)
        line = solver.line(start)
        position = start
        for action in line:
            assert action in solver.best_actions(position)
            position = position.play(action)
        winner_by_value = {1: start.player, 0: None, -1: 3 - start.player}
        assert position.is_over
        assert len(line) == labels.plies_to_end[0]
        assert position.winner == winner_by_value[labels.values[0]]


def test_best_actions_cost_less_than_move_scores():
    asked_for_best = Solver(threads=1)
    asked_for_all = Solver(threads=1)
    assert asked_for_best.best_actions("226744515337") == [3]
    asked_for_all.move_scores("226744515337")
    assert asked_for_best.nodes < asked_for_all.nodes / 2


def test_repeats_and_mirror_twins_are_searched_once():
    position = Position.from_moves("55466554422442623")
    asked_once = Solver(threads=1)
    asked_often = Solver(threads=1)
    asked_once.label([position])
    labels = asked_often.label([position, position.mirror()] * 50)
    assert asked_often.nodes == asked_once.nodes
    assert (labels.move_scores[0] == labels.move_scores[1][::-1]).all()


def test_node_count_signature():
    """Changes when the search does. If that was the aim, run the benchmarks and update it."""
    rng = np.random.default_rng(4)
    solver = Solver(threads=1, memory="16MB")
    keys = np.array([naive.random_position(solver.board, 12, rng).key for _ in range(30)])
    scores = solver.score_states(bitboards.folded(solver.board, keys))
    assert scores.sum() == 121
    assert solver.nodes == 1_429_386
