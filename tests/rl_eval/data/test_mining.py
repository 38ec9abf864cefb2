"""`mine_mistakes` and `c4oracle mine`."""

import numpy as np
import pytest

from c4oracle.rl_eval import load_agent, mine_mistakes
from c4oracle.rl_eval.suites.held_out import is_held_out
from c4oracle.solver import InputError, Position
from tests import naive
from tests.free_game import TicTacToeTruth
from tests.support import BAD_INPUT


@pytest.fixture(scope="module")
def mined(oracle_4x4):
    return mine_mistakes("centre", 150, others=50, seed=0, oracle=oracle_4x4)


def test_it_finds_as_many_as_were_asked_for(mined):
    assert len(mined) == 200
    assert len(mined.mistakes) == 150


def test_the_moves_are_the_agents_own(mined, oracle_4x4):
    centre = load_agent("centre", oracle_4x4)
    assert mined.actions.tolist() == [centre.move(moves) for moves in mined.moves]


def test_a_naive_solver_agrees_on_each_mistake(mined):
    late = mined[mined.games.plies >= 8]
    assert late.is_mistake.any()
    board = late.games.board
    naive_move_scores, _ = naive.minimax(board)
    for moves, action, is_mistake in zip(late.moves, late.actions.tolist(), late.is_mistake, strict=True):
        move_scores = naive_move_scores(naive.columns_of(board, late.games.game.parse_moves(moves)))
        assert is_mistake == (np.sign(move_scores[action]) < np.sign(naive.best(move_scores)))


def test_no_position_or_twin_comes_twice(mined):
    assert len(set(mined.games.canonical.tolist())) == len(mined)


def test_a_seed_fixes_the_positions(mined, oracle_4x4):
    assert mine_mistakes("centre", 150, others=50, oracle=oracle_4x4, seed=0).moves == mined.moves
    assert mine_mistakes("centre", 150, others=50, oracle=oracle_4x4, seed=1).moves != mined.moves


def test_the_packaged_suites_are_left_out(oracle):
    openings = mine_mistakes("random", 50, others=50, max_ply=4, oracle=oracle)
    assert openings.games.plies.max() == 4
    assert not is_held_out(openings.games).any()


def test_a_users_own_test_set_is_left_out_with_its_twins(mined, oracle_4x4, tmp_path):
    twins = [Position.from_moves(moves, "4x4").mirror().to_moves() for moves in mined.moves]
    (tmp_path / "test.csv").write_text("\n".join(["id,moves", *(f"x,{moves}" for moves in twins)]))
    fresh = mine_mistakes("centre", 150, others=50, exclude=tmp_path / "test.csv", seed=0, oracle=oracle_4x4)
    assert not np.isin(fresh.games.canonical, mined.games.canonical).any()


def test_it_gives_up_on_a_perfect_agent_and_says_so(oracle_4x4, caplog):
    assert len(mine_mistakes("perfect", 5, oracle=oracle_4x4)) == 0
    assert "Found only 0 mistakes of 5" in caplog.text


def test_weak_labels_have_no_regret(oracle_4x4):
    columns = mine_mistakes("random", 10, weak=True, oracle=oracle_4x4).columns
    assert "regret" not in columns
    assert (columns["value_after"] < columns["value"]).all()


def test_fresh_positions_bring_no_warning(mined, tmp_path, caplog):
    mined.save(tmp_path / "set.npz")
    assert caplog.messages == []


def test_it_works_on_another_game():
    assert len(mine_mistakes("random", 20, oracle=TicTacToeTruth()).mistakes) == 20


def test_a_size_past_the_limit_is_refused():
    with pytest.raises(InputError, match="2,000,000"):
        mine_mistakes("random", 10**9)


def test_the_command_writes_a_training_set(run, db_4x4, tmp_path):
    path = tmp_path / "set.npz"
    result = run("mine", "centre", "-o", path, "-n", 20, "--others", 5, "--observations", "planes", "--db", db_4x4)
    assert "25 rows" in result.stderr
    with np.load(path) as saved:
        assert saved["observations"].shape == (25, 2, 4, 4)
        assert saved["mistake"].sum() == 20


def test_the_command_does_not_write_over_the_test_set(run, tmp_path):
    (tmp_path / "test.csv").write_text("moves\n44\n")
    run("mine", "centre", "-o", tmp_path / "test.csv", "--exclude", tmp_path / "test.csv", status=BAD_INPUT)
    assert (tmp_path / "test.csv").read_text() == "moves\n44\n"
