import numpy as np
import pytest

from c4oracle.solver import Board, Position
from c4oracle.solver.games import bitboards
from c4oracle.solver.history import move_strings
from tests import naive

SIZES = [Board(w, h) for w in range(4, 9) for h in range(4, 15) if w * (h + 1) <= 63]


@pytest.mark.parametrize("board", SIZES, ids=str)
def test_random_games_follow_the_naive_rules(board):
    rng, met = np.random.default_rng(board.bits), []
    for _ in range(6):
        columns, key, won = ("",) * board.width, np.array([board.bottom]), False
        while True:
            open_columns = [] if won else [a for a in range(board.width) if len(columns[a]) < board.height]
            after, legal = bitboards.children(board, key)
            assert key[0] == naive.key_of(board, columns)
            assert bitboards.mirrored(board, key)[0] == naive.key_of(board, columns[::-1])
            assert np.flatnonzero(legal).tolist() == open_columns
            assert (bitboards.lost(board, key)[0], bitboards.finished(board, key)[0]) == (won, not open_columns)
            met.append(int(key[0]))
            if not open_columns:
                break
            assert bitboards.can_win(board, key)[0] == any(
                naive.makes_four(naive.drop(columns, a), a) for a in open_columns
            )
            action = rng.choice(open_columns)
            columns, key = naive.drop(columns, action), after[:, action]
            won = naive.makes_four(columns, action)
    assert [Position.from_moves(moves, board).key for moves in move_strings(board, np.array(met))] == met
    assert [Position.from_array(cells).key for cells in bitboards.to_arrays(board, np.array(met[-9:]))] == met[-9:]


@pytest.mark.parametrize(("size", "count"), [("4x4", 161_029), ("5x4", 3_945_711)])
def test_positions_in_all(size, count):
    board = Board.parse(size)
    keys, total = np.array([board.bottom]), 0
    while len(keys):
        total += len(keys)
        after, legal = bitboards.children(board, keys)
        keys = bitboards.distinct(after[legal])
    assert total == count


def test_folded_7x6_positions_by_ply():
    keys = np.array([Board().bottom])
    for count in (4, 25, 121, 568, 2_144, 8_231, 27_109, 91_295, 269_531, 809_464):
        keys = bitboards.successors(Board(), keys)
        assert len(keys) == count
