"""Describing and exporting a database."""

import csv
import json

import numpy as np
import pytest

from c4oracle import db
from c4oracle.solver import InputError, Solver
from c4oracle.solver.games import bitboards
from tests import naive
from tests.db.support import LATE_GAME, SMALL


def read_export(path):
    """Its positions, in a form that `states_of` takes, and their scores."""
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return arrays["boards"], arrays["scores"].tolist()
    lines = path.read_text().splitlines()
    rows = list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))
    return [row["moves"] for row in rows], [int(row["score"]) for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["csv", "jsonl", "npz"])
def test_an_export_holds_one_of_each_mirror_pair_with_its_minimax_score(tmp_path, db_4x4, extension):
    all_keys, move_scores = naive.whole_4x4()
    is_folded = all_keys == bitboards.folded(SMALL, all_keys)
    wanted = is_folded & (bitboards.plies(SMALL, all_keys) <= 9)
    expected = dict(zip(all_keys[wanted], move_scores.max(axis=1)[wanted], strict=True))

    count = db.export(tmp_path / f"out.{extension}", db_4x4, max_ply=9)
    positions, scores = read_export(tmp_path / f"out.{extension}")
    keys = Solver(SMALL).states_of(positions)
    assert count == len(expected)
    assert len(keys) == len(expected)
    assert dict(zip(keys, scores, strict=True)) == expected


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("csv", b"moves,ply,score\r\n,0,0\r\n1,1,0\r\n2,1,0\r\n"),
        (
            "jsonl",
            b'{"moves": "", "ply": 0, "score": 0}\n'
            b'{"moves": "1", "ply": 1, "score": 0}\n'
            b'{"moves": "2", "ply": 1, "score": 0}\n',
        ),
    ],
)
def test_a_text_export_has_these_very_bytes(tmp_path, db_4x4, format, expected):
    db.export(tmp_path / "out", db_4x4, format=format, max_ply=1)
    assert (tmp_path / "out").read_bytes() == expected


def test_an_export_reports_after_each_block(tmp_path, db_4x4):
    reports = []
    db.export(tmp_path / "out.csv", db_4x4, min_ply=1, max_ply=2, progress=lambda *report: reports.append(report))
    assert reports == [("exporting", 2, 10), ("exporting", 10, 10)]


@pytest.mark.parametrize(
    ("name", "settings", "reason"),
    [("out.xlsx", {}, "csv"), ("out.csv", {"min_ply": 17}, "no position in the plies")],
)
def test_an_impossible_export_writes_nothing(tmp_path, db_4x4, name, settings, reason):
    with pytest.raises(InputError, match=reason):
        db.export(tmp_path / name, db_4x4, **settings)
    assert not list(tmp_path.iterdir())


def test_info_counts_by_ply_for_the_first_player(db_4x4):
    assert db.info(db_4x4).outcomes[1] == db.Outcomes(ply=1, won=0, drawn=4, lost=0, unsolved=0, finished=0)


def test_info_prints_as_one_short_line(tmp_path):
    built = db.build(tmp_path / "db", 18, root=LATE_GAME)
    assert repr(built) == f"<Info of {built.path!r}: 7x6 database to ply 18 under {LATE_GAME}, 8 positions, complete>"
