"""Each layout of positions is read, or refused with a message that names the fix."""

import io
import json

import numpy as np
import pytest

from c4oracle.rl_eval.core.encodings import encode
from c4oracle.solver import InputError
from tests.rl_eval.readers.samples import GAMES, STATES, read, read_path
from tests.support import shared

ACTIONS = [[int(column) - 1 for column in moves] for moves in GAMES]
KAGGLE_BOARDS = encode(GAMES, "kaggle").tolist()


def lines(rows):
    return "".join(f"{row}\n" for row in rows)


LAYOUTS = {
    "a note after the moves": (lines(f"{moves} -3 a note" for moves in GAMES), {}),
    "no header": (lines(f"{moves},1" for moves in GAMES), {}),
    "a named column of floats": (f"a,b\nx,{GAMES[0]}.0\nx,{GAMES[1]}\nx,{GAMES[2]}.0\n", {"column": "b"}),
    "a numbered column": (lines(f"{index},{moves}" for index, moves in enumerate(GAMES)), {"column": 2}),
    "0-based moves": (lines("".join(map(str, actions)) for actions in ACTIONS), {"zero_based": True}),
    "a column for each cell": (lines(",".join(map(str, board)) for board in KAGGLE_BOARDS), {}),
    "a wrapped JSON list": (json.dumps({"positions": GAMES}), {}),
    "JSON numbers": (json.dumps([int(moves) for moves in GAMES]), {}),
    "JSON actions": (json.dumps([{"actions": actions} for actions in ACTIONS]), {}),
    "JSON Lines of flat boards": (lines(json.dumps({"board": board}) for board in KAGGLE_BOARDS), {}),
    "JSON grids": (json.dumps(encode(GAMES).tolist()), {}),
}


@pytest.mark.parametrize(("content", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_layout_gives_the_positions(content, options):
    assert read(content, **options) == STATES


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("4453\n3304\n", "line 2: move 3 is '0'.*--zero-based"),
        ("moves\n4.45E+17\n", "line 2: .* turned into a number"),
        ("554665544224426000\n", "line 1: .* spreadsheet had rounded"),
        ('{"moves": 4.45e17}\n{"moves": "4"}\n', "line 1: .* turned into a number"),
        ("44\n\n1111111\n", "line 3: move 7: column 1 is full"),
        ("44x3\n445\n", "line 1: move 3 is 'x'"),
        ("4,1\n3,2\n", "--layout moves or --layout table"),
        ("44 3,5\n445,6\n", "line 1: '44 3' has more than moves"),
        ("id,moves\n1,44\nTotal,44\n", "line 3: .* row of totals"),
        ("a1,b1\n44,55\n", "--column"),
        ("1,4453\n2,4454\n3,4455\n", "row numbers.*--column"),
        ('moves,note\n44,"open\n45,x\n', "line 2: a quote is opened"),
        ("[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_the_place_or_the_fix(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_zero_based_strings_that_look_rounded_need_real_zeros():
    rounded = "443554433113315000\n"
    with pytest.raises(InputError, match="--real-zeros"):
        read(rounded, zero_based=True)
    assert len(read(rounded, zero_based=True, real_zeros=True)) == 1


def read_array(array, **options):
    file = io.BytesIO()
    np.save(file, array)
    return read(file.getvalue(), "in.npy", **options)


@pytest.mark.parametrize(
    "array",
    [np.asfortranarray(encode(GAMES)), encode(GAMES, "pgx"), encode(GAMES, "kaggle"), np.array(GAMES)],
    ids=["Fortran order", "pgx", "kaggle", "strings"],
)
def test_a_usual_array_needs_no_option(array):
    assert read_array(array) == STATES


def test_three_planes_need_an_encoding():
    planes = encode(GAMES, "openspiel")
    with pytest.raises(InputError, match="--encoding"):
        read_array(planes)
    assert read_array(planes, encoding="openspiel") == STATES


def test_boards_that_are_upside_down_are_read_so_unless_another_encoding_is_named():
    upside_down = encode(GAMES)[:, ::-1]
    assert read_array(upside_down) == STATES
    with pytest.raises(InputError, match=r"row 1: .*floats.*--encoding \S+:bottom"):
        read_array(upside_down, encoding="canonical")


def test_nothing_is_unpickled():
    with pytest.raises(InputError, match="Python objects"):
        read_array(np.array(GAMES, object))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count"), [("uci-connect-4.data.gz", 67_557), ("refmoves1k.jsonl", 1000), ("pons/Test_L1_R3", 1000)]
)
def test_public_files_are_read_as_they_are(name, count):
    assert len(read_path(shared(name))) == count
