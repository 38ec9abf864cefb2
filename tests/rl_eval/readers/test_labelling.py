"""`label_file` keeps a file's rows and columns, writes whole or not at all, and resumes."""

import json

import pytest

from c4oracle.rl_eval.data.label_file import label_file
from c4oracle.rl_eval.readers import records
from c4oracle.solver import InputError
from c4oracle.solver.search.searcher import Searcher
from tests.rl_eval.readers.samples import GAMES, SCORES


def rows_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def names_in(folder):
    return {path.name for path in folder.iterdir()}


@pytest.fixture
def with_a_bad_row(tmp_path):
    path = tmp_path / "in.txt"
    path.write_text(f"{GAMES[0]}\n99\n{GAMES[2]}\n")
    return path


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "jsonl", "jsonl.zst", "npz", "parquet"])
def test_every_output_keeps_rows_and_columns(tmp_path, oracle, extension, monkeypatch):
    if extension == "parquet":
        pytest.importorskip("pyarrow")
    monkeypatch.setattr(records, "BATCH_ROWS", 2)
    source = tmp_path / "in.csv"
    output = tmp_path / f"out.{extension}"
    again = tmp_path / "again.jsonl"
    source.write_text("note,moves,score\n" + "".join(f"=n{row},{moves},-9\n" for row, moves in enumerate(GAMES)))

    assert label_file(source, output, oracle=oracle).rows == len(GAMES)
    label_file(output, again, oracle=oracle, moves=False)

    rows = rows_in(again)
    first_scores = "scores" if extension == "npz" else "input_input_score"
    is_for_spreadsheets = extension in ("csv", "tsv.gz")
    assert [row["moves"] for row in rows] == GAMES
    assert [row["score"] for row in rows] == SCORES
    assert [int(row[first_scores]) for row in rows] == SCORES
    assert rows[2]["note"] == ("'=n2" if is_for_spreadsheets else "=n2")
    assert rows[2]["input_score"] == "-9"
    assert names_in(tmp_path) == {source.name, output.name, again.name}


def test_a_bad_row_leaves_the_old_output(tmp_path, with_a_bad_row, oracle):
    output = tmp_path / "out.jsonl"
    output.write_text("old")
    with pytest.raises(InputError, match="line 2"):
        label_file(with_a_bad_row, output, oracle=oracle)
    assert output.read_text() == "old"
    assert names_in(tmp_path) == {"in.txt", "out.jsonl"}


def test_a_skipped_row_is_counted_and_logged(tmp_path, with_a_bad_row, oracle, caplog):
    output = tmp_path / "out.jsonl"
    labelled = label_file(with_a_bad_row, output, oracle=oracle, skip_invalid=True)
    assert labelled.skipped == 1
    assert "line 2" in caplog.text
    assert rows_in(output)[0] == {
        "moves": GAMES[0],
        "score": 7,
        "value": 1,
        "plies_to_end": 17,
        "move_scores": [-1, 0, -1, 7, 6, -2, 0],
        "best_columns": [4],
    }


def test_the_input_is_never_replaced(tmp_path, oracle):
    path = tmp_path / "games.jsonl"
    path.write_text(json.dumps({"moves": GAMES[0]}))
    with pytest.raises(InputError, match="also an input"):
        label_file(path, path, oracle=oracle)


def test_a_misspelt_option_is_refused(tmp_path, with_a_bad_row, oracle):
    with pytest.raises(TypeError, match="zerobased"):
        label_file(with_a_bad_row, tmp_path / "out.csv", oracle=oracle, zerobased=True)


def test_an_interrupted_run_resumes_without_searching_again(tmp_path, monkeypatch):
    monkeypatch.setattr(records, "BATCH_ROWS", 1)
    source = tmp_path / "in.txt"
    output = tmp_path / "out.csv"
    source.write_text("\n".join(GAMES))
    unfinished_games = 2

    def interrupt(stage, done, total):
        if stage == "labelling" and done == unfinished_games:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        label_file(source, output, progress=interrupt)
    assert not output.exists()

    monkeypatch.setattr(Searcher, "prepare", lambda *_: pytest.fail("searched again"))
    assert label_file(source, output).rows == len(GAMES)
    assert names_in(tmp_path) == {"in.txt", "out.csv"}
