"""Files of tic-tac-toe, Gomoku and ConnectX positions."""

import csv
import json

import numpy as np
import pytest

from c4oracle import rl_eval
from c4oracle.db import Oracle
from c4oracle.rl_eval.core.games import Games
from c4oracle.rl_eval.readers.options import Reading
from c4oracle.rl_eval.readers.positions import read_games
from c4oracle.solver import InputError, game_for
from tests.support import shared

GOMOKU = "7x7:5:free"
DRAW = "b2a1a3c1b1b3a2c2c3"
ZERO = {"zero_based": True}
UCI_NAMES = [f"{row}-{column}-square" for row in ("top", "middle", "bottom") for column in ("left", "middle", "right")]


def states_of(board, *games):
    return Games.of(game_for(board), games).states.tolist()


def read(path, board, **options):
    return read_games(path, Reading.of(game_for(board), options), 10_000)


@pytest.fixture
def written(tmp_path):
    def write(text):
        path = tmp_path / "positions.txt"
        path.write_text(text)
        return path

    return write


@pytest.mark.parametrize(
    ("board", "text", "options", "games"),
    [
        ("tictactoe", "b2a1\n(empty)\nB2\n", {}, ["b2a1", "", "b2"]),
        ("tictactoe", "b2 a1\nc3 a1\n", {}, ["b2a1", "c3a1"]),
        ("tictactoe", "b2 a1 c3 0\nb2 0\n", {}, ["b2a1c3", "b2"]),
        ("tictactoe", "b2 0\na1 0\n", ZERO, ["b2", "a1"]),
        ("tictactoe", "1. b2 a1 2. c3\n", {}, ["b2a1c3"]),
        ("tictactoe", "b2-a1-c3\n", {}, ["b2a1c3"]),
        ("tictactoe", "b2,a1,a3,c1,b1,b3,a2,c2,c3\nb2,a1,c3\n", {}, [DRAW, "b2a1c3"]),
        ("tictactoe", 'id,moves\n1,"b2, a1"\n2,c3\n', {}, ["b2a1", "c3"]),
        ("tictactoe", '[["b2", "a1", "c3"], ["a1"]]', {}, ["b2a1c3", "a1"]),
        ("tictactoe", '{"moves": ["b2", "a1"]}', {}, ["b2a1"]),
        ("tictactoe", '{"moves": [{"cell": "b2"}, {"cell": "a1"}]}', {}, ["b2a1"]),
        ("tictactoe", '{"b2": 0, "b2a1": 0}', {}, ["b2", "b2a1"]),
        ("tictactoe", "460871352\n012\n", ZERO, ["b2a1a3c1b1b3a2c2c3", "a3b3c3"]),
        ("tictactoe", "4,6,0,8,7,1,3,5,2\n4,6,0\n", ZERO, [DRAW, "b2a1a3"]),
        (
            "tictactoe",
            "MOVE1,MOVE2,MOVE3,CLASS\n4,6,?,draw\n0,8,1,loss\n",
            ZERO | {"layout": "table"},
            ["b2a1", "a3c1b3"],
        ),
        ("tictactoe", "game,move\n1,b2\n1,a1\n2,c3\n", {}, ["b2", "b2a1", "c3"]),
        (GOMOKU, "24 0 48\n10 11\n", ZERO, ["d4a7g1", "d6e6"]),
        (GOMOKU, '{"actions": [24, 0, 48]}', {}, ["d4a7g1"]),
        (GOMOKU, "[24, 0, 48]", ZERO, ["d4a7g1"]),
        (GOMOKU, "game,action\n1,24\n1,48\n", {}, ["d4", "d4g1"]),
        (GOMOKU, json.dumps([["a1", "b1", "c1", "d1", "e1", "f1", "g1"]]), {}, ["a1b1c1d1e1f1g1"]),
        ("2x3:3:free", "a1a2a3\n", {}, ["a1a2a3"]),
        ("9x7", "959\nii\ni1 i2 e1\n", {}, ["959", "99", "995"]),
        ("9x7", "808\n", ZERO, ["919"]),
        ("3x3:3", "121323213\n", {}, ["121323213"]),
    ],
)
def test_moves(written, board, text, options, games):
    assert read(written(text), board, **options).moves() == games


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("120000100\n", {}),
        ("120000100\n", ZERO),
        ("XO./.../X..\n", {}),
        ("x,o,b,b,b,b,x,b,b,negative\n", {}),
        (",".join([*UCI_NAMES, "Class"]) + "\nx,o,b,b,b,b,x,b,b,negative\n", {}),
        ("a1,a2,a3,b1,b2,b3,c1,c2,c3\nx,b,x,b,b,o,b,b,b\n", {}),
        ("BL,BM,BR,ML,MM,MR,TL,TM,TR\nx,b,b,b,b,b,x,o,b\n", {}),
        ("[[1, 2, 0], [0, 0, 0], [1, 0, 0]]", {}),
        ('{"board": ["XO.", "...", "X.."]}', {}),
        ("XO.\n...\nX..\n", {}),
        ("|XO.|\n|...|\n|X..|\n", {}),
        (" X | O |   \n---+---+---\n   |   |   \n---|---|---\n X |   |   \n", {}),
        ("3 X O .\n2 . . .\n1 X . .\n  a b c\n", {}),
        ("100000120\n", {"encoding": "marks:bottom"}),
    ],
)
def test_a_board_is_read_from_the_top_left_unless_it_says_otherwise(written, text, options):
    assert read(written(text), "tictactoe", **options).states.tolist() == states_of("tictactoe", "a3b3a1")


