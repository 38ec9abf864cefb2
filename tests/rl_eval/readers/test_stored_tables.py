"""Labelled sets and saved games of each format open whole."""

import json

import pytest

from c4oracle.db import Oracle
from c4oracle.rl_eval import label_file, review
from tests.support import FIXTURES


@pytest.mark.parametrize("extension", ["csv", "jsonl", "npz", "parquet"])
def test_a_labelled_set(extension, oracle, tmp_path):
    output = tmp_path / "again.jsonl"
    label_file(FIXTURES / f"labelled-format-1.{extension}", output, oracle=oracle)
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    stored_score = "scores" if extension == "npz" else "input_score"
    assert [row["moves"] for row in rows] == ["226744515337", "", "1212121"]
    assert [row["score"] for row in rows] == [7, 1, -18]
    assert [int(row[stored_score]) for row in rows] == [7, 1, -18]


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("extension", ["csv", "jsonl"])
def test_saved_games(version, extension, db_4x4):
    stored = [json.loads(line) for line in (FIXTURES / f"games-format-{version}.jsonl").read_text().splitlines()]
    games = review(FIXTURES / f"games-format-{version}.{extension}", oracle=Oracle(db_4x4)).data["games"]
    for key in ("moves", "first", "second", "winner"):
        assert [game[key] for game in games] == [game[key] for game in stored]
    assert {game["opening_plies"] for game in games} == {0 if version == 1 else 2}
