"""A reading is taken only where the rows single it out."""

import io
import json
import logging
import os
import subprocess

import numpy as np
import pytest

from c4oracle.rl_eval import encode, label_file
from c4oracle.rl_eval.core.playing import random_games
from c4oracle.rl_eval.readers import records
from c4oracle.rl_eval.readers.detection import reading
from c4oracle.solver import InputError
from tests.rl_eval.readers.samples import GAME, opened, read, saved, states_of
from tests.rl_eval.readers.writing import random_file
from tests.support import COMMAND, FIXTURES

LEVEL = "46547345"
"""Legal whichever colour is taken to have started."""
MANY = random_games(GAME, np.arange(120) % 12 + 1, np.random.default_rng(0))


def text_of(moves, symbols=".XO"):
    return "".join(symbols[mark] for mark in encode([moves], "kaggle")[0])


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


def read_or_none(file):
    try:
        return read(file.text)
    except InputError:
        return None


@pytest.mark.slow
def test_a_long_file_in_any_layout_is_read_rightly_unless_its_boards_cannot_show_the_turn():
    for seed in range(30):
        file = random_file(seed, rows=600)
        assert read_or_none(file) == (file.states if file.shows_the_turn else None), file.description


@pytest.mark.slow
def test_a_short_file_that_keeps_the_convention_is_read_rightly_or_refused():
    files = [random_file(seed, rows=1 + seed % 6) for seed in range(1000, 1200)]
    results = [(file, read_or_none(file)) for file in files if file.is_conventional]
    assert [file.description for file, states in results if states not in (None, file.states)] == []
    assert sum(states is not None for _, states in results) > 0.5 * len(results)


def test_evidence_late_in_the_file_counts(monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 10)
    games = [LEVEL] * 30 + MANY.moves()
    assert read(lines(text_of(moves, "021") for moves in games)) == states_of(games)


def test_the_boards_of_one_game_show_that_minus_one_started():
    game = [LEVEL[:plies] for plies in range(len(LEVEL) + 1)]
    assert read(json.dumps(encode(game, "signed-second").tolist())) == states_of(game)
    assert read(json.dumps(encode(game, "canonical").tolist())) == states_of(game)


def test_level_boards_in_colours_with_no_convention_are_refused_until_the_first_is_named():
    board = text_of(LEVEL, ".YR")
    with pytest.raises(InputError, match=r"who is to move(.|\n)*--symbols \.,r,y(.|\n)*--symbols \.,y,r"):
        read(board)
    assert read(board, symbols=".YR") == states_of([LEVEL])


def test_with_both_starters_a_level_board_needs_a_column():
    rows = [text_of("4", ".XO"), text_of("4", ".OX"), text_of(LEVEL)]
    with pytest.raises(InputError, match=r"line 3: either colour could be to move.*--turn"):
        read(lines(rows))
    with_column = lines(["who,board", f"bob,{rows[0]}", f"ann,{rows[1]}", f"ann,{rows[2]}"])
    assert read(with_column, turn="who") == states_of(["4", "4", LEVEL])
    assert read(with_column, turn="who=ann") == states_of(["4", "4", LEVEL])


def test_a_player_column_beside_boards_from_the_movers_side_does_not_turn_them():
    rows = zip(MANY.cells().tolist(), MANY.sides.tolist(), strict=True)
    starters = np.random.default_rng(0).choice([1, -1], len(MANY)).tolist()
    text = lines(json.dumps({"board": board, "player": side * starters.pop()}) for board, side in rows)
    assert read(text) == MANY.states.tolist()


def test_a_column_that_names_the_last_player_is_not_taken_for_the_next():
    rows = [f"{text_of(moves, '012')},{2 - len(moves) % 2}" for moves in MANY.moves()]
    assert read(lines(["board,player", *rows])) == MANY.states.tolist()


def test_a_mark_column_counts_though_the_encoding_is_named():
    assert read(f"board,mark\n{text_of(LEVEL, '021')},2\n", encoding="kaggle") == states_of([LEVEL])


def test_a_spoiled_mark_is_a_bad_row_and_does_not_discredit_its_column():
    board = text_of(LEVEL, "021")
    with pytest.raises(InputError, match="line 3: its 'mark' does not say who is to move"):
        read(f"board,mark\n{board},2\n{board},n/a\n{board},2\n")


def test_a_turn_that_counts_the_moves_is_no_player():
    assert read(f"board,turn\n{text_of('45', '012')},2\n") == states_of(["45"])


def test_a_blank_among_boards_is_no_empty_board():
    with pytest.raises(InputError, match="line 2: it has no board"):
        read(f"board,note\n,units\n{text_of(LEVEL)},\n{text_of(LEVEL)},\n")


@pytest.mark.parametrize("order", [sorted, lambda names: list(names)[::-1]], ids=["by name", "reversed"])
def test_numbered_cells_are_taken_in_the_order_of_their_numbers(order):
    cells = {f"cell_{number}": mark for number, mark in enumerate(encode([LEVEL], "kaggle")[0].tolist())}
    assert read(json.dumps({name: cells[name] for name in order(cells)})) == states_of([LEVEL])


def test_a_spreadsheets_error_is_no_comment():
    with pytest.raises(InputError, match="line 2"):
        read("moves,note\n#REF!,a\n44,b\n")


def test_a_letter_after_a_level_board_is_not_passed_over():
    with pytest.raises(InputError, match=r"--turn none\n.*--turn note=x"):
        read(f"{text_of(LEVEL, '.OX')} O\n")


def test_a_column_that_is_named_for_the_last_player():
    assert read(f"board,last_player\n{text_of(LEVEL, '021')},1\n") == states_of([LEVEL])


