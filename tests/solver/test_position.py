import itertools
import pickle

import numpy as np
import pytest

from c4oracle.solver import Board, InputError, Position, PositionError, Solver
from c4oracle.solver.games import bitboards
from c4oracle.solver.scores import describe
from c4oracle.solver.validation import checked_keys


def cells(*rows):
    """The bottom rows of a 7x6 board: m is the mover's stone and o the opponent's."""
    rows = ["......."] * (6 - len(rows)) + list(rows)
    return np.array([[{".": 0, "m": 1, "o": -1}[cell] for cell in row] for row in rows])


def test_a_position_is_a_value():
    position = Position.from_moves("4453")
    assert position == Position.from_actions([4, 2, 3, 3]) == pickle.loads(pickle.dumps(position))
    assert len({position, Position.from_moves("5344"), position.mirror(), Position.from_moves("4453", "6x6")}) == 3
    assert position.mirror() == Position.from_moves("4435")
    assert position.play(0) == Position.from_moves("44531") != position
    assert eval(repr(position)) == position
    with pytest.raises(AttributeError):
        position.key = 0


def test_drawing_and_array():
    position = Position.from_moves("44532")
    assert str(position).splitlines()[-3:] == [". . . O . . .", ". X O X X . .", "1 2 3 4 5 6 7"]
    assert (position.to_array() == cells("...m...", ".omoo..")).all()
    assert Position.from_array(cells("...m...", ".omoo..").astype(float)) == position
    assert (position.ply, position.player) == (5, 2)


def test_finished_games():
    won = Position.from_moves("1212121")
    assert (won.winner, won.is_over, won.legal_actions()) == (1, True, [])
    assert won.winning_cells() == [(2, 0), (3, 0), (4, 0), (5, 0)]
    assert Position.from_array(won.to_array()) == won
    drawn = Position.from_moves("1212212134344343", "4x4")
    assert (drawn.winner, drawn.is_over, Solver("4x4").score(drawn)) == (None, True, 0)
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
def test_bad_moves(moves, reason):
    with pytest.raises(PositionError, match=reason):
        Position.from_moves(moves)


@pytest.mark.parametrize("action", [-1, 7, 1.0, "1"])
def test_bad_actions(action):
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
def test_impossible_boards(board, reason):
    with pytest.raises(PositionError, match=reason):
        Position.from_array(board)


def test_exactly_the_reachable_4x4_boards_are_accepted():
    board, keys, reachable = Board(4, 4), np.array([Board(4, 4).bottom]), []
    while len(keys):
        reachable += keys.tolist()
        after, legal = bitboards.children(board, keys)
        keys = bitboards.distinct(after[legal])
    stacks = np.array(list(itertools.product(range(1, 32), repeat=4)))
    candidates = np.random.default_rng(6).choice((stacks << np.arange(4) * 5).sum(axis=1), 20_000, replace=False)
    _, faults = checked_keys(board, bitboards.to_arrays(board, candidates))
    assert sorted(faults) == np.flatnonzero(~np.isin(candidates, reachable)).tolist()
    assert any("play went on" in fault for fault in faults.values())


@pytest.mark.parametrize("size", ["3x6", "9x4", "7x3", "8x7", "7 by 6", ""])
def test_bad_sizes(size):
    with pytest.raises(InputError):
        Board.parse(size)


def test_scores_in_words():
    assert [describe(Board(), 6, score) for score in (18, 15, 0, -18, -17)] == [
        *("win in 1", "win in 7", "draw", "loss in 2", "loss in 4")
    ]
    assert [describe(Board(), 7, score) for score in (18, -17)] == ["win in 1", "loss in 2"]


def test_batches_name_the_bad_row():
    with pytest.raises(PositionError, match="position 1: move 1"):
        Solver().label(["4", "9"])
    with pytest.raises(PositionError, match="board 1: wrong counts"):
        Solver().label([cells("...o..."), cells("...m...")])
    with pytest.raises(InputError, match="is for 7x6"):
        Solver().score(Position.from_moves("", "4x4"))
    assert len(Solver().label([])) == len(Solver().label(np.zeros((0, 6, 7)))) == 0
