"""The bitboard rules and Position, against the naive rules and published counts."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from c4oracle.solver import Board, Position, PositionError, game_for
from c4oracle.solver.games import bitboards
from tests import naive

EVERY_BOARD = [Board(width, height) for width in range(4, 9) for height in range(4, 15) if width * (height + 1) <= 63]


class Played(NamedTuple):
    """A legal game, by the naive rules. It may be finished."""

    board: Board
    actions: tuple[int, ...] = ()

    @property
    def columns(self):
        return naive.columns_of(self.board, self.actions)

    @property
    def key(self):
        return naive.key_of(self.board, self.columns)

    @property
    def keys(self):
        return np.array([self.key])

    @property
    def position(self):
        return Position.from_actions(self.actions, self.board)

    @property
    def is_won(self):
        return bool(self.actions) and naive.makes_four(self.columns, self.actions[-1])

    @property
    def legal_actions(self):
        return [] if self.is_won else naive.open_actions(self.board, self.columns)

    def then(self, action):
        return Played(self.board, (*self.actions, action))


@st.composite
def games(draw):
    """A game on any board. Half of them go on until the rules end them."""
    game = Played(draw(st.sampled_from(EVERY_BOARD)))
    most_plies = draw(st.just(game.board.cells) | st.integers(0, game.board.cells))
    rng = draw(st.randoms(use_true_random=False))
    while len(game.actions) < most_plies and game.legal_actions:
        game = game.then(rng.choice(game.legal_actions))
    return game


def cells_in(board, bitboard):
    """A bitboard as a set of (column, row from the bottom)."""
    return {divmod(bit, board.stride) for bit in range(bitboard.bit_length()) if (bitboard >> bit) & 1}


def stone_cells(columns):
    return {(x, y) for x, column in enumerate(columns) for y in range(len(column))}


# Properties of any game.


@given(games())
def test_a_position_has_the_naive_key(game):
    assert game.position.key == game.key


@given(games())
def test_the_filled_cells_are_those_with_a_stone(game):
    assert cells_in(game.board, bitboards.filled(game.board, game.key)) == stone_cells(game.columns)


@given(games())
def test_a_position_knows_its_ply_and_player(game):
    assert game.position.ply == len(game.actions)
    assert bitboards.plies(game.board, game.keys).tolist() == [len(game.actions)]
    assert game.position.player == {"X": 1, "O": 2}[naive.mover_of(game.columns)]


@given(games())
def test_a_game_ends_with_a_four_or_a_full_board(game):
    last_player = 1 if len(game.actions) % 2 else 2
    assert game.position.winner == (last_player if game.is_won else None)
    assert game.position.is_over == (not game.legal_actions)


@given(games())
def test_exactly_the_legal_actions_can_be_played(game):
    position = game.position
    assert position.legal_actions() == game.legal_actions
    for action in range(game.board.width):
        if action in game.legal_actions:
            assert position.play(action).key == game.then(action).key
        else:
            with pytest.raises(PositionError):
                position.play(action)


@given(games())
def test_the_winning_cells_are_the_stones_in_a_four(game):
    top_row = game.board.height - 1
    expected = [(top_row - y, x) for x, y in stone_cells(game.columns) if naive.is_in_four(game.columns, x, y)]
    assert game.position.winning_cells() == sorted(expected)


@given(games())
def test_threats_are_the_empty_cells_that_would_make_a_four(game):
    board = game.board
    columns = game.columns
    mover = naive.mover_of(columns)

    def would_make_four(x, y):
        column = columns[x].ljust(y, ".") + mover
        return naive.is_in_four((*columns[:x], column, *columns[x + 1 :]), x, y)

    empty_cells = [(x, y) for x in range(board.width) for y in range(len(columns[x]), board.height)]
    occupied = bitboards.filled(board, game.key)
    threats = bitboards.threats(board, game.key & occupied, occupied)
    assert cells_in(board, threats) == {(x, y) for x, y in empty_cells if would_make_four(x, y)}


@given(games())
def test_mirroring_the_position_is_mirroring_the_moves(game):
    twin = Played(game.board, tuple(game.board.width - 1 - action for action in game.actions))
    assert game.position.mirror() == twin.position
    assert bitboards.folded(game.board, game.keys).tolist() == [min(game.key, twin.key)]


@given(games())
def test_the_array_shows_each_stone(game):
    columns = game.columns
    expected = np.zeros((game.board.height, game.board.width), np.int8)
    for x, y in stone_cells(columns):
        expected[-1 - y, x] = 1 if columns[x][y] == naive.mover_of(columns) else -1
    assert game.position.to_array().tolist() == expected.tolist()


@given(games())
def test_a_position_comes_back_from_its_array_and_its_moves(game):
    position = game.position
    assert Position.from_array(position.to_array()) == position
    assert Position.from_moves(position.to_moves(), game.board) == position


# Every step of some games, on every board.


def steps_of_random_games(board):
    rng = np.random.default_rng(board.bits)
    steps = []
    for _ in range(6):
        game = Played(board)
        steps.append(game)
        while game.legal_actions:
            game = game.then(int(rng.choice(game.legal_actions)))
            steps.append(game)
    return steps


@pytest.mark.parametrize("board", EVERY_BOARD, ids=str)
def test_random_games_follow_the_naive_rules(board):
    assert Played(board).key == board.bottom
    for game in steps_of_random_games(board):
        keys = game.keys
        legal_actions = game.legal_actions
        after, legal = bitboards.children(board, keys)
        assert np.flatnonzero(legal).tolist() == legal_actions
        assert after[legal].tolist() == [game.then(action).key for action in legal_actions]
        assert bitboards.mirrored(board, keys)[0] == naive.key_of(board, game.columns[::-1])
        assert bitboards.lost(board, keys)[0] == game.is_won
        assert bitboards.finished(board, keys)[0] == (not legal_actions)
        if legal_actions:
            assert bitboards.can_win(board, keys)[0] == naive.can_win(board, game.columns)


@pytest.mark.parametrize("board", EVERY_BOARD, ids=str)
def test_keys_come_back_from_move_strings_and_arrays(board):
    keys = [game.key for game in steps_of_random_games(board)]
    move_strings = game_for(board).move_strings(np.array(keys))
    assert [Position.from_moves(moves, board).key for moves in move_strings] == keys

    last_keys = keys[-9:]
    arrays = bitboards.to_arrays(board, np.array(last_keys))
    assert [Position.from_array(cells).key for cells in arrays] == last_keys


# Known counts.


@pytest.mark.parametrize(("size", "count"), [("4x4", 161_029), pytest.param("5x4", 3_945_711, marks=pytest.mark.slow)])
def test_positions_in_all(size, count):
    assert len(naive.reachable_keys(Board.parse(size))) == count


def test_folded_7x6_positions_by_ply():
    board = Board(7, 6)
    keys = np.array([board.bottom])
    for count in (4, 25, 121, 568, 2_144, 8_231, 27_109, 91_295, 269_531, 809_464):
        keys = bitboards.successors(board, keys)
        assert len(keys) == count
