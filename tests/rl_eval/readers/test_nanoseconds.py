"""Parquet's nanoseconds reach every output format."""

import csv
import json

import numpy as np
import pytest

from c4oracle.rl_eval import label_file
from tests.support import run_python

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

MOMENT = 1_700_000_000_123_456_789
TIMES = {
    "at": (MOMENT, pa.timestamp("ns"), "2023-11-14 22:13:20.123456789"),
    "zoned": (MOMENT, pa.timestamp("ns", "+01:00"), "2023-11-14 23:13:20.123456789+01:00"),
    "early": (-1, pa.timestamp("ns"), "1969-12-31 23:59:59.999999999"),
    "whole": (10**9, pa.timestamp("ns"), "1970-01-01 00:00:01"),
    "clock": (3600 * 10**9 + 1, pa.time64("ns"), "01:00:00.000000001"),
    "took": (2 * 10**9 + 5, pa.duration("ns"), "0:00:02.000000005"),
}
TEXTS = {name: text for name, (_, _, text) in TIMES.items()}
NESTED = {
    "list": pa.array([[1, None], None], pa.list_(pa.duration("ns"))),
    "struct": pa.array([{"at": MOMENT, "n": 1}, None], pa.struct({"at": pa.timestamp("ns"), "n": pa.int8()})),
    "map": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.duration("ns"))),
}
FIRST_ROW = {
    "csv": lambda path: next(csv.DictReader(path.read_text().splitlines())),
    "tsv": lambda path: next(csv.DictReader(path.read_text().splitlines(), delimiter="\t")),
    "jsonl": lambda path: json.loads(path.read_text().splitlines()[0]),
    "npz": lambda path: {name: cells[0] for name, cells in np.load(path).items()},
}


@pytest.fixture
def source(tmp_path):
    times = {name: pa.array([count, None], arrow_type) for name, (count, arrow_type, _) in TIMES.items()}
    pq.write_table(pa.table({"moves": ["4", "44"], **times, **NESTED}), tmp_path / "in.parquet")
    return tmp_path / "in.parquet"


def assert_kept(source, output):
    before = pq.read_table(source)
    assert pq.read_table(output, columns=before.column_names).equals(before)


@pytest.mark.parametrize("format", FIRST_ROW)
def test_text_has_every_digit(source, format, oracle):
    output = source.with_name(f"out.{format}")
    label_file(source, output, oracle=oracle)
    row = FIRST_ROW[format](output)
    assert {name: row[name] for name in TEXTS} == TEXTS
    assert "0:00:00.000000001" in str(row["list"])


def test_parquet_keeps_every_digit_and_type(source, oracle):
    label_file(source, source.with_name("out.parquet"), oracle=oracle)
    assert_kept(source, source.with_name("out.parquet"))


@pytest.mark.slow
def test_pandas_is_not_needed(source):
    code = """
import sys

class NoPandas:
    def find_spec(self, name, path, target=None):
        if name == "pandas":
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, NoPandas())
from c4oracle.rl_eval import label_file

label_file("in.parquet", "out.parquet")
label_file("in.parquet", "out.jsonl")
"""
    run_python(code, cwd=source.parent)
    assert_kept(source, source.with_name("out.parquet"))
    assert TEXTS.items() <= FIRST_ROW["jsonl"](source.with_name("out.jsonl")).items()
