"""Every row and every value of a file comes through, or the file is refused."""

import json

import numpy as np
import pytest
import zstandard

from c4oracle.rl_eval import label_file, load_suite
from c4oracle.rl_eval.readers import checking, source
from c4oracle.rl_eval.suites import load
from c4oracle.solver import InputError
from tests.support import names_in

BOARD = "." * 35 + "XOXX.O."
IDS = [1234567890123456789, 1234567890123456788]


def labelled_rows(tmp_path, text):
    (tmp_path / "in.csv").write_text(text)
    label_file(tmp_path / "in.csv", tmp_path / "out.jsonl", moves=False)
    return [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("id,moves\n#1,4453\n#2,44\n3,445\n", ["#1", "#2", "3"]),
        ("id;moves\n# 1;4453\n//host/a;44\n", ["# 1", "//host/a"]),
        ("# made today\nid,moves\n1,4453\n# a remark\n#2,44\n", ["1", "#2"]),
        ("id,moves,note\n#1,4453\n# a remark, with a comma\n2,44,x\n", ["#1", "2"]),
        ('id,note,moves\n#1,"two\nlines",4453\n2,,44\n', ["#1", "2"]),
        ("id moves\n#1 4453\n# remark\n2 44\n", ["#1", "2"]),
        ("moves id\n4453 #1\n44 2\n", ["#1", "2"]),
    ],
)
def test_a_row_that_fits_the_header_is_data(tmp_path, text, ids):
    assert [row["id"] for row in labelled_rows(tmp_path, text)] == ids


def test_so_is_one_that_fits_the_other_rows(tmp_path):
    assert [row["column_1"] for row in labelled_rows(tmp_path, f"#1,{BOARD}\nb,{BOARD}\n")] == ["#1", "b"]


def test_a_game_can_still_be_commented_out(tmp_path):
    assert len(labelled_rows(tmp_path, "#4453,first\n4454,second\n4455,third\n")) == 2


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        ([IDS[0], None, IDS[1]], [str(IDS[0]), "", str(IDS[1])]),
        ([IDS[0], 0.5, IDS[1]], [str(IDS[0]), "0.5", str(IDS[1])]),
        ([IDS[0], 1, IDS[1]], [IDS[0], 1, IDS[1]]),
        ([True, 2, 1], ["True", "2", "1"]),
        ([1, 0.5, 2], [1, 0.5, 2]),
    ],
)
def test_npz_keeps_every_value(tmp_path, cells, kept):
    (tmp_path / "in.jsonl").write_text("\n".join(json.dumps({"moves": "44", "id": cell}) for cell in cells))
    label_file(tmp_path / "in.jsonl", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as arrays:
        assert arrays["id"].tolist() == kept


@pytest.mark.parametrize(
    ("note", "reason"), [("x" * 100_000, "would pad every row"), ("x\0", "ends in NUL")], ids=[1, 2]
)
def test_text_that_npz_cannot_hold_is_refused(tmp_path, note, reason):
    rows = [{"moves": "44", "note": text} for text in ["short"] * 8000 + [note]]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(InputError, match=f"'note' .*{reason}"):
        label_file(tmp_path / "in.jsonl", tmp_path / "out.npz")


@pytest.mark.parametrize("size", [0, 50_003])
@pytest.mark.parametrize("when", ["checking", "labelling"])
def test_an_input_that_is_cut_short_meanwhile_is_refused(tmp_path, when, size):
    path = tmp_path / "in.txt"
    path.write_text("445566\n" * 20_000)

    def cut(stage, done, total):
        if stage == when:
            with path.open("r+b") as file:
                file.truncate(size)

    with pytest.raises(InputError, match="changed while it was being read"):
        label_file(path, tmp_path / "out.csv", progress=cut)
    assert names_in(tmp_path) == ["in.txt"]


@pytest.mark.parametrize("line", ["\n", ",,\n", "# remark\n"])
def test_endless_idle_lines_are_refused(tmp_path, monkeypatch, line):
    monkeypatch.setattr(source, "MAX_IDLE_LINES", 1000)
    (tmp_path / "in.csv.zst").write_bytes(zstandard.compress(b"moves,id\n44,1\n" + line.encode() * 10_000_000))
    with pytest.raises(InputError, match="over 1,000 blank lines and comments"):
        label_file(tmp_path / "in.csv.zst", tmp_path / "out.csv")


@pytest.mark.parametrize("name", ["suite.csv", "suite.jsonl", "suite.npz"])
def test_a_suite_one_row_over_its_limit_is_refused_with_no_row_checked(tmp_path, monkeypatch, name):
    (tmp_path / "in.txt").write_text("44\n" * 9000)
    label_file(tmp_path / "in.txt", tmp_path / name, moves=False)
    monkeypatch.setattr(load, "MAX_POSITIONS", 9000)
    assert len(load_suite(tmp_path / name)) == 9000
    monkeypatch.setattr(load, "MAX_POSITIONS", 8999)
    monkeypatch.delattr(checking.Checker, "check")
    with pytest.raises(InputError, match="limit of 8,999 positions"):
        load_suite(tmp_path / name)
