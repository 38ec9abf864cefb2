"""Where two readings fit, the file is refused with the option for each. A refusal names the real cause."""

import json

import numpy as np
import pytest

from c4oracle.rl_eval import encode, grade, label_file, load_suite, review
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.solver import InputError, Position
from tests.rl_eval.readers.samples import GAME, GAMES, STATES, read, saved, states_of
from tests.support import BAD_INPUT, FIXTURES

FOLDER = FIXTURES / "files"
TICTACTOE = ["--board", "tictactoe"]
LEVEL = "46547345"


def scores(run, name, *options):
    lines = run("label", FOLDER / name, "-o", "-", "--score-only", *options).stdout.splitlines()
    return [json.loads(line)["score"] for line in lines]


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("ttt_minus_one_moves.txt", TICTACTOE, ["--encoding signed-first", "--encoding signed-opponent"]),
        ("ttt_minus_one_moves.txt", [], ["--board tictactoe"]),
        ("full_digit_grid.txt", [], ["--layout grid", "--layout table"]),
        ("ttt_row_per_player.csv", [*TICTACTOE, "--zero-based"], ["none is a finished game"]),
        ("ttt_without_board_option.csv", [], ["--board tictactoe"]),
        ("ttt_without_board_option.csv", ["--skip-invalid"], ["--board tictactoe"]),
        ("ttt_numbered_empties.json", TICTACTOE, ["boards in no form that is read", "three symbols"]),
        ("ttt_tokens.jsonl", TICTACTOE, ["boards in no form that is read", "three symbols"]),
        ("three_planes_bottom.npy", [], ["--encoding openspiel\n"]),
    ],
)
def test_a_refusal_says(run, name, options, said):
    message = run("label", FOLDER / name, "-o", "-", *options, status=BAD_INPUT).stderr
    assert [words for words in said if words not in message] == []


def test_the_option_that_a_refusal_names_gives_the_scores(run):
    first = scores(run, "ttt_minus_one_moves.txt", *TICTACTOE, "--encoding", "signed-opponent")[:12]
    assert first == [0, 3, 2, 0, 0, 1, 2, 3, 2, 0, 2, 0]
    assert scores(run, "full_digit_grid.txt", "--layout", "grid") == [0]
    assert scores(run, "ttt_without_board_option.csv", *TICTACTOE)[:8] == [-2, 0, -2, 0, -2, 0, -2, -1]
    assert scores(run, "three_planes_bottom.npy", "--encoding", "openspiel")[:8] == [6, 9, -3, -11, -8, -11, 5, -3]


@pytest.mark.parametrize("encodings", [("signed-first", "signed-opponent"), ("first,second", "opponent,mover")])
def test_a_colour_that_is_never_behind_may_have_started_or_just_moved(encodings):
    games = [LEVEL, "445"]
    for encoding in encodings:
        text = json.dumps(encode(games, encoding).tolist())
        with pytest.raises(InputError, match="{}(.|\\n)*{}".format(*encodings)):
            read(text)
        assert read(text, encoding=encoding) == states_of(games)


@pytest.mark.parametrize("encoding", ["signed-first", "signed-opponent"])
def test_enough_boards_show_which(encoding):
    games = random_games(GAME, np.arange(800) % 20 + 4, np.random.default_rng(0))
    assert read(json.dumps(encode(games.moves(), encoding).tolist())) == games.states.tolist()


def test_a_column_says_which():
    rows = [
        {"board": board, "player": side}
        for board, side in zip(encode([LEVEL, "4"], "signed-first").tolist(), [1, -1], strict=True)
    ]
    assert read(json.dumps(rows)) == states_of([LEVEL, "4"])


def test_rows_of_one_players_moves_are_refused_in_any_form():
    with pytest.raises(InputError, match="none is a finished game"):
        read("moves,result\n1111,win\n222,loss\n1235,loss\n7777,win\n")


def test_positions_with_a_result_are_read():
    assert read("moves,result\n4453,loss\n44,win\n445,win\n4,loss\n") == states_of(["4453", "44", "445", "4"])


@pytest.mark.parametrize("header", ["id,note,game_moves\n", ""])
def test_semicolons_in_quotes_are_no_delimiter(header):
    text = header + "".join(f'{row},"a; b; c",{moves}\n' for row, moves in enumerate(GAMES))
    assert read(text, column=3) == STATES


def test_a_quoted_log_is_reviewed(oracle):
    games = review(FOLDER / "semicolons_inside_quotes.csv", column="MoveCol", oracle=oracle).games
    assert [game.moves for game in games] == ["3355221", "4455667", "1212343"]


def test_short_rows_do_not_hide_the_delimiter():
    assert read("4453,1\n44\n445,0,x\n") == states_of(["4453", "44", "445"])