@pytest.mark.parametrize(
    ("board", "text", "options", "message"),
    [
        ("tictactoe", "513\n", {}, "--zero-based"),
        ("tictactoe", "120000100\n100000000\n102\n", ZERO, "line 3"),
        ("tictactoe", "[[10]]", ZERO, "actions are 0-8"),
        ("tictactoe", 'moves,id\n"b2 0",1\n', ZERO, "both cells and numbers"),
        ("tictactoe", '["b2", "a1"]', {}, "one game, or a position each"),
        ("tictactoe", "b2,a1\nc3,a1\n", {}, "--layout"),
        ("tictactoe", "game,row,col\n1,1,1\n1,0,2\n", ZERO, "a move is a cell"),
        ("tictactoe", '{"moves": [{"row": 1, "col": 2}]}', ZERO, "one of the keys"),
        ("tictactoe", "xxxxo.o..\n", {}, "legal"),
        ("tictactoe", "b2b2\n", {}, "b2 is taken"),
        (GOMOKU, "2417\n", ZERO, "actions are 0-48"),
        (GOMOKU, "24 25 17 -3\n", ZERO, "set apart"),
        ("4x3:3:free", "[[1, 2, 0], [0, 0, 0], [0, 0, 0], [0, 0, 0]]", {}, "no single meaning"),
    ],
)
def test_what_would_be_a_guess_is_refused(written, board, text, options, message):
    with pytest.raises(InputError, match=message):
        read(written(text), board, **options)


@pytest.mark.parametrize("encoding", ["canonical", "kaggle", "planes", "planes:last"])
def test_arrays(tmp_path, encoding):
    games = ["d4a7g1", "a1b1", "c2"]
    np.save(tmp_path / "boards.npy", rl_eval.encode(games, encoding, board=GOMOKU))
    assert read(tmp_path / "boards.npy", GOMOKU).states.tolist() == states_of(GOMOKU, *games)


@pytest.mark.parametrize("board", ["tictactoe", "5x4:3"])
@pytest.mark.parametrize("format", ["csv", "tsv", "jsonl", "npz", "parquet"])
def test_every_output_is_read_back(tmp_path, board, format):
    if format == "parquet":
        pytest.importorskip("pyarrow")
    oracle = Oracle(board=board)
    mined = rl_eval.mine_mistakes("random", 20, min_ply=3, oracle=oracle)
    first, second = tmp_path / f"first.{format}", tmp_path / f"second.{format}"
    mined.save(first, encoding="canonical")
    rl_eval.label_file(first, second, oracle=oracle)
    assert read(second, board).moves() == mined.moves


def test_a_column_for_each_move_is_named_by_its_cell(run, written):
    output = run("label", written("a1a2b1b2\n"), "-o", "-", "--format", "csv", "--board", "tictactoe").stdout
    (row,) = csv.DictReader(output.splitlines())
    assert (row["best_cells"], row["best_columns"]) == ("c1", "9")
    assert (row["move_score_c1"], row["move_score_a1"]) == (row["score"], "")


@pytest.mark.parametrize(
    ("board", "episode", "moves"),
    [
        ("tictactoe", {"name": "open_spiel_tic_tac_toe", "info": {"actionHistory": ["4", "6"]}}, "b2a1"),
        (
            "5x4:3",
            {
                "name": "connectx",
                "configuration": {"columns": 5, "rows": 4, "inarow": 3},
                "steps": [[{"status": "ACTIVE"}], [{"status": "INACTIVE", "action": 2}]],
            },
            "3",
        ),
    ],
)
def test_kaggle_episodes(written, board, episode, moves):
    assert read(written(json.dumps(episode)), board).moves() == [moves]


@pytest.mark.parametrize("name", ["endgame_L1.txt", pytest.param("midgame_L1.txt", marks=pytest.mark.slow)])
def test_the_published_9x5_scores(run, name):
    path = shared(f"9x5/{name}")
    output = run("solve", "--board", "9x5", "--zero-based", "--file", path).stdout
    assert output.split()[1::2] == path.read_text().split()[1::2]
