"""Grids, logs, books and notations."""

import json

import pytest

from c4oracle.rl_eval import encode, review
from c4oracle.rl_eval.readers import records
from c4oracle.solver import InputError, Position
from tests.rl_eval.readers.samples import read, saved, states_of

GAME = "211441215"
MARKS = encode([GAME], "kaggle").reshape(6, 7)


def drawn(symbols, between, edge=""):
    return "".join(edge + between.join(symbols[mark] for mark in row) + edge + "\n" for row in MARKS)


BOARD = drawn(".XO", "").replace("\n", "")
FORMS = {
    "as this program prints it": str(Position.from_moves(GAME)),
    "with bars and borders": "+-+-+-+-+-+-+-+\n" + drawn(" XO", "|", "|") + "+-+-+-+-+-+-+-+\n 0 1 2 3 4 5 6\n",
    "with a caption": "Puzzle 1\n" + drawn("_RY", " ") + "Yellow to move\n",
    "in emoji": drawn(["\u26aa\ufe0f", "\U0001f534", "\U0001f7e1"], ""),
    "as NumPy prints it": str(MARKS.astype(float)),
    "in a spreadsheet": drawn("012", ","),
    "one JSON grid": json.dumps(MARKS.tolist()),
    "JSON rows of text": json.dumps([{"board": drawn(".XO", "").split()}]),
    "JSON with nulls": json.dumps([{"board": [[[None, "R", "Y"][mark] for mark in row] for row in MARKS]}]),
    "rows with slashes": "fen,best\n" + "/".join(drawn(".xo", "").split()) + ",4\n",
    "a printed list and a label": f"{MARKS.ravel().tolist()} - 3\n",
    "a title and a blank row": f'Report\n""\nboard\n{BOARD}\n',
    "a label first": f"win {BOARD}\n",
    "a book of boards": json.dumps({BOARD: {"best": 3}}),
    "a book of moves": json.dumps({GAME: 3}),
    "a table from pandas": json.dumps({"moves": {"0": GAME}, "score": {"0": 3}}),
    "a link in a table": f"name,url\nfirst,https://solver.example/en/?pos={GAME}&x=1\n",
    "numbered cells": "1. b1 a1 2. a2 d1 3. d2 a3 4. b2 a4 5. e1\n",
    "cells counted from the top": "b6 a6 a5 d6 d5 a4 b5 a3 e6\n",
    "a column for each move": ",".join(f"move{ply}" for ply in range(1, 43))
    + ",won\n"
    + ",".join(GAME.ljust(42))
    + ",1",
    "an observation in an object": json.dumps(
        {"observation": {"board": MARKS.ravel().tolist(), "mark": 2}, "reward": 0}
    ),
    "an object for each move": json.dumps({"moves": [{"col": int(move)} for move in GAME]}),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_a_form_gives_the_position(text):
    assert read(text) == states_of([GAME])


def test_a_caption_says_who_is_to_move():
    level = str(Position.from_moves("46547345"))
    swapped = level.translate(str.maketrans("XO", "OX"))
    assert read(f"X to move\n{level}\n\nO to move\n{swapped}\n") == states_of(["46547345"] * 2)


def test_a_logs_actions_are_1_based_if_they_show_it():
    assert read("ply,action\n1,7\n2,4\n") == states_of(["7", "74"])


def test_a_sample_of_first_moves_is_no_log():
    assert read("moves,game\n1,0\n7,0\n2,1\n6,1\n") == states_of(["1", "7", "2", "6"])


def test_six_short_games_are_no_grid():
    assert read("1212121\n" * 6) == states_of(["1212121"] * 6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (drawn(".XO", " ") + "\n" + drawn(".XO", " ").partition("\n")[2], "line 8: the grid has 5 rows"),
        ("d1 d3 e1\n", "move 2 is 'd3', but that stone falls to d2"),
        ("4\n4\n5\n3\n", "--layout log"),
        ("game,ply,move\n1,1,4\n1,3,5\n1,5,6\n", "line 3: move '3' is out of turn"),
        ("game,ply,move\n1,3,5\n1,2,4\n1,1,4\n", "line 2: move '3' is out of turn"),
        (json.dumps({"moves": [{"ply": ply, "col": 4} for ply in (3, 2, 1)]}), "not in the order of their 'ply'"),
        ("game,column\n1,4\n1,\n1,5\n", "line 3: move 2 is ''"),
        ("game,player,move\n1,me,4\n1,me,5\n", "line 3: 'me' moves twice running"),
        ("game,ply,column\n1,1,0\n1,2,3\n1,3,3\n", "--zero-based"),
        ("@relation r\n@attribute a1 {0,1}\n@data\n{0 1}\n", "sparse"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_move_on_each_line_is_one_game_or_many_as_named():
    assert read("4\n4\n5\n3\n", layout="log") == states_of(["4", "44", "445", "4453"])
    assert read("4\n4\n5\n3\n", layout="table") == states_of(["4", "4", "5", "3"])


LOGS = {
    "mixed games": "game,player,column\na,ann,4\nb,ann,1\na,bob,4\nb,bob,2\na,ann,5\n",
    "games under any name": "partida,player,col\n7,1,4\n7,2,4\n7,1,5\n8,2,1\n8,1,2\n",
    "a counter that starts again": "step,action\n0,3\n1,3\n2,4\n0,0\n1,1\n",
    "a number for each pair": "game,turn,side,move\n1,1,X,d1\n1,1,O,d2\n1,2,X,e1\n2,1,X,a1\n2,1,O,b1\n",
    "JSON objects": json.dumps(
        [{"game_id": game, "col": move} for game, move in zip("11122", [4, 4, 5, 1, 2], strict=True)]
    ),
}


@pytest.mark.parametrize("text", LOGS.values(), ids=LOGS)
def test_a_log_is_reviewed_as_its_games(text, oracle):
    with saved(text) as path:
        assert [game.moves for game in review(path, oracle=oracle).games] == ["445", "12"]


def test_a_log_names_its_players_and_runs_over_batches(oracle, monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 3)
    with saved(LOGS["mixed games"]) as path:
        games = review(path, oracle=oracle).games
    assert [(game.first, game.second, game.moves) for game in games] == [("ann", "bob", "445"), ("ann", "bob", "12")]
