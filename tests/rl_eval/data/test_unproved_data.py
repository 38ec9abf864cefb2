"""`label`, `sample`, `mine` and `review` on the other games, where a position may be out of reach."""

import json

import pytest

from c4oracle import rl_eval
from c4oracle.db import Oracle
from c4oracle.solver import OutOfReachError

GOMOKU = "7x7:5:free"
WON = "b4a1c4g1d4a7e4g7f4"
FORCED = "b4a1c4b1d4c1e4d1"
"""Both players have four in a row, so every move's score is plain."""


@pytest.fixture(scope="module")
def gomoku():
    return Oracle(board=GOMOKU, max_nodes=600_000)


@pytest.fixture
def positions(tmp_path):
    path = tmp_path / "positions.csv"
    path.write_text(f"id,moves\n1,{WON}\n2,d4\n3,{FORCED}\n")
    return path


def test_label_names_the_row_that_is_out_of_reach(positions, tmp_path):
    with pytest.raises(OutOfReachError, match=r"line 3: out of reach.*--skip-unproved"):
        rl_eval.label_file(positions, tmp_path / "out.csv", oracle=Oracle(board=GOMOKU, max_nodes=20_000))
    assert not (tmp_path / "out.csv").exists()


def test_label_lists_the_rows_that_it_leaves_out(run, positions):
    options = ["--board", GOMOKU, "--max-nodes", 60_000, "--skip-unproved"]
    result = run("label", positions, "-o", "-", "--format", "jsonl", *options)
    rows = list(map(json.loads, result.stdout.splitlines()))
    assert [(row["id"], row["value"]) for row in rows] == [("1", -1), ("3", 1)]
    assert rows[1]["best_cells"] == "a4 f4"
    assert "line 3: out of reach" in result.stderr
    assert "left out 1 unproved" in result.stderr


@pytest.mark.parametrize("skip_unproved", [False, True])
@pytest.mark.parametrize("options", [{}, {"weak": True}, {"moves": False}])
def test_a_budget_that_is_enough_changes_no_label(tmp_path, skip_unproved, options):
    source, free, limited = (tmp_path / name for name in ("in.txt", "free.csv", "limited.csv"))
    source.write_text("b2\nb2b1\na1a2b1b2c1\n")
    rl_eval.label_file(source, free, oracle=Oracle(board="tictactoe"), **options)
    oracle = Oracle(board="tictactoe", max_nodes=10**6)
    rl_eval.label_file(source, limited, oracle=oracle, skip_unproved=skip_unproved, **options)
    assert limited.read_text() == free.read_text()


@pytest.mark.parametrize("board", [GOMOKU, "9x7"])
def test_sample_keeps_proved_positions_and_says_which(tmp_path, caplog, board):
    path = tmp_path / "set.jsonl"
    rl_eval.sample(path, 20, max_ply=40, oracle=Oracle(board=board, max_nodes=600_000))
    rows = list(map(json.loads, path.read_text().splitlines()))
    assert [row["score"] for row in rows] == Oracle(board=board).label([row["moves"] for row in rows]).scores.tolist()
    assert "Only proved positions are kept" in caplog.text


def test_sample_gives_up_on_plies_that_are_out_of_reach(tmp_path, gomoku):
    with pytest.raises(OutOfReachError, match="--min-ply"):
        rl_eval.sample(tmp_path / "set.csv", 20, max_ply=3, oracle=gomoku)


def test_mine_finds_proved_mistakes(gomoku, caplog):
    mined = rl_eval.mine_mistakes("random", 5, players=["random"], oracle=gomoku)
    assert mined.is_mistake.tolist() == [True] * 5
    assert "Only proved positions are kept" in caplog.text


def test_review_names_cells():
    result = rl_eval.review("b2 b1 a1 c3 a3 a2 c1", oracle=Oracle(board="tictactoe"))
    assert "Move 2 lost it: b1 is a loss in 6, and a3 or c3 or a1 or c1 a draw" in result.games[0].summary


def test_review_leaves_unproved_moves_out_of_the_accuracy(gomoku):
    result = rl_eval.review(WON, oracle=gomoku)
    (game,) = result.games
    assert (game.plies[0].verdict, game.plies[0].score) == ("unproved", None)
    assert game.plies[-1].verdict == "best"
    assert game.losing_move is None
    assert "Which move lost it is not proved" in game.summary
    for player in result.players:
        assert player.accuracy.n == player.moves - player.unproved
    assert f"{result.unproved} moves out of reach" in str(result)


def test_review_names_a_losing_move_that_is_proved(gomoku, tmp_path):
    result = rl_eval.review(FORCED + "g7e1", oracle=gomoku)
    assert result.games[0].losing_move == 9
    result.save_html(tmp_path / "review.html")
    assert "a4 or f4 is a win in 1" in (tmp_path / "review.html").read_text()


def test_observations_are_labelled_by_cell():
    labels = rl_eval.label([[0, 0, 0], [-1, -1, 0], [1, 1, 0]], board="tictactoe")
    assert labels.best[0].nonzero()[0].tolist() == [8]
