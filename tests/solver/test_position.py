"""Positions, board sizes and scores as users meet them, and the errors for bad ones."""

import itertools
import pickle

import numpy as np
import pytest

from c4oracle.solver import Board, InputError, Position, PositionError, Solver, game_for
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import describe
from tests import naive

CELL_VALUES = {".": 0, "m": 1, "o": -1}


def cells(*bottom_rows):
    """The bottom rows of a 7x6 board: m is the mover's stone and o the opponent's."""
    empty_rows = ["......."] * (6 - len(bottom_rows))
    return np.array([[CELL_VALUES[cell] for cell in row] for row in [*empty_rows, *bottom_rows]])


def test_positions_with_the_same_stones_on_the_same_board_are_equal():
    position = Position.from_moves("4453")
    assert position == Position.from_actions([4, 2, 3, 3])
    assert len({position, Position.from_moves("5344")}) == 1
    assert len({position, position.mirror(), Position.from_moves("4453", "6x6")}) == 3


def test_a_position_comes_back_from_pickle_and_repr():
    position = Position.from_moves("4453")
    assert pickle.loads(pickle.dumps(position)) == position
    assert eval(repr(position)) == position


def test_a_position_never_changes():
    position = Position.from_moves("4453")
    assert position.mirror() == Position.from_moves("4435")
    assert position.play(0) == Position.from_moves("44531")
    assert position != Position.from_moves("44531")
    with pytest.raises(AttributeError):
        position.key = 0


def test_the_drawing_shows_the_first_player_as_x():
    lines = str(Position.from_moves("44532")).splitlines()
    assert lines[-3:] == [". . . O . . .", ". X O X X . .", "1 2 3 4 5 6 7"]


def test_the_array_is_from_the_movers_side():
    position = Position.from_moves("44532")
    array = cells("...m...", ".omoo..")
    assert position.ply == 5
    assert position.player == 2
    assert (position.to_array() == array).all()
    assert Position.from_array(array.astype(float)) == position


def test_a_won_game():
    won = Position.from_moves("1212121")
    assert won.winner == 1
    assert won.is_over
    assert won.legal_actions() == []
    assert won.winning_cells() == [(2, 0), (3, 0), (4, 0), (5, 0)]
    assert Position.from_array(won.to_array()) == won


def test_a_drawn_game():
    drawn = Position.from_moves("1212212134344343", "4x4")
    assert drawn.winner is None
    assert drawn.is_over
    assert Solver("4x4").score(drawn) == 0


def test_a_full_column_is_not_legal():
    assert Position.from_moves("111111").legal_actions() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    ("moves", "reason"),
    [
        ("12121213", "move 8 follows the end of the game"),
        ("1111111", "move 7: column 1 is full"),
        ("3304", "move 3 is '0': columns are 1-7.*--zero-based"),
        ("48", "move 2 is '8'"),
        ("4\x1b", r"move 2 is '\\x1b'"),
        ("4\u0663", "move 2 is"),
        ("4" * 1000, "too long"),
        (4453, "must be a string"),
    ],
)
def test_bad_moves_are_refused_with_the_reason(moves, reason):
    with pytest.raises(PositionError, match=reason):
        Position.from_moves(moves)


@pytest.mark.parametrize("action", [-1, 7, 1.0, "1"])
def test_bad_actions_are_refused(action):
    with pytest.raises(PositionError, match="move 1"):
        Position.from_moves("").play(action)


@pytest.mark.parametrize(
    ("board", "reason"),
    [
        (cells("...o...", "......."), r"\[4, 3\] floats"),
        (cells("...m..."), "wrong counts"),
        (cells("..oo..."), "wrong counts"),
        (cells("mmmm...", "oooo..."), "two winners"),
        (cells("ooo....", "mmmm..o"), "mover already has a line of four"),
        (cells("m......", "o......"), "no order of alternating moves"),
        (cells("...o...") * 2, "is -2"),
        (np.where(cells("...o...") == 0, 0, np.nan), "is nan"),
        (np.zeros(42), "shape"),
        ([[0, 0], [0]], "rectangular"),
        ([["a"] * 7] * 6, "must hold the numbers"),
    ],
)
def test_impossible_boards_are_refused_with_the_reason(board, reason):
    with pytest.raises(PositionError, match=reason):
        Position.from_array(board)


@pytest.mark.slow
def test_exactly_the_reachable_4x4_boards_are_accepted():
    board = Board(4, 4)
    column_keys = range(1, 1 << board.stride)
    stacks = np.array(list(itertools.product(column_keys, repeat=board.width)))
    every_key = (stacks << (np.arange(board.width) * board.stride)).sum(axis=1)
    candidates = np.random.default_rng(6).choice(every_key, 20_000, replace=False)
    is_reachable = np.isin(candidates, naive.reachable_keys(board))

    _, faults = game_for(board).from_cells(bitboards.to_arrays(board, candidates))
    assert sorted(faults) == np.flatnonzero(~is_reachable).tolist()
    assert any("play went on" in fault for fault in faults.values())


@pytest.mark.parametrize("size", ["1x6", "10x4", "3x3", "9x8", "7 by 6", ""])
def test_bad_sizes_are_refused(size):
    with pytest.raises(InputError):
        Board.parse(size)


@pytest.mark.parametrize(
    ("ply", "score", "words"),
    [
        (6, 18, "win in 1"),
        (6, 15, "win in 7"),
        (6, 0, "draw"),
        (6, -18, "loss in 2"),
        (6, -17, "loss in 4"),
        (7, 18, "win in 1"),
        (7, -17, "loss in 2"),
    ],
)
def test_scores_in_words(ply, score, words):
    assert describe(Board(), ply, score) == words


def test_batches_name_the_bad_row():
    with pytest.raises(PositionError, match="position 1: move 1"):
        Solver().label(["4", "9"])
    with pytest.raises(PositionError, match="board 1: wrong counts"):
        Solver().label([cells("...o..."), cells("...m...")])


def test_a_position_on_another_board_is_refused():
    with pytest.raises(InputError, match="is for 7x6"):
        Solver().score(Position.from_moves("", "4x4"))


def test_an_empty_batch_has_no_labels():
    assert len(Solver().label([])) == 0
    assert len(Solver().label(np.zeros((0, 6, 7)))) == 0
