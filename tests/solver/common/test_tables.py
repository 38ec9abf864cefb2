"""Batches of columns in each format."""

import gzip
import json
import math

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from c4oracle.solver import InputError
from c4oracle.solver.common.tables import FORMATS, Missing, note_kinds, open_writer, output_format

BATCHES = [
    {"moves": ["", "44"], "score": np.array([1, -2], np.int8)},
    {"moves": ["4453"], "score": np.array([3], np.int8)},
]
AS_CSV = b"moves,score\r\n,1\r\n44,-2\r\n4453,3\r\n"


def write(path, *batches, **settings):
    kinds = {}
    for batch in batches:
        note_kinds(kinds, batch)
    with open_writer(path, output_format(path), kinds, **settings) as append:
        for batch in batches:
            append(batch)
    return path


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.CSV", "csv"), ("a.tsv.gz", "tsv"), ("a.ndjson.zst", "jsonl"), ("a.npz", "npz"), ("-", "jsonl")],
)
def test_the_name_gives_the_format(name, expected):
    assert output_format(name) == expected


def test_a_given_format_overrules_the_name():
    assert output_format("a.csv", "tsv") == "tsv"


@pytest.mark.parametrize("name", ["a", "a.txt", "a.npz.gz", "a.parquet.zst"])
def test_other_names_are_refused(name):
    with pytest.raises(InputError, match=r"name it \.csv"):
        output_format(name)


def test_csv_has_one_header(tmp_path):
    assert write(tmp_path / "a.csv", *BATCHES).read_bytes() == AS_CSV


def unzstd(data):
    return zstandard.decompress(data, max_output_size=1000)


@pytest.mark.parametrize(("extension", "decompress"), [("gz", gzip.decompress), ("zst", unzstd)])
def test_the_name_asks_for_compression(tmp_path, extension, decompress):
    assert decompress(write(tmp_path / f"a.csv.{extension}", *BATCHES).read_bytes()) == AS_CSV


@pytest.mark.parametrize(
    ("cell", "expected"),
    [("=1+1", "'=1+1"), ("@me", "'@me"), ("-2.5", "-2.5"), (None, ""), (Missing, ""), ([1, None], '"[1, null]"')],
)
def test_a_csv_cell_is_never_a_formula(tmp_path, cell, expected):
    lines = write(tmp_path / "a.csv", {"id": [7], "note": [cell]}).read_text().splitlines()
    assert lines[1] == f"7,{expected}"


JSON_SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
JSON_ROWS = st.dictionaries(st.sampled_from(["a", 'b"', "é"]), JSON_SCALARS | st.lists(JSON_SCALARS, max_size=3))


@given(rows=st.lists(JSON_ROWS, max_size=4))
def test_json_lines_are_what_json_dumps_gives_with_missing_cells_left_out(tmp_path_factory, rows):
    names = sorted({name for row in rows for name in row} | {"a"})
    columns = {name: [row.get(name, Missing) for row in rows] for name in names}
    path = write(tmp_path_factory.getbasetemp() / "rows.jsonl", columns)
    assert path.read_text() == "".join(json.dumps(row, sort_keys=True) + "\n" for row in rows)


def test_json_has_null_for_what_is_not_finite(tmp_path):
    path = write(tmp_path / "a.jsonl", {"x": [math.nan], "y": [{"z": [math.inf, 1.5]}]})
    assert json.loads(path.read_text()) == {"x": None, "y": {"z": [None, 1.5]}}


def test_npz_joins_the_batches_in_a_type_that_holds_them_all(tmp_path):
    with np.load(write(tmp_path / "a.npz", *BATCHES)) as arrays:
        assert arrays["moves"].tolist() == ["", "44", "4453"]
        assert arrays["score"].tolist() == [1, -2, 3]
        assert arrays["score"].dtype == np.int8


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (True, False, [True, False]),
        (1, 2, [1, 2]),
        (1, 2.5, [1.0, 2.5]),
        (1, Missing, [1.0, math.nan]),
        (1, "x", ["1", "x"]),
        ("x", None, ["x", ""]),
        (1, 2**63, ["1", str(2**63)]),
    ],
)
def test_an_npz_column_has_one_type_over_all_batches(tmp_path, first, second, expected):
    with np.load(write(tmp_path / "a.npz", {"x": [first]}, {"x": [second]})) as arrays:
        np.testing.assert_array_equal(arrays["x"], np.array(expected), strict=True)


def test_parquet_keeps_gaps_shapes_and_known_types(tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    board = np.arange(4, dtype=np.int8).reshape(1, 2, 2)
    first = {"id": [1], "board": board, "move_scores": [[1, None]]}
    second = {"id": [Missing], "board": board, "move_scores": [[None, 2]]}
    table = parquet.read_table(write(tmp_path / "a.parquet", first, second))
    assert table["id"].to_pylist() == [1, None]
    assert table["id"].type == "int64"
    assert table["board"].to_pylist() == [[[0, 1], [2, 3]]] * 2
    assert table["move_scores"].type.value_type == "int8"


@pytest.mark.parametrize("format", FORMATS)
def test_an_error_leaves_no_file(tmp_path, format):
    if format == "parquet":
        pytest.importorskip("pyarrow")
    with pytest.raises(KeyboardInterrupt), open_writer(tmp_path / "out", format) as append:
        append(BATCHES[0])
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
