"""The rules and the plain search of the other games, against naive ones and published results."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from numba import njit

from c4oracle.solver import Board, InputError, OutOfReachError, Position, PositionError, SearchTask, Solver, game_for
from c4oracle.solver.games.connect_x import ConnectX
from c4oracle.solver.scores import NO_SCORE, immediate_scores
from c4oracle.solver.search.plain import bounds
from c4oracle.solver.search.plain.engine import PlainEngine
from c4oracle.solver.search.plain.layout import CONTEXT
from c4oracle.solver.uct import run_uct
from tests import naive_in_a_row as naive

GRAVITY = ["4x4:3", "5x4:5", "7x6:5", "9x5", "8x8", "9x7", "3x9:3", "5x3:2"]
FREE = ["4x3:3:free", "4x4:4:free", "5x5:4:free", "6x6:5:free", "8x8:5:free", "9x2:3:free", "3x3:2:free"]
GOMOKU = "8x8:5:free"


@pytest.mark.parametrize(
    ("text", "written"),
    [("tictactoe", "3x3:3:free"), ("Tic-Tac-Toe", "3x3:3:free"), ("7x6:4", "7x6"), ("9X7 : 5", "9x7:5")],
)
def test_a_board_has_one_name(text, written):
    assert str(Board.parse(text)) == written
    assert Board.parse(written) == Board.parse(text)


@pytest.mark.parametrize("text", ["3x3", "10x5", "9x8", "7x7:8:free", "7x7:free", "7x7:1", "7x7:5:gravity"])
def test_an_impossible_board_is_refused(text):
    with pytest.raises(InputError, match="board"):
        Board.parse(text)


def test_a_cell_is_named_from_the_bottom_left_and_numbered_from_the_top_left():
    position = Position.from_moves("a1 D3,b2", "4x3:3:free")
    assert position == Position.from_actions([8, 3, 5], "4x3:3:free")
    assert position == Position.from_moves("[8, 3, 5]", "4x3:3:free", zero_based=True)
    assert position == Position.from_array(position.to_array(), "4x3:3:free")
    assert str(position) == ". . . O 3\n. X . . 2\nX . . . 1\na b c d"


@pytest.mark.parametrize(
    ("moves", "reason"),
    [("b2b2", "move 2: b2 is taken"), ("d1", "a1 to c3"), ("40", "--zero-based"), ("a1b1a2b2a3c1", "end of the game")],
)
def test_a_bad_move_is_explained(moves, reason):
    with pytest.raises(PositionError, match=reason):
        Position.from_moves(moves, "tictactoe")


@pytest.mark.parametrize("size", GRAVITY + FREE)
def test_the_rules_are_the_naive_ones(size):
    board = Board.parse(size)
    rng = np.random.default_rng(0)
    for plies in [*rng.integers(board.cells, size=6), *[board.cells] * 4]:
        actions, cells = naive.random_game(board, rng, plies)
        position = Position.from_actions(actions, board)
        assert "".join(".XO"[mark] for mark in position.to_marks().ravel()) == cells
        assert position.legal_actions() == sorted(naive.children(board, cells))
        assert [row * board.width + column for row, column in position.winning_cells()] == naive.winning_cells(
            board, cells
        )
        assert Position.from_moves(position.to_moves(), board) == position


def test_tic_tac_toe_has_the_published_positions_and_no_other_board_is_taken():
    game = game_for("tictactoe")
    boards = np.indices((3,) * 9).reshape(9, -1).T.reshape(-1, 3, 3) - 1
    states, faults = game.from_cells(boards)
    states = np.delete(states, list(faults))
    assert len(set(states.tolist())) == 5478
    assert len(set(game.canonical(states).tolist())) == 765


@pytest.mark.parametrize("size", ["3x3:3", "3x2:3:free"])
def test_each_position_of_a_ply_is_drawn_as_often(size):
    game = game_for(size)
    every_state = game.successors(game.successors(game.successors(game.start(1))))
    counts = Counter(game.uniform_states(3, 200 * len(every_state), np.random.default_rng(0)).tolist())
    assert sorted(counts) == every_state.tolist()
    assert 140 < min(counts.values()) < max(counts.values()) < 260


@pytest.mark.parametrize("size", GRAVITY + FREE)
def test_scores_are_those_of_naive_minimax_in_any_range(size):
    board = Board.parse(size)
    rng = np.random.default_rng(1)
    empty = 9 if board.gravity else 6
    games = [naive.random_game(board, rng, board.cells - empty + number % 2) for number in range(12)]
    games = [(actions, cells) for actions, cells in games if cells.count(".") <= empty or board.line == 2]
    assert len(games) >= 3
    solver = Solver(board, memory="4MB")
    states = solver.states_of([Position.from_actions(actions, board) for actions, _ in games])
    expected = np.array([naive.score(board, cells) for _, cells in games])
    for low, high in [(0, 1), (-1, 0), (1, 3), (-3, -2), (-1, 1), (-32, 32)]:
        assert solver.score_states(states, low, high).tolist() == expected.clip(low, high).tolist()


@pytest.mark.parametrize("size", ["tictactoe", "4x3:3", "5x2:3:free", "5x2:5"])
def test_every_position_of_a_small_game(size):
    board = Board.parse(size)
    solver = Solver(board)
    states = solver.game.start(1)
    while len(states):
        first_players_view = solver.game.cells(states) * (-1) ** solver.game.plies(states)[0]
        drawn = ["".join(".XO"[mark] for mark in cells.ravel()) for cells in first_players_view]
        assert solver.score_states(states).tolist() == [naive.score(board, cells) for cells in drawn]
        states = solver.game.successors(states)


def check_all_that_follows(solver, root):
    """Against minimax from the end of the game, with no pruning. Returns the scores that it met."""
    game = solver.game
    layers = [root]
    while len(layers[-1]):
        layers.append(game.successors(layers[-1]))
    met = set()
    later_scores = np.empty(0, np.int8)
    for states, later_states in reversed(list(pairwise(layers))):
        children, legal = game.children(states)
        goes_on = legal & ~game.finished(children.ravel()).reshape(legal.shape)
        after = immediate_scores(game, children.ravel()).reshape(legal.shape)
        after[goes_on] = later_scores[later_states.searchsorted(children[goes_on])]
        later_scores = np.where(legal, -after, NO_SCORE).max(axis=1)
        assert solver.score_states(states).tolist() == later_scores.tolist()
        met |= set(later_scores.tolist())
    return met


def quiet_position(game, empty, rng):
    """A late one where nobody threatens to win."""
    states = game.uniform_states(game.max_plies - empty, 200, rng)
    threats = game.threats(states)
    return states[~(threats.wins | threats.blocks).any(axis=1)][:1]


@pytest.mark.parametrize(
    ("size", "empty"), [("4x3:3:free", 10), ("4x4:4:free", 10), ("5x5:4:free", 10), ("6x6:5:free", 9), ("5x4:3", 12)]
)
def test_every_position_that_follows_a_quiet_one(size, empty):
    solver = Solver(size)
    met = check_all_that_follows(solver, quiet_position(solver.game, empty, np.random.default_rng(0)))
    assert len(met) >= 5


@pytest.mark.slow
def test_it_agrees_with_the_tuned_engine_on_deep_searches():
    tuned = Solver("7x6")
    game = ConnectX(tuned.board)
    states = tuned.game.uniform_states(20, 100, np.random.default_rng(0))
    engine = PlainEngine(game, table_bytes=1 << 16)
    jobs = engine.jobs_for(SearchTask(game.pack(tuned.game.cells(states))[0], -32, 32))
    engine.run(jobs, 2, lambda: True)
    assert jobs["result"].tolist() == tuned.score_states(states).tolist()


@njit
def bounds_on(context, gaps):
    by_potential = bounds.potential_holds(gaps, True), bounds.potential_holds(gaps, False)
    return *by_potential, bounds.pairing_holds(context, gaps)


@njit
def undominated(context, moves, own_gaps, others_gaps):
    return bounds.undominated(context, moves, own_gaps, others_gaps)


def random_gaps(rng, cells, most):
    sizes = rng.integers(2, 5, rng.integers(1, most))
    return frozenset(frozenset(rng.choice(cells, size, replace=False).tolist()) for size in sizes)


def as_sets(gaps):
    return np.array([sum(1 << cell for cell in gap) for gap in gaps])


@pytest.mark.slow
def test_no_bound_calls_a_set_of_lines_blocked_that_can_be_filled():
    rng = np.random.default_rng(0)
    context = np.zeros(1, CONTEXT)[0]
    claims = np.zeros(3, np.int64)
    fillable = 0
    for _ in range(400):
        gaps = random_gaps(rng, 7, 9)
        found = bounds_on(context, as_sets(gaps))
        truth = [naive.maker_fills_one(gaps, is_makers_turn) for is_makers_turn in (True, False, True)]
        assert not np.logical_and(found, truth).any()
        claims += found
        fillable += truth[1]
    assert min(*claims, fillable) > 10


@pytest.mark.slow
@pytest.mark.parametrize("size", ["4x4:4:free", "5x3:3:free"])
def test_a_best_move_is_never_dominated_away(size):
    board = Board.parse(size)
    rng = np.random.default_rng(0)
    context = np.zeros(1, CONTEXT)[0]
    dropped = 0
    for _ in range(25):
        _, cells = naive.random_game(board, rng, board.cells - 6)
        after = naive.children(board, cells)
        live = [line for line in naive.lines_of(board) if not {"X", "O"} <= {cells[cell] for cell in line}]
        gaps = as_sets([{cell for cell in line if cells[cell] == "."} for line in live] or [set()])
        kept = undominated(context, as_sets([after])[0], gaps[::2].copy(), gaps[1::2].copy())
        scores = [-naive.score(board, child) for cell, child in after.items() if (kept >> cell) & 1]
        assert not after or max(scores) == naive.score(board, cells)
        dropped += len(after) - len(scores)
    assert dropped > 10


@pytest.mark.parametrize(
    ("size", "value"),
    [
        ("tictactoe", 0),
        ("4x3:3:free", 1),
        ("4x4:3:free", 1),
        ("4x4:4:free", 0),
        ("5x5:4:free", 0),
        ("6x5:4:free", 1),
        ("6x6:4:free", 1),
        ("6x6:5:free", 0),
    ],
)
def test_published_results(size, value):
    assert Solver(size).value("") == value


def test_a_search_that_runs_out_gives_no_score():
    solver = Solver(GOMOKU, max_nodes=20_000)
    open_four = "b4a1c4a8d4h1e4"
    with pytest.raises(OutOfReachError, match=r"position 'a8' .* 20,000 nodes"):
        solver.score("a8")
    with pytest.raises(OutOfReachError):
        solver.label(["d4", open_four])
    states = solver.states_of(["d4", open_four, "a8"])
    assert solver.try_score_states(states, -1, 1).tolist() == [NO_SCORE, -1, NO_SCORE]


def test_deep_in_gomoku_a_score_is_that_of_the_best_move():
    solver = Solver("7x7:5:free")
    states = solver.game.uniform_states(16, 200, np.random.default_rng(0))
    move_scores, is_proved = solver.prove_moves(states, 20_000)
    scores = solver.score_states(states[is_proved])
    assert scores.tolist() == move_scores[is_proved].max(axis=1).tolist()
    assert {-1, 0, 1} == set(np.sign(scores).tolist())


def test_a_budget_of_0_is_no_limit():
    assert Solver(GOMOKU, max_nodes=0).max_nodes is None


def test_what_is_proved_depends_only_on_the_position():
    solver = Solver("7x7:5:free", threads=2)
    states = solver.game.uniform_states(12, 40, np.random.default_rng(0))
    move_scores, is_proved = solver.prove_moves(states, 3000)
    assert 0 < is_proved.sum() < len(states)
    assert move_scores[is_proved].tolist() == solver.label_states(states[is_proved]).move_scores.tolist()
    solver.threads = 1
    assert solver.prove_moves(states[::-1], 3000)[1][::-1].tolist() == is_proved.tolist()


@pytest.mark.parametrize(("size", "moves", "win"), [(GOMOKU, "h1a8h2b8h3c8h4d8", "h5"), ("8x8", "818181", "8")])
def test_the_tree_search_finds_a_win_in_the_last_cell(size, moves, win):
    game = game_for(size)
    state = Position.from_moves(moves, size).to_states()
    visits, _ = run_uct(game, state, 1000, np.array([1]), threads=1)
    assert game.action_names[visits.argmax()] == win
    assert (visits > 0).tolist() == game.legal(state).tolist()