def test_a_column_that_alone_overturns_the_convention_is_pointed_out(caplog):
    read(f"board,player\n{text_of(LEVEL, '021')},2\n")
    assert "--turn none" in caplog.text


def test_a_lone_number_under_a_grid_may_or_may_not_be_the_turn():
    board = text_of(LEVEL, "012")
    with pytest.raises(InputError, match="who is to move"):
        read(lines([*(board[start : start + 7] for start in range(0, 42, 7)), "2"]))


def cell_table(games, *, before=(), after=(), header=True):
    names = [*(name for name, _ in before), *(f"c{number}" for number in range(42)), *(name for name, _ in after)]
    boards = encode(games, "kaggle").tolist()
    rows = [
        [*(cells[row] for _, cells in before), *board, *(cells[row] for _, cells in after)]
        for row, board in enumerate(boards)
    ]
    return lines(",".join(map(str, row)) for row in ([names] if header else []) + rows)


def test_a_label_beside_one_unnamed_board_leaves_two_readings_until_the_cells_are_named():
    table = cell_table([LEVEL], after=[("label", [0])], header=False)
    with pytest.raises(InputError, match=r"--cells 1-42(.|\n)*--cells 2-43"):
        read(table)
    assert read(table, cells="1-42") == states_of([LEVEL])


def test_cells_may_be_named_by_their_headings():
    assert read(cell_table([LEVEL], before=[("label", [0])]), cells="c0-c41") == states_of([LEVEL])


def test_moves_beside_their_own_cells_are_used_for_their_order(caplog):
    caplog.set_level(logging.INFO)
    assert read(cell_table(MANY.moves(), after=[("moves", MANY.moves())])) == MANY.states.tolist()
    assert "--column moves" in caplog.text


def test_a_count_of_moves_beside_the_cells_is_not_a_game():
    games = [moves for moves in MANY.moves() if len(moves) > 10]
    assert read(cell_table(games, after=[("moves", list(map(len, games)))])) == states_of(games)


def test_two_boards_on_a_row_need_a_choice():
    boards = zip(encode(MANY.moves()[1:], "kaggle").tolist(), encode(MANY.moves(), "kaggle").tolist(), strict=False)
    header = [f"{name}{number}" for name in ("state", "next") for number in range(42)]
    with pytest.raises(InputError, match="--cells 43-84"):
        read(lines(",".join(map(str, row)) for row in [header, *(one + other for one, other in boards)]))


def test_two_planes_of_cell_columns():
    planes = encode(MANY.moves(), "pettingzoo").reshape(len(MANY), -1).tolist()
    assert read(lines(",".join(map(str, row)) for row in planes)) == MANY.states.tolist()


def test_a_label_before_the_moves_is_not_taken_for_them():
    with pytest.raises(InputError, match="--column"):
        read(lines(f"1,{moves}" for moves in MANY.moves()))


def test_arrays_with_any_names():
    file = io.BytesIO()
    np.savez(file, y=np.ones(len(MANY)), X=MANY.cells()[:, None])
    assert read(file.getvalue(), "in.npz") == MANY.states.tolist()


@pytest.mark.parametrize(
    ("symbols", "options", "better"),
    [("021", {"encoding": "kaggle"}, "--symbols 0,2,1"), ("bxo", {"encoding": "marks:bottom:transposed"}, "marks --s")],
)
def test_skipping_stops_when_another_reading_fits_far_better(tmp_path, oracle, symbols, options, better):
    with (
        saved(lines(text_of(moves, symbols) for moves in MANY.moves())) as path,
        pytest.raises(InputError, match=f"rows tried.*{better}"),
    ):
        label_file(path, tmp_path / "out.csv", skip_invalid=True, oracle=oracle, **options)


def test_skipping_stops_on_evidence_that_the_sample_missed(tmp_path, oracle, monkeypatch):
    monkeypatch.setattr(reading, "SAMPLE_ROWS", 5)
    games = [LEVEL] * 200 + ["11", "22", "33"]
    with saved(lines(text_of(moves, "021") for moves in games)) as path, pytest.raises(InputError, match="rows tried"):
        label_file(path, tmp_path / "out.csv", skip_invalid=True, oracle=oracle)


def test_skipping_goes_on_past_a_slip(tmp_path, oracle):
    boards = [text_of(moves) for moves in MANY.moves()]
    with saved(lines([*boards[:9], "X" + boards[9][1:], "?" + boards[9][1:], *boards[9:]])) as path:
        labelled = label_file(path, tmp_path / "out.csv", skip_invalid=True, moves=False, oracle=oracle)
    assert labelled.rows == len(boards)
    assert labelled.skipped == 2


@pytest.mark.parametrize("board", ["0" * 50 + "001200", "0" * 15 + "01200", "0000000"])
def test_no_board_is_advised_to_be_zero_based(board):
    with pytest.raises(InputError) as refusal:
        read(f"{board}\n")
    assert "--zero-based" not in str(refusal.value)


@pytest.mark.slow
def test_a_terminal_is_shown_the_first_position(tmp_path):
    screen, terminal = pytest.importorskip("pty", exc_type=ImportError).openpty()
    source = FIXTURES / "files" / "grid_ascii.txt"
    subprocess.run([*COMMAND, "label", source, "-o", tmp_path / "out.csv"], stderr=terminal, check=True)
    shown = os.read(screen, 10_000).decode()
    assert "O X . O X . ." in shown
    assert "O is to move" in shown


def test_a_pass_that_is_left_halfway_keeps_no_file_open():
    with opened("44\n45\n") as source:
        unfinished_pass = source.binary()
        file = unfinished_pass.__enter__()
    assert file.closed
