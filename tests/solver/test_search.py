import numpy as np
import pytest

from c4oracle.solver import Board, Position, Solver
from c4oracle.solver.games import bitboards
from tests import naive
from tests.support import shared

BOARDS = [Board(5, 4), Board(5, 5), Board(6, 5), Board(7, 6), Board(8, 6), Board(7, 8)]
CASES = [
    ("226744515337", 7, [-1, 0, -1, 7, 6, -2, 0]),  # wrong in a published 12-ply book
    ("55466554422442623", 0, [-4, 0, -4, -4, 0, -7, -12]),  # move scores are for the mover
    ("21113141657234567765432765432234567765432", 1, [1, *[None] * 6]),  # a win with the last stone
    ("1212121", -18, [None] * 7),  # a finished game is the mover's loss
]


def test_every_4x4_position_equals_minimax():
    keys, move_scores = naive.whole_4x4()
    solver = Solver("4x4")
    assert (solver.score_states(keys) == move_scores.max(axis=1)).all()
    assert (solver.label_states(keys).move_scores == move_scores).all()
    assert (Solver("4x4").score_states(keys, -1, 1) == np.sign(move_scores.max(axis=1))).all()
    assert (Solver("4x4").best_moves(keys) == (move_scores == move_scores.max(axis=1, keepdims=True))).all()


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_random_endgames_equal_minimax(board):
    rng, solver = np.random.default_rng(1), Solver(board, memory="4MB")
    for _ in range(12):
        actions = naive.random_actions(board, board.cells - 10, rng)
        expected = naive.minimax(board)[0](naive.columns_of(board, actions))
        position = Position.from_actions(actions, board)
        assert solver.score(position) == naive.best(expected)
        assert solver.move_scores(position) == expected


@pytest.mark.parametrize("board", BOARDS, ids=str)
def test_whole_subtrees_equal_unpruned_minimax(board):
    rng, solver = np.random.default_rng(2), Solver(board, memory="4MB")
    for empty in (14, 15, 15, 16):
        keys, scores = naive.exhaustive(naive.random_position(board, board.cells - empty, rng))
        assert solver.score_states(keys[:1]) == scores[0]  # first with nothing from its subtree in the table
        assert (solver.score_states(keys) == scores).all()


@pytest.mark.parametrize(("size", "score"), {"4x4": 0, "5x4": 0, "5x5": 0, "7x4": 0, "6x4": -1, "6x6": -1}.items())
def test_known_results(size, score):
    assert Solver(size).score("") == score


def test_the_first_player_wins_7x6_with_the_last_stone():
    assert Solver().score("") == 1


@pytest.mark.parametrize(("moves", "score", "move_scores"), CASES)
def test_cases_that_other_solvers_got_wrong(moves, score, move_scores):
    solver = Solver()
    assert solver.score(moves) == score
    assert solver.value(moves) == np.sign(score)
    assert solver.move_scores(moves) == move_scores
    assert solver.best_actions(moves) == [action for action, found in enumerate(move_scores) if found == score]


@pytest.mark.parametrize(
    ("name", "count"), [("L3_R1", 1000), ("L2_R1", 1000), ("L2_R2", 200), ("L1_R1", 200), ("L1_R2", 20), ("L1_R3", 3)]
)
def test_pons_sets(name, count):
    rows = [line.split() for line in shared(f"pons/Test_{name}").read_text().splitlines()[:count]]
    labels = Solver().label([moves for moves, _ in rows], moves=False)
    assert labels.scores.tolist() == [int(score) for _, score in rows]


def test_the_line_ends_as_the_score_says():
    rng, solver = np.random.default_rng(3), Solver()
    for ply in range(16, 40):
        start = end = naive.random_position(solver.board, ply, rng)
        labels, line = solver.label([start], moves=False), solver.line(start)
        for action in line:
            assert action in solver.best_actions(end)
            end = end.play(action)
        assert end.is_over and len(line) == labels.plies_to_end[0]
        assert end.winner == {1: start.player, 0: None, -1: 3 - start.player}[labels.values[0]]


def test_best_actions_cost_less_than_move_scores():
    best, everything = Solver(threads=1), Solver(threads=1)
    assert best.best_actions("226744515337") == [3]
    everything.move_scores("226744515337")
    assert best.nodes < everything.nodes / 2


def test_repeats_and_mirror_twins_are_searched_once():
    once, often = Solver(threads=1), Solver(threads=1)
    position = Position.from_moves("55466554422442623")
    once.label([position])
    labels = often.label([position, position.mirror()] * 50)
    assert often.nodes == once.nodes
    assert (labels.move_scores[0] == labels.move_scores[1][::-1]).all()


def test_node_count_signature():
    """Changes when the search does. If that was the aim, run the benchmarks and update it."""
    rng, solver = np.random.default_rng(4), Solver(threads=1, memory="16MB")
    keys = np.array([naive.random_position(solver.board, 12, rng).key for _ in range(30)])
    scores = solver.score_states(bitboards.folded(solver.board, keys))
    assert (int(scores.sum()), solver.nodes) == (121, 1_398_005)
