import csv
import json

import numpy as np

A = "226744515337"


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_label(run, tmp_path):
    source, output = tmp_path / "in.csv", tmp_path / "out.jsonl"
    source.write_text(f"id;Moves\n7;{A}\n8;1111111\n9;4\n")
    assert "line 3" in run("label", source, "-o", output, status=2).stderr and not output.exists()
    assert "skipped 1" in run("label", source, "-o", output, "--skip-invalid").stderr
    first, second = rows_of(output)
    assert (first["id"], first["score"], first["move_scores"]) == ("7", 7, [-1, 0, -1, 7, 6, -2, 0])
    assert (second["id"], second["value"]) == ("9", -1)
    piped = run("label", "-", "-o", "-", "--format", "csv", "--weak", "--score-only", input=f"{A}\n").stdout
    assert list(csv.DictReader(piped.splitlines())) == [{"moves": A, "value": "1"}]


def test_the_empty_board_may_be_spelled_out(run):
    rows = run("label", "-", "-o", "-", "--format", "jsonl", input="(empty) | 1 | a\n4 | -1 | b\n").stdout
    assert [json.loads(row)["score"] for row in rows.splitlines()] == [1, -1]


def test_a_blank_cell_is_pointed_out(run):
    said = run("label", "-", "-o", "-", "--format", "csv", input="id,moves\n1,4\n2,\n3,\n").stderr
    assert said.count("empty board") == 1 and "line 3 has no moves" in said


def test_a_players_name_is_one_however_it_is_spaced_or_composed(run):
    games = "first,second,moves\nZo\u00e9,B,44\nB, Zoe\u0301 ,44\n"
    assert [
        player["games"] for player in json.loads(run("review", "-", "--json", "-", input=games).stdout)["players"]
    ] == [2, 2]


def test_sample_then_label_agree(run, tmp_path):
    arguments = ["-n", 60, "--min-ply", 24, "--balance", "--split", "2,1", "--encoding", "planes"]
    run("sample", "-o", tmp_path / "set.npz", *arguments)
    with np.load(tmp_path / "set.train.npz") as train, np.load(tmp_path / "set.validation.npz") as validation:
        assert np.bincount(np.append(train["values"], validation["values"]) + 1).tolist() == [20, 20, 20]
        np.save(tmp_path / "planes.npy", train["observations"])
        run("label", tmp_path / "planes.npy", "-o", tmp_path / "again.jsonl")
        assert [row["score"] for row in rows_of(tmp_path / "again.jsonl")] == train["scores"].tolist()


def test_a_saved_match_is_reviewed(run, tmp_path):
    games, page = tmp_path / "games.csv", tmp_path / "review.html"
    played = run("match", "perfect", "random", "--games", 4, "--first", "a", "--save", games, "--json", "-").stdout
    assert json.loads(played)["wins"] == 4
    players = json.loads(run("review", games, "--json", "-", "--html", page).stdout)["players"]
    assert (players[0]["name"], players[0]["best"]) == ("perfect", players[0]["moves"])
    assert "won by force from the start" in page.read_text()
    assert "Move 6 lost it" in run("review", "1212131").stdout