@pytest.mark.parametrize("mark", ["#", "# "])
def test_a_header_may_start_like_a_comment(mark):
    assert read(f"{mark}id,moves\n1,44\n2,45\n") == states_of(["44", "45"])


def test_review_goes_on_past_a_rejected_move(run):
    path = FOLDER / "log_with_rejected_moves.csv"
    assert "--skip-invalid" in run("review", path, status=BAD_INPUT).stderr
    result = run("review", path, "--skip-invalid", "--json", "-")
    assert [game["moves"] for game in json.loads(result.stdout)["games"]] == ["4444443352", "3355221"]
    assert "line 8" in result.stderr


def test_review_skips_a_bad_game(oracle):
    with saved("4453\n1111111\n44\n") as path:
        assert [game.moves for game in review(path, skip_invalid=True, oracle=oracle).games] == ["4453", "44"]


def test_blank_lines_between_a_grids_rows_change_nothing():
    drawn = str(Position.from_moves(GAMES[0])).replace("\n", "\n\n")
    assert read(f"{drawn}\n\n{drawn}") == STATES[:1] * 2


@pytest.mark.parametrize("rows", [3, 40])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("cell", ["7", "q", ""])
def test_one_bad_cell_gets_its_line_and_column(rows, header, cell):
    games = random_games(GAME, np.arange(rows) % 9 + 5, np.random.default_rng(0))
    table = encode(games.moves(), "kaggle").astype(str).tolist()
    table[1][16] = cell
    names = [[f"c{number}" for number in range(42)]] if header else []
    with pytest.raises(InputError, match=f"line {2 + header}: column 17 .*is '{cell}'"):
        read("".join(",".join(row) + "\n" for row in names + table))


@pytest.mark.parametrize("encoding", ["canonical", "kaggle", "planes"])
def test_games_that_go_on_after_a_win_cost_only_their_own_rows(tmp_path, oracle, encoding):
    sound = encode(random_games(GAME, np.arange(200) % 9 + 4, np.random.default_rng(0)).moves(), encoding)
    after_a_win = _went_on(encoding)
    np.save(tmp_path / "buffer.npy", np.concatenate([sound, after_a_win.repeat(20, axis=0)]))
    with pytest.raises(InputError, match=r"row 201: .*(four|won|line)"):
        label_file(tmp_path / "buffer.npy", tmp_path / "out.csv", oracle=oracle)
    labelled = label_file(tmp_path / "buffer.npy", tmp_path / "out.csv", skip_invalid=True, oracle=oracle)
    assert (labelled.rows, labelled.skipped) == (200, 20)


def _went_on(encoding):
    """The first player has four in column 1, and is to move again."""
    marks = encode(["1212121"], "kaggle").reshape(1, 6, 7)
    marks[0, 5, 6] = 2
    forms = {
        "kaggle": marks.reshape(1, 42),
        "canonical": (marks + 1) % 3 - 1,
        "planes": np.stack([marks == 1, marks == 2], 1),
    }
    return forms[encoding]


def test_a_suite_in_memory_has_an_encoding():
    games = ["4453", "445"]
    for encoding in ("signed-opponent", "planes", "kaggle"):
        assert load_suite(encode(games, encoding), encoding=encoding).games.states.tolist() == states_of(games)
    with pytest.raises(InputError, match="`symbols` is for a file"):
        load_suite(encode(games), symbols=".XO")


def test_predictions_may_be_arrays():
    suite = load_suite("quick")
    report = grade(predictions={"value": suite.labels.values, "logits": suite.labels.best * 1.0}, suite=suite)
    assert (report.metrics["value_mse"].estimate, report.metrics["perfect_move_rate"].estimate) == (0, 1)
    with pytest.raises(InputError, match="has 3 rows"):
        grade(predictions={"value": [0, 0, 0]}, suite=suite)


@pytest.mark.parametrize("pairs", ["[(5, 3), (4, 3), (5, 4)]", "[[5, 3]]", "(5,3) (4,3)"])
def test_a_row_and_a_column_are_not_two_moves(pairs):
    with pytest.raises(InputError, match="a pair of numbers for each move"):
        read(f'id,moves\n1,"{pairs}"\n')


def test_a_spreadsheets_title_above_cell_columns_is_passed_over():
    rows = [["My positions", *[""] * 41], [""] * 42, [f"c{number}" for number in range(42)], *encode(GAMES, "kaggle")]
    assert read("".join(",".join(map(str, row)) + "\n" for row in rows)) == STATES


def test_one_hot_cell_columns_are_told_their_encoding():
    text = "".join(",".join(map(str, row)) + "\n" for row in encode(GAMES, "empty,first,second:last:flat:int8"))
    with pytest.raises(InputError, match="--cells 1-126 --encoding empty,first,second:last"):
        read(text)
    assert read(text, encoding="empty,first,second:last") == STATES
